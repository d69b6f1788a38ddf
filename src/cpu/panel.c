// Factoring a panel in strips: plain loops find a strip's pivots, and one product updates the other columns.
// Rows stay where they are; those that hold a pivot are marked as taken.
#include "cpu/kernels.h"

enum { STRIP = PANEL_STRIP / 2 }; // plain loops are relatively slower here than on a GPU

struct strip {
    struct matrix panel;
    int64_t col, cols;
    int64_t *row_of_col; // of this strip's columns
    bool *taken;
    void *scratch;             // 8 bytes per entry of the strip
    struct matrix multipliers; // panel.rows × cols
    struct matrix pivot_rows;  // cols × panel.cols; zero for a column without a pivot
};

static int64_t largest_entry(const double *column, const bool *taken, int64_t rows) {
    int64_t best = -1;
    double largest = 0;
    for (int64_t i = 0; i < rows; i++) {
        if (!(fabs(column[i]) <= largest) && !taken[i]) { // a NaN wins, and so shows in the results
            best = i;
            largest = isnan(column[i]) ? (double)INFINITY : fabs(column[i]);
        }
    }
    return best;
}

// `columns` is column-major. The multiplier of a taken row is 0, which leaves that row as it is.
VECTORIZED static void eliminate_real_column(double *columns, double *multipliers, const bool *taken,
                                             int64_t rows, int64_t later_cols, int64_t pivot_row) {
    double pivot = columns[pivot_row];
    for (int64_t i = 0; i < rows; i++) {
        multipliers[i] = taken[i] ? 0 : columns[i] / pivot;
        columns[i] = taken[i] ? columns[i] : multipliers[i];
    }
    for (int64_t j = 1; j <= later_cols; j++) {
        double *column = columns + j * rows;
        double above = column[pivot_row];
        for (int64_t i = 0; i < rows; i++)
            column[i] -= multipliers[i] * above;
    }
}

static void pivot_real_strip(const struct strip *strip) {
    struct matrix m = matrix_cols(strip->panel, strip->col, strip->cols);
    double *columns = strip->scratch;
    for (int64_t i = 0; i < m.rows; i++)
        for (int64_t j = 0; j < m.cols; j++)
            columns[j * m.rows + i] = load_real(m.data, m.type, i * m.stride + j);
    for (int64_t j = 0; j < m.cols; j++) {
        int64_t row = strip->row_of_col[j] = largest_entry(columns + j * m.rows, strip->taken, m.rows);
        if (row < 0)
            continue;
        // A float32 pivot must not round to zero when it is stored.
        if (m.type == DTYPE_F32 && (float)columns[j * m.rows + row] == 0) {
            strip->row_of_col[j] = -1;
            continue;
        }
        strip->taken[row] = true;
        eliminate_real_column(columns + j * m.rows, columns + m.cols * m.rows, strip->taken, m.rows,
                              m.cols - 1 - j, row);
    }
    for (int64_t i = 0; i < m.rows; i++) {
        for (int64_t j = 0; j < m.cols; j++) {
            store_real(m.data, m.type, i * m.stride + j, columns[j * m.rows + i]);
            store_real(strip->multipliers.data, m.type, i * m.cols + j,
                       strip->taken[i] ? 0 : columns[j * m.rows + i]);
        }
    }
}

static void copy_pivot_rows(const struct strip *strip) {
    matrix_zero(strip->pivot_rows);
    for (int64_t j = 0; j < strip->cols; j++)
        if (strip->row_of_col[j] >= 0)
            matrix_copy(matrix_rows(strip->pivot_rows, j, 1),
                        matrix_rows(strip->panel, strip->row_of_col[j], 1));
}

static void factor_real_strip(struct backend *backend, struct field field, const struct strip *strip) {
    pivot_real_strip(strip);
    copy_pivot_rows(strip);
    int64_t right = strip->col + strip->cols;
    struct matrix upper = matrix_cols(strip->pivot_rows, right, strip->panel.cols - right);
    struct matrix rest = matrix_cols(strip->panel, right, upper.cols);
    cpu_solve_triangle(backend, TRIANGLE_LOWER, matrix_cols(strip->pivot_rows, strip->col, strip->cols),
                       upper);
    for (int64_t j = 0; j < strip->cols; j++)
        if (strip->row_of_col[j] >= 0)
            matrix_copy(matrix_rows(rest, strip->row_of_col[j], 1), matrix_rows(upper, j, 1));
    cpu_multiply(backend, field, PRODUCT_SUBTRACT, rest, strip->multipliers, upper);
}

// Elimination turns the strip's pivot columns into the row operations T. Every other column becomes itself,
// without the pivot rows, plus T times those rows. In the end that leaves the pivot block's inverse.
static uint64_t factor_modular_strip(struct backend *backend, struct field field, const struct strip *strip) {
    struct matrix m = matrix_cols(strip->panel, strip->col, strip->cols);
    struct matrix transform = matrix_dense(strip->scratch, m.type, m.rows, m.cols);
    matrix_copy(transform, m);
    uint64_t product =
        cpu_eliminate_residues(transform, m.cols, field.prime, true, strip->taken, strip->row_of_col);
    copy_pivot_rows(strip);
    for (int64_t j = 0; j < strip->cols; j++)
        if (strip->row_of_col[j] >= 0)
            matrix_zero(matrix_rows(strip->panel, strip->row_of_col[j], 1));
    for (int64_t i = 0; i < m.rows * m.cols; i++)
        store_integer(strip->multipliers.data, m.type, i,
                      mod_sub(0, load_integer(transform.data, m.type, i), field.prime));
    cpu_multiply(backend, field, PRODUCT_SUBTRACT, strip->panel, strip->multipliers, strip->pivot_rows);
    matrix_copy(m, transform);
    return product;
}

void cpu_factor_panel(struct backend *backend, struct field field, struct matrix panel,
                      struct panel_pivots *pivots) {
    struct allocation *mark = backend_mark(backend);
    struct strip strip = {.panel = panel};
    strip.taken = backend_host_alloc(backend, panel.rows, sizeof(bool));
    strip.scratch = backend_alloc(backend, panel.rows * (STRIP + 1), 8);
    void *multipliers = backend_alloc(backend, panel.rows * STRIP, 8);
    void *pivot_rows = backend_alloc(backend, STRIP * panel.cols, 8);
    pivots->product = 1;
    for (; strip.col < panel.cols && !backend_failed(backend); strip.col += STRIP) {
        strip.cols = min_size(STRIP, panel.cols - strip.col);
        strip.row_of_col = pivots->row_of_col + strip.col;
        strip.multipliers = matrix_dense(multipliers, panel.type, panel.rows, strip.cols);
        strip.pivot_rows = matrix_dense(pivot_rows, panel.type, strip.cols, panel.cols);
        if (dtype_is_real(field.type))
            factor_real_strip(backend, field, &strip);
        else
            pivots->product =
                mod_mul(pivots->product, factor_modular_strip(backend, field, &strip), field.prime);
    }
    backend_release(backend, mark);
}
