#include "jobs/solve/tools/plain_inverse.h"

#include <math.h>

struct inversion {
    int64_t order, step;
    double *entries;                      // the scaled matrix, and in the end its inverse
    long double *row_scales, *col_scales; // powers of two
    int64_t *origins;                     // of the rows, which become the inverse's columns
    long double norm, scaled_norm;
    double largest_pivot;
};

static long double scale_for(long double largest) {
    int exponent = 0;
    frexpl(largest, &exponent);
    return ldexpl(1, -exponent);
}

static void load(struct verify_context *ctx, int array, struct inversion *inversion) {
    for (struct pass pass = verify_pass(ctx, array); pass_next(&pass);)
        for (int64_t i = 0; i < pass.tile.rows; i++)
            for (int64_t j = 0; j < pass.tile.cols; j++)
                inversion->entries[(pass.tile.row + i) * inversion->order + pass.tile.col + j] =
                    load_real(matrix_row(pass.values, i), pass.values.type, j);
}

static void scale(struct inversion *inversion) {
    int64_t order = inversion->order;
    double *entries = inversion->entries;
    for (int64_t i = 0; i < order; i++) {
        double largest = 0;
        for (const double *entry = entries + i * order; entry < entries + (i + 1) * order; entry++)
            largest = fabs(*entry) > largest ? fabs(*entry) : largest;
        inversion->row_scales[i] = scale_for(largest);
        inversion->origins[i] = i;
    }
    for (int64_t j = 0; j < order; j++) {
        long double largest = 0;
        long double sum = 0;
        long double scaled_sum = 0;
        for (int64_t i = 0; i < order; i++) {
            long double size = fabs(entries[i * order + j]) * inversion->row_scales[i];
            largest = size > largest ? size : largest;
            scaled_sum += size;
            sum += fabs(entries[i * order + j]);
        }
        long double col_scale = inversion->col_scales[j] = scale_for(largest);
        for (int64_t i = 0; i < order; i++)
            entries[i * order + j] = (double)(entries[i * order + j] * inversion->row_scales[i] * col_scale);
        inversion->norm = fmaxl(inversion->norm, sum);
        inversion->scaled_norm = fmaxl(inversion->scaled_norm, scaled_sum * col_scale);
    }
}

static void clear_rows(void *context, int64_t first, int64_t end) {
    const struct inversion *inversion = context;
    int64_t order = inversion->order;
    const double *pivot_row = inversion->entries + inversion->step * order;
    for (int64_t i = first; i < end; i++) {
        double *row = inversion->entries + i * order;
        double factor = row[inversion->step];
        if (i == inversion->step || factor == 0)
            continue;
        row[inversion->step] = 0;
        for (int64_t j = 0; j < order; j++)
            row[j] -= factor * pivot_row[j];
    }
}

// An entry that is the largest of both its row and its column. Unlike the solver's partial pivoting, this
// (rook pivoting) leaves no room for exponential growth.
static struct tile find_pivot(const struct inversion *inversion) {
    int64_t order = inversion->order;
    struct tile best = {inversion->step, inversion->step};
    double largest = fabs(inversion->entries[best.row * order + best.col]);
    for (int turn = 0;; turn++) {
        struct tile from = best;
        for (int64_t k = inversion->step; k < order; k++) {
            struct tile place = turn % 2 ? (struct tile){from.row, k} : (struct tile){k, from.col};
            double size = fabs(inversion->entries[place.row * order + place.col]);
            best = size > largest ? place : best;
            largest = size > largest ? size : largest;
        }
        if (turn > 0 && best.row == from.row && best.col == from.col)
            return best;
    }
}

static void swap_columns(struct inversion *inversion, int64_t a, int64_t b) {
    for (int64_t i = 0; i < inversion->order; i++) {
        double *row = inversion->entries + i * inversion->order;
        double entry = row[a];
        row[a] = row[b];
        row[b] = entry;
    }
    long double col_scale = inversion->col_scales[a];
    inversion->col_scales[a] = inversion->col_scales[b];
    inversion->col_scales[b] = col_scale;
}

// Brings the pivot into place and divides its row. Returns the factor that this takes out of the determinant.
static double take_pivot(struct inversion *inversion) {
    int64_t order = inversion->order;
    int64_t step = inversion->step;
    double *entries = inversion->entries;
    struct tile place = find_pivot(inversion);
    int64_t best = place.row;
    swap_columns(inversion, step, place.col);
    double pivot = entries[best * order + step];
    if (pivot == 0)
        return 0;
    for (int64_t j = 0; j < order; j++) {
        double entry = entries[best * order + j];
        entries[best * order + j] = entries[step * order + j];
        entries[step * order + j] = (j == step ? 1 : entry) / pivot;
    }
    inversion->largest_pivot = fmax(inversion->largest_pivot, fabs(pivot));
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
            scaled_sum += fabs(inversion->entries[i * order + j]);
            sum += fabs(inversion->entries[i * order + j]) * inversion->col_scales[i];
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

struct plain_inverse plain_inverse_of(struct verify_context *ctx, int array) {
    int64_t order = array_of(ctx->job, array)->rows;
    struct inversion inversion = {.order = order,
                                  .row_scales = verify_alloc(ctx, order, sizeof(long double)),
                                  .col_scales = verify_alloc(ctx, order, sizeof(long double)),
                                  .origins = verify_alloc(ctx, order, sizeof(int64_t))};
    inversion.entries = verify_try_alloc(ctx, size_mul(order, order), sizeof(double));
    if (inversion.entries)
        load(ctx, array, &inversion);
    if (!inversion.entries || !verify_is_sound(ctx))
        return (struct plain_inverse){0};
    if (order == 0)
        return (struct plain_inverse){.is_done = true, .det_sign = 1, .rcond = 1};
    scale(&inversion);
    struct plain_inverse result = {
        .is_done = true, .det_sign = 1, .det_sensitivity = INFINITY, .rcond_sensitivity = INFINITY};
    for (; inversion.step < order; inversion.step++) {
        double pivot = take_pivot(&inversion);
        if (pivot == 0 || !verify_goes_on(ctx))
            return result;
        result.det_sign *= copysign(1, pivot);
        result.log_abs_det += (double)logl(fabs(pivot) / inversion.row_scales[inversion.step] /
                                           inversion.col_scales[inversion.step]);
        verify_spread(ctx, order, order / 2, clear_rows, &inversion);
    }
    measure_inverse(&inversion, &result);
    return result;
}
