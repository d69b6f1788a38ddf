// Four residues that are neighbours along a product's inner dimension, and so fill a word with each of their
// bytes.
#pragma once

#include "cuda/device.cuh"

template <typename Word>
struct Quad {
    Word of[4];

    template <typename Function>
    __device__ Quad map(Function function) const {
        return {{function(of[0]), function(of[1]), function(of[2]), function(of[3])}};
    }

    __device__ uint32_t low_bytes() const {
        return __byte_perm(__byte_perm(of[0], of[1], 0x40), __byte_perm(of[2], of[3], 0x40), 0x5410);
    }
};
