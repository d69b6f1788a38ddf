// Tasks between rank 0 and the other ranks.
//
// Rank 0 starts every exchange with a command, and the other rank, which polls for commands, then gives it
// its whole attention. A finished task is only announced, by a notice that nobody waits for, until rank 0
// asks for it. So both sides can use blocking transfers, and neither can wait for the other in a circle.
#pragma once

#include "runtime/task.h"

enum command_type { COMMAND_TAKE, COMMAND_RETURN, COMMAND_END };

struct command {
    enum command_type type;
    bool with_shared; // the job's shared inputs follow
    struct task_order order;
};

// On rank 0. Tasks come back from a rank in the order in which they went.
void wire_give(struct comm *world, int rank, struct task *task, bool with_shared);
void wire_collect(struct comm *world, int rank, struct task *task);
void wire_end(struct comm *world, int rank);

// On the other ranks. What has no buffer to go to is dropped into `scratch`, of COMM_PIECE_BYTES.
struct command wire_next_command(struct comm *world);
void wire_take(struct comm *world, struct task *task, bool with_shared, void *scratch);
void wire_return(struct comm *world, struct task *task);
