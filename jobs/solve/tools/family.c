#include "jobs/solve/tools/family.h"

#include "core/kernels/accuracy.h"
#include "jobs/solve/fields.h"

enum { SUM_ELEMENTS = 1 << 18 };

// A tile of one term, and what it is added to.
struct term {
    struct tile tile;
    struct matrix values;
    double complex coefficient;
    extended *sums;
    // For a bound on the rounding instead:
    long double epsilon, least;
    int64_t roundings;
    const long double *weights;
    long double *row_sums;
};

static void for_each_term(struct verify_context *ctx, struct term *term,
                          void (*work)(void *context, int64_t first, int64_t end)) {
    const struct job_array *terms = &ctx->job->inputs[SOLVE_TERMS];
    struct matrix coefficients = verify_view_all(ctx, SOLVE_COEFFICIENTS);
    struct tile tile = term->tile;
    for (int64_t t = 0; t < terms->depth; t++, tile.row += terms->cols) {
        term->values = verify_view(ctx, SOLVE_TERMS, tile);
        if (!verify_goes_on(ctx))
            return;
        term->coefficient = load_number(coefficients.data, coefficients.type, t);
        verify_spread(ctx, tile.rows, 4 * tile.cols, work, term);
    }
}

static void add_rows(void *context, int64_t first, int64_t end) {
    const struct term *term = context;
    extended coefficient = term->coefficient;
    for (int64_t i = first; i < end; i++) {
        const void *row = matrix_row(term->values, i);
        extended *sums = term->sums + i * term->tile.cols;
        for (int64_t j = 0; j < term->tile.cols; j++)
            sums[j] += coefficient * load_number(row, term->values.type, j);
    }
}

static bool form_tile(struct verify_context *ctx, struct tile tile, void *data) {
    const struct family *family = ctx->former;
    struct matrix to = matrix_dense(data, family->job.inputs[SOLVE_A].type, tile.rows, tile.cols);
    struct tiling parts = tiling_start(tile.rows, tile.cols, SUM_ELEMENTS, family->by_columns[SOLVE_A]);
    while (verify_is_sound(ctx) && tiling_next(&parts)) {
        struct tile part = parts.tile;
        struct term term = {.tile = {tile.row + part.row, tile.col + part.col, part.rows, part.cols},
                            .sums = family->sums};
        memset(term.sums, 0, (size_t)(part.rows * part.cols) * sizeof *term.sums);
        for_each_term(ctx, &term, add_rows);
        for (int64_t i = 0; i < part.rows; i++)
            for (int64_t j = 0; j < part.cols; j++)
                store_number(matrix_row(to, part.row + i), to.type, part.col + j,
                             (double complex)term.sums[i * part.cols + j]);
    }
    return verify_is_sound(ctx);
}

void family_open(struct family *family, struct verify_context *ctx) {
    const struct job_array *terms = &ctx->job->inputs[SOLVE_TERMS];
    family->given = ctx->job;
    family->given_by_columns = ctx->by_columns;
    if (!terms->present)
        return;
    int64_t order = terms->cols;
    family->job = *ctx->job;
    family->job.inputs[SOLVE_A] = (struct job_array){
        .present = true, .type = dtype_in_double(terms->type), .axes = 2, .rows = order, .cols = order};
    memcpy(family->by_columns, ctx->by_columns, sizeof family->by_columns);
    family->by_columns[SOLVE_A] = ctx->by_columns[SOLVE_TERMS];
    family->sums = verify_alloc(ctx, min_size(order * order, SUM_ELEMENTS), sizeof *family->sums);
    ctx->job = &family->job;
    ctx->by_columns = family->by_columns;
    ctx->form[SOLVE_A] = form_tile;
    ctx->former = family;
    if (order * order <= VERIFY_TILE_ELEMENTS)
        ctx->whole[SOLVE_A] = verify_view_all(ctx, SOLVE_A).data;
}

void family_close(const struct family *family, struct verify_context *ctx) {
    ctx->job = family->given;
    ctx->by_columns = family->given_by_columns;
}

// What underflows is lost too, so each rounding can cost the type's least number.
static void add_roundings(void *context, int64_t first, int64_t end) {
    const struct term *term = context;
    long double factor = extended_modulus(term->coefficient) * term->epsilon / 2;
    for (int64_t i = first; i < end && factor > 0; i++) {
        const void *row = matrix_row(term->values, i);
        long double sum = 0;
        for (int64_t j = 0; j < term->tile.cols; j++) {
            long double size = load_modulus(row, term->values.type, j);
            if (size > 0)
                sum += larger(size * factor, term->least) *
                       (term->weights ? term->weights[term->tile.col + j] : 1);
        }
        term->row_sums[term->tile.row + i] += sum * (long double)term->roundings;
    }
}

// Each addition here rounds by at most half an epsilon of the terms' sizes, and a complex product takes two.
// One more term's worth covers the products. Then this sum and the solver's are each rounded to their types.
const long double *family_roundings(struct verify_context *ctx, const long double *weights) {
    const struct job_array *terms = &ctx->job->inputs[SOLVE_TERMS];
    if (!terms->present)
        return NULL;
    struct term term = {.epsilon = LDBL_EPSILON,
                        .least = DBL_TRUE_MIN,
                        .roundings = dtype_parts(terms->type) * (terms->depth + 1),
                        .weights = weights,
                        .row_sums = verify_alloc(ctx, terms->cols, sizeof(long double))};
    struct tiling parts = tiling_start(terms->cols, terms->cols, SUM_ELEMENTS, ctx->by_columns[SOLVE_TERMS]);
    while (verify_is_sound(ctx) && tiling_next(&parts)) {
        term.tile = parts.tile;
        for_each_term(ctx, &term, add_roundings);
    }
    bool is_narrowed = dtype_of_part(terms->type) == DTYPE_F32;
    for (struct pass pass = verify_pass(ctx, SOLVE_A); pass_next(&pass);) {
        struct term sum = {pass.tile,
                           pass.values,
                           1,
                           NULL,
                           machine_epsilon(terms->type) + DBL_EPSILON,
                           is_narrowed ? FLT_TRUE_MIN : DBL_TRUE_MIN,
                           1,
                           weights,
                           term.row_sums};
        verify_spread(ctx, pass.tile.rows, 4 * pass.tile.cols, add_roundings, &sum);
    }
    return verify_is_sound(ctx) ? term.row_sums : NULL;
}
