#include "jobs/common/verify_context.h"

#include "util/stop.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct scratch {
    struct scratch *next;
    max_align_t data[];
};

bool audit_refute(struct audit *audit, int array, const char *format, ...) {
    if (!audit_is_sound(audit))
        return false;
    va_list values;
    va_start(values, format);
    vsnprintf(audit->flaw.text, sizeof audit->flaw.text, format, values);
    va_end(values);
    audit->flawed_array = array;
    audit->state = AUDIT_WRONG;
    return false;
}

bool audit_abandon(struct audit *audit, struct phrase why) {
    if (!audit_is_sound(audit))
        return false;
    audit->flaw = why;
    audit->flawed_array = NO_ARRAY;
    audit->state = AUDIT_ABANDONED;
    return false;
}

bool audit_goes_on(struct audit *audit) {
    return audit_is_sound(audit) && (!stop_is_requested() || audit_abandon(audit, stop_describe()));
}

void *audit_try_alloc(struct audit *audit, int64_t count, int64_t size) {
    int64_t bytes = size_mul(count, size);
    struct scratch *scratch = bytes <= audit->memory ? calloc(1, sizeof *scratch + (size_t)bytes) : NULL;
    if (!scratch)
        return NULL;
    audit->memory -= bytes;
    scratch->next = audit->scratch;
    audit->scratch = scratch;
    return scratch->data;
}

void *audit_alloc(struct audit *audit, int64_t count, int64_t size) {
    void *data = audit_try_alloc(audit, count, size);
    if (!data)
        audit_abandon(audit, phrase_format("there is no memory for another %s",
                                           phrase_bytes(size_mul(count, size)).text));
    return data;
}

void audit_end(struct audit *audit) {
    while (audit->scratch) {
        struct scratch *next = audit->scratch->next;
        free(audit->scratch);
        audit->scratch = next;
    }
}

static void *buffer_for(struct audit *audit, int array, int64_t bytes) {
    if (!audit->buffers[array].data || audit->buffers[array].bytes < bytes) {
        audit->buffers[array].data = audit_alloc(audit, bytes, 1);
        audit->buffers[array].bytes = bytes;
    }
    return audit->buffers[array].data;
}

struct matrix audit_view(struct audit *audit, int array, struct tile tile) {
    const struct job_array *shape = array_of(audit->job, array);
    struct matrix view = matrix_dense(NULL, shape->type, tile.rows, tile.cols);
    if (!audit_is_sound(audit))
        return view;
    if (audit->whole[array])
        return matrix_tile(matrix_dense((void *)audit->whole[array], shape->type, shape->rows, shape->cols),
                           tile);
    void *data = buffer_for(audit, array, matrix_bytes(view));
    if (data && audit_goes_on(audit) && (matrix_is_empty(view) || audit->read(audit, array, tile, data)))
        view.data = data;
    return view;
}

struct matrix audit_view_all(struct audit *audit, int array) {
    const struct job_array *shape = array_of(audit->job, array);
    return audit_view(audit, array, (struct tile){0, 0, shape->rows, shape->cols});
}

double audit_real(struct audit *audit, int array) {
    struct matrix scalar = audit_view_all(audit, array);
    return scalar.data ? load_real(scalar.data, scalar.type, 0) : 0;
}

uint64_t audit_integer(struct audit *audit, int array) {
    struct matrix scalar = audit_view_all(audit, array);
    return scalar.data ? load_integer(scalar.data, scalar.type, 0) : 0;
}

struct pass audit_pass(struct audit *audit, int array) {
    const struct job_array *shape = array_of(audit->job, array);
    bool by_columns = !audit->whole[array] && audit->by_columns[array];
    return (struct pass){.audit = audit,
                         .array = array,
                         .tiling = tiling_start(shape->rows, shape->cols, AUDIT_TILE_ELEMENTS, by_columns)};
}

bool pass_next(struct pass *pass) {
    if (!tiling_next(&pass->tiling))
        return false;
    pass->tile = pass->tiling.tile;
    pass->values = audit_view(pass->audit, pass->array, pass->tile);
    return pass->values.data != NULL;
}

void audit_spread(const struct audit *audit, int64_t count, int64_t steps_each,
                  void (*work)(void *context, int64_t first, int64_t end), void *context) {
    const int64_t least_steps = 1 << 15; // that repay waking a thread
    int parts =
        (int)clamp_size(size_mul(count, steps_each) / least_steps, 1, min_size(audit->threads, count));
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
