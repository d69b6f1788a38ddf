// select, indicator, rescale, measure, steer, reduce and find_nonzero_rows.
#include "tests/unit/numbers.h"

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

static enum dtype random_type(struct test *t) {
    const enum dtype types[] = {DTYPE_U32, DTYPE_U64, DTYPE_F32, DTYPE_F64, DTYPE_C64, DTYPE_C128};
    return types[random_below(t, COUNT_OF(types))];
}

static bool entries_match(struct matrix a, int64_t i, int64_t j, struct matrix b, int64_t k, int64_t l) {
    return memcmp(matrix_block(a, i, j, 1, 1).data, matrix_block(b, k, l, 1, 1).data,
                  (size_t)dtype_size(a.type)) == 0;
}

static void check_select(struct test *t, int round) {
    struct pair from = random_matrix(t, random_type(t), round);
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
            CHECK(t, entries_match(to.host, selection.to_rows ? reversed[i] : i, j, source,
                                   selection.from_rows ? selection.from_rows[i] : i,
                                   selection.from_cols ? selection.from_cols[j] : j));
}

static void check_scatter(struct test *t, int round) {
    struct pair from = random_matrix(t, random_type(t), round);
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
            CHECK(t, entries_match(to.host, i, j, expected, i, j));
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
    struct pair m = random_matrix(t, random_type(t), round);
    int64_t *cols = random_indices(t, m.host.rows, m.host.cols + 4);
    for (int64_t i = 0; i < m.host.rows; i++)
        cols[i] -= 2;
    bool none = round % 5 == 4;
    t->backend->ops->elim->indicator(t->backend, m.device, none ? NULL : cols);
    pair_download(t, &m);
    for (int64_t i = 0; i < m.host.rows; i++)
        for (int64_t j = 0; j < m.host.cols; j++)
            CHECK(t, (dtype_is_real(dtype_of_part(m.host.type))
                          ? number_at(m.host, i, j)
                          : (double)integer_at(m.host, i, j)) == (!none && cols[i] == j));
}

static enum dtype random_floating_type(struct test *t) {
    return floating_type(t, random_flag(t));
}

static void check_rescale(struct test *t, int round) {
    struct pair from = random_matrix(t, random_floating_type(t), round);
    struct pair to = pair_matrix(t, random_floating_type(t), from.host.rows, from.host.cols);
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
            double complex scaled =
                plain_ldexp(number_at(from.host, i, j),
                            (scaling.rows ? scaling.rows[i] : 0) + (scaling.cols ? scaling.cols[j] : 0));
            set_number(expected, i, j, scaled + (scaling.add ? number_at(expected, i, j) : 0));
            CHECK(t, number_at(to.host, i, j) == number_at(expected, i, j));
        }
    }
}

// Real magnitudes are exact. A modulus is rounded, and so are its parts where they are subnormal.
static bool is_same_magnitude(const struct test *t, double found, double expected) {
    return found == expected ||
           (t->is_complex && fabs(found - expected) <= 4 * (DBL_EPSILON * expected + DBL_TRUE_MIN));
}

static bool is_same_sum(double found, double expected) {
    return fabs(found - expected) <= 1e-12 * expected + 1e4 * DBL_TRUE_MIN;
}

// Moves the entries to the top of the range, where a modulus may be past it, or to the subnormal numbers.
// Returns exponents that bring them back.
static int32_t *move_to_an_end(struct test *t, struct matrix m) {
    bool single = dtype_of_part(m.type) == DTYPE_F32;
    int exponent =
        random_flag(t) ? (single ? FLT_MAX_EXP : DBL_MAX_EXP) : (single ? FLT_MIN_EXP : DBL_MIN_EXP) - 5;
    int32_t *exponents = test_alloc(t, m.rows, sizeof *exponents);
    for (int64_t i = 0; i < m.rows; i++) {
        exponents[i] = -exponent;
        for (int64_t j = 0; j < m.cols; j++)
            set_number(m, i, j, plain_ldexp(number_at(m, i, j) * 0.99, exponent));
    }
    return exponents;
}

