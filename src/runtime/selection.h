// Which of a file's problems a run takes: those of known kinds, by --only and --shard.
#pragma once

#include "io/problem/file.h"
#include "io/result/file.h"

#define MOST_SHARDS MIB

// The pattern may leave out the first slash.
bool pattern_matches(const char *pattern, const char *path);

// Leaves out the jobs whose paths match none of the patterns, if there are any. Reports one that matches no
// job.
bool select_by_patterns(struct problem_file *problems, const char *const *patterns, int count);

// Sets each job's `held` to this shard's problems. They depend on the jobs and the number of shards alone.
bool select_shard(struct problem_file *problems, struct shard shard);

// The registry of kinds, in the form in which io/ takes it.
extern const struct catalogue kind_catalogue;
