#pragma once

struct generator {
    int unbuilt;
};

extern const struct generator solve_generator, rref_generator, scan_generator, polymul_generator,
    knapsack_generator;
