// S is the matrix with its rows scaled. For normal vectors v, let z = (L·U)⁻¹·v and w = S·z. Then w − v =
// F·v, where det(I + F) is the ratio of the two determinants, so its length bounds their difference. The
// length of z against that of w is the condition, and owes nothing to the factors' being right.
#include "jobs/solve/tools/certificate.h"

#include "core/kernels/accuracy.h"
#include "jobs/solve/fields.h"
#include "jobs/solve/tools/family.h"
#include "linalg/elimination.h"
#include "util/draws.h"
#include "util/permutation.h"

enum { LANES = 8, BAND = 128 };

// F's Frobenius norm exceeds this times the length of all F·v with a chance below 2^-MISS_BITS, for so many
// lanes.
static const double UNLUCKY_FACTOR = 15.3;

// One entry of each vector: eight real ones, or four complex ones.
typedef double lanes __attribute__((vector_size(LANES * sizeof(double)), aligned(sizeof(double))));

struct testing {
    struct verify_context *ctx;
    enum dtype type;
    int64_t order;
    int parts;
    int *exponents;              // of the rows' scales
    double *col_sums, *col_tops; // of the magnitudes of S's parts
    double nudge;                // of every entry, at most, to get past a pivot of 0
    lanes *v, *w;
    lanes *z; // if complex, each entry is followed by i times itself
    double *upper_sums;

    // The rows at hand.
    struct tile tile;
    struct matrix given, scaled;
};

static void scale_rows(void *context, int64_t first, int64_t end) {
    const struct testing *t = context;
    struct matrix given = matrix_of_parts(t->given);
    for (int64_t i = first; i < end; i++) {
        double *row = matrix_row(t->scaled, i);
        const void *from = matrix_row(given, i);
        int exponent = t->exponents[t->tile.row + i];
        double factors[] = {ldexp(1, exponent / 2), ldexp(1, exponent - exponent / 2)};
        for (int64_t j = 0; j < given.cols; j++)
            row[j] = load_real(from, given.type, j) * factors[0] * factors[1];
        for (int64_t j = 0; j < given.cols && t->nudge > 0; j++)
            row[j] +=
                t->nudge * draw_real(draw_word(t->ctx->seed, t->tile.row + i), t->tile.col * t->parts + j);
    }
}

VECTORIZED static void measure_columns(void *context, int64_t first, int64_t end) {
    const struct testing *t = context;
    double *restrict sums = t->col_sums + t->tile.col * t->parts;
    double *restrict tops = t->col_tops + t->tile.col * t->parts;
    for (int64_t i = 0; i < t->tile.rows; i++) {
        const double *row = matrix_row(t->scaled, i);
        for (int64_t j = first; j < end; j++) {
            sums[j] += fabs(row[j]);
            tops[j] = fabs(row[j]) > tops[j] ? fabs(row[j]) : tops[j];
        }
    }
}

// Leaves the next tile of S in the helper's staging buffer.
static bool next_tile(struct testing *t, struct tiling *tiling) {
    if (!tiling_next(tiling))
        return false;
    t->tile = tiling->tile;
    t->given = verify_view(t->ctx, SOLVE_A, t->tile);
    t->scaled =
        matrix_dense(backend_staging(t->ctx->helper, STAGING_ROWS), t->type, t->tile.rows, t->tile.cols);
    if (!t->given.data || !t->scaled.data)
        return false;
    verify_spread(t->ctx, t->tile.rows, t->tile.cols, scale_rows, t);
    return true;
}

static struct tiling tiling_of(const struct testing *t) {
    return tiling_start(t->order, t->order, tile_elements(t->type),
                        !t->ctx->whole[SOLVE_A] && t->ctx->by_columns[SOLVE_A]);
}

static struct elimination factor(struct testing *t, const struct process_group *group) {
    struct elimination e = elimination_start(group, real_field(t->type), t->order, t->order, t->order, 0);
    memset(t->col_sums, 0, (size_t)(t->order * t->parts) * sizeof(double));
    for (struct tiling tiling = tiling_of(t); !backend_failed(group->backend) && next_tile(t, &tiling);) {
        verify_spread(t->ctx, t->tile.cols * t->parts, t->tile.rows, measure_columns, t);
        backend_transfer(group->backend, matrix_tile(e.a, t->tile), t->scaled);
    }
    if (verify_is_sound(t->ctx) && !backend_failed(group->backend))
        elimination_forward(&e);
    return e;
}

