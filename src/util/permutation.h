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

// Goes on from `count` distinct numbers below `size` with the others, in ascending order.
static inline void complete_list(int64_t *list, int64_t count, int64_t size) {
    for (int64_t i = count; i < size; i++)
        list[i] = 0;
    for (int64_t i = 0; i < count; i++) // a number's presence is the sign bit at its place
        list[list[i] & INT64_MAX] |= INT64_MIN;
    for (int64_t number = 0, next = count; number < size; number++)
        if (list[number] >= 0)
            list[next++] |= number;
    for (int64_t i = 0; i < size; i++)
        list[i] &= INT64_MAX;
}
