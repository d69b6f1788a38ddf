// A task is a chunk of like problems, or a piece of one problem, on its way through the ranks.
#pragma once

#include "api/executor.h"
#include "runtime/buffers.h"
#include "runtime/plan.h"
#include "util/timeline.h"

// The problems that share inputs: those of one slice of a job.
struct scope {
    int64_t job, slice;
};

#define NO_SCOPE ((struct scope){-1})

static inline bool scopes_are_equal(struct scope a, struct scope b) {
    return a.job == b.job && a.slice == b.slice;
}

// Consecutive problems of a task, as their job numbers them. A task has several if it passes over finished
// problems, or joins jobs of one problem each.
struct segment {
    int64_t job;
    struct range problems;
};

enum { MOST_SEGMENTS = 4096 };

// Holds no pointers, because it travels between ranks. Its problems are numbered on from its first.
struct task_order {
    struct scope scope; // of its first problem
    struct job job;
    int64_t first, count;
    double weight;
    double patience; // see struct patience
    bool is_retry;   // of problems that were put off
    bool is_piece;
    struct piece piece;
};

// Byte offsets. The task's own buffer has its inputs and carry, then its outputs. Inputs that the problems of
// a job share lie in a second buffer, which goes to each rank once.
struct task_layout {
    int64_t inputs[MAX_INPUTS], carry, outputs[MAX_OUTPUTS];
    int64_t input_bytes, bytes, shared_bytes;
};

enum task_outcome { TASK_NOT_RUN, TASK_RAN, TASK_LOST_DEVICE };

struct task {
    struct task *next;
    struct task_order order;
    struct task_layout layout;
    struct buffer *own, *shared;
    const char *upload_buffer; // on the GPU of the rank that runs it: a copy of its own inputs, or NULL
    enum task_outcome outcome;
    bool has_outputs;
    bool is_out;    // of the reader's ring
    int short_rank; // where it has already found too little memory, or -1
    struct strbuf shortage;
    struct segment segments[MOST_SEGMENTS]; // only on rank 0
    int segment_count;
    struct job_seconds seconds;
    struct error_list errors; // freed with its buffers
    uint8_t status_codes[MOST_CHUNK_PROBLEMS];
};

static inline struct statuses task_statuses(struct task *task) {
    return (struct statuses){task->order.first, task->order.count, task->status_codes, &task->errors};
}

static inline struct subject task_subject(const struct task *task) {
    return (struct subject){task->order.scope.job, task->order.first, task->order.count};
}

static inline struct tile piece_tile(const struct piece *piece, int64_t run) {
    return (struct tile){piece->first + run * piece->run_step, 0, piece->run_length, 1};
}

static inline char *task_output(const struct task *task, int output) {
    return task->own->data + task->layout.outputs[output];
}

static inline bool task_has_buffers(const struct task *task) {
    return task->own && (task->shared || task->layout.shared_bytes == 0);
}

struct task_layout task_layout_of(const struct task_order *order);

// Starts a task, which is zeros or has been released, with all its problems open, and no buffers.
void task_start(struct task *task, const struct task_order *order);

// Whether it has the buffers that its layout needs. If not, its problems become too_large.
bool task_check_buffers(struct task *task);

void task_release_buffers(struct task *task, struct buffer_pool *pool);

struct call task_call(struct task *task, struct statuses *statuses);
