#include "jobs/solve/tools/plain_inverse.h"

#include "jobs/solve/fields.h"
#include "jobs/solve/tools/family.h"

struct inversion {
    int64_t order, step;
    enum dtype type;
    double *entries;                      // the scaled matrix, and in the end its inverse
    long double *row_scales, *col_scales; // powers of two
    int64_t *origins;                     // of the rows, which become the inverse's columns
    long double norm, scaled_norm;
    double largest_pivot;
};

static inline double complex entry_at(const struct inversion *inversion, int64_t row, int64_t col) {
    return load_number(inversion->entries, inversion->type, row * inversion->order + col);
}

static inline long double size_at(const struct inversion *inversion, int64_t row, int64_t col) {
    return load_modulus(inversion->entries, inversion->type, row * inversion->order + col);
}

static inline void set_entry(const struct inversion *inversion, int64_t row, int64_t col,
                             double complex value) {
    store_number(inversion->entries, inversion->type, row * inversion->order + col, value);
}

static long double scale_for(long double largest) {
    int exponent = 0;
    frexpl(largest, &exponent);
    return ldexpl(1, -exponent);
}

static void load(struct verify_context *ctx, struct inversion *inversion) {
    for (struct pass pass = verify_pass(ctx, SOLVE_A); pass_next(&pass);)
        for (int64_t i = 0; i < pass.tile.rows; i++)
            for (int64_t j = 0; j < pass.tile.cols; j++)
                set_entry(inversion, pass.tile.row + i, pass.tile.col + j,
                          load_number(matrix_row(pass.values, i), pass.values.type, j));
}

static void scale(struct inversion *inversion) {
    int64_t order = inversion->order;
    for (int64_t i = 0; i < order; i++) {
        long double largest = 0;
        for (int64_t j = 0; j < order; j++)
            largest = larger(size_at(inversion, i, j), largest);
        inversion->row_scales[i] = scale_for(largest);
        inversion->origins[i] = i;
    }
    for (int64_t j = 0; j < order; j++) {
        long double largest = 0;
        long double sum = 0;
        long double scaled_sum = 0;
        for (int64_t i = 0; i < order; i++) {
            long double size = size_at(inversion, i, j) * inversion->row_scales[i];
            largest = size > largest ? size : largest;
            scaled_sum += size;
            sum += size_at(inversion, i, j);
        }
        long double col_scale = inversion->col_scales[j] = scale_for(largest);
        for (int64_t i = 0; i < order; i++)
            set_entry(inversion, i, j,
                      (double complex)(entry_at(inversion, i, j) * (inversion->row_scales[i] * col_scale)));
        inversion->norm = fmaxl(inversion->norm, sum);
        inversion->scaled_norm = fmaxl(inversion->scaled_norm, scaled_sum * col_scale);
    }
}

static void clear_rows(void *context, int64_t first, int64_t end) {
    const struct inversion *inversion = context;
    int64_t width = inversion->order * dtype_parts(inversion->type);
    const double *pivot_row = inversion->entries + inversion->step * width;
    for (int64_t i = first; i < end; i++) {
        double *row = inversion->entries + i * width;
        double complex factor = entry_at(inversion, i, inversion->step);
        if (i == inversion->step || factor == 0)
            continue;
        set_entry(inversion, i, inversion->step, 0);
        for (int64_t j = 0; j < width; j++)
            row[j] -= creal(factor) * pivot_row[j];
        for (int64_t j = 0; j < (cimag(factor) != 0 ? width : 0); j += 2) {
            row[j] += cimag(factor) * pivot_row[j + 1];
            row[j + 1] -= cimag(factor) * pivot_row[j];
        }
    }
}

// An entry that is the largest of both its row and its column. Unlike the solver's partial pivoting, this
// (rook pivoting) leaves no room for exponential growth.
static struct tile find_pivot(const struct inversion *inversion) {
    int64_t order = inversion->order;
    struct tile best = {inversion->step, inversion->step};
    double largest = (double)size_at(inversion, best.row, best.col);
    for (int turn = 0;; turn++) {
        struct tile from = best;
        for (int64_t k = inversion->step; k < order; k++) {
            struct tile place = turn % 2 ? (struct tile){from.row, k} : (struct tile){k, from.col};
            double size = (double)size_at(inversion, place.row, place.col);
            best = size > largest ? place : best;
            largest = size > largest ? size : largest;
        }
        if (turn > 0 && best.row == from.row && best.col == from.col)
            return best;
    }
}

static void swap_columns(struct inversion *inversion, int64_t a, int64_t b) {
    for (int64_t i = 0; i < inversion->order; i++) {
        double complex entry = entry_at(inversion, i, a);
        set_entry(inversion, i, a, entry_at(inversion, i, b));
        set_entry(inversion, i, b, entry);
    }
    long double col_scale = inversion->col_scales[a];
    inversion->col_scales[a] = inversion->col_scales[b];
    inversion->col_scales[b] = col_scale;
}

