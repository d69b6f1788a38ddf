#include "run/clerk.h"

#include "base/clock.h"
#include "jobs/batch.h"

#include <stdlib.h>

static struct tile tile_of(const struct piece *piece, int64_t run) {
    return (struct tile){piece->first + run * piece->run_step, 0, piece->run_length, 1};
}

// Moves on to the next task, and returns whether there is one.
static bool find_order(struct clerk *clerk, struct task_order *order) {
    const struct books *books = clerk->books;
    for (; clerk->job < books->problems.job_count && clerk->next_task == books->plans[clerk->job].tasks;
         clerk->job++)
        clerk->next_task = 0;
    if (clerk->job == books->problems.job_count || !result_file_is_sound(books->results))
        return false;
    const struct job_plan *plan = &books->plans[clerk->job];
    const struct job *job = &books->problems.jobs[clerk->job].job;
    *order =
        (struct task_order){.job_index = clerk->job, .job = *job, .count = 1, .is_piece = plan->pieces > 1};
    if (order->is_piece) {
        order->piece = kind_of(job)->piece(job, clerk->next_task);
    } else {
        order->first = clerk->next_task * plan->chunk;
        order->count = min_size(plan->chunk, job->count - order->first);
    }
    return true;
}

// Problems larger than the ring still go out, one for each rank while memory lasts.
static bool has_room(const struct clerk *clerk, const struct task_order *order) {
    int64_t bytes = size_add(clerk->bytes_out, task_layout_of(order).bytes);
    int64_t limit = clerk->tasks_out < clerk->ranks ? clerk->pool.backend->host_memory_limit : RING_BYTES;
    return clerk->idle && (clerk->tasks_out == 0 || bytes <= limit);
}

static void read_shared(struct clerk *clerk, const struct job_record *record,
                        const struct task_layout *layout) {
    struct shared_inputs *shared = &clerk->shared;
    buffer_release(&clerk->pool, shared->buffer);
    shared->buffer = layout->shared_bytes ? buffer_acquire(&clerk->pool, layout->shared_bytes) : NULL;
    shared->status = STATUS_OK;
    shared->causes.count = 0;
    struct verdicts verdict = {0, 1, &shared->status, &shared->causes};
    for (int input = 0; input < MAX_INPUTS && shared->buffer; input++)
        if (input_is_shared(&record->job, input))
            problem_file_read(&clerk->books->problems, record, input, &verdict,
                              shared->buffer->data + layout->inputs[input]);
}

static void read_own(struct clerk *clerk, const struct job_record *record, struct task *task) {
    struct verdicts verdicts = task_verdicts(task);
    for (int64_t i = 0; i < verdicts.count && !status_is_answer(clerk->shared.status); i++)
        verdicts_reject_like(&verdicts, i, clerk->shared.status, clerk->shared.causes.causes[0]);
    for (int input = 0; input < MAX_INPUTS; input++) {
        if (!record->job.inputs[input].present || input_is_shared(&record->job, input))
            continue;
        char *data = task->own->data + task->layout.inputs[input];
        const struct piece *piece = &task->order.piece;
        int64_t run_bytes = piece->run_length * dtype_size(record->job.inputs[input].type);
        for (int64_t run = 0; run < piece->runs; run++)
            problem_file_read_tile(&clerk->books->problems, record, input, tile_of(piece, run), &verdicts,
                                   data + run * run_bytes);
        if (!task->order.is_piece)
            problem_file_read(&clerk->books->problems, record, input, &verdicts, data);
    }
}

static void read_task(struct clerk *clerk, const struct task_order *order) {
    const struct job_record *record = &clerk->books->problems.jobs[order->job_index];
    double start = clock_seconds();
    struct task *task = clerk->idle;
    clerk->idle = task->next;
    task_start(task, order);
    if (clerk->next_task++ == 0)
        read_shared(clerk, record, &task->layout);
    task->shared = buffer_hold(clerk->shared.buffer);
    task->own = buffer_acquire(&clerk->pool, task->layout.bytes);
    clerk->tasks_out++;
    clerk->bytes_out += task->own ? task->layout.bytes : 0;
    bool runnable = task_check_buffers(task);
    if (runnable)
        read_own(clerk, record, task);
    task->seconds.read = clock_seconds() - start;
    queue_push(runnable ? &clerk->ready : &clerk->finished, task);
}

