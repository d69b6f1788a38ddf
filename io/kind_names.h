// Telling a group's kind, and spotting the groups that were meant to have one.
#pragma once

#include "io/hdf.h"
#include "io/problem_file.h"

// Gives the record the kind of that name, or reports that there is none. If the name is only misspelt, the
// record still gets the kind that was meant, so that the job's other faults can be found.
bool kind_find(const struct catalogue *catalogue, struct job_record *record, hid_t group, const char *name);

// For a group that is no job. Returns whether it holds the inputs of one, and warns if it also seems to name
// its kind in a way that does not count.
bool kind_warn_of_near_miss(const struct catalogue *catalogue, const struct job_record *place, hid_t group);
