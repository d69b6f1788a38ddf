// The inputs that all problems of a job share, kept in back-end memory from one problem to the next.
//
// Keeping them only saves time. Where memory is tight, or loading them fails, nothing is kept and no fault
// remains: each problem then loads them itself, and meets any bad value with its own status.
#pragma once

#include "jobs/common/kind.h"

struct shared_inputs {
    bool held;
    struct allocation *mark;          // below them on the back end's stack
    struct matrix inputs[MAX_INPUTS]; // data is NULL for those that are not kept
};

// Whole, from a batch's host memory. The CPU computes on that as it is, and so keeps nothing.
void shared_inputs_upload(struct shared_inputs *shared_inputs, struct backend *backend,
                          const struct batch *batch);

// Collective. Each rank's rows, through the group's io. All ranks keep them, or none does.
void shared_inputs_stream_in(struct shared_inputs *shared_inputs, const struct process_group *group,
                             const struct job *job);

void shared_inputs_drop(struct shared_inputs *shared_inputs, struct backend *backend);
