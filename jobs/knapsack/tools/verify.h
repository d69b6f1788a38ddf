// What the parts of the knapsacks' verifier share.
#pragma once

#include "jobs/common/tools/verifier.h"
#include "jobs/knapsack/fields.h"
#include "jobs/knapsack/tools/plain_optimum.h"

enum {
    SET_ADDS_UP,
    OPTIMAL,
    LIGHTEST,
    WEIGHT_REACHED,
    ROWS_RECOMPUTED,
    OPTIMALITY_UNPROVED,
    WEIGHT_BOUNDED,
    PROFILE_BOUNDED,
    BOUND_HOLDS,
    BOUND_UNPROVED,
    SET_UNSEEN
};

enum {
    VALUE = MAX_INPUTS + KNAPSACK_VALUE,
    WEIGHT = MAX_INPUTS + KNAPSACK_WEIGHT,
    TAKEN = MAX_INPUTS + KNAPSACK_TAKEN,
    PROFILE = MAX_INPUTS + KNAPSACK_PROFILE,
    TABLE = MAX_INPUTS + KNAPSACK_TABLE,
    UPPER_BOUND = MAX_INPUTS + KNAPSACK_UPPER_BOUND
};

static const double FREE_STEPS_PER_ITEM = 500; // of the search, which are about what sorting costs

// For a job that is not plain, once its weights and the answer's own are known to be in range.
void knapsack_verify_general(struct verify_context *ctx);
