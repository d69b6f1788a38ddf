// polymul: schoolbook and transforms, on moduli at every boundary.
#include "tests/unit/harness.h"

#include <inttypes.h>

static uint64_t random_modulus(struct test *t) {
    const uint64_t named[] = {2,
                              3,
                              103,
                              3329,
                              12289,
                              65537,
                              998244353,
                              1073479681,
                              1000000007,
                              2013265921,
                              3221225473U,
                              4293918721U,
                              18446744069414584321U,
                              UINT64_MAX};
    const int boundaries[] = {16, 30, 31, 32, 62, 63};
    if (random_flag(t))
        return named[random_below(t, COUNT_OF(named))];
    return ((uint64_t)1 << boundaries[random_below(t, COUNT_OF(boundaries))]) + (uint64_t)random_below(t, 3) -
           1;
}

// Often just below a power of two at which the arithmetic changes.
static uint64_t random_ntt_prime(struct test *t) {
    const int bits[] = {28, 33, 45, 60, 62, 62, 63, 64};
    uint64_t p = (UINT64_MAX >> (64 - bits[random_below(t, COUNT_OF(bits))])) + 2;
    for (int64_t skipped = 1 + random_below(t, 3); skipped > 0; skipped -= is_prime(p))
        p -= 1 << 20;
    return p;
}

static uint64_t plain_coefficient(struct matrix a, struct matrix b, int64_t degree, uint64_t m) {
    uint64_t sum = 0;
    for (int64_t i = max_size(0, degree - b.cols + 1); i <= min_size(degree, a.cols - 1); i++)
        sum = plain_multiply_add(plain_residue(a, 0, i, m), plain_residue(b, 0, degree - i, m), sum, m);
    return sum;
}

static uint64_t evaluate(struct matrix polynomial, uint64_t point, uint64_t m) {
    uint64_t value = 0;
    for (int64_t i = polynomial.cols - 1; i >= 0; i--)
        value = plain_multiply_add(value, point, plain_residue(polynomial, 0, i, m), m);
    return value;
}

// Short products are checked in full; long ones at a random point and in a sample of coefficients.
static void check_product(struct test *t, enum wrap wrap, struct matrix a, struct matrix b, struct matrix c,
                          uint64_t m) {
    CHECK(t, m >= 2);
    int64_t samples = min_size(c.cols, 2 + 200000 / min_size(a.cols, b.cols));
    for (int64_t i = 0; i < samples; i++) {
        int64_t degree = samples == c.cols ? i : i == 0 ? c.cols / 2 : random_below(t, c.cols);
        uint64_t high = wrap == WRAP_NONE ? 0 : plain_coefficient(a, b, degree + c.cols, m);
        CHECK(t, integer_at(c, 0, degree) == plain_multiply_add(high, wrap == WRAP_NEGACYCLIC ? m - 1 : 1,
                                                                plain_coefficient(a, b, degree, m), m));
    }
    uint64_t point = wrap == WRAP_NONE ? random_word(t) % m : 1;
    CHECK(t, wrap == WRAP_NEGACYCLIC ||
                 evaluate(c, point, m) ==
                     plain_multiply_add(evaluate(a, point, m), evaluate(b, point, m), 0, m));
}

enum filling { ANY_NUMBERS, ALL_LARGEST, RESIDUES, FILLINGS };

static struct pair random_factor(struct test *t, int64_t count, int64_t length, enum filling filling,
                                 uint64_t m) {
    const enum dtype types[] = {DTYPE_I64, DTYPE_I32, DTYPE_U64, DTYPE_U32};
    enum dtype type = types[random_below(t, filling == ALL_LARGEST ? 3 : 4)];
    struct pair factor = pair_dense(t, type, count, length);
    pair_randomize(t, &factor, filling == RESIDUES ? m : 0);
    for (int64_t i = 0; i < count * length && filling == ALL_LARGEST; i++) // -1 is m - 1 for every m
        store_integer(factor.host.data, type, i, type == DTYPE_U64 ? m - 1 : UINT64_MAX);
    pair_upload(t, &factor);
    return factor;
}

static uint64_t magnitude_bound(enum dtype type) {
    return dtype_size(type) == 4 ? UINT32_MAX : UINT64_MAX;
}

struct poly_case {
    struct polymul_call call; // its sizes and wrap
    bool is_sweep;
    bool has_roots; // every modulus of the sweep
    uint64_t modulus;
    enum filling filling;
};

