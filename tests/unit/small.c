// small_solve and small_rref.
#include "core/kernels/accuracy.h"
#include "tests/unit/harness.h"

#include <inttypes.h>

struct reference {
    long double *inverse; // NULL if singular
    int sign;
    long double log_det;
};

static struct reference invert(struct test *t, struct matrix a) {
    int64_t n = a.rows;
    long double *m = test_alloc(t, 2 * n * n, sizeof *m);
    struct reference reference = {.inverse = test_alloc(t, n * n, sizeof *m), .sign = 1};
    for (int64_t i = 0; i < 2 * n * n; i++)
        m[i] = i % (2 * n) < n ? real_at(a, i / (2 * n), i % (2 * n)) : i % (2 * n) - n == i / (2 * n);
    for (int64_t k = 0; k < n; k++) {
        int64_t best = k;
        for (int64_t i = k; i < n; i++)
            best = fabsl(m[2 * n * i + k]) > fabsl(m[2 * n * best + k]) ? i : best;
        long double pivot = m[2 * n * best + k];
        if (pivot == 0)
            return (struct reference){0};
        reference.sign *= (best != k) != (pivot < 0) ? -1 : 1;
        reference.log_det += logl(fabsl(pivot));
        for (int64_t j = 0; j < 2 * n; j++) {
            long double held = m[2 * n * best + j];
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
            double side = b ? real_at(*b, i, j) : i == j;
            long double residual = side;
            double row_sum = 0;
            for (int64_t k = 0; k < a.rows; k++) {
                residual -= (long double)real_at(a, i, k) * real_at(x, k, j);
                row_sum += fabs(real_at(a, i, k));
            }
            const double entries[] = {row_sum, fabs(real_at(x, i, j)), fabs(side), fabs((double)residual)};
            for (int k = 0; k < 4; k++)
                norms[k] = max_or_nan(norms[k], entries[k]);
        }
        worst = max_or_nan(worst, norms[3] == 0 ? 0 : norms[3] / (norms[0] * norms[1] + norms[2]));
    }
    return worst;
}

// The scalar outputs of one problem.
struct scalars {
    double det_sign, log_abs_det, rcond, backward_error;
};

static void check_scalars(struct test *t, struct matrix a, const struct reference *reference,
                          struct scalars found, double scaled_rcond) {
    double norm = 0;
    double inverse_norm = 0;
    for (int64_t j = 0; j < a.rows; j++) {
        double sum = 0;
        double inverse_sum = 0;
        for (int64_t i = 0; i < a.rows; i++) {
            sum += fabs(real_at(a, i, j));
            inverse_sum += fabs((double)reference->inverse[i * a.rows + j]);
        }
        norm = fmax(norm, sum);
        inverse_norm = fmax(inverse_norm, inverse_sum);
    }
    double slack = 64 * machine_epsilon(a.type) / scaled_rcond;
    double excess = a.rows == 0 ? found.rcond : found.rcond * norm * inverse_norm;
    CHECK(t, found.det_sign == reference->sign);
    CHECK(t, fabs(found.log_abs_det - (double)reference->log_det) <= slack + 1e-10);
    CHECK(t, excess >= 1 - slack && excess <= (a.rows <= 32 ? 1 : 4) + slack); // larger ones may be estimates
}

struct systems {
    struct pair a, b, x, inverse, scalars, status_codes;
    struct small_solve_call call;
};

// All are well conditioned once scaled. But the first is badly scaled, and the second is singular.
static struct systems make_systems(struct test *t, enum dtype type, int64_t count, int64_t n, int64_t sides) {
    struct systems s = {pair_dense(t, type, count * n, n),     pair_dense(t, type, count * n, sides),
                        pair_dense(t, type, count * n, sides), pair_dense(t, type, count * n, n),
                        pair_dense(t, DTYPE_F64, 4, count),    pair_dense(t, DTYPE_U8, 1, count)};
    pair_randomize(t, &s.a, 0);
    pair_randomize(t, &s.b, 0);
    for (int64_t i = 0; i < count * n && type == DTYPE_F32; i++)
        set_real(s.a.host, i, (i + i / n) % n, 2 + sqrt((double)n));
    for (int64_t i = 0; i < n * n; i++)
        set_real(s.a.host, i / n, i % n,
                 ldexp(real_at(s.a.host, i / n, i % n), (int)(i / n * 7 % 30 - i % n * 5 % 8)));
    matrix_zero(matrix_block(s.a.host, n, n / 2, n, n > 0));
    pair_upload(t, &s.a);
    double *scalars = s.scalars.device.data;
    s.call = (struct small_solve_call){
        count,
        n,
        sides,
        {s.a.device.data, type, n * n},
        {s.b.device.data, type, random_flag(t) ? 0 : n * sides},
        s.x.device.data,
        random_below(t, 4) ? s.inverse.device.data : NULL,
        {scalars, scalars + count, scalars + 2 * count, scalars + 3 * count, s.status_codes.device.data}};
    return s;
}

static bool is_blank(struct matrix dense) {
    for (int64_t i = 0; i < matrix_bytes(dense); i++)
        if (((const uint8_t *)dense.data)[i] != 0xff)
            return false;
    return true;
}

