// The main thread of every other rank during the batches: it serves rank 0's commands while the worker runs.
#include "run/phases.h"
#include "run/wire.h"
#include "run/worker.h"

#include <stdlib.h>

struct follower {
    struct comm *world;
    struct worker worker;
    struct buffer_pool pool;
    struct buffer *shared; // of the latest job that had any
    struct task *tasks;    // used in turn, since they finish in order
    int64_t taken, returned;
    void *scratch;
};

static void take(struct follower *follower, const struct command *command) {
    struct task *task = &follower->tasks[follower->taken++ % TASKS_PER_RANK];
    task_start(task, &command->order);
    if (command->with_shared) {
        buffer_release(&follower->pool, follower->shared);
        follower->shared = buffer_acquire(&follower->pool, task->layout.shared_bytes);
    }
    task->shared = task->layout.shared_bytes ? buffer_hold(follower->shared) : NULL;
    task->own = buffer_acquire(&follower->pool, task->layout.bytes);
    wire_take(follower->world, task, command->with_shared, follower->scratch);
    queue_push(&follower->worker.inbox, task);
}

static void give_back(struct follower *follower) {
    struct task *task = &follower->tasks[follower->returned++ % TASKS_PER_RANK];
    wire_return(follower->world, task);
    task_release_buffers(task, &follower->pool);
}

static void follow(struct follower *follower, struct board *board) {
    double pause = 0;
    for (;;) {
        uint64_t seen = board_changes(board);
        if (queue_pop(&follower->worker.outbox)) {
            comm_notify(ROOT);
        } else if (comm_poll(follower->world, TAG_COMMAND) >= 0) {
            struct command command = wire_next_command(follower->world);
            if (command.type == COMMAND_END)
                return;
            if (command.type == COMMAND_TAKE)
                take(follower, &command);
            else
                give_back(follower);
        } else {
            board_back_off(board, seen, &pause);
            continue;
        }
        pause = 0;
    }
}

void follow_batches(struct comm *world, struct backend *backend) {
    struct board board = BOARD_INITIALIZER;
    struct follower follower = {.world = world, .pool = {.backend = backend}};
    follower.tasks = calloc(TASKS_PER_RANK, sizeof *follower.tasks);
    follower.scratch = malloc(COMM_PIECE_BYTES);
    bool working = follower.tasks && follower.scratch && worker_start(&follower.worker, backend, &board);
    if (comm_first_rank(world, !working) < 0 && working)
        follow(&follower, &board);
    if (working)
        worker_stop(&follower.worker);
    buffer_release(&follower.pool, follower.shared);
    buffer_pool_empty(&follower.pool);
    free(follower.scratch);
    free(follower.tasks);
}
