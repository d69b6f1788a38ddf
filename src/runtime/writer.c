#include "runtime/pipeline.h"

#include <stdlib.h>

static void write_run(struct run_state *state, const struct job_record *record, struct task *task,
                      struct range run) {
    int64_t first = task->order.first + run.first;
    if (!task->has_outputs)
        result_file_write_blanks(state->results, record, (struct range){first, run.count});
    for (int output = 0; task->has_outputs && output < MAX_OUTPUTS; output++)
        if (record->job.outputs[output].present)
            result_file_write(state->results, record, output, first, run.count,
                              task_output(task, output) +
                                  run.first * array_bytes(&record->job.outputs[output]));
}

// The next problems that are not pending, or none.
static struct range next_run(const struct task *task, struct range before) {
    const uint8_t *codes = task->status_codes;
    int64_t first = before.first + before.count;
    while (first < task->order.count && codes[first] == STATUS_PENDING)
        first++;
    int64_t end = first;
    while (end < task->order.count && codes[end] != STATUS_PENDING)
        end++;
    return (struct range){first, end - first};
}

static void settle_run(struct run_state *state, const struct job_record *record, struct task *task,
                       struct range run) {
    struct error_list errors;
    struct statuses statuses = {task->order.first + run.first, run.count, task->status_codes + run.first,
                                &errors};
    errors.count = 0;
    for (int i = 0; i < task->errors.count; i++) {
        int64_t index = task->errors.errors[i].problem - statuses.first;
        if (index >= 0 && index < run.count)
            errors.errors[errors.count++] = task->errors.errors[i];
    }
    run_state_settle(state, record, &statuses);
}

// Returns whether the piece's status is now the problem's: it is the last, or the first to fail.
static bool write_piece(struct writer *writer, const struct job_record *record, struct task *task) {
    struct run_state *state = writer->state;
    int64_t pieces = state->plans[task->order.job_index].pieces;
    int64_t *done = &writer->pieces_done[task->order.job_index];
    if (*done == pieces)
        return false;
    if (!status_is_answer(task->status_codes[0])) {
        result_file_write_blanks(state->results, record, (struct range){0, 1});
        *done = pieces;
        return true;
    }
    const struct piece *piece = &task->order.piece;
    int64_t run_bytes = piece->run_length * dtype_size(record->job.outputs[0].type);
    for (int64_t run = 0; run < piece->runs; run++)
        result_file_write_tile(state->results, record, 0, 0, piece_tile(piece, run),
                               task_output(task, 0) + run * run_bytes);
    return ++*done == pieces;
}

// Pending problems are left as the file has them.
static void write_task(struct writer *writer, struct task *task) {
    struct run_state *state = writer->state;
    struct job_record *record = &state->problems.jobs[task->order.job_index];
    timeline_set_subject(task_subject(task));
    struct span span = span_begin(PHASE_WRITE);
    bool is_complete = true;
    int64_t written = 0;
    for (struct range run = {0}; (run = next_run(task, run)).count > 0; written += run.count)
        if (task->order.is_piece)
            is_complete = write_piece(writer, record, task);
        else
            write_run(state, record, task, run);
    task->seconds.write = span_end(span);
    job_seconds_add(&record->seconds, task->seconds);
    state->progress.weight_done =
        state->progress.weight_done +
        task->order.weight * (double)written /
            (double)(task->order.is_retry ? task->retried.count : task->order.count);
    for (struct range run = {0}; is_complete && (run = next_run(task, run)).count > 0;)
        settle_run(state, record, task, run);
}

static void *keep_writing(void *context) {
    struct writer *writer = context;
    timeline_join(TRACK_WRITER);
    for (struct task *task; (task = queue_await(&writer->finished));) {
        write_task(writer, task);
        queue_push(writer->spent, task);
    }
    return NULL;
}

bool writer_start(struct writer *writer, struct run_state *state, struct queue *spent) {
    *writer = (struct writer){state,
                              {spent->condition},
                              spent,
                              calloc((size_t)state->problems.job_count, sizeof *writer->pieces_done)};
    if (writer->pieces_done && pthread_create(&writer->thread, NULL, keep_writing, writer) == 0)
        return true;
    free(writer->pieces_done);
    return false;
}

void writer_stop(struct writer *writer) {
    queue_close(&writer->finished);
    pthread_join(writer->thread, NULL);
    free(writer->pieces_done);
}
