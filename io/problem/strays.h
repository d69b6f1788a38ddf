// Names that quintet does not read. Most are labels, but one that was meant to change the problem is refused:
// dropping it would give the answer to another.
#pragma once

#include "io/problem/file.h"
#include "io/problem/walk.h"

// For a job whose inputs and options have been read. It looks in the job's group and in those around it,
// objects to each such name, and warns of ignored datasets.
bool strays_check(const struct catalogue *catalogue, const struct job_record *record,
                  const struct level *level);
