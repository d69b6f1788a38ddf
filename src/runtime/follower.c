// The main thread of every other rank during the batches: it serves rank 0's commands while the worker runs.
#include "runtime/run_state.h"
#include "runtime/wire.h"
#include "runtime/worker.h"
#include "util/stop.h"

#include <stdlib.h>

struct follower {
    struct comm *world;
    struct board board;
    struct worker worker;
    struct buffer_pool pool;
    struct buffer *shared;             // of the latest job that had any
    struct task tasks[TASKS_PER_RANK]; // used in turn, since they finish in order
    int64_t taken, returned;
    void *scratch;
};

static void take(struct follower *follower, const struct command *command) {
    struct task *task = &follower->tasks[follower->taken++ % TASKS_PER_RANK];
    task_start(task, &command->order);
    timeline_set_subject(task_subject(task));
    if (command->with_shared) {
        buffer_release(&follower->pool, follower->shared);
        follower->shared = buffer_acquire(&follower->pool, task->layout.shared_bytes);
    }
    task->shared = task->layout.shared_bytes ? buffer_hold(follower->shared) : NULL;
    task->own = buffer_acquire(&follower->pool, task->layout.bytes);
    wire_take(follower->world, task, command->with_shared, follower->scratch);
    worker_give(&follower->worker, task);
}

static void give_back(struct follower *follower) {
    struct task *task = &follower->tasks[follower->returned++ % TASKS_PER_RANK];
    timeline_set_subject(task_subject(task));
    wire_return(follower->world, task);
    task_release_buffers(task, &follower->pool);
}

static void follow(struct follower *follower) {
    struct board *board = &follower->board;
    double pause = 0;
    for (;;) {
        uint64_t seen = board_changes(board);
        comm_relay_stop(follower->world);
        if (queue_pop(&follower->worker.outbox)) {
            comm_notify(ROOT, TAG_NOTICE);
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

bool follow_batches(struct comm *world, struct backend *backend) {
    static struct follower follower; // a worker that is left behind goes on using it
    follower.world = world;
    follower.board = (struct board)BOARD_INITIALIZER;
    follower.pool = (struct buffer_pool){backend->ops, backend->host_memory_limit};
    follower.scratch = malloc(COMM_PIECE_BYTES);
    bool working =
        follower.scratch && worker_start(&follower.worker, backend, &follower.pool, world, &follower.board);
    if (comm_first_rank(world, !working) < 0 && working)
        follow(&follower);
    free(follower.scratch);
    if (follower.taken > follower.returned)
        stop_request(STOP_OTHER_RANK);
    if (working && !worker_stop(&follower.worker))
        return false;
    for (int i = 0; i < TASKS_PER_RANK; i++)
        task_release_buffers(&follower.tasks[i], &follower.pool);
    buffer_release(&follower.pool, follower.shared);
    buffer_pool_empty(&follower.pool);
    return true;
}
