#include "jobs/common/tools/verify_context.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct scratch {
    struct scratch *next;
    max_align_t data[];
};

bool verify_refute(struct verify_context *ctx, int array, const char *format, ...) {
    if (!verify_is_sound(ctx))
        return false;
    va_list values;
    va_start(values, format);
    vsnprintf(ctx->flaw.text, sizeof ctx->flaw.text, format, values);
    va_end(values);
    ctx->flawed_array = array;
    ctx->state = VERIFY_WRONG;
    return false;
}

bool verify_abandon(struct verify_context *ctx, struct strbuf why) {
    if (!verify_is_sound(ctx))
        return false;
    ctx->flaw = why;
    ctx->flawed_array = NO_ARRAY;
    ctx->state = VERIFY_ABANDONED;
    return false;
}

bool verify_goes_on(struct verify_context *ctx) {
    return verify_is_sound(ctx) &&
           (!deadline_has_passed(ctx->deadline) || verify_abandon(ctx, strbuf_format("it was stopped")));
}

void *verify_try_alloc(struct verify_context *ctx, int64_t count, int64_t size) {
    int64_t bytes = size_mul(count, size);
    struct scratch *scratch = bytes <= ctx->memory ? calloc(1, sizeof *scratch + (size_t)bytes) : NULL;
    if (!scratch)
        return NULL;
    ctx->memory -= bytes;
    scratch->next = ctx->scratch;
    ctx->scratch = scratch;
    return scratch->data;
}

void *verify_alloc(struct verify_context *ctx, int64_t count, int64_t size) {
    void *data = verify_try_alloc(ctx, count, size);
    if (!data)
        verify_abandon(ctx, strbuf_format("there is no memory for another %s",
                                          strbuf_bytes(size_mul(count, size)).text));
    return data;
}

void verify_end(struct verify_context *ctx) {
    while (ctx->scratch) {
        struct scratch *next = ctx->scratch->next;
        free(ctx->scratch);
        ctx->scratch = next;
    }
}

static void *buffer_for(struct verify_context *ctx, int array, int64_t bytes) {
    if (!ctx->buffers[array].data || ctx->buffers[array].bytes < bytes) {
        ctx->buffers[array].data = verify_alloc(ctx, bytes, 1);
        ctx->buffers[array].bytes = bytes;
    }
    return ctx->buffers[array].data;
}

struct matrix verify_view(struct verify_context *ctx, int array, struct tile tile) {
    const struct job_array *shape = array_of(ctx->job, array);
    struct matrix view = matrix_dense(NULL, shape->type, tile.rows, tile.cols);
    if (!verify_is_sound(ctx))
        return view;
    if (ctx->whole[array])
        return matrix_tile(matrix_dense((void *)ctx->whole[array], shape->type, shape->rows, shape->cols),
                           tile);
    void *data = buffer_for(ctx, array, matrix_bytes(view));
    bool is_formed = array < MAX_INPUTS && ctx->form[array];
    if (data && verify_goes_on(ctx) &&
        (matrix_is_empty(view) ||
         (is_formed ? ctx->form[array](ctx, tile, data) : ctx->read(ctx, array, tile, data))))
        view.data = data;
    return view;
}

struct matrix verify_view_all(struct verify_context *ctx, int array) {
    const struct job_array *shape = array_of(ctx->job, array);
    return verify_view(ctx, array, (struct tile){0, 0, shape->rows, shape->cols});
}

double verify_real(struct verify_context *ctx, int array) {
    struct matrix scalar = verify_view_all(ctx, array);
    return scalar.data ? load_real(scalar.data, scalar.type, 0) : 0;
}

uint64_t verify_integer(struct verify_context *ctx, int array) {
    struct matrix scalar = verify_view_all(ctx, array);
    return scalar.data ? load_integer(scalar.data, scalar.type, 0) : 0;
}

struct pass verify_pass(struct verify_context *ctx, int array) {
    const struct job_array *shape = array_of(ctx->job, array);
    bool by_columns = !ctx->whole[array] && ctx->by_columns[array];
    return (struct pass){.ctx = ctx,
                         .array = array,
                         .tiling = tiling_start(shape->rows, shape->cols, VERIFY_TILE_ELEMENTS, by_columns)};
}

bool pass_next(struct pass *pass) {
    if (!tiling_next(&pass->tiling))
        return false;
    pass->tile = pass->tiling.tile;
    pass->values = verify_view(pass->ctx, pass->array, pass->tile);
    return pass->values.data != NULL;
}

void verify_spread(const struct verify_context *ctx, int64_t count, int64_t steps_each,
                   void (*work)(void *context, int64_t first, int64_t end), void *context) {
    const int64_t least_steps = 1 << 15; // that repay waking a thread
    int parts = (int)clamp_size(size_mul(count, steps_each) / least_steps, 1, min_size(ctx->threads, count));
    if (parts == 1) {
        work(context, 0, count);
        return;
    }
#pragma omp parallel for num_threads(parts)
    for (int part = 0; part < parts; part++)
        work(context, count * part / parts, count * (part + 1) / parts);
}

void note_first(int64_t *first, int64_t position) {
#pragma omp critical(note_first)
    *first = min_size(*first, position);
}
