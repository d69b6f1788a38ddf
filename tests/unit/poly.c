// polymul: schoolbook and transforms, on moduli at every boundary.
#include "tests/unit/harness.h"

#include <inttypes.h>

static uint64_t random_modulus(struct test *t) {
    const uint64_t named[] = {2,          3,          103,         12289,       998244353,
                              1000000007, 2013265921, 3221225473U, 4293918721U, 18446744069414584321U,
                              UINT64_MAX};
    const int boundaries[] = {16, 30, 31, 32, 62, 63};
    if (random_flag(t))
        return named[random_below(t, COUNT_OF(named))];
    return ((uint64_t)1 << boundaries[random_below(t, COUNT_OF(boundaries))]) + (uint64_t)random_below(t, 3) -
           1;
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
    int64_t samples = min_size(c.cols, 2 + 400000 / min_size(a.cols, b.cols));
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

static struct pair random_factor(struct test *t, int64_t count, int64_t length, bool all_largest) {
    const enum dtype types[] = {DTYPE_I32, DTYPE_I64, DTYPE_U32, DTYPE_U64};
    struct pair factor = pair_dense(t, types[random_below(t, all_largest ? 2 : 4)], count, length);
    pair_randomize(t, &factor, 0);
    if (all_largest) // -1 is m - 1 for every m
        matrix_blank(factor.host);
    pair_upload(t, &factor);
    return factor;
}

static void check_call(struct test *t, struct polymul_call call, bool schoolbook, bool one_modulus,
                       uint64_t first_modulus) {
    struct modulus *moduli = test_alloc(t, call.count, sizeof *moduli);
    uint64_t largest = 0;
    for (int64_t i = 0; i < call.count; i++) {
        moduli[i] = modulus_make(one_modulus || i == 0 ? first_modulus : random_modulus(t));
        largest = moduli[i].value > largest ? moduli[i].value : largest;
    }
    call.c_length = call.wrap == WRAP_NONE ? call.a_length + call.b_length - 1 : call.a_length;
    call.type = largest <= (uint64_t)1 << 32 ? DTYPE_U32 : DTYPE_U64;
    test_context(t, "%" PRId64 " x (%" PRId64 ", %" PRId64 "), wrap %d, moduli to %" PRIu64 ", schoolbook %d",
                 call.count, call.a_length, call.b_length, call.wrap, largest, schoolbook);
    bool all_largest = random_below(t, 3) == 0;
    struct pair a = random_factor(t, call.count, call.a_length, all_largest);
    struct pair b = random_factor(t, call.count, call.b_length, all_largest);
    struct pair c = pair_dense(t, call.type, call.count, call.c_length);
    struct ntt_plan plan;
    CHECK(t, ntt_plan_make(&plan, call.a_length, call.b_length, largest, one_modulus));
    call.plan = schoolbook ? NULL : &plan;
    call.a = (struct operand){a.device.data, a.host.type, call.a_length};
    call.b = (struct operand){b.device.data, b.host.type, random_flag(t) ? call.b_length : 0};
    call.moduli = backend_input(t->backend, moduli, call.count * (int64_t)sizeof *moduli);
    call.c = c.device.data;
    t->backend->ops->polymul(t->backend, &call);
    pair_download(t, &c);
    for (int64_t i = 0; i < call.count; i++)
        check_product(t, call.wrap, matrix_rows(a.host, i, 1), matrix_rows(b.host, call.b.step ? i : 0, 1),
                      matrix_rows(c.host, i, 1), moduli[i].value);
}

static void check_random(struct test *t, int round) {
    bool schoolbook = round % 4 == 0;
    struct polymul_call call = {.count = 1 + random_size(t, 3), .wrap = (enum wrap)(round % 5 % 3)};
    call.a_length = 1 + random_size(t, schoolbook ? 200 : round % 3 ? 600 : 20000);
    call.b_length =
        call.wrap == WRAP_NONE ? 1 + random_size(t, schoolbook ? SCHOOLBOOK_LENGTH : 3000) : call.a_length;
    bool one_modulus = random_flag(t);
    check_call(t, call, schoolbook, one_modulus, random_modulus(t));
}

// Every transform size up to one that needs two outer passes on a GPU.
static void check_size(struct test *t, int round) {
    int64_t half = (int64_t)1 << round;
    check_call(t, (struct polymul_call){.count = 1, .a_length = half, .b_length = half + 1}, false, true,
               round % 4 == 2 ? UINT64_MAX : 998244353);
}

static void check_plans(struct test *t) {
    struct ntt_plan plan;
    CHECK(t, ntt_plan_make(&plan, 1 << 20, 1 << 20, 998244353, true) && plan.prime_count == 1 &&
                 plan.primes[0].value == 998244353);
    CHECK(t, ntt_plan_make(&plan, 1024, 1024, 103, true) && plan.prime_count == 1);
    CHECK(t, ntt_plan_make(&plan, 1 << 20, 1 << 20, 1000000007, true) && plan.prime_count == 3);
    CHECK(t, ntt_plan_make(&plan, 1 << 26, 1 << 26, UINT64_MAX, true) && plan.prime_count == NTT_MAX_PRIMES);
    CHECK(t, !ntt_plan_make(&plan, 1 << 26, (1 << 26) + 2, 7, true));
}

void test_poly(struct test *t) {
    check_plans(t);
    test_rounds(t, 120, check_random);
    test_rounds(t, 22, check_size);
}
