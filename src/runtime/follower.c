// The main thread of every other rank during the batches: it serves rank 0's commands while the worker runs.
#include "runtime/run_state.h"
#include "runtime/wire.h"
#include "runtime/worker.h"
#include "util/stop.h"

#include <stdlib.h>

struct rank_server {
    struct comm *world;
    struct condition condition;
    struct worker worker;
    struct buffer_pool pool;
    struct buffer *shared;             // of the latest job that had any
    struct task tasks[TASKS_PER_RANK]; // used in turn, since they finish in order
    int64_t taken, returned;
    void *scratch;
};

static void take(struct rank_server *server, const struct command *command) {
    struct task *task = &server->tasks[server->taken++ % TASKS_PER_RANK];
    task_start(task, &command->order);
    timeline_set_subject(task_subject(task));
    if (command->with_shared) {
        buffer_release(&server->pool, server->shared);
        server->shared = buffer_acquire(&server->pool, task->layout.shared_bytes);
    }
    task->shared = task->layout.shared_bytes ? buffer_hold(server->shared) : NULL;
    task->own = buffer_acquire(&server->pool, task->layout.bytes);
    wire_take(server->world, task, command->with_shared, server->scratch);
    worker_give(&server->worker, task);
}

static void give_back(struct rank_server *server) {
    struct task *task = &server->tasks[server->returned++ % TASKS_PER_RANK];
    timeline_set_subject(task_subject(task));
    wire_return(server->world, task);
    task_release_buffers(task, &server->pool);
}

static void follow(struct rank_server *server) {
    struct condition *condition = &server->condition;
    double pause = 0;
    for (;;) {
        uint64_t seen = condition_changes(condition);
        comm_relay_stop(server->world);
        if (queue_pop(&server->worker.outbox)) {
            comm_notify(ROOT, TAG_NOTICE);
        } else if (comm_poll(server->world, TAG_COMMAND) >= 0) {
            struct command command = wire_next_command(server->world);
            if (command.type == COMMAND_END)
                return;
            if (command.type == COMMAND_TAKE)
                take(server, &command);
            else
                give_back(server);
        } else {
            condition_back_off(condition, seen, &pause);
            continue;
        }
        pause = 0;
    }
}

void serve_batches(struct comm *world, struct backend *backend) {
    struct rank_server server = {.world = world,
                                 .condition = CONDITION_INITIALIZER,
                                 .pool = {backend->ops, backend->host_memory_limit},
                                 .scratch = malloc(COMM_PIECE_BYTES)};
    bool working =
        server.scratch && worker_start(&server.worker, backend, &server.pool, world, &server.condition);
    if (comm_first_rank(world, !working) < 0 && working)
        follow(&server);
    free(server.scratch);
    if (server.taken > server.returned)
        stop_request(STOP_OTHER_RANK);
    if (working)
        worker_stop(&server.worker);
    for (int i = 0; i < TASKS_PER_RANK; i++)
        task_release_buffers(&server.tasks[i], &server.pool);
    buffer_release(&server.pool, server.shared);
    buffer_pool_empty(&server.pool);
}
