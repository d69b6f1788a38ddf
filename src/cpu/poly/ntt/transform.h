// Number-theoretic transforms with long leaves, by one thread or by several together.
#pragma once

#include "core/kernels/ntt.h"
#include "cpu/kernels.h"

#define transform_start NTT_NAME(transform_start)
#define transform_forward NTT_NAME(transform_forward)
#define transform_multiply NTT_NAME(transform_multiply)

// The threads that share one transform. If there are several, they are a whole OpenMP team.
struct thread_team {
    int member, members;
};

static inline struct span team_span(struct thread_team team, int64_t total, int64_t unit) {
    return team.members > 1 ? span_of_part(total, unit, team.member, team.members) : (struct span){0, total};
}

static inline void team_barrier(struct thread_team team) {
    if (team.members > 1) {
#pragma omp barrier
    }
}

struct transform {
    const struct poly_plan *plan;
    struct ntt_prime prime;
    const struct twiddle *twiddles[2]; // forward and inverse, by block
    struct deadline *deadline;         // past it, threads skip their work but keep their meetings
};

static inline int64_t transform_twiddle_count(const struct poly_plan *plan) {
    return (int64_t)1 << poly_log_roots(plan);
}

struct transform transform_start(const struct poly_plan *plan, int64_t prime, struct twiddle *room,
                                 struct deadline *deadline);

// The team has met before each of these, and meets at its end.
void transform_forward(const struct transform *transform, ntt_word *x, struct thread_team team);

// The inverse transform of the product of two forward ones. It may overwrite either.
void transform_multiply(const struct transform *transform, ntt_word *product, const ntt_word *a,
                        const ntt_word *b, struct thread_team team);