// Adds the product of a row's entries [first, end) and those of z, times the sign.
VECTORIZED static void add_dot(lanes *sum, double sign, const double *row, const lanes *z, int64_t first,
                               int64_t end) {
    lanes sums[4] = {{0}};
    int64_t j = first;
    for (; j + 4 <= end; j += 4)
        for (int k = 0; k < 4; k++)
            sums[k] += row[j + k] * z[j + k];
    for (; j < end; j++)
        sums[0] += row[j] * z[j];
    *sum += sign * (sums[0] + sums[1] + (sums[2] + sums[3]));
}

static void multiply_rows(void *context, int64_t first, int64_t end) {
    const struct testing *t = context;
    for (int64_t i = first; i < end; i++)
        add_dot(&t->w[t->tile.row + i], 1, matrix_row(t->scaled, i), t->z + t->tile.col * t->parts, 0,
                t->tile.cols * t->parts);
}

// With the tile's columns [first, end).
static void subtract_known(const struct testing *t, int64_t i, int64_t first, int64_t end) {
    add_dot(&t->z[(t->tile.row + i) * t->parts], -1, matrix_row(t->scaled, i), t->z + t->tile.col * t->parts,
            first * t->parts, end * t->parts);
}

static void subtract_left(void *context, int64_t first, int64_t end) {
    for (int64_t i = first; i < end; i++)
        subtract_known(context, i, 0, ((const struct testing *)context)->tile.row);
}

static void subtract_right(void *context, int64_t first, int64_t end) {
    const struct testing *t = context;
    for (int64_t i = first; i < end; i++) {
        subtract_known(t, i, t->tile.rows, t->tile.cols);
        const double *row = matrix_row(t->scaled, i);
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int64_t j = i * t->parts; j < t->tile.cols * t->parts; j++)
            sum += fabs(row[j]);
        t->upper_sums[t->tile.row + i] = sum;
    }
}

static void divide_unknown(const struct testing *t, int64_t index, double complex pivot) {
    lanes *z = &t->z[index * t->parts];
    if (t->parts == 1)
        *z /= creal(pivot);
    for (int k = 0; k < LANES && t->parts == 2; k += 2) {
        double complex value = __builtin_complex(z[0][k], z[0][k + 1]) / pivot;
        z[0][k] = z[1][k + 1] = creal(value);
        z[0][k + 1] = cimag(value);
        z[1][k] = -cimag(value);
    }
}

static bool fetch_band(struct testing *t, struct matrix lu, struct tile tile) {
    t->tile = tile;
    t->scaled = verify_fetch(t->ctx, matrix_tile(lu, tile));
    return t->scaled.data != NULL;
}

// Multiplies the pivots into the result on the way.
static void solve(struct testing *t, struct matrix lu, struct plain_inverse *result) {
    int64_t band = clamp_size(tile_elements(t->type) / t->order, 1, BAND);
    for (int64_t row = 0; row < t->order; row += band) {
        int64_t rows = min_size(band, t->order - row);
        if (!fetch_band(t, lu, (struct tile){row, 0, rows, row + rows}))
            return;
        verify_spread(t->ctx, rows, row, subtract_left, t);
        for (int64_t i = 0; i < rows; i++) {
            subtract_known(t, i, row, row + i);
            divide_unknown(t, row + i, 1);
        }
    }
    long double log_sum = 0;
    for (int64_t end = t->order; end > 0; end -= band) {
        int64_t row = max_size(end - band, 0);
        if (!fetch_band(t, lu, (struct tile){row, row, end - row, t->order - row}))
            return;
        verify_spread(t->ctx, end - row, t->tile.cols, subtract_right, t);
        for (int64_t i = end - row - 1; i >= 0; i--) {
            double complex pivot = load_number(matrix_row(t->scaled, i), t->type, i);
            subtract_known(t, i, i + 1, end - row);
            divide_unknown(t, row + i, pivot);
            result->det_sign *= (double complex)(pivot / extended_modulus(pivot));
            log_sum += logl(extended_modulus(pivot)) - t->exponents[row + i] * (long double)LOG_OF_TWO;
        }
    }
    result->log_abs_det = (double)log_sum;
}

static void draw_vectors(const struct testing *t) {
    uint64_t seed = draw_word(t->ctx->seed, -4);
    for (int64_t i = 0; i < t->order; i++) {
        for (int k = 0; k < LANES; k++)
            t->v[i][k] = sqrt(-2 * log((1 - draw_real(seed, 2 * (i * LANES + k))) / 2)) *
                         cos(M_PI * draw_real(seed, 2 * (i * LANES + k) + 1));
        t->z[i * t->parts] = t->v[i];
    }
}

