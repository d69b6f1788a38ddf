// Rank 0's main thread during the batches: it hands tasks to whichever rank has room, its own included.
#include "runtime/queue.h"
#include "runtime/reader.h"
#include "runtime/run_state.h"
#include "runtime/wire.h"
#include "runtime/worker.h"
#include "runtime/writer.h"
#include "util/clock.h"
#include "util/stop.h"

#include <stdlib.h>
#include <string.h>

// What rank 0 knows of each rank's load, and which rank a task should go to.

struct hand {
    struct queue tasks; // away at this rank, oldest first
    int load;           // tasks
    double weight;      // of those
    int64_t shared_of;  // one more than the job whose shared inputs it has
    bool is_lost, was_short;
};

struct hands {
    struct hand *of_rank;
    int ranks, live; // those that are not lost
    int last_rank;   // to have been given a task
    int away;        // tasks
    double undealt_weight;
};

static bool may_take(const struct hands *hands, int rank, const struct task *task) {
    const struct hand *hand = &hands->of_rank[rank];
    if (hand->is_lost || hand->load == TASKS_PER_RANK || (rank == task->short_rank && hands->live > 1))
        return false;
    // A task waits behind another only if the other ranks have enough to do until both are done.
    double for_others = hands->undealt_weight - task->order.weight;
    return hand->load == 0 || hands->live == 1 ||
           for_others > hands->live * (hand->weight + task->order.weight);
}

// The least loaded rank that should take the task now, in rotation; or -1.
static int hands_choose(const struct hands *hands, const struct task *task) {
    int chosen = -1;
    for (int step = 1; step <= hands->ranks; step++) {
        int rank = (hands->last_rank + step) % hands->ranks;
        if (may_take(hands, rank, task) &&
            (chosen < 0 || hands->of_rank[rank].weight < hands->of_rank[chosen].weight))
            chosen = rank;
    }
    return chosen;
}

static void hands_give(struct hands *hands, int rank, const struct task *task) {
    hands->of_rank[rank].load++;
    hands->of_rank[rank].weight += task->order.weight;
    hands->last_rank = rank;
    hands->away++;
    hands->undealt_weight -= task->order.weight;
}

static void hands_take_back(struct hands *hands, int rank, const struct task *task) {
    struct hand *hand = &hands->of_rank[rank];
    hand->weight = --hand->load > 0 ? hand->weight - task->order.weight : 0;
    hands->away--;
    if (task->outcome == TASK_LOST_DEVICE) {
        hand->is_lost = true;
        hands->live--;
    }
}

// For the tasks that are away at a stop. After SIGTERM, mpirun leaves the whole run about a second.
static const double LAST_CALL_SECONDS = 0.2;

struct dealer {
    struct comm *world;
    struct books *books;
    struct board board;
    struct buffer_pool pool;
    struct reader reader;
    struct worker worker;
    struct writer writer;
    struct hands hands;
    struct queue returned; // to be dealt again
    char *carries;         // for the pieces to come
};

static void give(struct dealer *dealer, int rank, struct task *task) {
    struct hand *hand = &dealer->hands.of_rank[rank];
    hands_give(&dealer->hands, rank, task);
    timeline_set_subject(task_subject(task));
    dealer->books->tasks_dealt++;
    if (rank == ROOT) {
        dealer->books->tasks_kept++;
        worker_give(&dealer->worker, task);
        return;
    }
    wire_give(dealer->world, rank, task, task->shared && hand->shared_of != task->order.job_index + 1);
    hand->shared_of = task->order.job_index + 1;
    queue_push(&hand->tasks, task);
}

// Why memory left a task without any answer, or NULL.
static const struct cause *shortage_of(struct task *task) {
    struct verdicts verdicts = task_verdicts(task);
    for (int64_t i = 0; i < verdicts.count; i++)
        if (verdicts_is_open(&verdicts, i))
            return NULL;
    return verdicts_find_cause(&verdicts, STATUS_TOO_LARGE);
}

// A rank that is short of memory fails fast, and would otherwise swallow most of the problems.
static bool deserves_second_try(struct dealer *dealer, int rank, struct task *task) {
    const struct cause *shortage = shortage_of(task);
    if (shortage && task->short_rank < 0 && dealer->hands.live > 1) {
        task->short_rank = rank;
        task->shortage = shortage->text;
        struct verdicts verdicts = task_verdicts(task);
        verdicts_reopen(&verdicts, STATUS_TOO_LARGE);
        return true;
    }
    if (!shortage && task->short_rank >= 0 && !dealer->hands.of_rank[task->short_rank].was_short) {
        dealer->hands.of_rank[task->short_rank].was_short = true;
        report_warning("other ranks take the problems for which rank %d has no memory (%s)", task->short_rank,
                       task->shortage.text);
    }
    return false;
}

