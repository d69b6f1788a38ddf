// small_solve and small_rref.
#include "base/accuracy.h"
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

static void check_report(struct test *t, struct matrix a, const struct reference *reference,
                         const struct solve_report *report) {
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
    double slack = 16 * machine_epsilon(a.type) / report->scaled_rcond;
    CHECK(t, report->scaled_rcond > 1e-9 && report->det_sign == reference->sign);
    CHECK(t, fabs(report->log_abs_det - (double)reference->log_det) <= slack + 1e-11);
    CHECK(t, a.rows == 0 ? report->rcond == 1 : fabs(report->rcond * norm * inverse_norm - 1) <= slack);
}

static void check_solve(struct test *t, int round) {
    enum dtype type = round % 2 ? DTYPE_F32 : DTYPE_F64;
    int64_t n = round < 2 ? SMALL_SOLVE_ORDER : random_size(t, round % 3 ? 40 : SMALL_SOLVE_ORDER);
    while (n * (n + 2) * dtype_size(type) > t->backend->ops->elim->small_bytes(t->backend))
        n--;
    int64_t count = 2 + random_size(t, 3);
    int64_t sides = random_size(t, 20);
    bool shared_b = random_flag(t);
    test_context(t, "round %d: %" PRId64 " of order %" PRId64 ", %" PRId64 " sides", round, count, n, sides);
    struct pair a = pair_dense(t, type, count * n, n);
    struct pair b = pair_dense(t, type, count * n, sides);
    struct pair x = pair_dense(t, type, count * n, sides);
    struct pair inverse = pair_dense(t, type, count * n, n);
    struct pair reports = pair_dense(t, DTYPE_U8, count, sizeof(struct solve_report));
    pair_randomize(t, &a, 0);
    pair_randomize(t, &b, 0);
    for (int64_t i = 0; i < n * n; i++) // the first is badly scaled, and the second singular
        set_real(a.host, i / n, i % n,
                 ldexp(real_at(a.host, i / n, i % n), (int)(i / n * 7 % 30 - i % n * 5 % 20)));
    matrix_zero(matrix_block(a.host, n, n / 2, n, n > 0));
    pair_upload(t, &a);

    struct small_solve_call call = {count,
                                    n,
                                    sides,
                                    {a.device.data, type, n * n},
                                    {b.device.data, type, shared_b ? 0 : n * sides},
                                    x.device.data,
                                    round % 4 < 3 ? inverse.device.data : NULL,
                                    reports.device.data};
    t->backend->ops->elim->small_solve(t->backend, &call);
    pair_download(t, &x);
    pair_download(t, &inverse);
    pair_download(t, &reports);
    for (int64_t i = 0; i < count; i++) {
        const struct solve_report *report = matrix_row(reports.host, i);
        struct matrix given = matrix_rows(a.host, i * n, n);
        struct matrix given_b = matrix_rows(b.host, shared_b ? 0 : i * n, n);
        struct reference reference = invert(t, given);
        CHECK(t, (report->det_sign == 0) == !reference.inverse);
        if (!reference.inverse)
            continue;
        check_report(t, given, &reference, report);
        double error = worst_backward_error(given, matrix_rows(x.host, i * n, n), &given_b);
        CHECK(t, error <= promised_error(type, n) && fabs(report->backward_error - error) <= 2 * DBL_EPSILON);
        CHECK(t, !call.inverse || worst_backward_error(given, matrix_rows(inverse.host, i * n, n), NULL) <=
                                      promised_error(type, n));
    }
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
