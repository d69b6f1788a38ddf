// A task is a chunk of one job's problems, or a piece of one problem, on its way through the ranks.
#pragma once

#include "jobs/kind.h"
#include "run/buffers.h"
#include "run/plan.h"

// Holds no pointers, because it travels between ranks.
struct task_order {
    int64_t job_index;
    struct job job;
    int64_t first, count;
    bool is_piece;
    struct piece piece;
};

// Byte offsets. The task's own buffer has its inputs and carry, then its outputs. Inputs that the problems of
// a job share lie in a second buffer, which goes to each rank once.
struct task_layout {
    int64_t inputs[MAX_INPUTS], carry, outputs[MAX_OUTPUTS];
    int64_t input_bytes, bytes, shared_bytes;
};

struct task {
    struct task *next;
    struct task_order order;
    struct task_layout layout;
    struct buffer *own, *shared;
    bool has_outputs;
    struct job_seconds seconds;
    struct cause_list causes;
    uint8_t statuses[MOST_CHUNK_PROBLEMS];
};

static inline bool input_is_shared(const struct job *job, int input) {
    return job->count > 1 && !job->inputs[input].batched;
}

static inline struct verdicts task_verdicts(struct task *task) {
    return (struct verdicts){task->order.first, task->order.count, task->statuses, &task->causes};
}

struct task_layout task_layout_of(const struct task_order *order);

// Starts a task with all its problems open, and no buffers.
void task_start(struct task *task, const struct task_order *order);

// Whether it has the buffers that its layout needs. If not, its problems become too_large.
bool task_check_buffers(struct task *task);

void task_release_buffers(struct task *task, struct buffer_pool *pool);

struct batch task_batch(struct task *task, struct verdicts *verdicts);
