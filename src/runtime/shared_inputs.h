// The inputs that all problems of a job share, kept in back-end memory from one problem to the next.
//
// Keeping them only saves time. Where memory is tight, or loading them fails, nothing is kept and no fault
// remains: each problem then loads them itself, and meets any bad value with its own verdict.
#pragma once

#include "jobs/common/kind.h"

struct residents {
    bool held;
    struct allocation *mark;          // below them on the back end's stack
    struct matrix inputs[MAX_INPUTS]; // data is NULL for those that are not kept
};

// Whole, from a batch's host memory. The CPU computes on that as it is, and so keeps nothing.
void residents_upload(struct residents *residents, struct backend *backend, const struct batch *batch);

// Collective. Each rank's rows, through the team's io. All ranks keep them, or none does.
void residents_stream_in(struct residents *residents, const struct team *team, const struct job *job);

void residents_drop(struct residents *residents, struct backend *backend);
