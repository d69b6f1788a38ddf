// Factoring a real or complex panel by halving its columns, in float64.
//
// Each thread keeps its share of the rows to itself, column by column, so they stay in its cache. For each
// column all threads offer their largest entry and meet once. The winning row moves to a square that all can
// read, and that ends up as the pivot block's L and U. The shares are transposes, and so they and the offers
// are conjugated.
#include "cpu/elim/blas.h"
#include "cpu/elim/number.h"

#include <math.h>
#include <string.h>

enum { STRIP = 8, LINE = 8 }; // columns that plain loops eliminate; doubles in a cache line

struct offer {
    _Alignas(64) int64_t magnitude; // 0 if the thread has none
    int64_t row;
    struct number entries[STRIP];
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

// Integers in the order of |re| + |im|. A NaN wins, and so shows in the results.
SHARED_INLINE int64_t magnitude_of(const double *column, enum dtype type, int64_t i) {
    struct number z = load_number(column, type, i);
    double size = dtype_is_complex(type) ? fabs(z.re) + fabs(z.im) : z.re;
    int64_t bits;
    memcpy(&bits, &size, sizeof bits);
    return bits & INT64_MAX;
}

// Of equal entries the panel's first wins, however the rows are shared. Needs a count above 0.
SHARED_INLINE int64_t find_typed_largest(const double *column, enum dtype type, const int64_t *row_at,
                                         int64_t count) {
    enum { GROUP = 32 }; // most hold no new largest entry, which vectors can tell
    int64_t best = 0;
    int64_t largest = magnitude_of(column, type, 0);
    for (int64_t first = 0; first < count; first += GROUP) {
        int64_t end = min_size(first + GROUP, count);
        int64_t all_smaller = -1;
        for (int64_t i = first; i < end; i++)
            all_smaller &= magnitude_of(column, type, i) - largest;
        for (int64_t i = first; i < end && all_smaller >= 0; i++) {
            int64_t magnitude = magnitude_of(column, type, i);
            if (magnitude > largest || (magnitude == largest && row_at[i] < row_at[best])) {
                largest = magnitude;
                best = i;
            }
        }
    }
    return best;
}

VECTORIZED static int64_t find_largest(const struct share *share, int64_t col) {
    if (share->columns.type == DTYPE_F64)
        return find_typed_largest(column_of(share, col), DTYPE_F64, share->row_at, share->columns.cols);
    return find_typed_largest(column_of(share, col), DTYPE_C128, share->row_at, share->columns.cols);
}

// Returns the offered row's place in the share.
static int64_t make_offer(const struct share *share, struct offer *offer, int64_t col, int64_t end) {
    offer->magnitude = 0;
    if (share->columns.cols == 0)
        return -1;
    int64_t best = find_largest(share, col);
    for (int64_t j = col; j < end; j++)
        offer->entries[j - col] = load_number(column_of(share, j), share->columns.type, best);
    offer->row = share->row_at[best];
    // A float32 pivot must not round to zero when it is stored.
    if (share->panel.type == share->columns.type || (float)offer->entries[0].re != 0 ||
        (float)offer->entries[0].im != 0)
        offer->magnitude = magnitude_of(column_of(share, col), share->columns.type, best);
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
    enum dtype type = share->columns.type;
    void *pivot_row = matrix_row(share->pivot_rows, col);
    for (int64_t j = 0; j < share->panel.cols; j++) {
        double *column = column_of(share, j);
        store_number(pivot_row, type, j, number_conjugate(load_number(column, type, place)));
        store_number(column, type, place, load_number(column, type, last));
    }
    share->row_of_col[col] = share->row_at[place];
    share->row_at[place] = share->row_at[last];
}

// An entry that equals the pivot gives exactly 1, so that equal rows cancel.
SHARED_INLINE void divide_by_pivot(double *column, enum dtype type, int64_t count, struct number pivot) {
    if (!dtype_is_complex(type)) {
        for (int64_t i = 0; i < count; i++)
            column[i] /= pivot.re;
        return;
    }
    double scale =
        power_of_two(normal_exponent_near(normalizing_exponent(fmax(fabs(pivot.re), fabs(pivot.im)))));
    struct number conjugate = number_conjugate(number_times(pivot, scale));
    double square = number_square_norm(conjugate);
    for (int64_t i = 0; i < count; i++) {
        struct number z = number_product(number_times(load_number(column, type, i), scale), conjugate);
        store_number(column, type, i, (struct number){z.re / square, z.im / square});
    }
}

SHARED_INLINE void eliminate_typed_column(struct matrix columns, enum dtype type,
                                          const struct number *pivot_entries) {
    double *restrict multipliers = columns.data;
    divide_by_pivot(multipliers, type, columns.cols, pivot_entries[0]);
    for (int64_t j = 1; j < columns.rows; j++) {
        double *restrict column = matrix_row(columns, j);
        struct number above = pivot_entries[j];
        for (int64_t i = 0; i < columns.cols; i++) {
            struct number z = load_number(column, type, i);
            struct number term = dtype_is_complex(type)
                                     ? number_product(load_number(multipliers, type, i), above)
                                     : (struct number){multipliers[i] * above.re};
            store_number(column, type, i, (struct number){z.re - term.re, z.im - term.im});
        }
    }
}

VECTORIZED static void eliminate_column(struct matrix columns, const struct number *pivot_entries) {
    if (columns.type == DTYPE_F64)
        eliminate_typed_column(columns, DTYPE_F64, pivot_entries);
    else
        eliminate_typed_column(columns, DTYPE_C128, pivot_entries);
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

// Between the panel and the share, either way, a cache line of each column at a time.
SHARED_INLINE void move_typed_rows(const struct share *share, enum dtype type, bool to_share) {
    struct matrix panel = share->panel;
    enum dtype wide = dtype_in_double(type);
    for (int64_t first = 0; first < share->columns.cols; first += LINE) {
        int64_t end = min_size(first + LINE, share->columns.cols);
        for (int64_t j = 0; j < panel.cols; j++) {
            double *column = column_of(share, j);
            for (int64_t i = first; i < end; i++) {
                int64_t at = share->row_at[i] * panel.stride + j;
                if (to_share)
                    store_number(column, wide, i, number_conjugate(load_number(panel.data, type, at)));
                else
                    store_number(panel.data, type, at, number_conjugate(load_number(column, wide, i)));
            }
        }
    }
}

SHARED_INLINE void move_rows(const struct share *share, bool to_share) {
    if (share->panel.type == DTYPE_F32)
        move_typed_rows(share, DTYPE_F32, to_share);
    else if (share->panel.type == DTYPE_F64)
        move_typed_rows(share, DTYPE_F64, to_share);
    else if (share->panel.type == DTYPE_C64)
        move_typed_rows(share, DTYPE_C64, to_share);
    else
        move_typed_rows(share, DTYPE_C128, to_share);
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
    enum dtype wide = share.columns.type;
    char *columns =
        (char *)share.columns.data + omp_get_thread_num() * panel.cols * stride * dtype_size(wide);
    share.columns = (struct matrix){columns, wide, panel.cols, rows.count, stride};
    share.row_at += rows.first;
    for (int64_t i = 0; i < rows.count; i++)
        share.row_at[i] = rows.first + i;
#pragma omp for
    for (int64_t col = 0; col < panel.cols; col++) {
        share.row_of_col[col] = -1;
        matrix_zero(matrix_rows(share.pivot_rows, col, 1));
    }
    move_rows(&share, true);
    factor_columns(&share, 0, panel.cols);
    move_rows(&share, false);
#pragma omp barrier
#pragma omp for nowait
    for (int64_t col = 0; col < panel.cols; col++) {
        const double *pivot_row = matrix_row(share.pivot_rows, col);
        for (int64_t j = 0; j < panel.cols * dtype_parts(wide) && share.row_of_col[col] >= 0; j++)
            store_real(matrix_row(panel, share.row_of_col[col]), dtype_of_part(panel.type), j, pivot_row[j]);
    }
}

void cpu_factor_real_panel(struct backend *backend, struct matrix panel, int64_t *row_of_col) {
    struct allocation *mark = backend_mark(backend);
    int threads = threads_for(backend, panel.rows * panel.cols); // the work between two meetings
    struct share share = {.deadline = backend->deadline, .panel = panel, .row_of_col = row_of_col};
    enum dtype wide = dtype_in_double(panel.type);
    share.pivot_rows =
        matrix_cols(backend_matrix(backend, wide, panel.cols, padded(panel.cols)), 0, panel.cols);
    share.offers = backend_alloc(backend, 2 * (int64_t)threads, sizeof *share.offers);
    // OpenMP may start fewer threads, with longer shares, so there is room for the padding of any number.
    share.columns = backend_matrix(backend, wide, panel.cols, panel.rows + (int64_t)threads * 2 * LINE);
    share.row_at = backend_alloc(backend, panel.rows, sizeof *share.row_at);
    if (blas_accepts(backend, share.columns)) {
#pragma omp parallel num_threads(threads)
        factor_on_thread(share);
        backend_heed_stop(backend);
    }
    backend_release(backend, mark);
}
