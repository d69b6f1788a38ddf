// Solving for a block's right-hand sides, some at a time, and refining each by itself. Substitution is in the
// working type, and residuals are in float64. The first ones share their passes over the factors with the
// condition estimate.
#pragma once

#include "cuda/elim/batch/searches.cuh"

// Some columns of b, or of the identity if that is NULL, and of their solution.
template <typename T>
struct Sides {
    const T *b;
    T *x;
    int total, first, cols;
    double enough;
    double &error;     // the largest, in shared memory
    Vectors<T> solved; // after the searches
    Vectors<T> candidates;
    Vectors<Wide<T>> residuals;
    refinement *refinements;

    __device__ T entry(const BlockSystem<T> &s, int given_row, int j) const {
        return given_row >= s.n ? T{0}
               : b              ? b[given_row * total + first + j]
                                : T{static_cast<Part<T>>(given_row == first + j)};
    }

    // visit(i, j) for every entry, padding included.
    template <typename Visit>
    __device__ void for_each(const BlockSystem<T> &s, Visit visit) const {
#pragma unroll 2
        for (unsigned k = threadIdx.x; k < static_cast<unsigned>(s.size * cols); k += blockDim.x)
            visit(static_cast<int>(k / cols), static_cast<int>(k % cols));
    }
};

// A lane takes four neighbouring parts of a row at a time, since here the order of the terms is free.
template <typename T>
__device__ void find_residual_tile(const BlockSystem<T> &s, const Sides<T> &sides, int row, int slab) {
    constexpr int PARTS = PARTS_OF<T>;
    int n = s.n;
    int first = 4 * quad_lane();
    const Part<T> *given[2];
    double sums[1][2][2];
#pragma unroll
    for (int half = 0; half < 2; half++) {
        int i = s.row_at(row + 8 * half + quad_id());
        given[half] = parts_of(s.given + min(i, n - 1) * n) + first;
#pragma unroll
        for (int k = 0; k < 2; k += PARTS) {
            int j = (8 * slab + 2 * quad_lane() + k) / PARTS;
            Wide<T> entry = j < sides.cols ? sides.entry(s, i, j) : T{0};
            memcpy(&sums[0][half][k], &entry, sizeof entry);
        }
    }
    Vectors<T> x = sides.candidates;
    const Part<T> *known =
        parts_of(&x(first / PARTS, min(slab * SLAB<T> + quad_id() / PARTS, sides.cols - 1)));
    constexpr int CHUNKS = 4; // whose loads are in flight together
#pragma unroll 1
    for (int done = 0; done < n * PARTS; done += CHUNKS * TILE) {
        Part<T> entries[CHUNKS][2][4];
#pragma unroll
        for (int k = 0; k < 8 * CHUNKS; k++) {
            int part = k / 8 * TILE + k % 4;
            entries[k / 8][k / 4 % 2][k % 4] =
                part < n * PARTS - first - done ? given[k / 4 % 2][done + part] : 0;
        }
        keep_loads_above();
#pragma unroll
        for (int chunk = 0; chunk < CHUNKS; chunk++, known += TILE * x.width) {
            if (done + chunk * TILE >= n * PARTS)
                break;
            Left<double> left;
            double right[4][1];
#pragma unroll
            for (int k = 0; k < 4; k++) {
                left.rows[0][k] = entries[chunk][0][k];
                left.rows[1][k] = entries[chunk][1][k];
                right[k][0] = negated_factor(known[k / PARTS * PARTS * x.width + (quad_id() ^ k) % PARTS],
                                             k % PARTS, quad_id() % PARTS);
            }
            multiply_add(sums, left, right);
        }
    }
#pragma unroll
    for (int k = 0; k < 4; k++) {
        int i = row + k / 2 * 8 + quad_id();
        int part = 8 * slab + 2 * quad_lane() + k % 2;
        if (part < sides.cols * PARTS)
            parts_of(&sides.residuals(i, 0))[part] = i < n ? sums[0][k / 2][k % 2] : 0;
    }
}

template <typename T>
__device__ void find_residuals(const BlockSystem<T> &s, const Sides<T> &sides) {
    int slabs = (sides.cols + SLAB<T> - 1) / SLAB<T>;
    for (int task = warp_id(); task < s.size / TILE * slabs; task += block_warps())
        find_residual_tile(s, sides, task / slabs * TILE, task % slabs);
}

