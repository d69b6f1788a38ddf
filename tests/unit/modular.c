// The arithmetic in base/ that everything else rests on.
#include "tests/unit/harness.h"
#include "util/permutation.h"

#include <inttypes.h>

static void check_arithmetic(struct test *t, int round) {
    uint64_t power = (uint64_t)1 << (round % 63 + 1);
    const uint64_t choices[] = {power, power + 1, power + power - 1, power | (random_word(t) & (power - 1))};
    uint64_t value = choices[round / 63 % COUNT_OF(choices)];
    struct modulus m = modulus_make(value);
    test_context(t, "m = %" PRIu64, value);
    struct product_sum sum = {0, 0};
    uint64_t expected = 0;
    for (int i = 0; i < 200; i++) {
        uint64_t a = random_residue(t, value);
        uint64_t b = random_residue(t, value);
        uint64_t word = i % 2 ? random_word(t) : UINT64_MAX - (uint64_t)i;
        CHECK(t, mod_mul(a, b, m) == plain_multiply_add(a, b, 0, value));
        CHECK(t, mod_add(a, b, m) == plain_multiply_add(a, 1, b, value));
        CHECK(t, mod_add(mod_sub(a, b, m), b, m) == a);
        CHECK(t, mod_reduce(word, m) == word % value);
        CHECK(t, mod_reduce_wide((uint128)a << 64 | word, m) == ((uint128)a << 64 | word) % value);
        CHECK(t, mod_reduce_128((uint128)word << 64 | b, m) == ((uint128)word << 64 | b) % value);
        product_sum_add(&sum, a, b);
        expected = plain_multiply_add(a, b, expected, value);
    }
    CHECK(t, product_sum_reduce(sum, m) == expected);
}

static void check_primes(struct test *t) {
    for (uint64_t n = 0; n < 20000; n++) {
        bool prime = n >= 2;
        for (uint64_t divisor = 2; divisor * divisor <= n; divisor++)
            prime &= n % divisor != 0;
        test_context(t, "n = %" PRIu64, n);
        CHECK(t, is_prime(n) == prime);
    }
    const uint64_t strong_pseudoprimes[] = {3215031751U, 341550071728321U, 3825123056546413051U};
    for (int i = 0; i < COUNT_OF(strong_pseudoprimes); i++)
        CHECK(t, !is_prime(strong_pseudoprimes[i]));
    for (uint64_t gap = 0; gap <= 58; gap++)
        CHECK(t, is_prime(UINT64_MAX - gap) == (gap == 58));
    for (int round = 0; round < 20; round++)
        CHECK(t, is_prime(test_prime_field(round).prime.value));
}

static void check_parity(struct test *t, int swaps) {
    int64_t size = 2 + random_size(t, 50);
    int64_t *permutation = test_alloc(t, size, sizeof(int64_t));
    for (int64_t i = 0; i < size; i++)
        permutation[i] = i;
    for (int swap = 0; swap < swaps; swap++) {
        int64_t i = random_below(t, size);
        int64_t j = (i + 1 + random_below(t, size - 1)) % size;
        int64_t held = permutation[i];
        permutation[i] = permutation[j];
        permutation[j] = held;
    }
    CHECK(t, permutation_is_odd(permutation, size) == swaps % 2);
    CHECK(t, permutation_is_odd(permutation, size) == swaps % 2);
}

static void check_tiling(struct test *t, int round) {
    int64_t rows = random_size(t, 40);
    int64_t cols = random_size(t, 40);
    int64_t capacity = 1 + random_size(t, 200);
    int *visits = test_alloc(t, rows * cols, sizeof(int));
    for (struct tiling tiling = tiling_start(rows, cols, capacity, round % 2); tiling_next(&tiling);) {
        struct tile tile = tiling.tile;
        CHECK(t, tile.rows * tile.cols <= capacity);
        for (int64_t i = 0; i < tile.rows * tile.cols; i++)
            visits[(tile.row + i / tile.cols) * cols + tile.col + i % tile.cols]++;
    }
    for (int64_t i = 0; i < rows * cols; i++)
        CHECK(t, visits[i] == 1);
}

void test_modular(struct test *t) {
    test_rounds(t, 63 * 8, check_arithmetic);
    check_primes(t);
    test_rounds(t, 50, check_parity);
    test_rounds(t, 200, check_tiling);
    CHECK(t, size_mul(GIB * 4, GIB * 2) == SIZE_OVERFLOW && size_add(SIZE_OVERFLOW, 1) == SIZE_OVERFLOW);
    CHECK(t, round_up(SIZE_OVERFLOW, 64) == SIZE_OVERFLOW);
}
