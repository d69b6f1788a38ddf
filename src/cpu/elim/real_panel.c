// Factoring a real panel by halving its columns, in float64.
//
// Each thread keeps its share of the rows to itself, column by column, so they stay in its cache. For each
// column all threads offer their largest entry and meet once. The winning row moves to a square that all can
// read, and that ends up as the pivot block's L and U.
#include "cpu/elim/blas.h"

#include <math.h>
#include <string.h>

enum { STRIP = 8, LINE = 8 }; // columns that plain loops eliminate; doubles in a cache line

struct offer {
    _Alignas(64) int64_t magnitude; // 0 if the thread has none
    int64_t row;
    double entries[STRIP];
};

struct share {
    struct deadline *deadline; // it ends the products only, since all threads must keep their meetings
    struct matrix panel;
    int64_t *row_of_col;
    struct matrix pivot_rows; // one per column; zero for a column without a pivot
    struct offer *offers;     // two per thread, for even and odd columns, so that one meeting is enough
    struct matrix columns;    // a row of it is a column of this thread's rows that hold no pivot yet
    int64_t *row_at;          // where those are in the panel
};

static double *column_of(const struct share *share, int64_t col) {
    return matrix_row(share->columns, col);
}

// Integers in the order of the magnitudes. A NaN wins, and so shows in the results.
static inline int64_t magnitude_of(double x) {
    int64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits & INT64_MAX;
}

// Of equal entries the panel's first wins, however the rows are shared. Needs a count above 0.
VECTORIZED static int64_t find_largest(const double *column, const int64_t *row_at, int64_t count) {
    enum { GROUP = 32 }; // most hold no new largest entry, which vectors can tell
    int64_t best = 0;
    int64_t largest = magnitude_of(column[0]);
    for (int64_t first = 0; first < count; first += GROUP) {
        int64_t end = min_size(first + GROUP, count);
        int64_t all_smaller = -1;
        for (int64_t i = first; i < end; i++)
            all_smaller &= magnitude_of(column[i]) - largest;
        for (int64_t i = first; i < end && all_smaller >= 0; i++) {
            int64_t magnitude = magnitude_of(column[i]);
            if (magnitude > largest || (magnitude == largest && row_at[i] < row_at[best])) {
                largest = magnitude;
                best = i;
            }
        }
    }
    return best;
}

// Returns the offered row's place in the share.
static int64_t make_offer(const struct share *share, struct offer *offer, int64_t col, int64_t end) {
    offer->magnitude = 0;
    if (share->columns.cols == 0)
        return -1;
    int64_t best = find_largest(column_of(share, col), share->row_at, share->columns.cols);
    for (int64_t j = col; j < end; j++)
        offer->entries[j - col] = column_of(share, j)[best];
    offer->row = share->row_at[best];
    // A float32 pivot must not round to zero when it is stored.
    if (share->panel.type == DTYPE_F64 || (float)offer->entries[0] != 0)
        offer->magnitude = magnitude_of(offer->entries[0]);
    return best;
}

static const struct offer *best_offer(const struct offer *offers, int count) {
    const struct offer *best = offers;
    for (const struct offer *offer = offers + 1; offer < offers + count; offer++)
        if (offer->magnitude > best->magnitude ||
            (offer->magnitude == best->magnitude && offer->row < best->row))
            best = offer;
    return best->magnitude > 0 ? best : NULL;
}

// The share's last row fills the gap.
static void give_up_row(struct share *share, int64_t place, int64_t col) {
    int64_t last = --share->columns.cols;
    double *pivot_row = matrix_row(share->pivot_rows, col);
    for (int64_t j = 0; j < share->panel.cols; j++) {
        pivot_row[j] = column_of(share, j)[place];
        column_of(share, j)[place] = column_of(share, j)[last];
    }
    share->row_of_col[col] = share->row_at[place];
    share->row_at[place] = share->row_at[last];
}

VECTORIZED static void eliminate_column(struct matrix columns, const double *pivot_entries) {
    double *restrict multipliers = columns.data;
    double pivot = pivot_entries[0];
    for (int64_t i = 0; i < columns.cols; i++)
        multipliers[i] /= pivot;
    for (int64_t j = 1; j < columns.rows; j++) {
        double *restrict column = matrix_row(columns, j);
        double above = pivot_entries[j];
        for (int64_t i = 0; i < columns.cols; i++)
            column[i] -= multipliers[i] * above;
    }
}

