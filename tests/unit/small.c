// small_solve and small_rref.
#include "core/cutoffs.h"
#include "tests/unit/numbers.h"

#include <inttypes.h>

struct reference {
    long double complex *inverse; // NULL if singular
    long double complex sign;
    long double log_det;
};

static struct reference invert(struct test *t, struct matrix a) {
    int64_t n = a.rows;
    long double complex *m = test_alloc(t, 2 * n * n, sizeof *m);
    struct reference reference = {.inverse = test_alloc(t, n * n, sizeof *m), .sign = 1};
    for (int64_t i = 0; i < 2 * n * n; i++)
        m[i] = i % (2 * n) < n ? number_at(a, i / (2 * n), i % (2 * n)) : i % (2 * n) - n == i / (2 * n);
    for (int64_t k = 0; k < n; k++) {
        int64_t best = k;
        for (int64_t i = k; i < n; i++)
            best = cabsl(m[2 * n * i + k]) > cabsl(m[2 * n * best + k]) ? i : best;
        long double complex pivot = m[2 * n * best + k];
        if (pivot == 0)
            return (struct reference){0};
        reference.sign *= (best != k ? -pivot : pivot) / cabsl(pivot);
        reference.log_det += logl(cabsl(pivot));
        for (int64_t j = 0; j < 2 * n; j++) {
            long double complex held = m[2 * n * best + j];
            m[2 * n * best + j] = m[2 * n * k + j];
            m[2 * n * k + j] = held / pivot;
        }
        for (int64_t i = 0; i < n; i++)
            for (int64_t j = 2 * n - 1; j >= k && i != k; j--)
                m[2 * n * i + j] -= m[2 * n * i + k] * m[2 * n * k + j];
    }
    for (int64_t i = 0; i < n * n; i++)
        reference.inverse[i] = m[2 * n * (i / n) + n + i % n];
    return reference;
}

// With no b, the right-hand sides are the identity.
static double worst_backward_error(struct matrix a, struct matrix x, const struct matrix *b) {
    double worst = 0;
    for (int64_t j = 0; j < x.cols; j++) {
        double norms[4] = {0}; // of a, x, b and the residual
        for (int64_t i = 0; i < a.rows; i++) {
            double complex side = b ? number_at(*b, i, j) : i == j;
            long double complex residual = side;
            double row_sum = 0;
            for (int64_t k = 0; k < a.rows; k++) {
                residual -= (long double complex)number_at(a, i, k) * number_at(x, k, j);
                row_sum += cabs(number_at(a, i, k));
            }
            const double entries[] = {row_sum, cabs(number_at(x, i, j)), cabs(side), (double)cabsl(residual)};
            for (int k = 0; k < 4; k++)
                norms[k] = max_or_nan(norms[k], entries[k]);
        }
        worst = max_or_nan(worst, norms[3] == 0 ? 0 : norms[3] / (norms[0] * norms[1] + norms[2]));
    }
    return worst;
}

// The scalar outputs of one problem.
struct scalars {
    double complex det_sign;
    double log_abs_det, rcond, backward_error;
};

static void check_scalars(struct test *t, struct matrix a, const struct reference *reference,
                          struct scalars found, double scaled_rcond) {
    double norm = 0;
    double inverse_norm = 0;
    for (int64_t j = 0; j < a.rows; j++) {
        double sum = 0;
        double inverse_sum = 0;
        for (int64_t i = 0; i < a.rows; i++) {
            sum += cabs(number_at(a, i, j));
            inverse_sum += (double)cabsl(reference->inverse[i * a.rows + j]);
        }
        norm = fmax(norm, sum);
        inverse_norm = fmax(inverse_norm, inverse_sum);
    }
    double slack = 64 * machine_epsilon(a.type) / scaled_rcond;
    double excess = a.rows == 0 ? found.rcond : found.rcond * norm * inverse_norm;
    CHECK(t, cabsl(found.det_sign - reference->sign) <= (t->is_complex ? slack : 0));
    CHECK(t, fabs(found.log_abs_det - (double)reference->log_det) <= slack + 1e-10);
    CHECK(t, excess >= 1 - slack && excess <= (a.rows <= 32 ? 1 : 4) + slack); // larger ones may be estimates
}

struct systems {
    struct pair a, b, x, inverse, signs, scalars, status_codes;
    struct small_solve_call call;
};

