// factor_panel, over every field.
#include "tests/unit/numbers.h"

#include <inttypes.h>

// Short and wide, tall enough for many blocks, too tall for a cluster of them, and too tall for a thread per
// row.
static struct pair random_panel(struct test *t, struct field field, int round) {
    int64_t rows = round % 3 ? random_size(t, 300) : random_size(t, 3000);
    int64_t cols = random_size(t, round % 3 ? 170 : 70);
    if (round == 13 || round == 16) {
        rows = round == 13 ? 100000 : 9000;
        cols = round == 13 ? 11 : 40;
    }
    if (round == 18 || round == 19) { // the tallest for one block of a GPU, and one more
        rows = LONE_STRIP_ROWS + round - 18;
        cols = PANEL_STRIP + 1;
    }
    if (round == 17 && dtype_is_real(dtype_of_part(field.type)) &&
        t->rounds_divisor == 1) { // too large for a GPU's cache
        rows = 16000 / dtype_parts(field.type);
        cols = 270;
    }
    test_context(t, "round %d: %" PRId64 " x %" PRId64 ", type %d, p = %" PRIu64, round, rows, cols,
                 field.type, field.prime.value);
    struct pair panel = pair_matrix(t, field.type, rows, cols);
    pair_randomize(t, &panel, field.prime.value);
    return panel;
}

static void lower_the_rank(struct test *t, struct matrix m, bool repeat_columns) {
    matrix_zero(matrix_rows(m, 0, random_below(t, m.rows)));
    for (int64_t j = 1; j < m.cols; j++) {
        if (random_below(t, 6) == 0)
            matrix_zero(matrix_cols(m, j, 1));
        else if (repeat_columns && random_below(t, 4) == 0)
            matrix_copy(matrix_cols(m, j, 1), matrix_cols(m, random_below(t, j), 1));
    }
}

struct panel_pivots {
    int64_t *row_of_col;
    uint64_t product;
};

static struct panel_pivots factor(struct test *t, struct field field, const struct pair *panel) {
    struct panel_pivots pivots = {.row_of_col = test_alloc(t, panel->host.cols, sizeof(int64_t))};
    pair_upload(t, panel);
    pivots.product = field.ops->factor_panel(t->backend, field, panel->device, pivots.row_of_col);
    pair_download(t, panel);
    return pivots;
}

static void check_modular(struct test *t, int round) {
    struct field field = test_prime_field(round);
    uint64_t p = field.prime.value;
    struct pair panel = random_panel(t, field, round);
    int64_t cols = panel.host.cols;
    if (round % 2)
        lower_the_rank(t, panel.host, true);
    struct matrix given = snapshot(t, panel.host);
    int64_t *rows = test_alloc(t, cols, sizeof(int64_t));
    uint64_t product = plain_rref(t, snapshot(t, given), cols, p, rows);
    struct panel_pivots pivots = factor(t, field, &panel);
    CHECK(t, pivots.product == product);
    for (int64_t j = 0; j < cols; j++)
        CHECK(t, pivots.row_of_col[j] == rows[j]);
    for (int64_t i = 0; i < cols; i++) {
        for (int64_t j = 0; j < cols && rows[i] >= 0; j++) {
            uint64_t sum = 0;
            for (int64_t k = 0; k < cols; k++)
                sum = rows[k] < 0 ? sum
                                  : plain_multiply_add(integer_at(panel.host, rows[i], k),
                                                       integer_at(given, rows[k], j), sum, p);
            CHECK(t, rows[j] < 0 || sum == (i == j));
        }
    }
}

// Eliminates a row of the given panel with the factors' U. Partial pivoting keeps every multiplier within 1,
// or √2 if complex, and they must be the row's part of L. The given entries are of the order of `size`.
static void check_row(struct test *t, struct matrix given, struct matrix factors, const int64_t *rows,
                      int64_t row, double size, double complex *rest) {
    double tolerance = 100 * size * dtype_parts(given.type) * promised_error(given.type, given.cols);
    for (int64_t j = 0; j < given.cols; j++)
        rest[j] = number_at(given, row, j);
    for (int64_t k = 0; k < given.cols; k++) {
        if (rows[k] < 0) {
            CHECK(t, sum_of_parts(rest[k]) <= tolerance);
            continue;
        }
        double complex multiplier = rows[k] == row ? 1 : number_at(factors, row, k);
        CHECK(t, cabs(multiplier) <= (t->is_complex ? 1.43 : 1.01));
        for (int64_t j = k; j < given.cols; j++)
            rest[j] -= multiplier * number_at(factors, rows[k], j);
        for (int64_t j = k; j < (rows[k] == row ? given.cols : k + 1); j++)
            CHECK(t, sum_of_parts(rest[j]) <= tolerance);
        if (rows[k] == row)
            return;
    }
}

static void check_floating(struct test *t, int round) {
    struct field field = real_field(floating_type(t, round % 4 >= 2));
    struct pair panel = random_panel(t, field, round);
    if (round % 2)
        lower_the_rank(t, panel.host, false);
    int exponent = round % 7 == 4 ? random_far_exponent(t, field.type) : 0;
    scale_matrix(panel.host, exponent);
    struct matrix given = snapshot(t, panel.host);
    struct panel_pivots pivots = factor(t, field, &panel);
    double complex *rest = test_alloc(t, given.cols, sizeof *rest);
    for (int64_t row = 0; row<given.rows; row += given.cols> 200 ? 13 : 1)
        check_row(t, given, panel.host, pivots.row_of_col, row, ldexp(1, exponent), rest);
}

// Tall enough for several threads. With entries of ±1 or ±i most candidates tie; a NaN must not win twice.
static void check_floating_corners(struct test *t, int round) {
    struct field field = real_field(floating_type(t, round % 2 == 0));
    bool with_nan = round % 4 >= 2;
    test_context(t, "round %d", round);
    struct pair panel = pair_matrix(t, field.type, 2000 + random_below(t, 100), 40);
    for (int64_t i = 0; i < panel.host.rows; i++)
        for (int64_t j = 0; j < panel.host.cols; j++)
            set_number(panel.host, i, j, random_unit(t));
    if (with_nan)
        set_number(panel.host, random_below(t, panel.host.rows), random_below(t, 20), random_nan(t));
    struct matrix given = snapshot(t, panel.host);
    const int64_t *rows = factor(t, field, &panel).row_of_col;
    for (int64_t j = 0; j < given.cols; j++) {
        CHECK(t, rows[j] >= -1 && rows[j] < given.rows);
        for (int64_t k = 0; k < j; k++)
            CHECK(t, rows[j] < 0 || rows[j] != rows[k]);
    }
    double complex *rest = test_alloc(t, given.cols, sizeof *rest);
    for (int64_t row = 0; row < given.rows && !with_nan; row++)
        check_row(t, given, panel.host, rows, row, 1, rest);
}

void test_panel(struct test *t) {
    test_rounds(t, 90, check_modular);
    test_floating_rounds(t, 60, check_floating);
    test_floating_rounds(t, 8, check_floating_corners);
}
