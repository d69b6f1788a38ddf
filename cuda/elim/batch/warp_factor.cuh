// Scaling and factoring a system of order up to 32 in a group of 4, 8, 16 or 32 lanes, each with a row in its
// registers. It is padded in front with the identity, most of whose steps are skipped.
#pragma once

#include "core/kernels/accuracy.h"
#include "cuda/elim/strip.cuh"

#include <climits>

// Otherwise a copy of the matrix would leave room for too few warps.
template <typename T, int N>
constexpr bool KEEPS_GIVEN = sizeof(T) * N <= 256;

constexpr int RUN = 4; // steps that are skipped together

template <typename T, int N>
struct alignas(16) Store {
    union {
        T factors[N][N + 16 / sizeof(T)];                // in pivot order
        double magnitudes[IS_COMPLEX<T> ? N : 1][N + 1]; // of a complex matrix, until then
    };
    T given[KEEPS_GIVEN<T, N> ? N : 2][N + 1];
    T reciprocals[N]; // of the pivots
    int row_exponents[N], col_exponents[N], row_at[N];
};

template <typename T, int N>
struct System {
    Store<T, N> &store;
    const T *a;
    int n, line; // the order, and this lane's row or column
    bool writes;
    bool moderate; // its exponents, and their sums, are those of normal numbers
    scaled_norm row_norm;
    double col_norm, scaled_col_norm;

    // Lines from here on are the matrix's.
    __device__ int pad() const {
        return N - n;
    }
    __device__ int skipped() const {
        return N > 2 * RUN ? pad() / RUN * RUN : 0;
    }
    // Whether the steps in k's run take place. No kernel has an order of half its lanes or less.
    __device__ bool runs(int k) const {
        return k >= N / 2 || k / RUN * RUN >= skipped();
    }
    __device__ T load(int i, int j) const {
        return i >= pad() && j >= pad() ? (a + (i - pad()) * n - pad())[j] : 0;
    }
    __device__ T given(int i, int j) const {
        return KEEPS_GIVEN<T, N> ? store.given[i][j] : load(i, j);
    }
    __device__ double magnitude(int i, int j) const {
        if constexpr (IS_COMPLEX<T>)
            return store.magnitudes[i][j];
        else
            return magnitude_of(store.given[i][j]);
    }

    template <typename Value>
    __device__ static double largest(Value value) {
        return group_max_magnitude<N>(signed_magnitude(value));
    }
};

// Gives the loop a function that multiplies by a power of two: a single step if the whole warp can take it.
template <typename Loop>
__device__ void with_ldexp(bool moderate, Loop loop) {
    if (__all_sync(ALL_LANES, moderate))
        loop([](auto x, int exponent) {
            return map_parts(x, [&](double part) { return part * power_of_two(exponent); });
        });
    else
        loop([](auto x, int exponent) { return times_power_of_two(x, exponent); });
}

template <typename T, int N>
__device__ void load_and_scale(System<T, N> &s, T (&row)[N]) {
    Store<T, N> &store = s.store;
    int col = s.line - s.pad();
#pragma unroll
    for (int i = 0; i < N; i++)
        row[i] = s.load(i, s.line);
#pragma unroll
    for (int i = 0; i < N; i++) {
        if constexpr (KEEPS_GIVEN<T, N>)
            store.given[i][s.line] = row[i];
        if (IS_COMPLEX<T> && s.runs(i))
            store.magnitudes[i][s.line] = magnitude_of(row[i]);
    }
    __syncwarp();
#pragma unroll
    for (int j = 0; j < N; j++)
        row[j] = s.given(s.line, j);
    int own = max(s.line, s.skipped()); // the skipped rows have no magnitudes, so they copy one that has
    double largest = 0;
#pragma unroll 8
    for (int j = s.skipped(); j < N; j++)
        largest = max_or_nan(s.magnitude(own, j), largest);
    int row_exponent = store.row_exponents[s.line] = col >= 0 ? normalizing_exponent(largest) : 0;
    int top = normalizing_exponent(s.largest(largest));
    __syncwarp();

    double row_sum = 0;
    double col_sum = 0;
    double scaled_sum = 0;
    largest = 0;
    s.moderate = abs(row_exponent) < DBL_MAX_EXP - COLUMN_BIAS;
    with_ldexp(s.moderate, [&](auto scale) {
#pragma unroll 4
        for (int k = s.skipped(); k < N; k++) {
            double in_col = s.magnitude(k, s.line);
            double scaled = scale(in_col, store.row_exponents[k] + COLUMN_BIAS);
            row_sum += scale(s.magnitude(own, k), top);
            col_sum += scale(in_col, top);
            scaled_sum += scaled;
            largest = scaled > largest ? scaled : largest;
        }
    });
    int exponent = normalizing_exponent(largest);
    store.col_exponents[s.line] = col >= 0 ? exponent + COLUMN_BIAS : 0;
    s.row_norm = {s.largest(row_sum), top};
    s.col_norm = s.largest(col_sum);
    s.scaled_col_norm = s.largest(times_power_of_two(scaled_sum, exponent));
    __syncwarp();
    s.moderate &= store.col_exponents[s.line] < DBL_MAX_EXP / 2;
    with_ldexp(s.moderate, [&](auto scale) {
#pragma unroll
        for (int j = 0; j < N; j++)
            row[j] = col < 0 || !s.runs(j)
                         ? j == s.line
                         : static_cast<T>(scale(row[j], row_exponent + store.col_exponents[j]));
    });
}