static struct systems random_systems(struct test *t, enum dtype type, int64_t count, int64_t n,
                                     int64_t sides) {
    struct systems s = {pair_dense(t, type, count * n, n),
                        pair_dense(t, type, count * n, sides),
                        pair_dense(t, type, count * n, sides),
                        pair_dense(t, type, count * n, n),
                        pair_dense(t, dtype_in_double(type), 1, count),
                        pair_dense(t, DTYPE_F64, 3, count),
                        pair_dense(t, DTYPE_U8, 1, count)};
    pair_randomize(t, &s.a, 0);
    pair_randomize(t, &s.b, 0);
    for (int64_t i = 0; i < count * n && dtype_of_part(type) == DTYPE_F32; i++)
        set_number(s.a.host, i, (i + i / n) % n, random_unit(t) * (2 + sqrt((double)n)) * dtype_parts(type));
    double *scalars = s.scalars.device.data;
    s.call = (struct small_solve_call){
        count,
        n,
        sides,
        {s.a.device.data, type, n * n},
        {s.b.device.data, type, random_flag(t) ? 0 : n * sides},
        s.x.device.data,
        random_below(t, 4) ? s.inverse.device.data : NULL,
        {s.signs.device.data, scalars, scalars + count, scalars + 2 * count, s.status_codes.device.data},
        sufficient_error(type, n, sides)};
    return s;
}

static void solve(struct test *t, const struct systems *s) {
    pair_upload(t, &s->a);
    pair_upload(t, &s->b);
    t->backend->ops->elim->small_solve(t->backend, &s->call);
    const struct pair *outputs[] = {&s->x, &s->inverse, &s->signs, &s->scalars, &s->status_codes};
    for (int i = 0; i < COUNT_OF(outputs); i++)
        pair_download(t, outputs[i]);
}

static struct matrix system_matrix(const struct systems *s, int64_t i) {
    return matrix_rows(s->a.host, i * s->call.order, s->call.order);
}

static uint8_t status_of(const struct systems *s, int64_t i) {
    return ((const uint8_t *)s->status_codes.host.data)[i];
}

static bool is_blank(struct matrix dense) {
    for (int64_t i = 0; i < matrix_bytes(dense); i++)
        if (((const uint8_t *)dense.data)[i] != 0xff)
            return false;
    return true;
}

static void check_system(struct test *t, const struct systems *s, int64_t i) {
    int64_t n = s->call.order;
    struct matrix a = system_matrix(s, i);
    struct matrix b = matrix_rows(s->b.host, s->call.b.step ? i * n : 0, n);
    struct matrix x = matrix_rows(s->x.host, i * n, n);
    struct matrix inverse = matrix_rows(s->inverse.host, i * n, s->call.inverse ? n : 0);
    struct scalars found = {number_at(s->signs.host, 0, i), real_at(s->scalars.host, 0, i),
                            real_at(s->scalars.host, 1, i), real_at(s->scalars.host, 2, i)};
    struct reference reference = invert(t, a);
    CHECK(t, status_of(s, i) == (reference.inverse ? STATUS_OK : STATUS_SINGULAR));
    if (!reference.inverse) {
        CHECK(t, found.det_sign == 0 && found.rcond == 0 && is_blank(x) && is_blank(inverse));
        return;
    }
    check_scalars(t, a, &reference, found,
                  i > 0                                ? found.rcond
                  : dtype_of_part(a.type) == DTYPE_F32 ? 1e-3
                                                       : 1e-7);
    double error = worst_backward_error(a, x, &b);
    CHECK(t, error <= promised_error(a.type, n) && fabs(found.backward_error - error) <= 2 * DBL_EPSILON);
    CHECK(t, !s->call.inverse || worst_backward_error(a, inverse, NULL) <= promised_error(a.type, n));
}

// The first rounds take the orders on either side of those at which kernels change.
static int64_t draw_order(struct test *t, int round) {
    const int64_t edges[] = {33, 32, CPU_LANES_ORDER, 4, 5, 8, 9, 16, 17, 64, 65, 1, 32, 33, 128, 129};
    int64_t range = round % 16 < 2 ? 300 / (1 + t->is_complex) : round % 3 ? 40 : 140;
    return round < COUNT_OF(edges) ? edges[round] : min_size(random_size(t, range), CPU_LANES_ORDER);
}

// All are well conditioned once scaled. But the first is badly scaled, the second is singular, and the third
// is far out in the range.
static void check_solve(struct test *t, int round) {
    enum dtype type = floating_type(t, round % 2 != (round == 12 || round == 13));
    int64_t n = draw_order(t, round);
    int64_t count = n > 40 ? 3 : 3 + random_size(t, n > 8 ? 10 : 70);
    int64_t sides = random_size(t, 20);
    test_context(t, "round %d: %" PRId64 " of order %" PRId64 ", %" PRId64 " sides", round, count, n, sides);
    struct systems s = random_systems(t, type, count, n, sides);
    for (int64_t i = 0; i < n * n; i++)
        scale_matrix(matrix_block(s.a.host, i / n, i % n, 1, 1), (int)(i / n * 7 % 30 - i % n * 5 % 8));
    matrix_zero(matrix_block(s.a.host, n, n / 2, n, n > 0));
    if (count > 2)
        scale_matrix(system_matrix(&s, 2), random_far_exponent(t, type));
    solve(t, &s);
    for (int64_t i = 0; i < count; i++)
        check_system(t, &s, i);
}

