#include "jobs/solve/tools/residuals.h"

#include "jobs/solve/fields.h"
#include "util/draws.h"

#include <math.h>
#include <string.h>

enum { PROBES = 16, GROUP_ELEMENTS = 1 << 18 };

static inline long double larger(long double a, long double b) {
    return a > b || isnan(a) ? a : b;
}

struct measuring {
    const struct pass *pass;
    struct array_norms norms;
    double *col_sums;
};

static void measure_rows(void *context, int64_t first, int64_t end) {
    const struct measuring *measuring = context;
    struct matrix values = measuring->pass->values;
    for (int64_t i = first; i < end; i++) {
        const void *row = matrix_row(values, i);
        long double sum = 0;
        for (int64_t j = 0; j < values.cols; j++)
            sum += fabsl(load_real(row, values.type, j));
        measuring->norms.row_sums[measuring->pass->tile.row + i] += sum;
    }
}

static void measure_columns(void *context, int64_t first, int64_t end) {
    const struct measuring *measuring = context;
    struct matrix values = measuring->pass->values;
    double *sums = measuring->col_sums + measuring->pass->tile.col;
    double *maxima = measuring->norms.col_maxima + measuring->pass->tile.col;
    for (int64_t i = 0; i < values.rows; i++) {
        const void *row = matrix_row(values, i);
        for (int64_t j = first; j < end; j++) {
            double size = fabs(load_real(row, values.type, j));
            sums[j] += size;
            maxima[j] = size > maxima[j] ? size : maxima[j];
        }
    }
}

struct array_norms norms_of(struct verify_context *ctx, int array, bool with_columns) {
    const struct job_array *shape = array_of(ctx->job, array);
    int64_t cols = with_columns ? shape->cols : 0;
    struct pass pass = verify_pass(ctx, array);
    struct measuring measuring = {.pass = &pass, .col_sums = verify_alloc(ctx, 2 * cols, sizeof(double))};
    struct array_norms *norms = &measuring.norms;
    norms->row_sums = verify_alloc(ctx, shape->rows, sizeof(long double));
    if (!verify_is_sound(ctx))
        return *norms;
    norms->col_maxima = measuring.col_sums + cols;
    while (pass_next(&pass)) {
        verify_spread(ctx, pass.tile.rows, pass.tile.cols, measure_rows, &measuring);
        if (with_columns)
            verify_spread(ctx, pass.tile.cols, pass.tile.rows, measure_columns, &measuring);
    }
    for (int64_t i = 0; i < shape->rows; i++)
        norms->largest_row_sum = larger(norms->largest_row_sum, norms->row_sums[i]);
    for (int64_t j = 0; j < cols; j++)
        norms->largest_col_sum = fmax(norms->largest_col_sum, measuring.col_sums[j]);
    return *norms;
}

// Vectors and their images lie back to back.
struct multiplication {
    const struct pass *pass;
    int64_t count, length, image_length;
    const double *vectors;
    long double *images;
};

SHARED_INLINE long double dot(const void *row, enum dtype type, const double *vector, int64_t length) {
    long double even = 0;
    long double odd = length % 2 ? (long double)load_real(row, type, length - 1) * vector[length - 1] : 0;
    for (int64_t j = 0; j + 1 < length; j += 2) {
        even += (long double)load_real(row, type, j) * vector[j];
        odd += (long double)load_real(row, type, j + 1) * vector[j + 1];
    }
    return even + odd;
}

static void multiply_rows(void *context, int64_t first, int64_t end) {
    const struct multiplication *product = context;
    struct tile tile = product->pass->tile;
    struct matrix values = product->pass->values;
    for (int64_t i = first; i < end; i++) {
        const void *row = matrix_row(values, i);
        for (int64_t k = 0; k < product->count; k++) {
            const double *vector = product->vectors + k * product->length + tile.col;
            product->images[k * product->image_length + tile.row + i] +=
                values.type == DTYPE_F32 ? dot(row, DTYPE_F32, vector, tile.cols)
                                         : dot(row, DTYPE_F64, vector, tile.cols);
        }
    }
}

