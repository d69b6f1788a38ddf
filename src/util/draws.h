// Random numbers as a function of their position, so that any part of an input can be made again anywhere.
// `gen` promises the same values in every release, so these functions must never change.
#pragma once

#include "util/portable.h"

// The index-th word of SplitMix64. A word can serve as the seed of another sequence.
static inline uint64_t draw_word(uint64_t seed, int64_t index) {
    uint64_t x = seed + ((uint64_t)index + 1) * 0x9e3779b97f4a7c15U;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 27) * 0x94d049bb133111ebU;
    return x ^ x >> 31;
}

static inline uint64_t draw_below(uint64_t seed, int64_t index, uint64_t limit) {
    return (uint64_t)((uint128)draw_word(seed, index) * limit >> 64);
}

static inline int64_t draw_index(uint64_t seed, int64_t index, int64_t limit) {
    return (int64_t)draw_below(seed, index, (uint64_t)limit);
}

// In [-1, 1).
static inline double draw_real(uint64_t seed, int64_t index) {
    return (double)(int64_t)(draw_word(seed, index) >> 11) * 0x1p-52 - 1;
}