static void factor_strip(struct share *share, int64_t first, int64_t end) {
    int threads = omp_get_num_threads();
    for (int64_t col = first; col < end; col++) {
        struct offer *offers = share->offers + col % 2 * threads;
        struct offer *mine = offers + omp_get_thread_num();
        int64_t place = make_offer(share, mine, col, end);
#pragma omp barrier
        const struct offer *winner = best_offer(offers, threads);
        if (winner == mine)
            give_up_row(share, place, col);
        if (winner)
            eliminate_column(matrix_rows(share->columns, col, end - col), winner->entries);
    }
}

static void factor_columns(struct share *share, int64_t first, int64_t end) {
    if (end - first <= STRIP) {
        factor_strip(share, first, end);
        return;
    }
    int64_t left = round_up((end - first) / 2, STRIP);
    int64_t middle = first + left;
    factor_columns(share, first, middle);
    struct matrix upper = matrix_block(share->pivot_rows, first, middle, left, end - middle);
    struct span mine = thread_span(upper.cols, LINE);
#pragma omp barrier
    blas_solve_triangle(TRIANGLE_LOWER, matrix_block(share->pivot_rows, first, first, left, left),
                        matrix_cols(upper, mine.first, mine.count));
#pragma omp barrier
    polled_multiply(share->deadline, PRODUCT_SUBTRACT_TRANSPOSED,
                    matrix_rows(share->columns, middle, upper.cols), upper,
                    matrix_rows(share->columns, first, left));
    factor_columns(share, middle, end);
}

// Both go a cache line of each column at a time.
static void load_rows(const struct share *share) {
    struct matrix panel = share->panel;
    for (int64_t first = 0; first < share->columns.cols; first += LINE) {
        int64_t end = min_size(first + LINE, share->columns.cols);
        for (int64_t j = 0; j < panel.cols; j++)
            for (int64_t i = first; i < end; i++)
                column_of(share, j)[i] =
                    load_real(panel.data, panel.type, share->row_at[i] * panel.stride + j);
    }
}

static void store_rows(const struct share *share) {
    struct matrix panel = share->panel;
    for (int64_t i = 0; i < share->columns.cols; i++) {
        void *row = matrix_row(panel, share->row_at[i]);
        for (int64_t j = 0; j < panel.cols; j++)
            store_real(row, panel.type, j, column_of(share, j)[i]);
    }
}

// An odd number of cache lines, so that the entries of a row fall in different cache sets.
static int64_t padded(int64_t count) {
    return (ceil_div(count, LINE) | 1) * LINE;
}

// `share` comes with the arrays of all threads.
static void factor_on_thread(struct share share) {
    struct matrix panel = share.panel;
    struct span rows = thread_span(panel.rows, 1);
    int64_t stride = padded(ceil_div(panel.rows, omp_get_num_threads()));
    double *columns = (double *)share.columns.data + omp_get_thread_num() * panel.cols * stride;
    share.columns = (struct matrix){columns, DTYPE_F64, panel.cols, rows.count, stride};
    share.row_at += rows.first;
    for (int64_t i = 0; i < rows.count; i++)
        share.row_at[i] = rows.first + i;
#pragma omp for
    for (int64_t col = 0; col < panel.cols; col++) {
        share.row_of_col[col] = -1;
        matrix_zero(matrix_rows(share.pivot_rows, col, 1));
    }
    load_rows(&share);
    factor_columns(&share, 0, panel.cols);
    store_rows(&share);
#pragma omp barrier
#pragma omp for nowait
    for (int64_t col = 0; col < panel.cols; col++) {
        const double *pivot_row = matrix_row(share.pivot_rows, col);
        for (int64_t j = 0; j < panel.cols && share.row_of_col[col] >= 0; j++)
            store_real(matrix_row(panel, share.row_of_col[col]), panel.type, j, pivot_row[j]);
    }
}

void cpu_factor_real_panel(struct backend *backend, struct matrix panel, int64_t *row_of_col) {
    struct allocation *mark = backend_mark(backend);
    int threads = threads_for(backend, panel.rows * panel.cols); // the work between two meetings
    struct share share = {.deadline = backend->deadline, .panel = panel, .row_of_col = row_of_col};
    share.pivot_rows =
        matrix_cols(backend_matrix(backend, DTYPE_F64, panel.cols, padded(panel.cols)), 0, panel.cols);
    share.offers = backend_alloc(backend, 2 * (int64_t)threads, sizeof *share.offers);
    // OpenMP may start fewer threads, with longer shares, so there is room for the padding of any number.
    share.columns = backend_matrix(backend, DTYPE_F64, panel.cols, panel.rows + (int64_t)threads * 2 * LINE);
    share.row_at = backend_alloc(backend, panel.rows, sizeof *share.row_at);
    if (blas_accepts(backend, share.columns)) {
#pragma omp parallel num_threads(threads)
        factor_on_thread(share);
        backend_heed_stop(backend);
    }
    backend_release(backend, mark);
}
