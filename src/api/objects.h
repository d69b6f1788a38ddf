// What lies behind the handles of quintet.h.
#pragma once

#include "api/executor.h"
#include "include/quintet.h"

struct quintet_context {
    struct backend backend;
    void *stream;
};

struct quintet_job {
    quintet_context *context;
    struct job_record record;
    struct call call; // its arrays have the job's own order of axes, whatever the option `order`
    struct deadline deadline;
    struct statuses statuses;
    struct error_list errors;
    struct strbuf cause;
    void *parameters[MAX_INPUTS]; // their copies

    // The outputs as the caller sees them, in the order of the kind's table but without those that are
    // absent.
    quintet_array outputs[MAX_OUTPUTS + 1];
    struct {
        int field;
        int64_t shape[MAX_AXES], strides[MAX_AXES];
        bool is_allocated;
    } details[MAX_OUTPUTS];
};

// Sets this thread's message.
quintet_code api_fail(quintet_code code, const char *format, ...) PRINTF_LIKE(2);

// Around any use of the back end. They leave the thread with the CUDA context that it had.
void *context_enter(quintet_context *context);
void context_leave(const quintet_context *context, void *entered);

// Before touching a caller's array, on either side.
void context_await_caller(quintet_context *context);

// Checks a caller's description, whose data may be NULL.
quintet_code array_import(quintet_context *context, const quintet_array *given, struct array *array);
quintet_type type_export(enum dtype type);
int64_t array_count(const struct array *array);
bool arrays_overlap(const struct array *a, const struct array *b);

// These read the inputs, as source_take_width and input_is_metered need.
quintet_code input_find_width(quintet_job *job, int input);
quintet_code job_meter_inputs(quintet_job *job);

// The arrays of `order = "F"` have their matrices transposed.
void array_follow_order(struct array *array, const struct job *job, const struct job_array *field);

// Gives an array that varies along those axes the others too, with strides of 0.
void array_broadcast(struct array *array, const struct grid *grid, axis_set varies);