static struct modulus *choose_moduli(struct test *t, struct poly_case c, struct poly_request *request) {
    struct modulus *moduli = test_alloc(t, c.call.count, sizeof *moduli);
    request->smallest_modulus = request->largest_modulus = c.modulus;
    request->distinct = moduli;
    for (int64_t i = 0; i < c.call.count; i++) {
        uint64_t m =
            c.is_sweep && i > 0 ? (c.has_roots ? random_ntt_prime(t) : random_modulus(t)) : c.modulus;
        moduli[i] = modulus_make(m);
        request->smallest_modulus = m < request->smallest_modulus ? m : request->smallest_modulus;
        request->largest_modulus = m > request->largest_modulus ? m : request->largest_modulus;
    }
    return moduli;
}

static void check_case(struct test *t, struct poly_case given) {
    struct polymul_call call = given.call;
    struct poly_request request = {call.a_length, call.b_length, call.wrap,
                                   .has_short_leaves = t->backend->is_gpu};
    struct modulus *moduli = choose_moduli(t, given, &request);
    call.modulus_step = request.smallest_modulus < request.largest_modulus;
    request.distinct_count = call.modulus_step ? call.count : 1;
    request.count = INT32_MAX; // so that each prime's roots pay
    int64_t *places = test_alloc(t, call.count, sizeof *places);
    for (int64_t i = 0; i < call.count; i++)
        places[i] = i * call.modulus_step;
    call.place_of = places;
    call.moduli = backend_input(t->backend, moduli, call.count * (int64_t)sizeof *moduli);
    call.c_length = call.wrap == WRAP_NONE ? call.a_length + call.b_length - 1 : call.a_length;
    call.type = request.largest_modulus <= (uint64_t)1 << 32 && random_below(t, 8) ? DTYPE_U32 : DTYPE_U64;
    struct pair a = random_factor(t, call.count, call.a_length, given.filling, given.modulus);
    struct pair b = random_factor(t, call.count, call.b_length, given.filling, given.modulus);
    struct pair c = pair_dense(t, call.type, call.count, call.c_length);
    call.a = (struct operand){a.device.data, a.host.type, random_below(t, 3) ? call.a_length : 0};
    call.b = (struct operand){b.device.data, b.host.type, random_below(t, 3) ? call.b_length : 0};
    call.c = c.device.data;
    request.magnitudes[0] =
        call.modulus_step && !call.a.step && random_below(t, 4) ? magnitude_bound(a.host.type) : 0;
    request.magnitudes[1] =
        call.modulus_step && !call.b.step && random_below(t, 4) ? magnitude_bound(b.host.type) : 0;
    struct poly_plan plan = poly_plan_make(request);
    call.plan = &plan;
    test_context(t,
                 "%" PRId64 " x (%" PRId64 ", %" PRId64 "), wrap %d, moduli to %" PRIu64
                 ", size 2^%d, %" PRId64 " segments, steps %" PRId64 " %" PRId64 " %" PRId64,
                 call.count, call.a_length, call.b_length, call.wrap, request.largest_modulus, plan.log_size,
                 plan.segments, call.a.step, call.b.step, call.modulus_step);
    if (!call.modulus_step && !call.a.step != !call.b.step && plan.method == POLY_TRANSFORMS &&
        random_flag(t)) {
        call.spectrum = backend_alloc(t->backend, poly_spectrum_bytes(&plan, !call.b.step), 1);
        t->backend->ops->polymul(t->backend, &call);
        call.has_spectrum = true;
        (call.a.step ? &call.b : &call.a)->data = NULL; // it must not be read again
        matrix_blank(c.host);
        pair_upload(t, &c);
    }
    t->backend->ops->polymul(t->backend, &call);
    pair_download(t, &c);
    for (int64_t i = 0; i < call.count; i++)
        check_product(t, call.wrap, matrix_rows(a.host, call.a.step ? i : 0, 1),
                      matrix_rows(b.host, call.b.step ? i : 0, 1), matrix_rows(c.host, i, 1),
                      moduli[i].value);
}

static void check_random(struct test *t, int round) {
    const int64_t most[][3] = {{3, 200, 12}, {150, 40, 40}, {5, 600, 600}, {3, 20000, 300}, {2, 40000, 9000}};
    const int64_t *limits = most[round % COUNT_OF(most)];
    struct polymul_call call = {.count = 1 + random_size(t, limits[0]),
                                .wrap = (enum wrap)(round % 7 % 4 % 3)};
    call.b_length = 1 + random_size(t, limits[2]);
    if (call.wrap != WRAP_NONE && random_flag(t))
        call.b_length = (int64_t)1 << ceil_log2(call.b_length);
    call.a_length = call.b_length + (call.wrap == WRAP_NONE ? random_size(t, limits[1]) : 0);
    bool has_roots = random_below(t, 3) == 0;
    check_case(t, (struct poly_case){call, random_below(t, has_roots ? 2 : 3) == 0, has_roots,
                                     has_roots ? random_ntt_prime(t) : random_modulus(t),
                                     random_below(t, FILLINGS)});
}