// Adds the array's product with each vector to that vector's image.
static void multiply(struct verify_context *ctx, int array, int64_t count, const double *vectors,
                     long double *images) {
    const struct job_array *shape = array_of(ctx->job, array);
    struct pass pass = verify_pass(ctx, array);
    struct multiplication product = {&pass, count, shape->cols, shape->rows, vectors, images};
    while (pass_next(&pass))
        verify_spread(ctx, pass.tile.rows, count * pass.tile.cols, multiply_rows, &product);
}

static long double largest_of(const long double *values, int64_t count) {
    long double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = larger(largest, fabsl(values[i]));
    return largest;
}

// Leaves the residuals of the tile's columns back to back.
static void take_residuals(struct verify_context *ctx, const struct real_claim *claim, struct tile tile,
                           double *negated, long double *residuals) {
    struct matrix solution = verify_view(ctx, claim->solution, tile);
    struct matrix sides =
        claim->sides == NO_ARRAY ? (struct matrix){0} : verify_view(ctx, claim->sides, tile);
    for (int64_t i = 0; i < tile.rows && verify_is_sound(ctx); i++) {
        for (int64_t k = 0; k < tile.cols; k++) {
            negated[k * tile.rows + i] = -load_real(matrix_row(solution, i), solution.type, k);
            residuals[k * tile.rows + i] =
                sides.data ? load_real(matrix_row(sides, i), sides.type, k) : i == tile.col + k;
        }
    }
    multiply(ctx, SOLVE_A, tile.cols, negated, residuals);
}

struct column_error worst_column(struct verify_context *ctx, const struct real_claim *claim, double limit) {
    int64_t order = ctx->job->inputs[SOLVE_A].rows;
    int64_t group = min_size(claim->cols, max_size(PROBES, GROUP_ELEMENTS / (order + 1)));
    double *negated = verify_alloc(ctx, group * order, sizeof *negated);
    long double *residuals = verify_alloc(ctx, group * order, sizeof *residuals);
    struct column_error worst = {0};
    for (int64_t first = 0; first < claim->cols && worst.error <= limit; first += group) {
        struct tile tile = {0, first, order, min_size(group, claim->cols - first)};
        take_residuals(ctx, claim, tile, negated, residuals);
        if (!verify_goes_on(ctx))
            break;
        for (int64_t k = 0; k < tile.cols; k++) {
            long double residual = largest_of(residuals + k * order, order);
            double error = residual == 0 ? 0 : (double)(residual / claim->scales[first + k]);
            if (error > worst.error)
                worst = (struct column_error){first + k, error};
        }
    }
    return worst;
}

bool probes_pay(const struct verify_context *ctx, const struct real_claim *claim) {
    int64_t order = ctx->job->inputs[SOLVE_A].rows;
    return order * claim->cols > PROBES * (2 * claim->cols + order);
}

// Each column gets a weight that is uniform in ±1/scale. If one has an error above the limit, the
// combination's residual is below share·limit with a chance below `share`, whatever the other columns add.
bool probes_keep_within(struct verify_context *ctx, const struct real_claim *claim, double limit) {
    const double share = exp2(-(double)MISS_BITS / PROBES);
    const long double widest_scale = 0x1p900L; // so that no weight is lost in a double
    int64_t order = ctx->job->inputs[SOLVE_A].rows;
    double *weights = verify_alloc(ctx, PROBES * claim->cols, sizeof *weights);
    double *negated = verify_alloc(ctx, PROBES * order, sizeof *negated);
    long double *images = verify_alloc(ctx, PROBES * order, sizeof *images);
    if (!verify_is_sound(ctx))
        return false;
    for (int64_t i = 0; i < PROBES * claim->cols; i++) {
        long double scale = claim->scales[i % claim->cols];
        if (scale != 0 && (scale > widest_scale || scale < 1 / widest_scale))
            return false;
        weights[i] = scale == 0 ? 0 : (double)(draw_real(ctx->seed, i) / scale);
    }
    multiply(ctx, claim->solution, PROBES, weights, images);
    for (int64_t i = 0; i < PROBES * order; i++) {
        negated[i] = -(double)images[i];
        images[i] = claim->sides == NO_ARRAY ? weights[i] : 0;
    }
    if (claim->sides != NO_ARRAY)
        multiply(ctx, claim->sides, PROBES, weights, images);
    multiply(ctx, SOLVE_A, PROBES, negated, images);
    return verify_is_sound(ctx) && largest_of(images, PROBES * order) < share * limit;
}
