#include "runtime/pipeline.h"

#include "util/clock.h"

#include <stdlib.h>

// Consecutive problems of one segment, none of which is pending.
struct run {
    struct job_record *record;
    int64_t index; // of its first problem, in the task
    struct range problems;
};

static void write_run(struct run_state *state, struct task *task, struct run run) {
    if (!task->has_outputs)
        result_file_write_blanks(state->results, run.record, run.problems);
    for (int output = 0; task->has_outputs && output < MAX_OUTPUTS; output++)
        if (run.record->job.outputs[output].present)
            result_file_write(state->results, run.record, output, run.problems.first, run.problems.count,
                              task_output(task, output) +
                                  run.index * array_bytes(&run.record->job.outputs[output]));
}

static void settle_run(struct writer *writer, struct task *task, struct run run) {
    struct error_list *errors = &writer->errors;
    int64_t first = task->order.first + run.index;
    errors->count = 0;
    for (int64_t i = 0; task->errors.count > 0 && i < run.problems.count; i++) {
        const struct problem_error *found = error_list_find(&task->errors, first + i);
        if (!found || !error_list_reserve(errors, errors->count + 1))
            continue;
        struct problem_error *error = &errors->errors[errors->count++];
        *error = *found;
        error->problem = run.problems.first + i;
        error->count = min_size(found->problem + found->count - first, run.problems.count) - i;
        i += error->count - 1;
    }
    run_state_settle(
        writer->state, run.record,
        &(struct statuses){run.problems.first, run.problems.count, task->status_codes + run.index, errors});
}

// Returns whether the piece's status is now the problem's: it is the last, or the first to fail.
static bool write_piece(struct writer *writer, const struct job_record *record, struct task *task) {
    struct run_state *state = writer->state;
    int64_t pieces = state->plans[task->order.scope.job].pieces;
    int64_t *done = &writer->pieces_done[task->order.scope.job];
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

// The next problems of the segment, which starts at that place in the task, that are not pending; or none.
static struct run next_run(const struct task *task, struct segment segment, int64_t index,
                           struct run before) {
    const uint8_t *codes = task->status_codes + index;
    int64_t first = before.problems.first + before.problems.count - segment.problems.first;
    while (first < segment.problems.count && codes[first] == STATUS_PENDING)
        first++;
    int64_t end = first;
    while (end < segment.problems.count && codes[end] != STATUS_PENDING)
        end++;
    return (struct run){before.record, index + first, {segment.problems.first + first, end - first}};
}

// Pending problems are left as the file has them.
static void write_segment(struct writer *writer, struct task *task, struct segment segment, int64_t index) {
    struct run_state *state = writer->state;
    struct run start = {&state->problems.jobs[segment.job], .problems = {segment.problems.first}};
    double began = clock_seconds();
    bool is_complete = true;
    int64_t written = 0;
    for (struct run run = start; (run = next_run(task, segment, index, run)).problems.count > 0;
         written += run.problems.count)
        if (task->order.is_piece)
            is_complete = write_piece(writer, run.record, task);
        else
            write_run(state, task, run);
    double share = (double)segment.problems.count / (double)task->order.count;
    job_seconds_add(&start.record->seconds,
                    (struct job_seconds){share * task->seconds.read, share * task->seconds.move,
                                         share * task->seconds.compute, clock_seconds() - began});
    state->progress.weight_done =
        state->progress.weight_done + task->order.weight * (double)written / (double)task->order.count;
    for (struct run run = start;
         is_complete && (run = next_run(task, segment, index, run)).problems.count > 0;)
        settle_run(writer, task, run);
}

static void write_task(struct writer *writer, struct task *task) {
    timeline_set_subject(task_subject(task));
    struct span span = span_begin(PHASE_WRITE);
    error_list_sort(&task->errors);
    for (int64_t i = 0, index = 0; i < task->segment_count; index += task->segments[i++].problems.count)
        write_segment(writer, task, task->segments[i], index);
    span_end(span);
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
    error_list_free(&writer->errors);
}
