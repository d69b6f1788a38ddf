#include "jobs/common/kind.h"

extern const struct kind solve_kind, rref_kind, scan_kind, polymul_kind, knapsack_kind;

const struct kind *const kinds[] = {&solve_kind, &rref_kind, &scan_kind, &polymul_kind, &knapsack_kind, NULL};
