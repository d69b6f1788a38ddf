// multiply, over every field, and solve_triangle.
#include "tests/unit/numbers.h"

#include <inttypes.h>

static void fill(struct test *t, const struct pair *pair, uint64_t value) {
    for (int64_t i = 0; i < pair->host.rows; i++)
        for (int64_t j = 0; j < pair->host.cols; j++)
            set_integer(pair->host, i, j, value);
    pair_upload(t, pair);
}

static void check_modular(struct test *t, struct field field, int64_t rows, int64_t cols, int64_t inner,
                          const uint64_t *constant) {
    uint64_t p = field.prime.value;
    enum product product = random_flag(t) ? PRODUCT_SET : PRODUCT_SUBTRACT;
    test_context(t, "%" PRId64 " x %" PRId64 " x %" PRId64 " mod %" PRIu64 ", product %d", rows, cols, inner,
                 p, product);
    struct pair a = pair_matrix(t, field.type, rows, inner);
    struct pair b = pair_matrix(t, field.type, inner, cols);
    struct pair c = pair_matrix(t, field.type, rows, cols);
    pair_randomize(t, &a, p);
    pair_randomize(t, &b, p);
    pair_randomize(t, &c, p);
    if (constant) {
        fill(t, &a, *constant);
        fill(t, &b, *constant);
    }
    struct matrix before = snapshot(t, c.host);
    field.ops->multiply(t->backend, field, product, c.device, a.device, b.device);
    pair_download(t, &c);
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t j = 0; j < cols; j++) {
            uint64_t sum = 0;
            for (int64_t k = 0; k < inner; k++)
                sum = plain_multiply_add(integer_at(a.host, i, k), integer_at(b.host, k, j), sum, p);
            CHECK(t,
                  integer_at(c.host, i, j) ==
                      (product == PRODUCT_SET ? sum
                                              : plain_multiply_add(p - 1, sum, integer_at(before, i, j), p)));
        }
    }
}

static void check_modular_random(struct test *t, int round) {
    int64_t rows = random_size(t, 150);
    int64_t cols = random_size(t, round % 4 ? 100 : 600);
    check_modular(t, test_prime_field(round), rows, cols, random_size(t, 150), NULL);
}

// The deepest product, with the residues whose limbs are largest, as floats or as signed bytes.
static void check_modular_extreme(struct test *t, int round) {
    struct field field = test_prime_field(round);
    uint64_t p = field.prime.value;
    const uint64_t constants[] = {p - 1,
                                  ((0x7f7f7f7f7f7f7f7fU >> (8 * (__builtin_clzll(p - 1) / 8))) + 1) % p};
    for (int i = 0; i < COUNT_OF(constants); i++)
        check_modular(t, field, 3, 5, 8192, &constants[i]);
}

// Deep enough for Chinese remaindering, at depths that take different numbers of moduli.
static void check_modular_deep(struct test *t, int round) {
    check_modular(t, test_prime_field(round), 1 + random_size(t, 20), 1 + random_size(t, 40),
                  512 + random_size(t, 3000), NULL);
}

// Large enough to be cut into bands, both ways.
static void check_modular_bands(struct test *t, int round) {
    (void)round;
    check_modular(t, test_prime_field(1), t->rounds_divisor > 1 ? 20 : 1900, 8192 + 1300, 2, NULL);
}

static struct pair random_numbers(struct test *t, enum dtype type, int64_t rows, int64_t cols) {
    struct pair pair = pair_matrix(t, type, rows, cols);
    pair_randomize(t, &pair, 0);
    return pair;
}

