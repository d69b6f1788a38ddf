#include "jobs/solve/tools/residuals.h"

#include "jobs/solve/fields.h"
#include "jobs/solve/tools/numbers.h"
#include "util/draws.h"

#include <math.h>
#include <string.h>

enum { PROBES = 16, GROUP_ELEMENTS = 1 << 18 };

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
            sum += load_modulus(row, values.type, j);
        measuring->norms.row_sums[measuring->pass->tile.row + i] += sum;
    }
}

static void measure_columns(void *context, int64_t first, int64_t end) {
    const struct measuring *measuring = context;
    struct matrix values = measuring->pass->values;
    double *sums = measuring->col_sums + measuring->pass->tile.col;
    long double *maxima = measuring->norms.col_maxima + measuring->pass->tile.col;
    for (int64_t i = 0; i < values.rows; i++) {
        const void *row = matrix_row(values, i);
        for (int64_t j = first; j < end; j++) {
            long double size = load_modulus(row, values.type, j);
            sums[j] += (double)size;
            if (size > maxima[j])
                maxima[j] = size;
        }
    }
}

struct array_norms norms_of(struct verify_context *ctx, int array, bool with_columns) {
    const struct job_array *shape = array_of(ctx->job, array);
    int64_t cols = with_columns ? shape->cols : 0;
    struct pass pass = verify_pass(ctx, array);
    struct measuring measuring = {.pass = &pass, .col_sums = verify_alloc(ctx, cols, sizeof(double))};
    struct array_norms *norms = &measuring.norms;
    norms->row_sums = verify_alloc(ctx, shape->rows + cols, sizeof(long double));
    if (!verify_is_sound(ctx))
        return *norms;
    norms->col_maxima = norms->row_sums + shape->rows;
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

// All products are of real numbers. A complex matrix is read as a real one of twice the width, and a complex
// vector v is kept as two real ones, (re v, -im v) and (im v, re v). Their images are the parts of its image.
struct vectors {
    int parts;
    int64_t length, image_length; // in numbers
    double *entries;              // the vectors lie back to back, and so do their images
    long double *images;
};

static struct vectors vectors_for(struct verify_context *ctx, int array, int64_t count) {
    const struct job_array *shape = array_of(ctx->job, array);
    int parts = dtype_parts(shape->type);
    return (struct vectors){parts, shape->cols, shape->rows,
                            verify_alloc(ctx, count * parts * parts * shape->cols, sizeof(double)),
                            verify_alloc(ctx, count * parts * shape->rows, sizeof(long double))};
}

static inline void set_entry(const struct vectors *vectors, int64_t k, int64_t j, double complex value) {
    int64_t width = vectors->parts * vectors->length;
    double *at = vectors->entries + (k * width + j) * vectors->parts;
    at[0] = creal(value);
    if (vectors->parts == 2) {
        at[1] = -cimag(value);
        at[width] = cimag(value);
        at[width + 1] = creal(value);
    }
}

static inline void set_image(const struct vectors *vectors, int64_t k, int64_t i, extended value) {
    long double *at = vectors->images + k * vectors->parts * vectors->image_length + i;
    at[0] = creall(value);
    if (vectors->parts == 2)
        at[vectors->image_length] = cimagl(value);
}

static inline extended image_at(const struct vectors *vectors, int64_t k, int64_t i) {
    const long double *at = vectors->images + k * vectors->parts * vectors->image_length + i;
    return extended_of(at[0], vectors->parts == 2 ? at[vectors->image_length] : 0);
}

static long double largest_of_image(const struct vectors *vectors, int64_t k) {
    long double largest = 0;
    for (int64_t i = 0; i < vectors->image_length; i++)
        largest = larger(largest, extended_modulus(image_at(vectors, k, i)));
    return largest;
}

struct multiplication {
    const struct pass *pass;
    const struct vectors *vectors;
    int64_t count;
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
    const struct vectors *vectors = product->vectors;
    struct tile tile = product->pass->tile;
    struct matrix values = product->pass->values;
    int64_t width = vectors->parts * tile.cols;
    for (int64_t i = first; i < end; i++) {
        const void *row = matrix_row(values, i);
        for (int64_t k = 0; k < product->count * vectors->parts; k++) {
            const double *vector = vectors->entries + (k * vectors->length + tile.col) * vectors->parts;
            vectors->images[k * vectors->image_length + tile.row + i] +=
                dtype_of_part(values.type) == DTYPE_F32 ? dot(row, DTYPE_F32, vector, width)
                                                        : dot(row, DTYPE_F64, vector, width);
        }
    }
}

// Adds the array's product with each of the first vectors to that vector's image.
static void multiply(struct verify_context *ctx, int array, int64_t count, const struct vectors *vectors) {
    struct pass pass = verify_pass(ctx, array);
    struct multiplication product = {&pass, vectors, count};
    while (pass_next(&pass))
        verify_spread(ctx, pass.tile.rows, count * pass.tile.cols, multiply_rows, &product);
}

// Leaves the residuals of the tile's columns as the images.
static void take_residuals(struct verify_context *ctx, const struct system_claim *claim, struct tile tile,
                           const struct vectors *negated) {
    struct matrix solution = verify_view(ctx, claim->solution, tile);
    struct matrix sides =
        claim->sides == NO_ARRAY ? (struct matrix){0} : verify_view(ctx, claim->sides, tile);
    for (int64_t i = 0; i < tile.rows && verify_is_sound(ctx); i++) {
        for (int64_t k = 0; k < tile.cols; k++) {
            set_entry(negated, k, i, -load_number(matrix_row(solution, i), solution.type, k));
            set_image(negated, k, i,
                      sides.data ? load_number(matrix_row(sides, i), sides.type, k) : i == tile.col + k);
        }
    }
    multiply(ctx, SOLVE_A, tile.cols, negated);
}

struct column_error worst_column(struct verify_context *ctx, const struct system_claim *claim, double limit) {
    int64_t order = ctx->job->inputs[SOLVE_A].rows;
    int64_t group = min_size(claim->cols, max_size(PROBES, GROUP_ELEMENTS / (order + 1)));
    struct vectors negated = vectors_for(ctx, SOLVE_A, group);
    struct column_error worst = {0};
    for (int64_t first = 0; first < claim->cols && worst.error <= limit; first += group) {
        struct tile tile = {0, first, order, min_size(group, claim->cols - first)};
        take_residuals(ctx, claim, tile, &negated);
        if (!verify_goes_on(ctx))
            break;
        for (int64_t k = 0; k < tile.cols; k++) {
            long double residual = largest_of_image(&negated, k);
            double error = residual == 0 ? 0 : (double)(residual / claim->scales[first + k]);
            if (error > worst.error)
                worst = (struct column_error){first + k, error};
        }
    }
    return worst;
}

bool probes_pay(const struct verify_context *ctx, const struct system_claim *claim) {
    int64_t order = ctx->job->inputs[SOLVE_A].rows;
    return order * claim->cols > PROBES * (2 * claim->cols + order);
}

// Each column gets a weight that is uniform in ±1/scale. If one has an error above the limit, the
// combination's residual is below share·limit with a chance below `share`, whatever the other columns add.
bool probes_keep_within(struct verify_context *ctx, const struct system_claim *claim, double limit) {
    const double share = exp2(-(double)MISS_BITS / PROBES);
    const long double widest_scale = 0x1p900L; // so that no weight is lost in a double
    int64_t order = ctx->job->inputs[SOLVE_A].rows;
    struct vectors weights = vectors_for(ctx, claim->solution, PROBES);
    struct vectors negated = vectors_for(ctx, SOLVE_A, PROBES);
    if (!verify_is_sound(ctx))
        return false;
    for (int64_t k = 0; k < PROBES; k++) {
        for (int64_t j = 0; j < claim->cols; j++) {
            long double scale = claim->scales[j];
            if (scale != 0 && (scale > widest_scale || scale < 1 / widest_scale))
                return false;
            double weight = scale == 0 ? 0 : (double)(draw_real(ctx->seed, k * claim->cols + j) / scale);
            set_entry(&weights, k, j, weight);
            if (claim->sides == NO_ARRAY)
                set_image(&negated, k, j, weight);
        }
    }
    multiply(ctx, claim->solution, PROBES, &weights);
    for (int64_t k = 0; k < PROBES; k++)
        for (int64_t i = 0; i < order; i++)
            set_entry(&negated, k, i, -(double complex)image_at(&weights, k, i));
    weights.images = negated.images;
    if (claim->sides != NO_ARRAY)
        multiply(ctx, claim->sides, PROBES, &weights);
    multiply(ctx, SOLVE_A, PROBES, &negated);
    long double largest = 0;
    for (int64_t k = 0; k < PROBES; k++)
        largest = larger(largest, largest_of_image(&negated, k));
    return verify_is_sound(ctx) && largest < share * limit;
}
