// Rank 0's main thread during the batches: it hands tasks to whichever rank has room, its own included.
#include "run/clerk.h"
#include "run/phases.h"
#include "run/wire.h"
#include "run/worker.h"

#include <stdlib.h>
#include <string.h>

struct hand {
    struct queue tasks; // away at this rank, oldest first
    int load;
    int64_t shared_of; // one more than the job whose shared inputs it has
};

struct dealer {
    struct comm *world;
    struct worker worker;
    struct clerk clerk;
    struct hand *hands;
    void *carry; // for the next piece
    int last_rank;
    int64_t undealt, away, dealt, kept;
};

// The least loaded rank with room, in rotation, or -1.
static int choose_rank(const struct dealer *dealer) {
    int ranks = dealer->world->size;
    // Towards the end, a task that waits behind a slow one would leave another rank idle.
    int lightest = ranks == 1 || dealer->undealt > 2 * (int64_t)ranks ? TASKS_PER_RANK : 1;
    int chosen = -1;
    for (int step = 1; step <= ranks; step++) {
        int rank = (dealer->last_rank + step) % ranks;
        if (dealer->hands[rank].load < lightest) {
            lightest = dealer->hands[rank].load;
            chosen = rank;
        }
    }
    return chosen;
}

static void give(struct dealer *dealer, int rank, struct task *task) {
    struct hand *hand = &dealer->hands[rank];
    hand->load++;
    dealer->last_rank = rank;
    dealer->undealt--;
    dealer->away++;
    dealer->dealt++;
    if (rank == ROOT) {
        dealer->kept++;
        queue_push(&dealer->worker.inbox, task);
        return;
    }
    wire_give(dealer->world, rank, task, task->shared && hand->shared_of != task->order.job_index + 1);
    hand->shared_of = task->order.job_index + 1;
    queue_push(&hand->tasks, task);
}

static bool take_back(struct dealer *dealer) {
    int rank = ROOT;
    struct task *task = queue_pop(&dealer->worker.outbox);
    if (!task) {
        rank = comm_take_notice(dealer->world);
        if (rank < 0)
            return false;
        task = queue_pop(&dealer->hands[rank].tasks);
        wire_collect(dealer->world, rank, task);
    }
    dealer->hands[rank].load--;
    dealer->away--;
    queue_push(&dealer->clerk.finished, task);
    return true;
}

// Pieces come in order. Working out their carries here overlaps the file's thread, and frees them of each
// other.
static struct task *next_task(struct dealer *dealer) {
    struct task *task = queue_pop(&dealer->clerk.ready);
    if (task && task->order.is_piece) {
        const struct task_order *order = &task->order;
        char *data = task->own->data;
        memcpy(data + task->layout.carry, dealer->carry, (size_t)order->piece.carry_bytes);
        kind_of(&order->job)
            ->advance_carry(&order->job, &order->piece, data + task->layout.inputs[0], dealer->carry);
    }
    return task;
}

static void deal(struct dealer *dealer, struct board *board) {
    struct task *next = NULL;
    double pause = 0;
    for (;;) {
        uint64_t seen = board_changes(board);
        bool busy = take_back(dealer);
        if (!next)
            next = next_task(dealer);
        int rank = next ? choose_rank(dealer) : -1;
        if (rank >= 0) {
            give(dealer, rank, next);
            next = NULL;
        }
        if (busy || rank >= 0)
            pause = 0;
        else if (!next && dealer->away == 0 && queue_is_drained(&dealer->clerk.ready))
            return;
        else
            board_back_off(board, seen, &pause);
    }
}

bool deal_batches(struct comm *world, struct backend *backend, struct books *books) {
    struct board board = BOARD_INITIALIZER;
    struct dealer dealer = {.world = world,
                            .carry = malloc(MOST_CARRY_BYTES),
                            .last_rank = world->size - 1,
                            .hands = calloc((size_t)world->size, sizeof(struct hand))};
    for (int rank = 0; rank < world->size && dealer.hands; rank++)
        dealer.hands[rank].tasks.board = &board;
    for (int64_t i = 0; i < books->problems.job_count; i++)
        dealer.undealt += books->plans[i].tasks;

    bool working = dealer.hands && dealer.carry && worker_start(&dealer.worker, backend, &board);
    int unready = comm_first_rank(world, !working);
    bool dealing = working && unready < 0 && clerk_start(&dealer.clerk, books, backend, world->size, &board);
    if (dealing) {
        deal(&dealer, &board);
        clerk_stop(&dealer.clerk);
    } else {
        report_error("rank %d cannot get the threads or the memory to start", unready < 0 ? ROOT : unready);
    }
    for (int rank = ROOT + 1; rank < world->size && unready < 0; rank++)
        wire_end(world, rank);
    if (working)
        worker_stop(&dealer.worker);
    free(dealer.carry);
    free(dealer.hands);
    books->tasks_dealt = dealer.dealt;
    books->tasks_kept = dealer.kept;
    return dealing;
}
