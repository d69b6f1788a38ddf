#include "tests/unit/harness.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GUARD_BYTES = 256, GUARD = 0xa5 };

void test_context(struct test *t, const char *format, ...) {
    va_list values;
    va_start(values, format);
    vsnprintf(t->context, sizeof t->context, format, values);
    va_end(values);
}

_Noreturn void test_fail(const struct test *t, const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: failed: %s\n  case: %s%s\n  back end: %s\n", file, line, condition,
            t->is_complex ? "complex, " : "", t->context,
            backend_failed(t->backend) ? t->backend->fault.text : "no fault");
    exit(EXIT_FAILURE);
}

void test_rounds(struct test *t, int rounds, void (*body)(struct test *t, int round)) {
    for (int round = 0; round < ceil_div(rounds, t->rounds_divisor); round++) {
        struct allocation *mark = backend_mark(t->backend);
        body(t, round);
        backend_release(t->backend, mark);
    }
}

void test_floating_rounds(struct test *t, int rounds, void (*body)(struct test *t, int round)) {
    test_rounds(t, rounds, body);
    t->is_complex = true;
    test_rounds(t, rounds, body);
    t->is_complex = false;
}

void *test_alloc(struct test *t, int64_t count, int64_t size) {
    void *memory = backend_host_alloc(t->backend, count, size);
    CHECK(t, memory != NULL);
    return memory;
}

// SplitMix64
uint64_t random_word(struct test *t) {
    uint64_t x = t->random_state += 0x9e3779b97f4a7c15U;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 27) * 0x94d049bb133111ebU;
    return x ^ x >> 31;
}

int64_t random_below(struct test *t, int64_t limit) {
    return (int64_t)(((uint128)random_word(t) * (uint64_t)limit) >> 64);
}

bool random_flag(struct test *t) {
    return random_word(t) & 1;
}

double random_real(struct test *t) {
    return (double)(int64_t)random_word(t) * 0x1p-63;
}

int64_t random_size(struct test *t, int64_t most) {
    int64_t style = random_below(t, 8);
    if (style == 0)
        return min_size(random_below(t, 4), most);
    if (style <= 2)
        return min_size(((int64_t)1 << random_below(t, bit_length((uint64_t)most))) + random_below(t, 3) - 1,
                        most);
    return random_below(t, most + 1);
}

uint64_t random_residue(struct test *t, uint64_t m) {
    uint64_t edge = 0x7f7f7f7f7f7f7f7fU >> (8 * (__builtin_clzll(m - 1) / 8));
    const uint64_t corners[] = {0, 1, m - 1, m / 2, m / 2 + 1, edge, edge + 1};
    return (random_below(t, 4) == 0 ? corners[random_below(t, COUNT_OF(corners))] : random_word(t)) % m;
}

struct field test_prime_field(int round) {
    static const uint64_t primes[] = {65521,
                                      18446744073709551557U,
                                      536870909,
                                      4294967291U,
                                      251,
                                      2305843009213693951U,
                                      3,
                                      257,
                                      65537,
                                      16777213,
                                      2147483647,
                                      4294967311U,
                                      281474976710597U,
                                      72057594037927931U,
                                      18446744069414584321U};
    uint64_t p = primes[round % COUNT_OF(primes)];
    bool wide =
        p > UINT32_MAX || round / COUNT_OF(primes) % 3 == 2; // as in a sweep that also has large primes
    return prime_field(wide ? DTYPE_U64 : DTYPE_U32, modulus_make(p));
}

static struct pair pair_with_stride(struct test *t, enum dtype type, int64_t rows, int64_t cols,
                                    int64_t stride) {
    struct pair pair = {.bytes = rows * matrix_offset((struct matrix){.type = type}, stride) +
                                 2 * (int64_t)GUARD_BYTES};
    pair.host_all = test_alloc(t, pair.bytes, 1);
    pair.device_all = backend_alloc(t->backend, pair.bytes, 1);
    CHECK(t, pair.device_all != NULL);
    memset(pair.host_all, GUARD, (size_t)pair.bytes);
    pair.host = (struct matrix){pair.host_all + GUARD_BYTES, type, rows, cols, stride};
    pair.device = (struct matrix){pair.device_all + GUARD_BYTES, type, rows, cols, stride};
    pair_upload(t, &pair);
    return pair;
}