// The columns count as scaled to about the length 1.
static void judge(const struct testing *t, const int64_t *row_at, long double *col_scales,
                  struct plain_inverse *result) {
    long double errors = 0, images = 0, solutions = 0; // sums of squares
    double largest_error = 0, largest_z = 0, upper_norm = 0;
    for (int64_t i = 0; i < t->order; i++) {
        long double square = 0;
        for (int64_t j = i * t->parts; j < (i + 1) * t->parts; j++)
            square += (long double)t->col_sums[j] * t->col_tops[j];
        col_scales[i] = square > 0 ? 1 / sqrtl(square) : 1;
        upper_norm = max_or_nan(upper_norm, t->upper_sums[i]);
        for (int k = 0; k < LANES; k++) {
            long double image = t->w[row_at[i]][k];
            long double z = t->z[i * t->parts][k] / col_scales[i];
            errors += (image - t->v[i][k]) * (image - t->v[i][k]);
            images += image * image;
            solutions += z * z;
            largest_error = max_or_nan(largest_error, (double)fabsl(image - t->v[i][k]));
            largest_z = max_or_nan(largest_z, fabs(t->z[i * t->parts][k]));
        }
    }
    double order = (double)t->order;
    if (largest_error > 8 * order * promised_error(DTYPE_F64, t->order) * (upper_norm + 1) * largest_z)
        verify_distrust_helper(t->ctx);
    result->det_uncertainty = 2 * UNLUCKY_FACTOR * (double)sqrtl(order * errors);
    result->det_sensitivity = (double)sqrtl(order * solutions / images);
    const long double *roundings = family_roundings(t->ctx, col_scales);
    for (int64_t i = 0; roundings && i < t->order; i++)
        result->forming_error = hypot(result->forming_error, (double)ldexpl(roundings[i], t->exponents[i]));
}

static bool is_permutation(struct verify_context *ctx, const int64_t *list, int64_t size) {
    bool *is_used = verify_alloc(ctx, size, sizeof *is_used);
    for (int64_t i = 0; is_used && i < size; i++) {
        if (list[i] < 0 || list[i] >= size || is_used[list[i]])
            return false;
        is_used[list[i]] = true;
    }
    return true;
}

static void test_factors(struct testing *t, const struct elimination *e, struct plain_inverse *result) {
    long double *col_scales = verify_alloc(t->ctx, t->order, sizeof *col_scales);
    if (e->rank == t->order && !is_permutation(t->ctx, e->row_at, t->order))
        verify_distrust_helper(t->ctx);
    if (e->rank < t->order || !verify_is_sound(t->ctx)) // it has overflowed
        return;
    result->det_sign = permutation_is_odd(e->row_at, t->order) ? -1 : 1;
    draw_vectors(t);
    solve(t, e->a, result);
    t->nudge = 0;
    for (struct tiling tiling = tiling_of(t); next_tile(t, &tiling);)
        verify_spread(t->ctx, t->tile.rows, t->tile.cols, multiply_rows, t);
    if (verify_is_sound(t->ctx))
        judge(t, e->row_at, col_scales, result);
}

struct plain_inverse certify_determinant(struct verify_context *ctx, const long double *row_sums) {
    const struct job_array *a = &ctx->job->inputs[SOLVE_A];
    struct testing t = {ctx, dtype_in_double(a->type), a->rows, dtype_parts(a->type),
                        verify_alloc(ctx, a->rows, sizeof(int))};
    t.col_sums = verify_alloc(ctx, t.order * t.parts, sizeof(double));
    t.col_tops = verify_alloc(ctx, t.order * t.parts, sizeof(double));
    t.upper_sums = verify_alloc(ctx, t.order, sizeof(double));
    t.v = verify_alloc(ctx, t.order, sizeof(lanes));
    t.w = verify_alloc(ctx, t.order, sizeof(lanes));
    t.z = verify_alloc(ctx, t.order * t.parts, sizeof(lanes));
    struct plain_inverse result = {
        .det_sensitivity = NAN, .det_uncertainty = NAN, .rcond_sensitivity = INFINITY};
    if (!verify_is_sound(ctx))
        return result;
    for (int64_t i = 0; i < t.order; i++) {
        frexpl(row_sums[i], &t.exponents[i]);
        t.exponents[i] = -t.exponents[i];
    }
    struct comm alone = comm_alone();
    struct process_group group = {ctx->helper, &alone, &(struct block_io){0}};
    struct allocation *mark = backend_mark(ctx->helper);
    struct elimination e = factor(&t, &group);
    if (e.rank < t.order && !backend_failed(ctx->helper)) {
        backend_release(ctx->helper, mark);
        t.nudge = DBL_EPSILON / (double)t.order;
        e = factor(&t, &group);
    }
    result.is_done = verify_heed_helper(ctx);
    if (result.is_done)
        test_factors(&t, &e, &result);
    backend_release(ctx->helper, mark);
    return result;
}