// Every transform size up to one that needs two outer passes on a GPU.
static void check_size(struct test *t, int round) {
    const uint64_t moduli[] = {998244353, 2013265921, 998244353, 65537, UINT64_MAX};
    int64_t half = (int64_t)1 << round;
    check_case(t, (struct poly_case){{.count = 1, .a_length = half + 1, .b_length = half},
                                     .modulus = moduli[round % COUNT_OF(moduli)],
                                     .filling = round % 2 ? ANY_NUMBERS : RESIDUES});
}

static void check_long_words(struct test *t, int round) {
    const uint64_t moduli[] = {18446744069414584321U, 4179340454199820289}; // 29·2^57 + 1 is just lazy
    int64_t half = (int64_t)1 << round;
    check_case(t, (struct poly_case){{.count = 1, .a_length = half + 1, .b_length = half},
                                     .modulus = moduli[round % 2],
                                     .filling = (enum filling)(round % FILLINGS)});
}

// The largest sums that each modulus can give, on both sides of each power of two at which the arithmetic
// changes.
static void check_boundary(struct test *t, int round) {
    const int powers[] = {30, 31, 32, 62, 63};
    const int64_t lengths[] = {3, 64, 700, 8192};
    int64_t length = lengths[round / 15 % COUNT_OF(lengths)];
    struct polymul_call call = {2, length, length, .wrap = (enum wrap)(round / 60)};
    check_case(t, (struct poly_case){call, false, false,
                                     ((uint64_t)1 << powers[round % 5]) + (uint64_t)(round / 5 % 3) - 1,
                                     ALL_LARGEST});
}

static struct poly_plan plan_of(int64_t a_length, int64_t b_length, enum wrap wrap, uint64_t m) {
    struct modulus only = modulus_make(m);
    return poly_plan_make(
        (struct poly_request){a_length, b_length, wrap, m, m, .has_short_leaves = true, &only, 1});
}

static void check_plans(struct test *t) {
    CHECK(t, plan_of(1 << 20, 1 << 20, WRAP_NONE, 998244353).is_own);
    CHECK(t, plan_of(1 << 26, 1 << 26, WRAP_NONE, 998244353).is_own);
    CHECK(t, plan_of(1 << 20, 1 << 20, WRAP_NONE, 2013265921).is_own);
    CHECK(t, plan_of(4096, 4096, WRAP_NEGACYCLIC, 1152921504606584833).has_long_words);
    CHECK(t, plan_of(1 << 26, 1 << 26, WRAP_NONE, 18446744069414584321U).has_long_words);
    CHECK(t, !plan_of(4096, 4096, WRAP_NONE, ((uint64_t)1 << 60) + 1).is_own); // which is not prime
    CHECK(t, plan_of(1024, 1024, WRAP_NONE, 103).prime_count == 1);
    CHECK(t, plan_of(1 << 20, 1 << 20, WRAP_NONE, 1000000007).prime_count == 3);
    CHECK(t, plan_of(1 << 20, 1 << 20, WRAP_NONE, UINT64_MAX).prime_count == 5);
    CHECK(t, plan_of(1 << 26, 1 << 26, WRAP_NONE, UINT64_MAX).prime_count == POLY_MAX_PRIMES);
    CHECK(t, plan_of(1 << 26, 1 << 26, WRAP_NEGACYCLIC, UINT64_MAX).log_size == 26);
    CHECK(t, plan_of(256, 256, WRAP_NEGACYCLIC, 3329).is_own &&
                 plan_of(256, 256, WRAP_CYCLIC, 10).log_size == 8);
    CHECK(t, plan_of((int64_t)1 << 33, 100, WRAP_NONE, 7).log_size <= 11);
    CHECK(t, plan_of(1 << 20, 2, WRAP_NONE, UINT64_MAX).method == POLY_SCHOOLBOOK);
    CHECK(t, plan_of((1 << 26) + 2, (1 << 26) + 2, WRAP_NONE, 7).method == POLY_TOO_LONG);
}

void test_poly(struct test *t) {
    check_plans(t);
    test_rounds(t, 450, check_random);
    test_rounds(t, 180, check_boundary);
    test_rounds(t, 23, check_size);
    test_rounds(t, 23, check_long_words);
}
