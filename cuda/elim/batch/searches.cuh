// A block's condition estimate.
#pragma once

#include "cuda/elim/batch/substitute.cuh"

constexpr int SEARCHES = 4; // which are the first of the vectors

// Hager's searches, by the rules of src/linalg/condition.c. Vectors 0 and 1 are for the scaled matrix, and 2
// and 3 for the given one, times its largest row scale. The first warp steers them, eight lanes to each.
template <typename T>
struct Searches {
    double norm = 0; // of the inverse that this lane's vector is for

    __device__ static int vector() {
        return lane_id() % SEARCHES;
    }

    __device__ static double weight(const BlockSystem<T> &s, int i, bool of_row) {
        // The reciprocal of a power of two
        auto per_top = from_bits<double>(2 * bits_of(1.0) - bits_of(s.found().top_row_scale));
        return vector() < 2 ? 1 : of_row ? s.row_scale(s.row_at(i)) * per_top : s.col_scale(i);
    }

    __device__ static void start(const BlockSystem<T> &s, Vectors<T> y) {
        double first = condition_start(vector(), 0, s.n);
        double slope = fabs(condition_start(vector(), 1, s.n)) - first;
        double sign = vector() % 2 && lane_id() / SEARCHES % 2 ? -1 : 1;
#pragma unroll 2
        for (int i = lane_id() / SEARCHES; i < s.size; i += WARP / SEARCHES)
            y(i, vector()) =
                static_cast<Part<T>>(i < s.n ? sign * (first + slope * i) * weight(s, i, true) : 0);
    }

    // Returns whether a norm has grown enough to go on.
    __device__ bool raise_norm(double bound) {
        bound = max_or_nan(bound, of_lane(bound, lane_id() ^ 1));
        bool grew = __any_sync(ALL_LANES, bound > CONDITION_GROWTH * norm);
        norm = max_or_nan(norm, bound);
        return grew;
    }

    // After a pass with the inverse.
    __device__ bool turn_to_signs(const BlockSystem<T> &s, Vectors<T> y) {
        double sum = 0;
#pragma unroll 4
        for (int i = lane_id() / SEARCHES; i < s.size; i += WARP / SEARCHES) {
            Wide<T> entry = y(i, vector());
            double magnitude = magnitude_of(entry);
            double scale = i < s.n ? weight(s, i, false) : 0;
            sum += magnitude * scale;
            y(i, vector()) =
                static_cast<T>(times_real(conjugate_if(true, near_sign(entry, magnitude)), scale));
        }
#pragma unroll
        for (int distance = SEARCHES; distance < WARP; distance *= 2)
            sum += of_lane(sum, lane_id() ^ distance);
        return raise_norm(sum);
    }

    // After one with its transpose.
    __device__ void turn_to_peaks(const BlockSystem<T> &s, Vectors<T> y) {
        uint64_t peak = 0; // its low bits say where it is
#pragma unroll 4
        for (int i = lane_id() / SEARCHES; i < s.size; i += WARP / SEARCHES) {
            double magnitude = magnitude_of(y(i, vector())) * weight(s, i, true);
            peak = max(peak,
                       i < s.n ? magnitude_bits(magnitude) / BLOCK_SOLVE_ORDER * BLOCK_SOLVE_ORDER + i : 0);
            y(i, vector()) = 0;
        }
#pragma unroll
        for (int distance = SEARCHES; distance < WARP; distance *= 2)
            peak = max(peak, of_lane(peak, lane_id() ^ distance));
        int i = static_cast<int>(peak % BLOCK_SOLVE_ORDER);
        if (i % (WARP / SEARCHES) == lane_id() / SEARCHES)
            y(i, vector()) = static_cast<Part<T>>(weight(s, i, true));
        raise_norm(from_bits<double>(peak));
    }

    __device__ void conclude(const BlockSystem<T> &s) const {
        Findings &found = s.found();
        if (threadIdx.x == 0)
            found.report.scaled_rcond = reciprocal_condition(found.scaled_col_norm, norm);
        if (threadIdx.x == 2)
            found.report.rcond = reciprocal_condition(found.col_norm * found.top_row_scale, norm);
    }
};