// Fills in the determinant and has_grown.
template <typename T, int N>
__device__ void factor(const System<T, N> &s, T (&row)[N], solve_report &report) {
    Store<T, N> &store = s.store;
    constexpr int PIECE = 16 / sizeof(T);
    unsigned taken = (1U << s.skipped()) - 1;
    int inversions = 0;
    int place = s.line;
    unsigned peak = 0;         // a pivot row keeps its entries, so this sees all of U
    unsigned least = UINT_MAX; // of the pivots that are not zero
    bool singular = false;
#pragma unroll
    for (int first = 0; first < N; first += RUN) {
        if (!s.runs(first))
            continue;
#pragma unroll
        for (int k = first; k < first + RUN; k++) {
            // The low bits name the lane. A free row of zeros still wins over rows that are taken.
            unsigned strength = row[k] == 0 ? WARP : max(strength_of(row[k]), 2U * WARP);
            peak = max(peak, strength);
            unsigned best = group_max<N>(taken >> s.line & 1 ? 0 : strength + WARP - 1 - s.line);
            int winner = WARP - 1 - best % WARP;
            bool is_zero = best < 2 * WARP;
            singular |= is_zero;
            least = is_zero ? least : min(least, best);
            inversions += __popc(taken >> winner);
            taken |= 1U << winner;
            if (s.line == winner) {
#pragma unroll
                for (int j = k / PIECE * PIECE; j < N; j++)
                    store.factors[k][j] = row[j];
                place = k;
            }
            __syncwarp();
            T quotient = Divisor<T>(store.factors[k][k]).divide(row[k]);
            row[k] = is_zero || taken >> s.line & 1 ? 0 : quotient;
#pragma unroll
            for (int j = k + 1; j < N; j++)
                subtract_product(row[j], row[k], store.factors[k][j]);
        }
    }
    store.row_at[place] = s.line;
#pragma unroll
    for (int j = 0; j < N - PIECE; j += PIECE)
        if (j + PIECE <= place)
            copy_aligned<PIECE>(&store.factors[place][j], &row[j]);
    __syncwarp();
    T pivot = s.line < s.pad() ? 1 : store.factors[s.line][s.line];
    store.reciprocals[s.line] = 1 / pivot;
    int exponent = store.row_exponents[s.line] + store.col_exponents[s.line];
    bool negative = (inversions + group_sum<N>(static_cast<int>(is_negative(pivot)))) % 2 != 0;
    report.has_grown = least < strength_of(1 / FARTHEST_DIVISOR<T>);
    if constexpr (N > 4) // entries cannot grow that far in three steps
        report.has_grown |= group_max<N>(peak) > strength_of(static_cast<Part<T>>(growth_limit(s.n)));
    report.det_sign = singular ? 0 : negative ? -1 : 1;
    if constexpr (IS_COMPLEX<T>)
        turn_sign(report, group_product<N>(sign_of(widen(pivot))));
    report.log_abs_det = group_sum<N>(log(magnitude_of(pivot))) - group_sum<N>(exponent) * LOG_OF_TWO;
    __syncwarp();
}
