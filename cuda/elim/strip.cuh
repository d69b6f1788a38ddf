// One step of partial pivoting on rows that threads hold in registers.
//
// Each step shifts a row left by one, so the current column is always entry 0. That lets the loop over
// columns stay a loop, where indexing registers by column would need it unrolled past the instruction cache.
#pragma once

#include "cuda/device.cuh"
#include "cuda/elim/numbers.cuh"

constexpr int STRIP = PANEL_STRIP;
constexpr int STRIP_THREADS = 512; // at most, since each has a strip's row in registers
constexpr int STRIP_WARPS = STRIP_THREADS / WARP;
constexpr int NO_PIVOT = -1;
static_assert(STRIP == WARP, "one lane carries each part of a pivot row");

// A complex strip is half as wide, and so takes the same registers.
template <typename T>
constexpr int STRIP_OF = STRIP / PARTS_OF<T>;

// The leading 27 bits of the magnitude, above 5 bits that are left for an index, so that one instruction
// finds a warp's strongest entry and its place. Only zero gives 0.
__device__ inline unsigned strength_of(float x) {
    return x == 0 ? 0 : max(bits_of(x) << 1, 1U * WARP) / WARP * WARP;
}

__device__ inline unsigned strength_of(double x) {
    auto high = static_cast<unsigned>(bits_of(x) >> 32);
    return bits_of(x) << 1 == 0 ? 0 : max(high << 1, 1U * WARP) / WARP * WARP;
}

template <typename Real>
__device__ inline unsigned strength_of(Complex<Real> z) {
    return strength_of(rough_magnitude(z));
}

// The first lane with the greatest strength.
__device__ inline int strongest_lane(unsigned strength) {
    return ~warp_max(strength + (WARP - 1 - lane_id())) % WARP;
}

// A candidate for the pivot row.
template <typename T>
struct alignas(16) Offer {
    T entries[STRIP_OF<T>];
    unsigned strength;
    int row;

    __device__ Part<T> &part_of_lane() {
        return reinterpret_cast<Part<T> *>(entries)[lane_id()];
    }
    __device__ Part<T> part_of_lane() const {
        return reinterpret_cast<const Part<T> *>(entries)[lane_id()];
    }
};

template <typename T>
__device__ inline const Offer<T> &best_offer(const Offer<T> *offers, int count) {
    return offers[strongest_lane(lane_id() < count ? offers[lane_id()].strength : 0)];
}

template <int LIVE, typename T, int WIDTH>
__device__ inline void make_offer(Offer<T> &offer, const T (&entries)[WIDTH], unsigned strength, int row) {
#pragma unroll
    for (int j = 0; j < LIVE; j++)
        offer.entries[j] = entries[j];
    offer.strength = strength;
    offer.row = row;
}

// Returns what the row keeps in this column: its multiplier if it is cleared, else its entry.
template <int LIVE, typename T, int WIDTH>
__device__ inline T clear_and_shift(T (&entries)[WIDTH], const Offer<T> &pivot, bool is_cleared) {
    // Zeros would take the division's slow path.
    bool divides = is_cleared && entries[0] != 0;
    T quotient = (divides ? entries[0] : T{1}) / (divides ? pivot.entries[0] : T{1});
    T kept = divides ? quotient : entries[0];
    T multiplier = divides ? quotient : T{0};
#pragma unroll
    for (int j = 1; j < LIVE; j++) {
        entries[j - 1] = entries[j];
        subtract_product(entries[j - 1], multiplier, pivot.entries[j]);
    }
    return kept;
}

// x = L⁻¹·x, where columns[k][i] is the unit lower triangle's entry in row i and column k. It is aligned to
// 16 bytes.
template <typename T, int WIDTH>
__device__ inline void solve_unit_lower(T (&x)[WIDTH], const T (&columns)[WIDTH][WIDTH]) {
    constexpr int PIECE = 16 / sizeof(T);
#pragma unroll
    for (int k = 0; k < WIDTH; k++) {
#pragma unroll
        for (int first = 0; first < WIDTH; first += PIECE) {
            alignas(16) T entries[PIECE];
            if (first + PIECE > k + 1)
                copy_aligned<PIECE>(entries, &columns[k][first]);
#pragma unroll
            for (int i = 0; i < PIECE; i++)
                if (first + i > k)
                    subtract_product(x[first + i], entries[i], x[k]);
        }
    }
}