// A NaN, Wilkinson's growing matrix and a nearly singular one must not pass, nor spoil the systems around
// them.
static void check_troubled(struct test *t, int round) {
    const int64_t orders[] = {16, 20, 33, 50};
    enum dtype type = floating_type(t, round % 2);
    int64_t n = orders[round / 2 % COUNT_OF(orders)];
    test_context(t, "round %d: troubled systems of order %" PRId64, round, n);
    struct systems s = random_systems(t, type, 5, n, 2);
    set_number(system_matrix(&s, 1), random_below(t, n), random_below(t, n), random_nan(t));
    for (int64_t i = 0; i < n; i++) {
        double complex unit = random_unit(t);
        for (int64_t j = 0; j < n; j++) {
            set_number(system_matrix(&s, 2), i, j, unit * (i == j || j == n - 1 ? 1 : -0.9 * (i > j)));
            set_number(system_matrix(&s, 3), i, j, unit * (i == j ? 1 : -15 * (j > i)));
        }
    }
    solve(t, &s);
    CHECK(t, status_of(&s, 1) != STATUS_OK);
    CHECK(t, status_of(&s, 2) == STATUS_PENDING);
    CHECK(t, status_of(&s, 3) == STATUS_ILL_CONDITIONED || status_of(&s, 3) == STATUS_PENDING);
    check_system(t, &s, 0);
    check_system(t, &s, 4);
}

// A reference would take too long, but the second matrix is the first transposed, and has its determinant.
static void check_largest(struct test *t, int round) {
    enum dtype type = floating_type(t, round % 2);
    int64_t n = t->backend->ops->elim->small_solve_order(type, INT64_MAX) - (round == 2 ? 7 : 0);
    test_context(t, "round %d: order %" PRId64, round, n);
    struct systems s = random_systems(t, type, 2, n, 1 + round);
    s.call.b.step = 0;
    s.call.inverse = NULL;
    matrix_transpose(system_matrix(&s, 1), system_matrix(&s, 0));
    solve(t, &s);
    for (int64_t i = 0; i < 2; i++) {
        struct matrix b = matrix_rows(s.b.host, 0, n);
        CHECK(t, status_of(&s, i) == STATUS_OK);
        CHECK(t, worst_backward_error(system_matrix(&s, i), matrix_rows(s.x.host, i * n, n), &b) <=
                     2 * machine_epsilon(type));
    }
    double slack = sqrt(machine_epsilon(type)) * 16;
    CHECK(t, cabs(number_at(s.signs.host, 0, 0) - number_at(s.signs.host, 0, 1)) <= slack);
    CHECK(t, fabs(real_at(s.scalars.host, 0, 0) - real_at(s.scalars.host, 0, 1)) <= slack);
}

// They cancel exactly, wherever they are.
static void check_equal_rows(struct test *t, int round) {
    enum dtype type = floating_type(t, round % 2);
    int64_t n = 2 + random_below(t, round % 4 < 2 ? 30 : 100);
    test_context(t, "round %d: equal rows at order %" PRId64, round, n);
    struct systems s = random_systems(t, type, 4, n, 1);
    for (int64_t i = 0; i < s.call.count; i++) {
        int64_t row = random_below(t, n);
        matrix_copy(matrix_rows(system_matrix(&s, i), (row + 1 + random_below(t, n - 1)) % n, 1),
                    matrix_rows(system_matrix(&s, i), row, 1));
    }
    solve(t, &s);
    for (int64_t i = 0; i < s.call.count; i++)
        CHECK(t, status_of(&s, i) == STATUS_SINGULAR);
}

static bool has_prefix(struct matrix dense, struct matrix prefix) {
    return memcmp(dense.data, prefix.data, (size_t)matrix_bytes(prefix)) == 0;
}

// The last of several systems comes out the same when it is solved alone.
static void check_alone(struct test *t, int round) {
    enum dtype type = floating_type(t, round % 2);
    int64_t n = 1 + random_below(t, 70);
    int64_t last = 1 + round % 7;
    test_context(t, "round %d: system %" PRId64 " of order %" PRId64 " alone", round, last, n);
    struct systems s = random_systems(t, type, last + 1, n, 1 + random_size(t, 20));
    s.call.b.step = 0;
    s.call.inverse = s.inverse.device.data;
    solve(t, &s);
    matrix_copy(system_matrix(&s, 0), system_matrix(&s, last));
    s.call.count = 1;
    solve(t, &s);
    CHECK(t, has_prefix(s.x.host, matrix_rows(s.x.host, last * n, n)));
    CHECK(t, has_prefix(s.inverse.host, matrix_rows(s.inverse.host, last * n, n)));
    CHECK(t, number_at(s.signs.host, 0, 0) == number_at(s.signs.host, 0, last));
    for (int64_t i = 0; i < s.scalars.host.rows; i++)
        CHECK(t, real_at(s.scalars.host, i, 0) == real_at(s.scalars.host, i, last));
}

void test_small(struct test *t) {
    test_floating_rounds(t, 60, check_solve);
    test_floating_rounds(t, 8, check_troubled);
    test_floating_rounds(t, 3, check_largest);
    test_floating_rounds(t, 12, check_equal_rows);
    test_floating_rounds(t, 14, check_alone);
}
