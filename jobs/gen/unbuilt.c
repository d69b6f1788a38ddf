#include "jobs/gen/generator.h"

const struct generator solve_generator = {0}, rref_generator = {0}, scan_generator = {0},
                       polymul_generator = {0}, knapsack_generator = {0};
