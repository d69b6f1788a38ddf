#include "jobs/import/importer.h"

const struct importer solve_importer = {0}, rref_importer = {0}, scan_importer = {0}, polymul_importer = {0},
                      knapsack_importer = {0};
