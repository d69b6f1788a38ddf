#pragma once

struct verifier {
    int unbuilt;
};

extern const struct verifier solve_verifier, rref_verifier, scan_verifier, polymul_verifier,
    knapsack_verifier;
