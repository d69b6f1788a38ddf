// The fields of the kind `polymul`.
#pragma once

#include "jobs/common/kind.h"

enum { POLYMUL_A, POLYMUL_B, POLYMUL_MODULUS };
enum { POLYMUL_WRAP, POLYMUL_RING };
enum { POLYMUL_C };
enum { POLYMUL_LARGEST_MODULUS, POLYMUL_BITS }; // what is derived; the bits are those of each factor

static inline int64_t polymul_length(const struct job *job) {
    int64_t a_length = job->inputs[POLYMUL_A].rows;
    int64_t b_length = job->inputs[POLYMUL_B].rows;
    if (job->options[POLYMUL_WRAP] > WRAP_NONE)
        return a_length;
    return a_length && b_length ? size_add(a_length - 1, b_length) : 0;
}

// Of the product's coefficients over the integers, given those of the factors'.
static inline int64_t polymul_bits(const struct job *job, const int64_t bits[2]) {
    return bits[0] + bits[1] +
           bit_length((uint64_t)min_size(job->inputs[POLYMUL_A].rows, job->inputs[POLYMUL_B].rows));
}

extern const struct kind polymul_over_integers;
