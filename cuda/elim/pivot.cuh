// The search for a pivot, for every field.
#pragma once

#include "cuda/device.cuh"

#include <type_traits>

template <typename T>
constexpr bool is_real = std::is_floating_point<T>::value;

// The higher strength wins, then the lower row. Strength 0 cannot be a pivot.
struct Bid {
    unsigned long long strength;
    long long row;
};

template <typename T>
__device__ inline Bid bid_of(T entry, int64_t row) {
    if constexpr (is_real<T>)
        return {magnitude_bits(entry), row};
    else
        return {entry != 0, row};
}

__device__ inline Bid better(Bid a, Bid b) {
    return a.strength > b.strength || (a.strength == b.strength && a.row < b.row) ? a : b;
}

__device__ inline Bid warp_best(Bid bid) {
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        bid = better(bid, {__shfl_xor_sync(ALL_LANES, bid.strength, distance),
                           __shfl_xor_sync(ALL_LANES, bid.row, distance)});
    return bid;
}

// a - b·c over GF(p)
template <typename Word>
__device__ inline Word subtract_product(Word a, Word b, Word c, const modulus &prime) {
    if constexpr (sizeof(Word) == 4)
        return static_cast<Word>(mod_reduce(uint64_t{static_cast<Word>(prime.value - b)} * c + a, prime));
    else
        return mod_reduce_wide(static_cast<uint128>(prime.value - b) * c + a, prime);
}