static void check_floating(struct test *t, int round) {
    enum dtype type = floating_type(t, round % 2);
    enum product product = (enum product)(round / 2 % 5);
    bool transposed = product == PRODUCT_SUBTRACT_TRANSPOSED;
    bool narrow = round % 5 < 2;
    bool tall = narrow && round % 7 < 2;
    int64_t rows = random_size(t, tall ? 3000 : 200);
    bool mixed = narrow && !transposed && random_flag(t);
    int64_t cols = random_size(t, narrow ? NARROW_COLS : 200);
    int64_t inner = random_size(t, narrow && !tall ? 3000 : 200);
    test_context(t, "round %d: %" PRId64 " x %" PRId64 " x %" PRId64, round, rows, cols, inner);
    struct pair a = random_numbers(t, mixed ? floating_type(t, true) : type, transposed ? inner : rows,
                                   transposed ? rows : inner);
    struct pair b = random_numbers(t, type, inner, cols);
    struct pair c = random_numbers(t, type, rows, cols);
    struct matrix before = snapshot(t, c.host);
    t->backend->ops->elim->multiply(t->backend, product, c.device, a.device, b.device);
    pair_download(t, &c);
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t j = 0; j < cols; j++) {
            double complex sum = 0;
            for (int64_t k = 0; k < inner; k++)
                sum += (transposed ? conj(number_at(a.host, k, i)) : number_at(a.host, i, k)) *
                       number_at(b.host, k, j);
            double complex expected = product == PRODUCT_SET ? sum : number_at(before, i, j) - sum;
            CHECK(t, sum_of_parts(number_at(c.host, i, j) - expected) <=
                         4 * machine_epsilon(type) * (double)(inner + 1) * dtype_parts(type));
        }
    }
}

// Six threads can cut a product both ways.
static void check_floating_in_tiles(struct test *t, int round) {
    int threads = t->backend->threads;
    t->backend->threads = 6;
    check_floating(t, round);
    t->backend->threads = threads;
}

static double complex triangle_at(struct matrix factors, enum triangle triangle, int64_t i, int64_t j) {
    bool transposed = triangle == TRIANGLE_LOWER_TRANSPOSED || triangle == TRIANGLE_UPPER_TRANSPOSED;
    int64_t row = transposed ? j : i;
    int64_t col = transposed ? i : j;
    bool lower = triangle == TRIANGLE_LOWER || triangle == TRIANGLE_LOWER_TRANSPOSED;
    if (lower ? col >= row : col < row)
        return row == col;
    return transposed ? conj(number_at(factors, row, col)) : number_at(factors, row, col);
}

// The residual must be small entry by entry, which an inverted triangle would not give.
static void check_triangle(struct test *t, int round) {
    enum dtype type = floating_type(t, round % 2);
    enum triangle triangle = (enum triangle)(round % 5);
    bool from_right = triangle == TRIANGLE_UPPER_FROM_RIGHT;
    bool large = round % 3 == 0;
    int64_t n = random_size(t, large ? 1200 : 150);
    int64_t sides = random_size(t, round % 7 < 3 ? NARROW_COLS : large ? 40 : 300);
    if (round == 10 || round == 16) { // enough sides for the widest slabs
        n = 140;
        sides = 2200;
    }
    test_context(t, "round %d: order %" PRId64 ", %" PRId64 " sides", round, n, sides);
    struct pair factors = random_numbers(t, type, n, n);
    for (int64_t i = 0; i < n; i++)
        set_number(factors.host, i, i, number_at(factors.host, i, i) / 4 + random_unit(t));
    for (int64_t i = 0; i < n * n; i++) // or the solution would overflow
        if (i / n != i % n)
            set_number(factors.host, i / n, i % n,
                       number_at(factors.host, i / n, i % n) / (large ? 8 : 1) / dtype_parts(type));
    bool has_pivots = triangle != TRIANGLE_LOWER && triangle != TRIANGLE_LOWER_TRANSPOSED;
    if (has_pivots && n < 60)
        scale_matrix(factors.host, random_far_exponent(t, type));
    pair_upload(t, &factors);
    struct pair x = random_numbers(t, type, from_right ? sides : n, from_right ? n : sides);
    struct matrix before = snapshot(t, x.host);
    t->backend->ops->elim->solve_triangle(t->backend, triangle, factors.device, x.device);
    pair_download(t, &x);
    for (int64_t i = 0; i < before.rows; i++) {
        for (int64_t j = 0; j < before.cols; j++) {
            double complex sum = 0;
            double magnitude = 0;
            for (int64_t k = 0; k < n; k++) {
                double complex term =
                    from_right ? number_at(x.host, i, k) * triangle_at(factors.host, triangle, k, j)
                               : triangle_at(factors.host, triangle, i, k) * number_at(x.host, k, j);
                sum += term;
                magnitude += sum_of_parts(term);
            }
            CHECK(t, isfinite(magnitude) &&
                         sum_of_parts(sum - number_at(before, i, j)) <= promised_error(type, n) * magnitude);
        }
    }
}

