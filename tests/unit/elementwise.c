// select, indicator, rescale, measure, steer, reduce and find_nonzero_rows.
#include "tests/unit/harness.h"

#include <inttypes.h>
#include <math.h>

static struct pair random_matrix(struct test *t, enum dtype type, int round) {
    int64_t rows = random_size(t, round % 2 ? 40 : 3000);
    int64_t cols = random_size(t, round % 2 ? 3000 : 40);
    test_context(t, "round %d: %" PRId64 " x %" PRId64 ", type %d", round, rows, cols, type);
    struct pair pair = pair_matrix(t, type, rows, cols);
    pair_randomize(t, &pair, 0);
    return pair;
}

static int64_t *random_indices(struct test *t, int64_t count, int64_t limit) {
    int64_t *indices = test_alloc(t, count, sizeof *indices);
    for (int64_t i = 0; i < count; i++)
        indices[i] = random_below(t, limit);
    return indices;
}

static int32_t *random_exponents(struct test *t, int64_t count, int64_t span) {
    int32_t *exponents = random_below(t, 4) ? test_alloc(t, count, sizeof *exponents) : NULL;
    for (int64_t i = 0; i < count && exponents; i++)
        exponents[i] = (int32_t)(random_below(t, 2 * span) - span);
    return exponents;
}

static void check_select(struct test *t, int round) {
    struct pair from = random_matrix(t, random_flag(t) ? DTYPE_U32 : DTYPE_U64, round);
    struct matrix source = from.host;
    struct pair to = pair_matrix(t, source.type, source.rows, source.cols);
    int64_t *reversed = test_alloc(t, source.rows, sizeof(int64_t));
    for (int64_t i = 0; i < source.rows; i++)
        reversed[i] = source.rows - 1 - i;
    struct selection selection = {.rows = source.rows, .to_rows = random_flag(t) ? reversed : NULL};
    selection.from_rows = random_flag(t) ? random_indices(t, source.rows, source.rows) : NULL;
    selection.from_cols = random_flag(t) ? random_indices(t, source.cols, source.cols) : NULL;
    t->backend->ops->elim->select(t->backend, to.device, from.device, selection);
    pair_download(t, &to);
    for (int64_t i = 0; i < source.rows; i++)
        for (int64_t j = 0; j < source.cols; j++)
            CHECK(t, integer_at(to.host, selection.to_rows ? reversed[i] : i, j) ==
                         integer_at(source, selection.from_rows ? selection.from_rows[i] : i,
                                    selection.from_cols ? selection.from_cols[j] : j));
}

static void check_scatter(struct test *t, int round) {
    struct pair from = random_matrix(t, random_flag(t) ? DTYPE_U32 : DTYPE_U64, round);
    struct pair to = pair_matrix(t, from.host.type, from.host.rows, 2 * from.host.cols);
    pair_randomize(t, &to, 0);
    struct matrix expected = snapshot(t, to.host);
    int64_t *cols = test_alloc(t, from.host.cols, sizeof(int64_t));
    for (int64_t j = 0; j < from.host.cols; j++) {
        cols[j] = 2 * j + random_flag(t);
        matrix_copy(matrix_cols(expected, cols[j], 1), matrix_cols(from.host, j, 1));
    }
    t->backend->ops->elim->select(t->backend, to.device, from.device,
                                  (struct selection){.rows = to.host.rows, .to_cols = cols});
    pair_download(t, &to);
    for (int64_t i = 0; i < expected.rows; i++)
        for (int64_t j = 0; j < expected.cols; j++)
            CHECK(t, integer_at(to.host, i, j) == integer_at(expected, i, j));
}

