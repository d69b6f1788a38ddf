// Rank 0's main thread during the batches: it hands tasks to whichever rank has room, its own included.
#include "runtime/pipeline.h"
#include "runtime/queue.h"
#include "runtime/run_state.h"
#include "runtime/wire.h"
#include "runtime/worker.h"
#include "util/clock.h"
#include "util/stop.h"

#include <stdlib.h>
#include <string.h>

struct rank_load {
    struct queue tasks; // away at this rank, oldest first
    int task_count;
    double weight;          // of those tasks
    struct scope shared_of; // whose shared inputs it has
    bool is_lost, was_short;
};

struct rank_loads {
    struct rank_load *of_rank;
    int ranks, live; // those that are not lost
    int last_rank;   // to have been given a task
    int away;        // tasks
    double undealt_weight;
};

static bool may_take(const struct rank_loads *loads, int rank, const struct task *task) {
    const struct rank_load *load = &loads->of_rank[rank];
    if (load->is_lost || load->task_count == TASKS_PER_RANK || (rank == task->short_rank && loads->live > 1))
        return false;
    // A task waits behind another only if the other ranks have enough to do until both are done.
    double for_others = loads->undealt_weight - task->order.weight;
    return load->task_count == 0 || loads->live == 1 ||
           for_others > loads->live * (load->weight + task->order.weight);
}

// The least loaded rank that should take the task now, in rotation; or -1.
static int choose_rank(const struct rank_loads *loads, const struct task *task) {
    int chosen = -1;
    for (int step = 1; step <= loads->ranks; step++) {
        int rank = (loads->last_rank + step) % loads->ranks;
        if (may_take(loads, rank, task) &&
            (chosen < 0 || loads->of_rank[rank].weight < loads->of_rank[chosen].weight))
            chosen = rank;
    }
    return chosen;
}

static void add_load(struct rank_loads *loads, int rank, const struct task *task) {
    loads->of_rank[rank].task_count++;
    loads->of_rank[rank].weight += task->order.weight;
    loads->last_rank = rank;
    loads->away++;
    loads->undealt_weight -= task->order.weight;
}

static void remove_load(struct rank_loads *loads, int rank, const struct task *task) {
    struct rank_load *load = &loads->of_rank[rank];
    load->weight = --load->task_count > 0 ? load->weight - task->order.weight : 0;
    loads->away--;
    if (task->outcome == TASK_LOST_DEVICE) {
        load->is_lost = true;
        loads->live--;
    }
}

// For the tasks that are away at a stop. After SIGTERM, mpirun leaves the whole run about a second.
static const double LAST_CALL_SECONDS = 0.2;

struct scheduler {
    struct comm *world;
    struct run_state *state;
    struct condition condition;
    struct buffer_pool pool;
    struct reader reader;
    struct worker worker;
    struct writer writer;
    struct rank_loads loads;
    struct queue returned; // to be dealt again
    char *carries;         // for the pieces to come
};

static void give(struct scheduler *scheduler, int rank, struct task *task) {
    struct rank_load *load = &scheduler->loads.of_rank[rank];
    add_load(&scheduler->loads, rank, task);
    timeline_set_subject(task_subject(task));
    scheduler->state->tasks_dealt++;
    if (rank == ROOT) {
        scheduler->state->tasks_kept++;
        worker_give(&scheduler->worker, task);
        return;
    }
    wire_give(scheduler->world, rank, task,
              task->shared && !scopes_are_equal(load->shared_of, task->order.scope));
    load->shared_of = task->order.scope;
    queue_push(&load->tasks, task);
}

// Why memory left a task without any answer, or NULL.
static const struct problem_error *shortage_of(struct task *task) {
    struct statuses statuses = task_statuses(task);
    for (int64_t i = 0; i < statuses.count; i++)
        if (statuses_is_open(&statuses, i))
            return NULL;
    return statuses_find_error(&statuses, STATUS_TOO_LARGE);
}

// A rank that is short of memory fails fast, and would otherwise swallow most of the problems.
static bool deserves_second_try(struct scheduler *scheduler, int rank, struct task *task) {
    const struct problem_error *shortage = shortage_of(task);
    if (shortage && task->short_rank < 0 && scheduler->loads.live > 1) {
        task->short_rank = rank;
        task->shortage = shortage->text;
        struct statuses statuses = task_statuses(task);
        statuses_reopen(&statuses, STATUS_TOO_LARGE);
        return true;
    }
    if (!shortage && task->short_rank >= 0 && !scheduler->loads.of_rank[task->short_rank].was_short) {
        scheduler->loads.of_rank[task->short_rank].was_short = true;
        report_warning("other ranks take the problems for which rank %d has no memory (%s)", task->short_rank,
                       task->shortage.text);
    }
    return false;
}

// Whether a stop has left it without any result, so that it is still to do.
static bool was_cancelled(struct task *task) {
    struct statuses statuses = task_statuses(task);
    if (task->order.patience > 0 || !statuses_are_all(&statuses, STATUS_PENDING))
        return false;
    statuses_reopen(&statuses, STATUS_PENDING);
    return true;
}