struct pair pair_matrix(struct test *t, enum dtype type, int64_t rows, int64_t cols) {
    return pair_with_stride(t, type, rows, cols,
                            round_up(cols, dtype_unit(type)) + random_below(t, 4) * dtype_unit(type));
}

struct pair pair_dense(struct test *t, enum dtype type, int64_t rows, int64_t cols) {
    return pair_with_stride(t, type, rows, cols, cols);
}

void pair_randomize(struct test *t, const struct pair *pair, uint64_t modulus) {
    enum dtype part = dtype_of_part(pair->host.type);
    for (int64_t i = 0; i < pair->host.rows; i++) {
        for (int64_t j = 0; j < pair->host.cols * dtype_parts(pair->host.type); j++) {
            if (dtype_is_real(part))
                store_real(matrix_row(pair->host, i), part, j, random_real(t));
            else
                set_integer(pair->host, i, j,
                            random_residue(t, modulus ? modulus : UINT64_MAX) + (!modulus && random_flag(t)));
        }
    }
    pair_upload(t, pair);
}

void pair_upload(struct test *t, const struct pair *pair) {
    backend_transfer_bytes(t->backend, pair->device_all, pair->host_all, pair->bytes);
}

static bool is_guard(const char *from, const char *to) {
    while (from < to && (unsigned char)*from == GUARD)
        from++;
    return from == to;
}

void pair_download(struct test *t, const struct pair *pair) {
    backend_transfer_bytes(t->backend, pair->host_all, pair->device_all, pair->bytes);
    CHECK(t, !backend_failed(t->backend));
    const char *checked = pair->host_all;
    for (int64_t i = 0; i < pair->host.rows; i++) {
        const char *row = matrix_row(pair->host, i);
        CHECK(t, is_guard(checked, row));
        checked = row + matrix_bytes(matrix_rows(pair->host, 0, 1));
    }
    CHECK(t, is_guard(checked, pair->host_all + pair->bytes));
}

struct matrix snapshot(struct test *t, struct matrix host) {
    struct matrix copy = matrix_dense(test_alloc(t, matrix_bytes(host), 1), host.type, host.rows, host.cols);
    matrix_copy(copy, host);
    return copy;
}

static uint64_t plain_inverse(uint64_t a, uint64_t p) {
    uint64_t power = 1;
    for (int bit = 63; bit >= 0; bit--)
        power = plain_multiply_add(plain_multiply_add(power, power, 0, p), (p - 2) >> bit & 1 ? a : 1, 0, p);
    return power;
}

uint64_t plain_rref(struct test *t, struct matrix m, int64_t cols, uint64_t p, int64_t *row_of_col) {
    bool *taken = test_alloc(t, m.rows, sizeof(bool));
    uint64_t product = 1;
    for (int64_t col = 0; col < cols; col++) {
        int64_t row = -1;
        for (int64_t i = m.rows - 1; i >= 0; i--)
            row = !taken[i] && integer_at(m, i, col) ? i : row;
        row_of_col[col] = row;
        if (row < 0)
            continue;
        taken[row] = true;
        product = plain_multiply_add(product, integer_at(m, row, col), 0, p);
        uint64_t inverse = plain_inverse(integer_at(m, row, col), p);
        for (int64_t j = col; j < m.cols; j++)
            set_integer(m, row, j, plain_multiply_add(integer_at(m, row, j), inverse, 0, p));
        for (int64_t i = 0; i < m.rows; i++) {
            uint64_t factor = integer_at(m, i, col);
            for (int64_t j = col; j < m.cols && i != row && factor; j++)
                set_integer(m, i, j,
                            plain_multiply_add(p - factor, integer_at(m, row, j), integer_at(m, i, j), p));
        }
    }
    return product;
}
