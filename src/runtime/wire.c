#include "runtime/wire.h"

#include "util/clock.h"

struct receipt {
    enum task_outcome outcome;
    bool has_outputs;
    struct job_seconds seconds;
};

static void send_command(struct comm *world, int rank, const struct command *command) {
    comm_send(world, rank, TAG_COMMAND, command, sizeof *command);
}

enum { ERRORS_AT_ONCE = 128 }; // so that a rank without memory for them can still take them

static int64_t error_bytes(int left) {
    return min_size(left, ERRORS_AT_ONCE) * (int64_t)sizeof(struct problem_error);
}

static void send_statuses(struct comm *world, int rank, const struct task *task) {
    comm_send(world, rank, TAG_DATA, task->status_codes, task->order.count);
    comm_send(world, rank, TAG_DATA, &task->errors.count, sizeof task->errors.count);
    for (int first = 0; first < task->errors.count; first += ERRORS_AT_ONCE)
        comm_send(world, rank, TAG_DATA, task->errors.errors + first,
                  error_bytes(task->errors.count - first));
}

static void receive_statuses(struct comm *world, int rank, struct task *task) {
    comm_receive(world, rank, TAG_DATA, task->status_codes, task->order.count);
    int count;
    comm_receive(world, rank, TAG_DATA, &count, sizeof count);
    task->errors.count = error_list_reserve(&task->errors, count) ? count : 0;
    struct problem_error dropped[ERRORS_AT_ONCE];
    for (int first = 0; first < count; first += ERRORS_AT_ONCE)
        comm_receive(world, rank, TAG_DATA, task->errors.count ? task->errors.errors + first : dropped,
                     error_bytes(count - first));
}

void wire_give(struct comm *world, int rank, struct task *task, bool with_shared) {
    double start = clock_seconds();
    send_command(world, rank, &(struct command){COMMAND_TAKE, with_shared, task->order});
    if (with_shared)
        comm_send(world, rank, TAG_DATA, task->shared->data, task->layout.shared_bytes);
    comm_send(world, rank, TAG_DATA, task->own->data, task->layout.input_bytes);
    send_statuses(world, rank, task);
    task->seconds.move += clock_seconds() - start;
}

static void receive_into(struct comm *world, struct buffer *buffer, int64_t bytes, void *scratch) {
    if (buffer)
        comm_receive(world, ROOT, TAG_DATA, buffer->data, bytes);
    else
        comm_discard(world, ROOT, TAG_DATA, scratch, bytes);
}

void wire_take(struct comm *world, struct task *task, bool with_shared, void *scratch) {
    if (with_shared)
        receive_into(world, task->shared, task->layout.shared_bytes, scratch);
    receive_into(world, task->own, task->layout.input_bytes, scratch);
    receive_statuses(world, ROOT, task);
}

void wire_collect(struct comm *world, int rank, struct task *task) {
    double start = clock_seconds();
    const struct task_layout *layout = &task->layout;
    struct receipt receipt;
    send_command(world, rank, &(struct command){.type = COMMAND_RETURN});
    comm_receive(world, rank, TAG_DATA, &receipt, sizeof receipt);
    receive_statuses(world, rank, task);
    if (receipt.has_outputs)
        comm_receive(world, rank, TAG_DATA, task->own->data + layout->input_bytes,
                     layout->bytes - layout->input_bytes);
    task->outcome = receipt.outcome;
    task->has_outputs = receipt.has_outputs;
    task->seconds.compute += receipt.seconds.compute;
    task->seconds.move += receipt.seconds.move + clock_seconds() - start;
}

void wire_return(struct comm *world, struct task *task) {
    const struct task_layout *layout = &task->layout;
    comm_send(world, ROOT, TAG_DATA, &(struct receipt){task->outcome, task->has_outputs, task->seconds},
              sizeof(struct receipt));
    send_statuses(world, ROOT, task);
    if (task->has_outputs)
        comm_send(world, ROOT, TAG_DATA, task->own->data + layout->input_bytes,
                  layout->bytes - layout->input_bytes);
}

void wire_end(struct comm *world, int rank) {
    send_command(world, rank, &(struct command){.type = COMMAND_END});
}

struct command wire_next_command(struct comm *world) {
    struct command command;
    comm_receive(world, ROOT, TAG_COMMAND, &command, sizeof command);
    return command;
}
