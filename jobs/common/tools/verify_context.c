#include "jobs/common/tools/verify_context.h"

#include "comm/comm.h"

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

void verify_take_over(struct verify_context *ctx, const struct verify_context *copy) {
    struct scratch **end = &ctx->scratch;
    while (*end)
        end = &(*end)->next;
    *end = copy->scratch;
    ctx->memory = min_size(ctx->memory, copy->memory);
    ctx->findings |= copy->findings;
    ctx->shared = copy->shared;
    ctx->seed = copy->seed;
    if (!verify_is_sound(ctx))
        return;
    ctx->state = copy->state;
    ctx->flaw = copy->flaw;
    ctx->flawed_array = copy->flawed_array;
}

static void *buffer_for(struct verify_context *ctx, struct verify_buffer *buffer, int64_t bytes) {
    if (!buffer->data || buffer->bytes < bytes)
        *buffer = (struct verify_buffer){verify_alloc(ctx, bytes, 1), bytes};
    return buffer->data;
}

bool verify_heed_helper(struct verify_context *ctx) {
    struct fault fault = backend_take_fault(ctx->helper);
    if (fault.status != STATUS_OK && fault.status != STATUS_TOO_LARGE)
        verify_abandon(ctx, strbuf_format("its factors could not be found: %s", fault.text));
    return fault.status == STATUS_OK && verify_is_sound(ctx);
}

void verify_distrust_helper(struct verify_context *ctx) {
    verify_abandon(
        ctx, strbuf_format(
                 "the solver's factors do not multiply to the matrix, so its kernels or this %s are at fault",
                 ctx->helper->is_gpu ? "GPU" : "machine"));
}

struct matrix verify_fetch(struct verify_context *ctx, struct matrix block) {
    if (!ctx->helper->is_gpu)
        return block;
    int64_t bytes = matrix_bytes(block);
    struct matrix host = matrix_dense(bytes <= STAGING_BYTES ? backend_staging(ctx->helper, STAGING_ROWS)
                                                             : buffer_for(ctx, &ctx->fetched, bytes),
                                      block.type, block.rows, block.cols);
    if (host.data)
        backend_transfer(ctx->helper, host, block);
    if (!verify_heed_helper(ctx)) {
        verify_abandon(ctx, strbuf_format("there is no memory to read its factors"));
        host.data = NULL;
    }
    return host;
}

static void copy_rows(void *context, int64_t first, int64_t end) {
    const struct matrix *pair = context;
    matrix_copy(matrix_rows(pair[0], first, end - first), matrix_rows(pair[1], first, end - first));
}

void verify_copy(const struct verify_context *ctx, struct matrix to, struct matrix from) {
    verify_spread(ctx, to.rows, to.cols, copy_rows, (struct matrix[]){to, from});
}

struct matrix verify_view(struct verify_context *ctx, int array, struct tile tile) {
    const struct job_array *shape = array_of(ctx->job, array);
    struct matrix view = matrix_dense(NULL, shape->type, tile.rows, tile.cols);
    if (!verify_is_sound(ctx))
        return view;
    if (ctx->whole[array])
        return matrix_tile(matrix_dense((void *)ctx->whole[array], shape->type, shape->rows, shape->cols),
                           tile);
    void *data = buffer_for(ctx, &ctx->buffers[array], matrix_bytes(view));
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