static bool take_back(struct dealer *dealer) {
    int rank = ROOT;
    struct task *task = queue_pop(&dealer->worker.outbox);
    if (!task) {
        rank = comm_take_notice(dealer->world, TAG_NOTICE);
        if (rank < 0)
            return false;
        task = queue_pop(&dealer->hands.of_rank[rank].tasks);
        timeline_set_subject(task_subject(task));
        wire_collect(dealer->world, rank, task);
    }
    hands_take_back(&dealer->hands, rank, task);
    if (dealer->hands.live == 0)
        stop_request(STOP_FAULT);
    bool goes_again = task->outcome == TASK_NOT_RUN || deserves_second_try(dealer, rank, task);
    dealer->hands.undealt_weight += goes_again ? task->order.weight : 0;
    queue_push(goes_again ? &dealer->returned : &dealer->writer.finished, task);
    return true;
}

// Pieces come in order. Working out their carries here overlaps the reading, and frees them of each other.
static void attach_carry(struct dealer *dealer, struct task *task) {
    const struct task_order *order = &task->order;
    char *carry = dealer->carries + order->piece.carry_offset;
    memcpy(task->own->data + task->layout.carry, carry, (size_t)order->piece.carry_bytes);
    kind_of(&order->job)
        ->advance_carry(&order->job, &order->piece, task->own->data + task->layout.inputs[0], carry);
}

static struct task *next_task(struct dealer *dealer) {
    struct task *task = queue_pop(&dealer->returned);
    if (task)
        return task;
    while ((task = queue_pop(&dealer->reader.ready)) && !task_has_buffers(task)) {
        dealer->hands.undealt_weight -= task->order.weight;
        queue_push(&dealer->writer.finished, task);
    }
    if (task && task->order.is_piece)
        attach_carry(dealer, task);
    return task;
}

static void deal(struct dealer *dealer) {
    struct task *next = NULL;
    double pause = 0;
    while (!stop_is_requested()) {
        uint64_t seen = board_changes(&dealer->board);
        comm_relay_stop(dealer->world);
        bool busy = take_back(dealer);
        if (!next)
            next = next_task(dealer);
        int rank = next ? hands_choose(&dealer->hands, next) : -1;
        if (rank >= 0) {
            give(dealer, rank, next);
            next = NULL;
        }
        if (busy || rank >= 0)
            pause = 0;
        else if (!next && dealer->hands.away == 0 && queue_is_drained(&dealer->reader.ready))
            return;
        else
            board_back_off(&dealer->board, seen, &pause);
    }
    for (double end = clock_seconds() + LAST_CALL_SECONDS; dealer->hands.away > 0 && clock_seconds() < end;)
        if (!take_back(dealer))
            board_back_off(&dealer->board, board_changes(&dealer->board), &pause);
}

static bool run_pipeline(struct dealer *dealer, const struct backend *backend) {
    struct reader *reader = &dealer->reader;
    // On CPUs the cores are the worker's.
    dealer->books->problems.read_threads = backend->is_gpu ? backend->threads : 1;
    if (!reader_start(reader, dealer->books, backend, &dealer->pool, dealer->world->size, &dealer->board))
        return false;
    dealer->hands.undealt_weight = reader->agenda.weight;
    bool has_writer = writer_start(&dealer->writer, dealer->books, &reader->spent);
    if (has_writer) {
        deal(dealer);
        writer_stop(&dealer->writer);
    } else {
        stop_request(STOP_FAULT);
    }
    reader_stop(reader);
    return has_writer;
}

static bool set_up(struct dealer *dealer, struct backend *backend) {
    int ranks = dealer->world->size;
    dealer->board = (struct board)BOARD_INITIALIZER;
    dealer->pool = (struct buffer_pool){backend->ops, backend->host_memory_limit};
    dealer->returned.board = &dealer->board;
    dealer->carries = malloc(MOST_CARRY_BYTES); // only the pages in use take memory
    dealer->hands = (struct hands){calloc((size_t)ranks, sizeof(struct hand)), ranks, ranks, ranks - 1};
    for (int rank = 0; rank < ranks && dealer->hands.of_rank; rank++)
        dealer->hands.of_rank[rank].tasks.board = &dealer->board;
    return dealer->hands.of_rank && dealer->carries &&
           worker_start(&dealer->worker, backend, &dealer->pool, dealer->world, &dealer->board);
}

bool deal_batches(struct comm *world, struct backend *backend, struct books *books) {
    static struct dealer dealer; // a worker that is left behind goes on using it
    dealer.world = world;
    dealer.books = books;
    bool working = set_up(&dealer, backend);
    int unready = comm_first_rank(world, !working);
    if (!working || unready >= 0 || !run_pipeline(&dealer, backend)) {
        report_error("rank %d cannot get the threads or the memory to start", unready < 0 ? ROOT : unready);
        stop_request(STOP_FAULT);
    }
    if (dealer.hands.live < world->size) // the problems that are left would need that rank, or may
        stop_request(STOP_FAULT);
    for (int rank = ROOT + 1; rank < world->size && unready < 0; rank++)
        wire_end(world, rank);
    free(dealer.carries);
    free(dealer.hands.of_rank);
    if (working && !worker_stop(&dealer.worker))
        return false;
    reader_free(&dealer.reader);
    buffer_pool_empty(&dealer.pool);
    return true;
}