static void check_measure(struct test *t, int round) {
    struct pair a = random_matrix(t, random_floating_type(t), round);
    if (!matrix_is_empty(a.host) && round % 3 == 0)
        set_number(a.host, random_below(t, a.host.rows), random_below(t, a.host.cols), random_nan(t));
    struct norms norms = {.of_columns = random_flag(t)};
    int64_t lines = norms.of_columns ? a.host.cols : a.host.rows;
    int32_t *exponents = random_exponents(t, a.host.rows, 30);
    if (round % 4 == 1 && exponents && a.host.rows > 0)
        exponents[0] = -1030; // not the exponent of a normal number
    norms.plain_exponent = round;
    if (round % 5 == 2) {
        scale_matrix(a.host, random_far_exponent(t, a.host.type));
    } else if (round % 5 == 4 && a.host.rows > 0) {
        exponents = move_to_an_end(t, a.host);
        norms.plain_exponent = exponents[0];
    }
    pair_upload(t, &a);
    norms.row_exponents = exponents;
    norms.largest = test_alloc(t, lines, sizeof(double));
    norms.sums = test_alloc(t, lines, sizeof(double));
    norms.plain_sums = norms.of_columns && random_flag(t) ? test_alloc(t, lines, sizeof(double)) : NULL;
    t->backend->ops->elim->measure(t->backend, a.device, norms);
    t->backend->ops->finish(t->backend);
    for (int64_t line = 0; line < lines; line++) {
        double largest = 0;
        double sum = 0;
        double plain_sum = 0;
        for (int64_t k = 0; k < (norms.of_columns ? a.host.rows : a.host.cols); k++) {
            int64_t i = norms.of_columns ? k : line;
            double complex entry = number_at(a.host, i, norms.of_columns ? line : k);
            double magnitude = cabs(plain_ldexp(entry, exponents ? exponents[i] : 0));
            largest = fmax(largest, magnitude);
            sum += magnitude;
            plain_sum += norms.plain_sums ? cabs(plain_ldexp(entry, norms.plain_exponent)) : 0;
        }
        CHECK(t, !norms.plain_sums || isnan(sum) || is_same_sum(norms.plain_sums[line], plain_sum));
        if (isnan(sum))
            CHECK(t, isnan(norms.largest[line]) && isnan(norms.sums[line]));
        else
            CHECK(t,
                  is_same_magnitude(t, norms.largest[line], largest) && is_same_sum(norms.sums[line], sum));
    }
}

static void check_steer(struct test *t, int round) {
    struct pair v = pair_matrix(t, random_floating_type(t), 1 + random_size(t, 5000), NARROW_COLS);
    test_context(t, "round %d: %" PRId64 " rows", round, v.host.rows);
    pair_randomize(t, &v, 0);
    scale_matrix(v.host, round % 3 ? 0 : random_far_exponent(t, v.host.type));
    matrix_zero(matrix_block(v.host, random_below(t, v.host.rows), random_below(t, NARROW_COLS), 1, 1));
    pair_upload(t, &v);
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
            double complex entry = number_at(given, i, j);
            double complex left = number_at(v.host, i, j);
            double magnitude = ldexp(cabs(entry), weighted ? steering.exponents[i] : 0);
            double complex sign = plain_ldexp(left, weighted ? 30 - steering.exponents[i] : 0);
            double slack = t->is_complex ? 4 * machine_epsilon(given.type) : 0;
            sum += magnitude;
            largest = fmax(largest, magnitude);
            if (steering.to_peaks)
                CHECK(t, left == (i == findings[j].peak) &&
                             (left == 0 || is_same_magnitude(t, findings[j].size, magnitude)));
            else
                CHECK(t, entry == 0 ? cabs(sign) == 1 : cabs(sign - entry / cabs(entry)) <= slack);
        }
        CHECK(t, steering.to_peaks ? is_same_magnitude(t, findings[j].size, largest)
                                   : is_same_sum(findings[j].size, sum));
    }
}

static void check_combine(struct test *t, int round) {
    enum dtype type = floating_type(t, round % 2);
    struct combination sum = {1 + random_size(t, 40), 1 + random_size(t, 5),
                              random_size(t, round % 5 ? 70 : 5000)};
    test_context(t, "round %d: combining", round);
    struct pair terms = pair_dense(t, type, sum.count * sum.depth, sum.elements);
    struct pair coefficients = pair_dense(t, type, sum.count, sum.depth);
    struct pair to = pair_dense(t, type, sum.count, sum.elements);
    pair_randomize(t, &terms, 0);
    pair_randomize(t, &coefficients, 0);
    sum.terms = (struct operand){terms.device.data, type, random_flag(t) ? 0 : sum.depth * sum.elements};
    sum.coefficients = (struct operand){coefficients.device.data, type, random_flag(t) ? 0 : sum.depth};
    sum.to = to.device.data;
    t->backend->ops->elim->combine(t->backend, &sum);
    pair_download(t, &to);
    for (int64_t i = 0; i < sum.count; i++) {
        for (int64_t j = 0; j < sum.elements; j++) {
            double complex expected = 0;
            for (int64_t k = 0; k < sum.depth; k++)
                expected += number_at(coefficients.host, sum.coefficients.step ? i : 0, k) *
                            number_at(terms.host, (sum.terms.step ? i * sum.depth : 0) + k, j);
            CHECK(t, sum_of_parts(number_at(to.host, i, j) - expected) <=
                         machine_epsilon(type) * sum_of_parts(expected) + 32 * DBL_EPSILON);
        }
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
    test_rounds(t, 30, check_scatter);
    test_rounds(t, 20, check_nonzero_rows);
    test_rounds(t, 30, check_indicator);
    test_floating_rounds(t, 60, check_rescale);
    test_floating_rounds(t, 60, check_measure);
    test_floating_rounds(t, 20, check_steer);
    test_floating_rounds(t, 20, check_combine);
    test_rounds(t, 60, check_reduce);
}