static void check_system(struct test *t, const struct systems *s, int64_t i) {
    int64_t n = s->call.order;
    struct matrix a = matrix_rows(s->a.host, i * n, n);
    struct matrix b = matrix_rows(s->b.host, s->call.b.step ? i * n : 0, n);
    struct matrix x = matrix_rows(s->x.host, i * n, n);
    struct matrix inverse = matrix_rows(s->inverse.host, i * n, s->call.inverse ? n : 0);
    struct scalars found = {real_at(s->scalars.host, 0, i), real_at(s->scalars.host, 1, i),
                            real_at(s->scalars.host, 2, i), real_at(s->scalars.host, 3, i)};
    struct reference reference = invert(t, a);
    CHECK(t, ((uint8_t *)s->status_codes.host.data)[i] == (reference.inverse ? STATUS_OK : STATUS_SINGULAR));
    if (!reference.inverse) {
        CHECK(t, found.det_sign == 0 && found.rcond == 0 && is_blank(x) && is_blank(inverse));
        return;
    }
    check_scalars(t, a, &reference, found, i > 0 ? found.rcond : a.type == DTYPE_F32 ? 1e-3 : 1e-7);
    double error = worst_backward_error(a, x, &b);
    CHECK(t, error <= promised_error(a.type, n) && fabs(found.backward_error - error) <= 2 * DBL_EPSILON);
    CHECK(t, !s->call.inverse || worst_backward_error(a, inverse, NULL) <= promised_error(a.type, n));
}

static void check_solve(struct test *t, int round) {
    int64_t most = t->backend->ops->elim->small_solve_order;
    int64_t n = round == 2 ? most
                           : random_size(t, round % 16 < 2 ? min_size(most, 300)
                                            : round % 3    ? 40
                                                           : 140);
    n = min_size(n, most);
    int64_t count = n > 40 ? 2 + (n < 300) : 2 + random_size(t, n > 8 ? 10 : 70);
    int64_t sides = random_size(t, 20);
    test_context(t, "round %d: %" PRId64 " of order %" PRId64 ", %" PRId64 " sides", round, count, n, sides);
    struct systems s = make_systems(t, round % 2 ? DTYPE_F32 : DTYPE_F64, count, n, sides);
    t->backend->ops->elim->small_solve(t->backend, &s.call);
    pair_download(t, &s.x);
    pair_download(t, &s.inverse);
    pair_download(t, &s.scalars);
    pair_download(t, &s.status_codes);
    for (int64_t i = 0; i < count; i++)
        check_system(t, &s, i);
}

static struct matrix augmented(struct test *t, const struct small_rref_call *call, struct matrix a,
                               struct matrix b, uint64_t p) {
    struct matrix m =
        matrix_dense(test_alloc(t, call->rows * call->width, 8), DTYPE_U64, call->rows, call->width);
    for (int64_t i = 0; i < m.rows; i++)
        for (int64_t j = 0; j < m.cols; j++)
            set_integer(m, i, j,
                        j < a.cols            ? plain_residue(a, i, j, p)
                        : j < a.cols + b.cols ? plain_residue(b, i, j - a.cols, p)
                                              : j - a.cols - b.cols == i);
    return m;
}

static void check_rref(struct test *t, int round) {
    struct small_rref_call call = {.count = 1 + random_size(t, 4), .type = round % 2 ? DTYPE_U32 : DTYPE_U64};
    call.rows = random_size(t, 45);
    call.cols = random_size(t, 60);
    call.sides = random_size(t, 10);
    call.width = call.cols + call.sides + (round % 3 ? 0 : call.rows);
    test_context(t, "round %d: %" PRId64 " x %" PRId64 " of %" PRId64, round, call.rows, call.cols,
                 call.width);
    struct pair a = pair_dense(t, round % 4 < 2 ? DTYPE_I64 : DTYPE_U32, call.count * call.rows, call.cols);
    struct pair b = pair_dense(t, DTYPE_I32, call.rows, call.sides);
    struct pair reduced = pair_dense(t, call.type, call.count * call.rows, call.width);
    struct pair rows = pair_dense(t, DTYPE_I64, call.count, call.cols);
    struct pair products = pair_dense(t, DTYPE_U64, call.count, 1);
    pair_randomize(t, &a, round % 5 ? 0 : 2);
    pair_randomize(t, &b, 0);
    struct modulus *primes = test_alloc(t, call.count, sizeof *primes);
    for (int64_t i = 0; i < call.count; i++)
        do
            primes[i] = test_prime_field((int)random_below(t, 100)).prime;
        while (call.type == DTYPE_U32 && primes[i].value > UINT32_MAX);
    call.a = (struct operand){a.device.data, a.host.type, call.rows * call.cols};
    call.b = (struct operand){b.device.data, b.host.type, 0};
    call.primes = backend_input(t->backend, primes, call.count * (int64_t)sizeof *primes);
    call.reduced = reduced.device.data;
    call.row_of_col = rows.device.data;
    call.pivot_products = products.device.data;
    t->backend->ops->elim->small_rref(t->backend, &call);
    pair_download(t, &reduced);
    pair_download(t, &rows);
    pair_download(t, &products);

    int64_t *expected_rows = test_alloc(t, call.cols, sizeof(int64_t));
    for (int64_t i = 0; i < call.count; i++) {
        struct matrix m =
            augmented(t, &call, matrix_rows(a.host, i * call.rows, call.rows), b.host, primes[i].value);
        CHECK(t,
              integer_at(products.host, i, 0) == plain_rref(t, m, call.cols, primes[i].value, expected_rows));
        for (int64_t j = 0; j < call.cols; j++)
            CHECK(t, (int64_t)integer_at(rows.host, i, j) == expected_rows[j]);
        for (int64_t k = 0; k < m.rows * m.cols; k++)
            CHECK(t, integer_at(reduced.host, i * m.rows + k / m.cols, k % m.cols) ==
                         integer_at(m, k / m.cols, k % m.cols));
    }
}

void test_small(struct test *t) {
    test_rounds(t, 60, check_solve);
    test_rounds(t, 120, check_rref);
}
