// Taking over answers from earlier result files, by the digests of their problems.
#pragma once

#include "io/result/state.h"

// Finds which unfinished problems the request's old files answer. Those move from each job's `unfinished` to
// its `reused`, and their statuses are added to `earlier`. It writes nothing. Unless a stop is overdue, it
// reports why it fails, and so does the next.
bool reuse_find(struct result_file *file, int64_t earlier[FINAL_STATUSES]);

// Writes and commits them.
bool reuse_copy(struct result_file *file);

void reuse_free(struct reuse *reuse); // which may be NULL
