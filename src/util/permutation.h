#pragma once

#include "util/portable.h"

// Uses the array as scratch, and restores it.
static inline bool permutation_is_odd(int64_t *permutation, int64_t size) {
    int64_t cycles = 0;
    for (int64_t start = 0; start < size; start++) {
        cycles += permutation[start] >= 0;
        for (int64_t i = start; permutation[i] >= 0; i = ~permutation[i])
            permutation[i] = ~permutation[i];
    }
    for (int64_t i = 0; i < size; i++)
        permutation[i] = ~permutation[i];
    return (size - cycles) % 2 != 0;
}