static void check_nonzero_rows(struct test *t, int round) {
    struct pair m = random_matrix(t, random_flag(t) ? DTYPE_U32 : DTYPE_U64, round);
    bool *expected = test_alloc(t, m.host.rows, sizeof(bool));
    bool *found = test_alloc(t, m.host.rows, sizeof(bool));
    matrix_zero(m.host);
    for (int64_t i = 0; i < m.host.rows; i++) {
        expected[i] = m.host.cols > 0 && random_flag(t);
        found[i] = !expected[i];
        if (expected[i])
            set_integer(m.host, i, random_below(t, m.host.cols),
                        (uint64_t)1 << random_below(t, 8 * dtype_size(m.host.type)));
    }
    pair_upload(t, &m);
    t->backend->ops->elim->find_nonzero_rows(t->backend, m.device, found);
    t->backend->ops->finish(t->backend);
    for (int64_t i = 0; i < m.host.rows; i++)
        CHECK(t, found[i] == expected[i]);
}

static void check_indicator(struct test *t, int round) {
    const enum dtype types[] = {DTYPE_F32, DTYPE_F64, DTYPE_U32, DTYPE_U64};
    struct pair m = random_matrix(t, types[random_below(t, 4)], round);
    int64_t *cols = random_indices(t, m.host.rows, m.host.cols + 4);
    for (int64_t i = 0; i < m.host.rows; i++)
        cols[i] -= 2;
    bool none = round % 5 == 4;
    t->backend->ops->elim->indicator(t->backend, m.device, none ? NULL : cols);
    pair_download(t, &m);
    for (int64_t i = 0; i < m.host.rows; i++)
        for (int64_t j = 0; j < m.host.cols; j++)
            CHECK(t,
                  (dtype_is_real(m.host.type) ? real_at(m.host, i, j) : (double)integer_at(m.host, i, j)) ==
                      (!none && cols[i] == j));
}

static enum dtype random_real_type(struct test *t) {
    return random_flag(t) ? DTYPE_F32 : DTYPE_F64;
}

static void check_rescale(struct test *t, int round) {
    struct pair from = random_matrix(t, random_real_type(t), round);
    struct pair to = pair_matrix(t, random_real_type(t), from.host.rows, from.host.cols);
    pair_randomize(t, &to, 0);
    struct matrix expected = snapshot(t, to.host);
    int64_t span = round % 3 ? 20 : 600;
    struct scaling scaling = {.add = span == 20 && random_flag(t)};
    scaling.rows = random_exponents(t, expected.rows, span);
    scaling.cols = random_exponents(t, expected.cols, span);
    t->backend->ops->elim->rescale(t->backend, to.device, from.device, scaling);
    pair_download(t, &to);
    for (int64_t i = 0; i < expected.rows; i++) {
        for (int64_t j = 0; j < expected.cols; j++) {
            double scaled = ldexp(real_at(from.host, i, j), (scaling.rows ? scaling.rows[i] : 0) +
                                                                (scaling.cols ? scaling.cols[j] : 0));
            set_real(expected, i, j, scaled + (scaling.add ? real_at(expected, i, j) : 0));
            CHECK(t, real_at(to.host, i, j) == real_at(expected, i, j));
        }
    }
}

static void check_measure(struct test *t, int round) {
    struct pair a = random_matrix(t, random_real_type(t), round);
    if (!matrix_is_empty(a.host) && round % 3 == 0)
        set_real(a.host, random_below(t, a.host.rows), random_below(t, a.host.cols), (double)NAN);
    pair_upload(t, &a);
    struct norms norms = {.of_columns = random_flag(t)};
    int64_t lines = norms.of_columns ? a.host.cols : a.host.rows;
    int32_t *exponents = random_exponents(t, a.host.rows, 30);
    if (round % 4 == 1 && exponents && a.host.rows > 0)
        exponents[0] = -1030; // not the exponent of a normal number
    norms.row_exponents = exponents;
    norms.largest = test_alloc(t, lines, sizeof(double));
    norms.sums = test_alloc(t, lines, sizeof(double));
    norms.plain_sums = norms.of_columns && random_flag(t) ? test_alloc(t, lines, sizeof(double)) : NULL;
    norms.plain_exponent = round;
    t->backend->ops->elim->measure(t->backend, a.device, norms);
    t->backend->ops->finish(t->backend);
    for (int64_t line = 0; line < lines; line++) {
        double largest = 0;
        double sum = 0;
        double plain_sum = 0;
        for (int64_t k = 0; k < (norms.of_columns ? a.host.rows : a.host.cols); k++) {
            int64_t i = norms.of_columns ? k : line;
            double magnitude = ldexp(fabs(real_at(a.host, i, norms.of_columns ? line : k)),
                                     norms.row_exponents ? norms.row_exponents[i] : 0);
            largest = fmax(largest, magnitude);
            sum += magnitude;
            plain_sum += norms.plain_sums ? ldexp(fabs(real_at(a.host, k, line)), round) : 0;
        }
        CHECK(t, !norms.plain_sums || isnan(sum) ||
                     fabs(norms.plain_sums[line] - plain_sum) <= 1e-12 * plain_sum);
        if (isnan(sum))
            CHECK(t, isnan(norms.largest[line]) && isnan(norms.sums[line]));
        else
            CHECK(t, norms.largest[line] == largest && fabs(norms.sums[line] - sum) <= 1e-12 * sum);
    }
}