static bool take_back(struct scheduler *scheduler) {
    int rank = ROOT;
    struct task *task = queue_pop(&scheduler->worker.outbox);
    if (!task) {
        rank = comm_take_notice(scheduler->world, TAG_NOTICE);
        if (rank < 0)
            return false;
        task = queue_pop(&scheduler->loads.of_rank[rank].tasks);
        timeline_set_subject(task_subject(task));
        wire_collect(scheduler->world, rank, task);
    }
    remove_load(&scheduler->loads, rank, task);
    if (scheduler->loads.live == 0)
        stop_request(STOP_FAULT);
    bool goes_again =
        task->outcome == TASK_NOT_RUN || was_cancelled(task) || deserves_second_try(scheduler, rank, task);
    scheduler->loads.undealt_weight += goes_again ? task->order.weight : 0;
    queue_push(goes_again ? &scheduler->returned : &scheduler->writer.finished, task);
    return true;
}

// Pieces come in order. Working out their carries here overlaps the reading, and frees them of each other.
static void attach_carry(struct scheduler *scheduler, struct task *task) {
    const struct task_order *order = &task->order;
    char *carry = scheduler->carries + order->piece.carry_offset;
    memcpy(task->own->data + task->layout.carry, carry, (size_t)order->piece.carry_bytes);
    const void *inputs[MAX_INPUTS];
    for (int input = 0; input < MAX_INPUTS; input++)
        inputs[input] = task->own->data + task->layout.inputs[input];
    kind_of(&order->job)->advance_carry(&order->job, &order->piece, inputs, carry);
}

static struct task *next_task(struct scheduler *scheduler) {
    struct task *task = queue_pop(&scheduler->returned);
    if (task)
        return task;
    while ((task = queue_pop(&scheduler->reader.ready)) && !task_has_buffers(task)) {
        scheduler->loads.undealt_weight -= task->order.weight;
        queue_push(&scheduler->writer.finished, task);
    }
    if (task && task->order.is_piece)
        attach_carry(scheduler, task);
    return task;
}

static void deal(struct scheduler *scheduler) {
    struct task *next = NULL;
    double pause = 0;
    while (!stop_is_requested()) {
        uint64_t seen = condition_changes(&scheduler->condition);
        comm_relay_stop(scheduler->world);
        bool busy = take_back(scheduler);
        if (!next)
            next = next_task(scheduler);
        int rank = next ? choose_rank(&scheduler->loads, next) : -1;
        if (rank >= 0) {
            give(scheduler, rank, next);
            next = NULL;
        }
        if (busy || rank >= 0)
            pause = 0;
        else if (!next && scheduler->loads.away == 0 && queue_is_drained(&scheduler->reader.ready))
            return;
        else
            condition_back_off(&scheduler->condition, seen, &pause);
    }
    for (double end = clock_seconds() + LAST_CALL_SECONDS;
         scheduler->loads.away > 0 && clock_seconds() < end;)
        if (!take_back(scheduler))
            condition_back_off(&scheduler->condition, condition_changes(&scheduler->condition), &pause);
}

static bool run_pipeline(struct scheduler *scheduler, const struct backend *backend) {
    struct reader *reader = &scheduler->reader;
    // On CPUs the cores are the worker's.
    scheduler->state->problems.read_threads = backend->is_gpu ? backend->threads : 1;
    if (!reader_start(reader, scheduler->state, backend, &scheduler->pool, scheduler->world->size,
                      &scheduler->condition))
        return false;
    scheduler->loads.undealt_weight = reader->work.weight;
    bool has_writer = writer_start(&scheduler->writer, scheduler->state, &reader->spent);
    if (has_writer) {
        deal(scheduler);
        writer_stop(&scheduler->writer);
    } else {
        stop_request(STOP_FAULT);
    }
    reader_stop(reader);
    return has_writer;
}

static bool set_up(struct scheduler *scheduler, struct backend *backend) {
    int ranks = scheduler->world->size;
    scheduler->condition = (struct condition)CONDITION_INITIALIZER;
    scheduler->pool = (struct buffer_pool){backend->ops, backend->host_memory_limit};
    scheduler->returned.condition = &scheduler->condition;
    scheduler->carries = malloc(MOST_CARRY_BYTES); // only the pages in use take memory
    scheduler->loads =
        (struct rank_loads){calloc((size_t)ranks, sizeof(struct rank_load)), ranks, ranks, ranks - 1};
    for (int rank = 0; rank < ranks && scheduler->loads.of_rank; rank++)
        scheduler->loads.of_rank[rank] = (struct rank_load){{&scheduler->condition}, .shared_of = NO_SCOPE};
    return scheduler->loads.of_rank && scheduler->carries &&
           worker_start(&scheduler->worker, backend, &scheduler->pool, scheduler->world,
                        &scheduler->condition);
}

void schedule_batches(struct comm *world, struct backend *backend, struct run_state *state) {
    struct scheduler scheduler = {.world = world, .state = state};
    bool working = set_up(&scheduler, backend);
    int unready = comm_first_rank(world, !working);
    if (!working || unready >= 0 || !run_pipeline(&scheduler, backend)) {
        report_error("rank %d cannot get the threads or the memory to start", unready < 0 ? ROOT : unready);
        stop_request(STOP_FAULT);
    }
    if (scheduler.loads.live < world->size) // the problems that are left would need that rank, or may
        stop_request(STOP_FAULT);
    for (int rank = ROOT + 1; rank < world->size && unready < 0; rank++)
        wire_end(world, rank);
    free(scheduler.carries);
    free(scheduler.loads.of_rank);
    if (working)
        worker_stop(&scheduler.worker);
    reader_free(&scheduler.reader);
    buffer_pool_empty(&scheduler.pool);
}
