// Which problems are worked out again, for those outputs that have no cheaper test.
#pragma once

#include "io/problem/file.h"

enum recomputing { RECOMPUTE_AUTO, RECOMPUTE_ALWAYS, RECOMPUTE_NEVER };

// Problems are classed by the binary digits of their cost. The cheap classes are recomputed whole, and the
// one at which the budget ends by random sample.
struct recompute_budget {
    enum recomputing recomputing;
    int last_class;
    double share_of_last;
};

struct recompute_budget recompute_budget_plan(const struct problem_file *problems,
                                              enum recomputing recomputing);

// What a job's problems may spend, and the chance that each of them gets to.
struct job_budget {
    double steps, chance;
};

struct job_budget job_budget_of(const struct recompute_budget *budget, const struct job *job);