// Writes the candidates that are better than the last. Returns whether one of this thread's needs another
// step. A warp takes as many columns side by side as leaves some for all the others.
template <typename T>
__device__ bool judge_candidates(const BlockSystem<T> &s, dtype type, const Sides<T> &sides, bool is_first) {
    int n = s.n;
    int across = 1;
    while (across < WARP && across * block_warps() < sides.cols)
        across *= 2;
    int down = WARP / across;
    int top = lane_id() / across;
    int exponent = normalizing_exponent(s.found().row_norm);
    scaled_norm row_norm = {times_power_of_two(s.found().row_norm, exponent), exponent};
    bool continues = false;
    for (int first = warp_id() * across; first < sides.cols; first += block_warps() * across) {
        bool exists = first + lane_id() % across < sides.cols;
        int j = exists ? first + lane_id() % across : first;
        uint64_t norms[3] = {};
#pragma unroll 4
        for (int i = top; i < n; i += down) {
            norms[0] = max(norms[0], magnitude_bits(signed_magnitude(sides.residuals(i, j))));
            norms[1] = max(norms[1], magnitude_bits(signed_magnitude(sides.candidates(i, j))));
            norms[2] = max(norms[2], magnitude_bits(signed_magnitude(sides.entry(s, i, j))));
        }
        for (int distance = across; distance < WARP; distance *= 2)
            for (uint64_t &norm : norms)
                norm = max(norm, of_lane(norm, lane_id() ^ distance));
        double error = backward_error(from_bits<double>(norms[0]), row_norm, from_bits<double>(norms[1]),
                                      from_bits<double>(norms[2]));
        refinement &kept = sides.refinements[j];
        refinement state =
            is_first ? refinement{.type = type, .order = n, .enough = sides.enough, .error = error} : kept;
        bool is_open = exists && (is_first || refinement_continues(&state));
        bool is_better = is_open && (is_first || refinement_accepts(&state, error));
        __syncwarp();
        if (is_open && top == 0)
            kept = state;
#pragma unroll 4
        for (int i = top; i < (is_better ? n : 0); i += down)
            sides.x[i * sides.total + sides.first + j] = sides.candidates(i, j);
        continues |= is_open && refinement_continues(&state);
        raise_shared(sides.error, is_open && !refinement_continues(&state) ? state.error : 0);
    }
    return continues;
}

template <typename T>
__device__ void solve_sides(const BlockSystem<T> &s, dtype type, const Sides<T> &sides, bool is_searching) {
    Vectors<T> y = sides.solved;
    Searches<T> searches;
    if (is_searching && warp_id() == 0)
        searches.start(s, y);
    bool is_open = sides.cols > 0;
    for (int round = 0; is_open || is_searching; round++) {
        if (is_open)
            sides.for_each(s, [&](int i, int j) {
                int given_row = s.row_at(i);
                Wide<T> residual = round == 0 ? widen(sides.entry(s, given_row, j)) : sides.residuals(i, j);
                y(i, SEARCHES + j) = static_cast<T>(times_real(residual, s.row_scale(given_row)));
            });
        __syncthreads();
        multiply_by_inverse<false>(s, y, SEARCHES + (is_open ? sides.cols : 0));
        if (is_open)
            sides.for_each(s, [&](int i, int j) {
                T &x = sides.candidates(i, j);
                x = (round == 0 ? T{0} : x) + times_real(y(i, SEARCHES + j), s.col_scale(i));
            });
        if (is_searching) {
            is_searching = __syncthreads_or(warp_id() == 0 && searches.turn_to_signs(s, y)) &&
                           2 * round + 1 < CONDITION_PASSES;
            if (!is_searching)
                searches.conclude(s);
        }
        if (is_searching) {
            multiply_by_inverse<true>(s, y, SEARCHES);
            if (warp_id() == 0)
                searches.turn_to_peaks(s, y);
        }
        if (is_open) {
            __syncthreads();
            find_residuals(s, sides);
            __syncthreads();
            is_open = __syncthreads_or(judge_candidates(s, type, sides, round == 0));
        }
    }
}