// One thread's tile is cut all three ways, for the deadline's sake. Factors of rank 1 have a known product.
static void check_floating_in_parts(struct test *t, int round) {
    const int64_t edge = t->rounds_divisor > 1 ? 20 : t->is_complex ? 850 : 1700;
    const double complex unit = t->is_complex ? I : 1;
    const int64_t inner = CPU_UNPOLLED_DEPTH + 30;
    bool transposed = round;
    test_context(t, "a product in parts, transposed %d", transposed);
    struct pair a =
        pair_matrix(t, floating_type(t, true), transposed ? inner : edge, transposed ? edge : inner);
    struct pair b = pair_matrix(t, floating_type(t, true), inner, edge);
    struct pair c = pair_matrix(t, floating_type(t, true), edge, edge);
    int64_t sum = 0;
    for (int64_t k = 0; k < inner; k++) {
        sum += k % 5 * (k % 7);
        for (int64_t i = 0; i < edge; i++) {
            set_number(a.host, transposed ? k : i, transposed ? i : k,
                       unit * (double)((1 + i % 11) * (k % 5)));
            set_number(b.host, k, i, (double)(k % 7 * (1 + i % 13)));
        }
    }
    pair_upload(t, &a);
    pair_upload(t, &b);
    fill(t, &c, 0);
    int threads = t->backend->threads;
    t->backend->threads = 1;
    t->backend->ops->elim->multiply(t->backend, transposed ? PRODUCT_SUBTRACT_TRANSPOSED : PRODUCT_SUBTRACT,
                                    c.device, a.device, b.device);
    t->backend->threads = threads;
    pair_download(t, &c);
    for (int64_t i = 0; i < edge; i++)
        for (int64_t j = 0; j < edge; j++)
            CHECK(t, number_at(c.host, i, j) ==
                         (transposed ? conj(unit) : unit) * (double)(-sum * (1 + i % 11) * (1 + j % 13)));
}

// Its root mean square, over a sample of the entries.
static double product_error(struct test *t, enum product product, struct pair a, struct pair b, struct pair c,
                            struct matrix before) {
    const int samples = 4000;
    matrix_copy(c.host, before);
    pair_upload(t, &c);
    t->backend->ops->elim->multiply(t->backend, product, c.device, a.device, b.device);
    pair_download(t, &c);
    double squares = 0;
    for (int64_t sample = 0; sample < samples; sample++) {
        int64_t i = c.host.rows - 1 - sample % c.host.rows;
        int64_t j = c.host.cols - 1 - sample * 7 % c.host.cols;
        long double complex error = (long double complex)number_at(c.host, i, j) - number_at(before, i, j);
        for (int64_t k = 0; k < a.host.cols; k++)
            error += (long double complex)number_at(a.host, i, k) * number_at(b.host, k, j);
        squares += pow((double)cabsl(error), 2);
    }
    return sqrt(squares / samples);
}

// A GPU has other ways for updates of this size, which must be about as accurate at any scale that is
// allowed.
static void check_large_update(struct test *t, int round) {
    const int exponents[] = {0, 0, 17, -8};
    enum dtype type = floating_type(t, round != 1);
    int64_t edge = t->backend->is_gpu ? 1451 : 90;
    struct pair a = random_numbers(t, type, edge, 601 - round * 29);
    struct pair b = random_numbers(t, type, a.host.cols, edge + 2);
    struct pair c = random_numbers(t, type, edge, edge + 2);
    scale_matrix(b.host, exponents[round]);
    scale_matrix(c.host, exponents[round]);
    pair_upload(t, &b);
    struct matrix before = snapshot(t, c.host);
    double plain = product_error(t, PRODUCT_SUBTRACT, a, b, c, before);
    double update = product_error(t, PRODUCT_UPDATE, a, b, c, before);
    test_context(t, "round %d: an update's error is %g, and a plain product's %g", round, update, plain);
    CHECK(t, update <= 2.5 * plain);
    CHECK(t, product_error(t, PRODUCT_ROUGH_UPDATE, a, b, c, before) <= 8 * plain);
}

void test_products(struct test *t) {
    test_rounds(t, 90, check_modular_random);
    test_rounds(t, 45, check_modular_deep);
    test_rounds(t, 15, check_modular_extreme);
    test_rounds(t, 1, check_modular_bands);
    test_floating_rounds(t, 90, check_floating);
    test_floating_rounds(t, 60, check_floating_in_tiles);
    test_floating_rounds(t, 2, check_floating_in_parts);
    test_floating_rounds(t, 4, check_large_update);
    test_floating_rounds(t, 105, check_triangle);
}