// Brings the pivot into place and divides its row. Returns the factor that this takes out of the determinant.
static double complex take_pivot(struct inversion *inversion) {
    int64_t order = inversion->order;
    int64_t step = inversion->step;
    struct tile place = find_pivot(inversion);
    int64_t best = place.row;
    swap_columns(inversion, step, place.col);
    double complex pivot = entry_at(inversion, best, step);
    if (pivot == 0)
        return 0;
    for (int64_t j = 0; j < order; j++) {
        double complex entry = j == step ? 1 : entry_at(inversion, best, j);
        set_entry(inversion, best, j, entry_at(inversion, step, j));
        set_entry(inversion, step, j, cimag(pivot) == 0 ? entry / creal(pivot) : entry / pivot);
    }
    inversion->largest_pivot = fmax(inversion->largest_pivot, (double)extended_modulus(pivot));
    int64_t origin = inversion->origins[best];
    inversion->origins[best] = inversion->origins[step];
    inversion->origins[step] = origin;
    return (best == step) == (place.col == step) ? pivot : -pivot;
}

static void measure_inverse(const struct inversion *inversion, struct plain_inverse *result) {
    int64_t order = inversion->order;
    long double norm = 0;
    long double scaled_norm = 0;
    long double largest_row_scale = 0;
    long double largest_col_scale = 0;
    for (int64_t j = 0; j < order; j++) {
        long double sum = 0;
        long double scaled_sum = 0;
        for (int64_t i = 0; i < order; i++) {
            scaled_sum += size_at(inversion, i, j);
            sum += size_at(inversion, i, j) * inversion->col_scales[i];
        }
        if (!isfinite(scaled_sum))
            return;
        norm = fmaxl(norm, sum * inversion->row_scales[inversion->origins[j]]);
        scaled_norm = fmaxl(scaled_norm, scaled_sum);
        largest_row_scale = fmaxl(largest_row_scale, inversion->row_scales[j]);
        largest_col_scale = fmaxl(largest_col_scale, inversion->col_scales[j]);
    }
    long double sensitivity = inversion->scaled_norm * scaled_norm * fmax(1, inversion->largest_pivot);
    result->rcond = (double)(1 / (inversion->norm * norm));
    result->det_sensitivity = (double)sensitivity;
    result->rcond_sensitivity =
        (double)(sensitivity * scaled_norm * largest_row_scale * largest_col_scale / norm);
}

// To first order, a change E of the scaled matrix moves its determinant's logarithm by at most the sum of all
// |E[i,j]|, times the inverse's norm.
static double forming_error(struct verify_context *ctx, const struct inversion *inversion) {
    const long double *roundings = family_roundings(ctx, inversion->col_scales);
    long double sum = 0;
    for (int64_t i = 0; roundings && i < inversion->order; i++)
        sum += roundings[i] * inversion->row_scales[i];
    return sum == 0 ? 0 : (double)(sum / inversion->scaled_norm);
}

struct plain_inverse plain_inverse_of(struct verify_context *ctx) {
    int64_t order = ctx->job->inputs[SOLVE_A].rows;
    struct inversion inversion = {.order = order,
                                  .type = dtype_in_double(ctx->job->inputs[SOLVE_A].type),
                                  .row_scales = verify_alloc(ctx, order, sizeof(long double)),
                                  .col_scales = verify_alloc(ctx, order, sizeof(long double)),
                                  .origins = verify_alloc(ctx, order, sizeof(int64_t))};
    inversion.entries = verify_try_alloc(ctx, size_mul(order, order), dtype_size(inversion.type));
    if (inversion.entries)
        load(ctx, &inversion);
    if (!inversion.entries || !verify_is_sound(ctx))
        return (struct plain_inverse){0};
    if (order == 0)
        return (struct plain_inverse){.is_done = true, .det_sign = 1, .rcond = 1};
    scale(&inversion);
    struct plain_inverse result = {.is_done = true,
                                   .det_sign = 1,
                                   .det_sensitivity = INFINITY,
                                   .rcond_sensitivity = INFINITY,
                                   .forming_error = forming_error(ctx, &inversion)};
    for (; inversion.step < order; inversion.step++) {
        double complex pivot = take_pivot(&inversion);
        if (pivot == 0 || !verify_goes_on(ctx))
            return result;
        long double size = extended_modulus(pivot);
        result.det_sign *= (double complex)(pivot / size);
        result.log_abs_det +=
            (double)logl(size / inversion.row_scales[inversion.step] / inversion.col_scales[inversion.step]);
        verify_spread(ctx, order, order / 2, clear_rows, &inversion);
    }
    measure_inverse(&inversion, &result);
    return result;
}
