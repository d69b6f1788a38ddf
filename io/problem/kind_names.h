// Telling a group's kind, and spotting the groups that were meant to have one.
#pragma once

#include "io/problem/file.h"
#include "io/problem/names.h"

// The text that makes the group a job, or NULL; the caller frees it. That is any text in the attribute
// `kind`. Other spellings and datasets may well be labels, so they count only if they name a kind, nearly at
// least, and the group has an input of that kind.
char *kind_declared(const struct catalogue *catalogue, const struct names *names);

// Gives the record the kind of that name, or reports that there is none. If the name is only misspelt, the
// record still gets the kind that was meant, so that the job's other faults can be found.
bool kind_find(const struct catalogue *catalogue, struct job_record *record, const struct names *names,
               const char *name);

// For a group that is no job: whether it holds the inputs of one.
bool kind_is_lacking(const struct catalogue *catalogue, hid_t group);

// For such a group. It objects to a misspelt `kind`, and warns of other ways to name one that do not count.
bool kind_check_near_miss(const struct catalogue *catalogue, const struct job_record *place,
                          const struct names *names);
