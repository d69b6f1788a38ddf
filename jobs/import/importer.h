#pragma once

struct importer {
    int unbuilt;
};

extern const struct importer solve_importer, rref_importer, scan_importer, polymul_importer,
    knapsack_importer;
