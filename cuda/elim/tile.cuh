// A warp's share of a matrix product, as tensor-core accumulators. Everything here counts parts: a complex
// product is a real one of twice the width and depth.
//
// Every entry takes its terms in order, one fused step each, exactly as a loop of subtract_product would. So
// equal rows stay equal in an elimination, whichever of the two updates them.
#pragma once

#include "cuda/elim/numbers.cuh"

constexpr int TILE = 16;

// A lane's place in the tensor cores' fragments.
__device__ inline int quad_id() {
    return lane_id() / 4;
}

__device__ inline int quad_lane() {
    return threadIdx.x % 4;
}

// c += a·b for 8 × 4 by 4 × 8. Lane t of quad g brings a[g][t] and b[t][g], and has c[g][2t] and c[g][2t +
// 1].
__device__ inline void multiply_add([[maybe_unused]] double (&c)[2], [[maybe_unused]] double a,
                                    [[maybe_unused]] double b) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(c[0]), "+d"(c[1])
        : "d"(a), "d"(b));
#endif
}

// The same for two such blocks of rows, by several of columns. Shuffles stand in for tensor cores.
template <typename Real, int ACROSS>
__device__ inline void multiply_add(Real (&c)[ACROSS][2][2], const Real (&a)[2], const Real (&b)[ACROSS]) {
#if __CUDA_ARCH__ >= 800
    if constexpr (sizeof(Real) == 8) {
#pragma unroll
        for (int j = 0; j < ACROSS; j++) {
#if __CUDA_ARCH__ >= 900
            asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
                "{%0, %1, %2, %3};"
                : "+d"(c[j][0][0]), "+d"(c[j][0][1]), "+d"(c[j][1][0]), "+d"(c[j][1][1])
                : "d"(a[0]), "d"(a[1]), "d"(b[j]));
#else
            multiply_add(c[j][0], a[0], b[j]);
            multiply_add(c[j][1], a[1], b[j]);
#endif
        }
    } else
#endif
    {
#pragma unroll
        for (int k = 0; k < 4; k++) {
            Real top = of_lane<4>(a[0], k);
            Real bottom = of_lane<4>(a[1], k);
#pragma unroll
            for (int j = 0; j < 2 * ACROSS; j++) {
                Real factor = of_lane(b[j / 2], lane_id() % 4 * 8 + j % 2 * 4 + k);
                c[j / 2][0][j % 2] += top * factor;
                c[j / 2][1][j % 2] += bottom * factor;
            }
        }
    }
}

// The right factor's entry with which a product subtracts. If it is complex, `x` is the part whose number is
// the exclusive or of the two.
template <typename Real>
__device__ inline Real negated_factor(Real x, int part_of_depth, int part_of_col) {
    return from_bits<Real>(bits_of(x) ^ static_cast<Bits<Real>>(part_of_depth <= part_of_col)
                                            << (8 * sizeof x - 1));
}

// TILE rows of a left factor, TILE deep: this lane's two rows, in four steps.
template <typename Real>
struct alignas(16) Left {
    Real rows[2][4];
};

// sums += left·right
template <typename Real, int ACROSS>
__device__ inline void multiply_add(Real (&sums)[ACROSS][2][2], const Left<Real> &left,
                                    const Real (&right)[4][ACROSS]) {
#pragma unroll
    for (int step = 0; step < 4; step++) {
        Real column[2] = {left.rows[0][step], left.rows[1][step]};
        multiply_add(sums, column, right[step]);
    }
}
