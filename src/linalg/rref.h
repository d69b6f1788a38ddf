// Reduced row echelon forms over GF(p), and all that is read off them.
#pragma once

#include "core/statuses.h"
#include "linalg/field.h"
#include "linalg/process_group.h"

// Back-end memory per rank.
int64_t elim_rref_bytes(const struct rref_problem *problem, struct field field, int ranks);

// Collective. Writes every wanted output, and answers each status, for an equal share of the columns of b.
// The answers mean nothing if the back end has a fault afterwards, which it then has on every rank.
void elim_rref(const struct process_group *group, const struct rref_problem *problem, struct field field,
               struct statuses *statuses);
