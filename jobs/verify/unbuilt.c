#include "jobs/verify/verifier.h"

const struct verifier solve_verifier = {0}, rref_verifier = {0}, scan_verifier = {0}, polymul_verifier = {0},
                      knapsack_verifier = {0};