static void write_problems(struct books *books, const struct job_record *record, struct task *task) {
    struct verdicts verdicts = task_verdicts(task);
    if (task->has_outputs) {
        struct batch batch = task_batch(task, &verdicts);
        for (int output = 0; output < MAX_OUTPUTS; output++) {
            for (int64_t i = 0; i < verdicts.count; i++)
                if (!verdicts_is_open(&verdicts, i))
                    batch_blank(&batch, output, i);
            if (batch.outputs[output])
                result_file_write(books->results, record, output, verdicts.first, verdicts.count,
                                  batch.outputs[output]);
        }
    } else {
        for (int64_t i = 0; i < verdicts.count; i++)
            result_file_write_blanks(books->results, record, verdicts.first + i);
    }
    books_settle(books, record, &verdicts);
}

static void write_piece(struct clerk *clerk, const struct job_record *record, struct task *task) {
    struct books *books = clerk->books;
    struct assembly *assembly = &clerk->assemblies[task->order.job_index];
    struct verdicts verdict = task_verdicts(task);
    if (verdicts_is_open(&verdict, 0)) {
        const struct piece *piece = &task->order.piece;
        int64_t run_bytes = piece->run_length * dtype_size(record->job.outputs[0].type);
        for (int64_t run = 0; run < piece->runs; run++)
            result_file_write_tile(books->results, record, 0, 0, tile_of(piece, run),
                                   task->own->data + task->layout.outputs[0] + run * run_bytes);
    } else if (status_is_answer(assembly->status)) {
        assembly->status = task->statuses[0];
        assembly->cause = task->causes.causes[0].text;
    }
    if (++assembly->pieces_done < books->plans[task->order.job_index].pieces)
        return;
    if (!status_is_answer(assembly->status)) {
        verdicts_reject(&verdict, 0, assembly->status, assembly->cause);
        result_file_write_blanks(books->results, record, 0);
    }
    books_settle(books, record, &verdict);
}

static void write_task(struct clerk *clerk, struct task *task) {
    struct job_record *record = &clerk->books->problems.jobs[task->order.job_index];
    double start = clock_seconds();
    if (task->order.is_piece)
        write_piece(clerk, record, task);
    else
        write_problems(clerk->books, record, task);
    record->seconds.read += task->seconds.read;
    record->seconds.move += task->seconds.move;
    record->seconds.compute += task->seconds.compute;
    record->seconds.write += clock_seconds() - start;
    clerk->tasks_out--;
    clerk->bytes_out -= task->own ? task->layout.bytes : 0;
    task_release_buffers(task, &clerk->pool);
    task->next = clerk->idle;
    clerk->idle = task;
}

static void *keep_books(void *context) {
    struct clerk *clerk = context;
    clerk->pool.backend->ops->bind_thread(clerk->pool.backend);
    bool reading = true;
    while (reading || clerk->tasks_out > 0) {
        uint64_t seen = board_changes(clerk->ready.board);
        struct task_order order;
        struct task *task;
        if (reading && !find_order(clerk, &order)) {
            reading = false;
            queue_close(&clerk->ready);
        } else if (reading && has_room(clerk, &order)) {
            read_task(clerk, &order);
        } else if ((task = queue_pop(&clerk->finished))) {
            write_task(clerk, task);
        } else {
            board_wait(clerk->ready.board, seen, 0.5);
        }
        result_file_commit_if_due(clerk->books->results);
    }
    buffer_release(&clerk->pool, clerk->shared.buffer);
    buffer_pool_empty(&clerk->pool);
    return NULL;
}

static void free_tables(struct clerk *clerk) {
    free(clerk->tasks);
    free(clerk->assemblies);
}

bool clerk_start(struct clerk *clerk, struct books *books, const struct backend *backend, int ranks,
                 struct board *board) {
    int ring = 2 * ranks + 2; // one being read, one being written, and two at each rank
    *clerk = (struct clerk){.books = books,
                            .ranks = ranks,
                            .ready = {.board = board},
                            .finished = {.board = board},
                            .pool = {.backend = backend}};
    clerk->tasks = calloc((size_t)ring, sizeof *clerk->tasks);
    clerk->assemblies = calloc((size_t)books->problems.job_count, sizeof *clerk->assemblies);
    for (int i = 0; i < ring && clerk->tasks; i++) {
        clerk->tasks[i].next = clerk->idle;
        clerk->idle = &clerk->tasks[i];
    }
    if (clerk->tasks && clerk->assemblies && pthread_create(&clerk->thread, NULL, keep_books, clerk) == 0)
        return true;
    free_tables(clerk);
    return false;
}

void clerk_stop(struct clerk *clerk) {
    pthread_join(clerk->thread, NULL);
    free_tables(clerk);
}
