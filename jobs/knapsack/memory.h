// The memory that knapsacks take, as far as it follows from their sizes.
#pragma once

#include "jobs/checker.h"

struct working_set knapsack_working_set(struct workload workload);