static void check_steer(struct test *t, int round) {
    struct pair v = pair_matrix(t, random_real_type(t), 1 + random_size(t, 5000), NARROW_COLS);
    test_context(t, "round %d: %" PRId64 " rows", round, v.host.rows);
    pair_randomize(t, &v, 0);
    struct matrix given = snapshot(t, v.host);
    struct finding findings[NARROW_COLS];
    struct steering steering = {round % 2, 2, random_exponents(t, given.rows, 30), 30, findings};
    t->backend->ops->elim->steer(t->backend, v.device, steering);
    pair_download(t, &v);
    for (int64_t j = 0; j < given.cols; j++) {
        bool weighted = j >= steering.first_weighted && steering.exponents;
        double sum = 0;
        double largest = 0;
        for (int64_t i = 0; i < given.rows; i++) {
            double magnitude = ldexp(fabs(real_at(given, i, j)), weighted ? steering.exponents[i] : 0);
            double sign = ldexp(copysign(1, real_at(given, i, j)), weighted ? steering.exponents[i] - 30 : 0);
            sum += magnitude;
            largest = fmax(largest, magnitude);
            CHECK(t, real_at(v.host, i, j) == (steering.to_peaks ? i == findings[j].peak : sign));
            CHECK(t, !steering.to_peaks || i != findings[j].peak || magnitude == findings[j].size);
        }
        CHECK(t,
              steering.to_peaks ? findings[j].size == largest : fabs(findings[j].size - sum) <= 1e-12 * sum);
    }
}

static void check_reduce(struct test *t, int round) {
    const enum dtype types[] = {DTYPE_I32, DTYPE_U32, DTYPE_I64, DTYPE_U64};
    struct field field = test_prime_field(round);
    struct pair from = random_matrix(t, types[random_below(t, 4)], round);
    for (int64_t i = 0; i < from.host.rows; i += 2) // rows that are residues already, or nearly
        for (int64_t j = 0; j < from.host.cols; j++)
            set_integer(from.host, i, j, random_residue(t, field.prime.value) + (i % 4 == 2));
    pair_upload(t, &from);
    struct pair to = pair_matrix(t, field.type, from.host.rows, from.host.cols);
    t->backend->ops->elim->reduce(t->backend, field.prime, to.device, from.device);
    pair_download(t, &to);
    for (int64_t i = 0; i < to.host.rows; i++)
        for (int64_t j = 0; j < to.host.cols; j++)
            CHECK(t, integer_at(to.host, i, j) == plain_residue(from.host, i, j, field.prime.value));
}

void test_elementwise(struct test *t) {
    test_rounds(t, 60, check_select);
    test_rounds(t, 20, check_scatter);
    test_rounds(t, 20, check_nonzero_rows);
    test_rounds(t, 30, check_indicator);
    test_rounds(t, 60, check_rescale);
    test_rounds(t, 60, check_measure);
    test_rounds(t, 20, check_steer);
    test_rounds(t, 60, check_reduce);
}
