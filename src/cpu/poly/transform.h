// Number-theoretic transforms with long leaves, by one thread or by several together.
#pragma once

#include "cpu/kernels.h"

// The threads that share one transform. If there are several, they are a whole OpenMP team.
struct crew {
    int member, members;
};

static inline struct span crew_span(struct crew crew, int64_t total, int64_t unit) {
    return crew.members > 1 ? span_of_part(total, unit, crew.member, crew.members) : (struct span){0, total};
}

static inline void crew_meet(struct crew crew) {
    if (crew.members > 1) {
#pragma omp barrier
    }
}

struct transform {
    const struct poly_plan *plan;
    const struct ntt_prime *prime;
    const struct twiddle *twiddles[2]; // forward and inverse, by block
};

int64_t transform_twiddle_count(const struct poly_plan *plan);
struct transform transform_start(const struct poly_plan *plan, int prime, struct twiddle *room);

// The crew has met before each of these, and meets at its end.
void transform_forward(const struct transform *transform, uint32_t *x, struct crew crew);

// The inverse transform of the product of two forward ones. It may overwrite either.
void transform_multiply(const struct transform *transform, uint32_t *product, const uint32_t *a,
                        const uint32_t *b, struct crew crew);
