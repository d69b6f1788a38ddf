// Small real systems, many to a launch. A block owns one matrix, which it scales and factors in shared
// memory. Then each warp takes right-hand sides and unit vectors in turn, holding one in registers, SLOTS
// entries to a lane, and solves, checks and refines it alone. Residuals are float64, from the given matrix.
// The condition numbers come from the whole inverse. Speed: the latency of each substitution step.
#include "base/accuracy.h"
#include "cuda/elim/pivot.cuh"
#include "cuda/kernels.cuh"

namespace {

constexpr int MOST_THREADS = 512;

// Maxima over the block, as magnitude_bits.
enum Maximum {
    LARGEST_ENTRY,
    ROW_NORM,
    COL_NORM,
    SCALED_NORM,
    INVERSE_NORM,
    SCALED_INVERSE_NORM,
    X_ERROR,
    INVERSE_ERROR,
    MAXIMA
};

template <int SLOTS>
struct Notes {
    unsigned long long maxima[MAXIMA];
    int row_at[SLOTS * WARP], row_exponents[SLOTS * WARP], col_exponents[SLOTS * WARP];
};

template <typename T, int SLOTS>
struct System {
    int n, stride;
    const T *given;
    T *factors;
    Notes<SLOTS> &notes;

    __device__ T &factor(int i, int j) const {
        return factors[i * stride + j];
    }
    __device__ void raise(Maximum which, double value) const {
        atomicMax(&notes.maxima[which], magnitude_bits(value));
    }
    __device__ double maximum(Maximum which) const {
        return __longlong_as_double(notes.maxima[which]);
    }
};

// Entry slot·32 + lane is in v[slot]. Entries past n are 0.
template <typename T, int SLOTS>
struct Vector {
    T v[SLOTS];
};

__device__ int entry_at(int slot) {
    return slot * WARP + threadIdx.x % WARP;
}

template <typename T, int SLOTS>
__device__ double largest_magnitude(const Vector<T, SLOTS> &x) {
    double largest = 0;
#pragma unroll
    for (int slot = 0; slot < SLOTS; slot++)
        largest = max_or_nan(largest, fabs(static_cast<double>(x.v[slot])));
    return warp_max_magnitude(largest);
}

template <typename T, int SLOTS>
__device__ void load_and_scale(const System<T, SLOTS> &s) {
    for (int i = threadIdx.x; i < s.n * s.n; i += blockDim.x)
        s.factor(i / s.n, i % s.n) = s.given[i];
    if (threadIdx.x < MAXIMA)
        s.notes.maxima[threadIdx.x] = 0;
    __syncthreads();
    for (int i = threadIdx.x; i < s.n; i += blockDim.x) {
        double largest = 0;
        for (int j = 0; j < s.n; j++)
            largest = fmax(largest, fabs(static_cast<double>(s.factor(i, j))));
        s.notes.row_exponents[i] = normalizing_exponent(largest);
        s.notes.row_at[i] = i;
        s.raise(LARGEST_ENTRY, largest);
    }
    __syncthreads();
    int top = normalizing_exponent(s.maximum(LARGEST_ENTRY));
    for (int line = threadIdx.x; line < s.n; line += blockDim.x) {
        double row_sum = 0;
        double col_sum = 0;
        double largest = 0;
        for (int k = 0; k < s.n; k++) {
            double in_col = fabs(static_cast<double>(s.factor(k, line)));
            row_sum += times_power_of_two(fabs(static_cast<double>(s.factor(line, k))), top);
            col_sum += times_power_of_two(in_col, top);
            largest = fmax(largest, times_power_of_two(in_col, s.notes.row_exponents[k] + COLUMN_BIAS));
        }
        s.notes.col_exponents[line] = normalizing_exponent(largest) + COLUMN_BIAS;
        s.raise(ROW_NORM, row_sum);
        s.raise(COL_NORM, col_sum);
    }
    __syncthreads();
    for (int j = threadIdx.x; j < s.n; j += blockDim.x) {
        double sum = 0;
        for (int i = 0; i < s.n; i++) {
            double scaled =
                times_power_of_two(s.factor(i, j), s.notes.row_exponents[i] + s.notes.col_exponents[j]);
            s.factor(i, j) = static_cast<T>(scaled);
            sum += fabs(scaled);
        }
        s.raise(SCALED_NORM, sum);
    }
    __syncthreads();
}

template <typename T>
__device__ void exchange(T &a, T &b) {
    T held = a;
    a = b;
    b = held;
}

// Returns the sign of the determinant, 0 if there is a column without a pivot.
template <typename T, int SLOTS>
__device__ int factor(const System<T, SLOTS> &s) {
    int sign = 1;
    for (int k = 0; k < s.n; k++) {
        Bid bid = {0, 0}; // every warp looks for itself, which saves a barrier
        for (int i = k + threadIdx.x % WARP; i < s.n; i += WARP)
            bid = better(bid, bid_of(s.factor(i, k), i));
        bid = warp_best(bid);
        if (bid.strength == 0)
            return 0;
        int best = static_cast<int>(bid.row);
        T pivot = s.factor(best, k);
        sign = (best != k) != (pivot < 0) ? -sign : sign;
        __syncthreads();
        for (int j = threadIdx.x; j < s.n; j += blockDim.x)
            exchange(s.factor(k, j), s.factor(best, j));
        if (threadIdx.x == 0)
            exchange(s.notes.row_at[k], s.notes.row_at[best]);
        __syncthreads();
        for (int i = k + 1 + threadIdx.x; i < s.n; i += blockDim.x)
            s.factor(i, k) /= pivot;
        __syncthreads();
        for (int i = k + 1 + threadIdx.x / WARP; i < s.n; i += blockDim.x / WARP)
            for (int j = k + 1 + threadIdx.x % WARP; j < s.n; j += WARP)
                s.factor(i, j) -= s.factor(i, k) * s.factor(k, j);
        __syncthreads();
    }
    return sign;
}

// y is in pivot order.
template <typename T, int SLOTS>
__device__ void substitute(const System<T, SLOTS> &s, Vector<T, SLOTS> &y) {
#pragma unroll
    for (int source = 0; source < SLOTS; source++) {
        for (int k = source * WARP; k < min(s.n, (source + 1) * WARP); k++) {
            T known = __shfl_sync(ALL_LANES, y.v[source], k % WARP);
#pragma unroll
            for (int slot = 0; slot < SLOTS; slot++)
                if (slot >= source && entry_at(slot) > k && entry_at(slot) < s.n)
                    y.v[slot] -= s.factor(entry_at(slot), k) * known;
        }
    }
#pragma unroll
    for (int source = SLOTS - 1; source >= 0; source--) {
        for (int k = min(s.n, (source + 1) * WARP) - 1; k >= source * WARP; k--) {
            T known = __shfl_sync(ALL_LANES, y.v[source], k % WARP) / s.factor(k, k);
            if (entry_at(source) == k)
                y.v[source] = known;
#pragma unroll
            for (int slot = 0; slot < SLOTS; slot++)
                if (slot <= source && entry_at(slot) < k)
                    y.v[slot] -= s.factor(entry_at(slot), k) * known;
        }
    }
}

// x + A⁻¹·b
template <typename T, int SLOTS>
__device__ Vector<T, SLOTS> add_solution(const System<T, SLOTS> &s, Vector<T, SLOTS> x,
                                         const Vector<double, SLOTS> &b) {
    Vector<T, SLOTS> y;
#pragma unroll
    for (int slot = 0; slot < SLOTS; slot++) {
        int row = entry_at(slot) < s.n ? s.notes.row_at[entry_at(slot)] : 0;
        double entry = 0;
#pragma unroll
        for (int source = 0; source < SLOTS; source++) {
            double offered = __shfl_sync(ALL_LANES, b.v[source], row % WARP);
            entry = row / WARP == source ? offered : entry;
        }
        y.v[slot] = entry_at(slot) < s.n
                        ? static_cast<T>(times_power_of_two(entry, s.notes.row_exponents[row]))
                        : T{0};
    }
    substitute(s, y);
#pragma unroll
    for (int slot = 0; slot < SLOTS; slot++)
        if (entry_at(slot) < s.n)
            x.v[slot] = static_cast<T>(x.v[slot] +
                                       times_power_of_two(y.v[slot], s.notes.col_exponents[entry_at(slot)]));
    return x;
}

template <typename T, int SLOTS>
__device__ double find_error(const System<T, SLOTS> &s, const Vector<double, SLOTS> &b,
                             const Vector<T, SLOTS> &x, Vector<double, SLOTS> &residual) {
    residual = b;
    for (int i = 0; i < s.n; i++) {
        double sum = 0;
#pragma unroll
        for (int slot = 0; slot < SLOTS; slot++)
            if (entry_at(slot) < s.n)
                sum += static_cast<double>(s.given[i * s.n + entry_at(slot)]) * x.v[slot];
        sum = warp_sum(sum);
#pragma unroll
        for (int slot = 0; slot < SLOTS; slot++)
            if (entry_at(slot) == i)
                residual.v[slot] -= sum;
    }
    scaled_norm norm = {s.maximum(ROW_NORM), normalizing_exponent(s.maximum(LARGEST_ENTRY))};
    return backward_error(largest_magnitude(residual), norm, largest_magnitude(x), largest_magnitude(b));
}

// Returns the error of the refined x. One that is already within `enough` is left alone.
template <typename T, int SLOTS>
__device__ double refine(const System<T, SLOTS> &s, dtype type, const Vector<double, SLOTS> &b,
                         Vector<T, SLOTS> &x, double enough) {
    Vector<double, SLOTS> residual;
    refinement state = {type, s.n, 0, false, find_error(s, b, x, residual)};
    while (state.error > enough && refinement_continues(&state)) {
        Vector<T, SLOTS> candidate = add_solution(s, x, residual);
        if (refinement_accepts(&state, find_error(s, b, candidate, residual)))
            x = candidate;
    }
    return state.error;
}

// Column j of the inverse, which also counts towards the inverse's norms.
template <typename T, int SLOTS>
__device__ Vector<T, SLOTS> inverse_column(const System<T, SLOTS> &s, int j) {
    Vector<T, SLOTS> x;
#pragma unroll
    for (int slot = 0; slot < SLOTS; slot++)
        x.v[slot] = entry_at(slot) < s.n && s.notes.row_at[entry_at(slot)] == j;
    substitute(s, x);
    int top = normalizing_exponent(s.maximum(LARGEST_ENTRY));
    double scaled_sum = 0;
    double given_sum = 0;
#pragma unroll
    for (int slot = 0; slot < SLOTS; slot++)
        if (entry_at(slot) < s.n) {
            int exponent = s.notes.col_exponents[entry_at(slot)] + s.notes.row_exponents[j];
            double entry = x.v[slot];
            scaled_sum += fabs(entry);
            given_sum += times_power_of_two(fabs(entry), exponent - top);
            x.v[slot] = static_cast<T>(times_power_of_two(entry, exponent));
        }
    scaled_sum = warp_sum(scaled_sum);
    given_sum = warp_sum(given_sum);
    if (threadIdx.x % WARP == 0) {
        s.raise(SCALED_INVERSE_NORM, scaled_sum);
        s.raise(INVERSE_NORM, given_sum);
    }
    return x;
}

// Columns count through the right-hand sides, then the unit vectors.
template <typename T, int SLOTS>
__device__ void solve_column(const System<T, SLOTS> &s, const small_solve_call &call, int64_t problem,
                             int column) {
    bool is_side = column < call.sides;
    int j = is_side ? column : column - static_cast<int>(call.sides);
    Vector<double, SLOTS> b;
    Vector<T, SLOTS> x = {};
#pragma unroll
    for (int slot = 0; slot < SLOTS; slot++) {
        int i = entry_at(slot);
        b.v[slot] = i >= s.n ? 0
                    : is_side
                        ? static_cast<const T *>(call.b.data)[problem * call.b.step + i * call.sides + j]
                        : i == j;
    }
    x = is_side ? add_solution(s, x, b) : inverse_column(s, j);
    T *out = static_cast<T *>(is_side ? call.x : call.inverse);
    if (!out)
        return;
    double error = refine(s, call.a.type, b, x, is_side ? 0 : promised_error(call.a.type, s.n));
    if (threadIdx.x % WARP == 0)
        s.raise(is_side ? X_ERROR : INVERSE_ERROR, error);
#pragma unroll
    for (int slot = 0; slot < SLOTS; slot++)
        if (entry_at(slot) < s.n)
            out[(problem * s.n + entry_at(slot)) * (is_side ? call.sides : s.n) + j] = x.v[slot];
}

// By the first warp.
template <typename T, int SLOTS>
__device__ solve_report report_on(const System<T, SLOTS> &s, int sign) {
    double logs = 0;
    int exponents = 0;
    for (int k = threadIdx.x; k < s.n; k += WARP) {
        logs += log(fabs(static_cast<double>(s.factor(k, k))));
        exponents += s.notes.row_exponents[k] + s.notes.col_exponents[k];
    }
    return {.det_sign = static_cast<double>(sign),
            .log_abs_det = warp_sum(logs) - warp_sum(exponents) * LOG_OF_TWO,
            .rcond = reciprocal_condition(s.maximum(COL_NORM), s.maximum(INVERSE_NORM)),
            .scaled_rcond = reciprocal_condition(s.maximum(SCALED_NORM), s.maximum(SCALED_INVERSE_NORM)),
            .backward_error = s.maximum(X_ERROR),
            .inverse_error = s.maximum(INVERSE_ERROR)};
}

template <typename T, int SLOTS>
__global__ void __launch_bounds__(MOST_THREADS) solve_small(small_solve_call call) {
    __shared__ Notes<SLOTS> notes;
    int64_t problem = blockIdx.x;
    int n = static_cast<int>(call.order);
    System<T, SLOTS> s = {n, n | 1, static_cast<const T *>(call.a.data) + problem * call.a.step,
                          dynamic_shared<T>(), notes};
    load_and_scale(s);
    int sign = factor(s);
    for (int column = threadIdx.x / WARP; column < call.sides + n && sign != 0; column += blockDim.x / WARP)
        solve_column(s, call, problem, column);
    __syncthreads();
    if (threadIdx.x < WARP) {
        solve_report report = report_on(s, sign);
        if (threadIdx.x == 0)
            solve_conclude(report, call.a.type, n, call.scalars, problem);
    }
}

template <typename T>
void launch_for(backend *backend, const small_solve_call &call) {
    static_assert(SMALL_SOLVE_ORDER <= 4 * WARP, "a vector must fit a warp's registers");
    int64_t n = call.order;
    auto kernel = n <= WARP ? solve_small<T, 1> : n <= 2 * WARP ? solve_small<T, 2> : solve_small<T, 4>;
    int threads = static_cast<int>(WARP * clamp_size((n + call.sides) / 8, 1, MOST_THREADS / WARP));
    launch(backend, "solve_small", kernel, {call.count, threads, n * (n | 1) * int64_t{sizeof(T)}}, call);
}

} // namespace

void gpu_small_solve(backend *backend, const small_solve_call *call) {
    if (call->a.type == DTYPE_F32)
        launch_for<float>(backend, *call);
    else
        launch_for<double>(backend, *call);
}
