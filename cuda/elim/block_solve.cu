// Real systems of order 33 to 512, many to a launch. A block takes one after another, and factors each as
// block_factor.cuh says. It then works on four float64 vectors at a time, with one entry of each in a thread:
// Hager's searches for the two condition numbers, and then the right-hand sides, which it also refines.
// Speed: the latency of substitution, a warp's 32 rows at a time.
#include "cuda/elim/block_factor.cuh"
#include "cuda/kernels.cuh"

namespace {

constexpr int VECTORS = NARROW_COLS;

struct Entries {
    double of[VECTORS];
};

template <typename Visit>
__device__ void for_each_vector(Visit visit) {
#pragma unroll
    for (int v = 0; v < VECTORS; v++)
        visit(v);
}

// One of the four triangular solves. Rows are divided by their pivots beforehand, to keep that off the chain.
template <typename T>
__device__ __noinline__ Entries substitute(const T *factors, Entries y, bool lower, bool transposed) {
    auto &known = BlockSystem<T>::store().solving.known;
    int size = blockDim.x;
    int direction = lower != transposed ? 1 : -1;
    int row = direction > 0 ? threadIdx.x : size - 1 - threadIdx.x; // in the order of the substitution
    int mirror = direction > 0 ? 0 : STRIP - 1;
    int across = (transposed ? 1 : FACTOR_STRIDE) * direction;
    const T *line =
        factors + threadIdx.x * (transposed ? FACTOR_STRIDE : 1) - (direction > 0 ? 0 : (size - 1) * across);
    double scale = lower ? 1 : 1 / static_cast<double>(line[row * across]);
    for_each_vector([&](int v) { y.of[v] *= scale; });
    T entries[STRIP];
#pragma unroll
    for (int k = 0; k < STRIP; k++, line += across)
        entries[k] = *line;
    int turn = row / STRIP;
    for (int step = 0; step < turn; step++) {
        block_barrier();
#pragma unroll
        for (int k = 0; k < STRIP; k++, line += across) { // the next tile loads as this one is used up
            for_each_vector([&](int v) { y.of[v] -= entries[k] * scale * known[step % 2][k][v]; });
            entries[k] = *line;
        }
    }
#pragma unroll
    for (int k = 0; k < STRIP - 1; k++) {
        double entry = k < row % STRIP ? entries[k] * scale : 0;
        for_each_vector([&](int v) { y.of[v] -= entry * __shfl_sync(ALL_LANES, y.of[v], k ^ mirror); });
    }
    for_each_vector([&](int v) { known[turn % 2][row % STRIP][v] = y.of[v]; });
    for (int step = turn; step < size / STRIP; step++)
        block_barrier();
    return y;
}

// With the scaled matrix's inverse, or its transpose. The side of its rows is in pivot order.
template <typename T>
__device__ Entries multiply_by_inverse(const BlockSystem<T> &s, Entries y, bool transposed) {
    y = substitute(s.factors, y, !transposed, transposed);
    return substitute(s.factors, y, transposed, transposed);
}

// Vectors 0 and 1 are for the scaled matrix, and 2 and 3 for the given one. src/linalg/condition.c has the
// rules.
template <typename T>
__device__ void estimate_condition(const BlockSystem<T> &s, solve_report &report) {
    int i = threadIdx.x;
    int row_exponent = s.store().row_exponents[s.store().row_at[i]] - s.store().row_norm.exponent;
    int col_exponent = s.store().col_exponents[i];
    double norms[2] = {};
    Entries y;
    for_each_vector([&](int v) { y.of[v] = s.has_row() ? condition_start(v, i, s.n) : 0; });
    for (int pass = 0; pass < CONDITION_PASSES; pass++) {
        bool transposed = pass % 2 != 0;
        for (int v = 2; v < VECTORS; v++)
            y.of[v] = times_power_of_two(y.of[v], transposed ? col_exponent : row_exponent);
        y = multiply_by_inverse(s, y, transposed);
        bool grew = false;
        for_each_vector([&](int v) {
            double magnitude = times_power_of_two(fabs(y.of[v]), v < 2        ? 0
                                                                 : transposed ? row_exponent
                                                                              : col_exponent);
            magnitude = s.has_row() ? magnitude : 0;
            // The low bits say whose the peak is.
            uint64_t own = magnitude_bits(magnitude) / BLOCK_SOLVE_ORDER * BLOCK_SOLVE_ORDER + i;
            uint64_t peak = transposed ? block_max(own) : 0;
            double bound = transposed ? from_bits<double>(peak) : block_sum(magnitude);
            grew |= bound > CONDITION_GROWTH * norms[v / 2];
            norms[v / 2] = max_or_nan(norms[v / 2], bound);
            y.of[v] = !s.has_row() ? 0 : transposed ? own == peak : copysign(1.0, y.of[v]);
        });
        if (!transposed && !grew)
            break;
    }
    report.scaled_rcond = reciprocal_condition(s.store().scaled_col_norm, norms[0]);
    report.rcond = reciprocal_condition(s.store().col_norm, norms[1]);
}

template <typename T>
__device__ void share(const BlockSystem<T> &s, const Entries &entries) {
    __syncthreads();
    for_each_vector([&](int v) { s.store().solving.vectors[v][threadIdx.x] = entries.of[v]; });
    __syncthreads();
}

// x + A⁻¹·b, rounded to the working type.
template <typename T>
__device__ Entries add_solution(const BlockSystem<T> &s, Entries x, const Entries &b) {
    int row = s.store().row_at[threadIdx.x];
    Entries y;
    share(s, b);
    for_each_vector([&](int v) {
        y.of[v] = times_power_of_two(s.store().solving.vectors[v][row], s.store().row_exponents[row]);
    });
    y = multiply_by_inverse(s, y, false);
    for_each_vector([&](int v) {
        x.of[v] =
            s.has_row()
                ? static_cast<T>(x.of[v] + times_power_of_two(y.of[v], s.store().col_exponents[threadIdx.x]))
                : 0;
    });
    return x;
}

// This thread's entry of A·x. A warp takes its threads' rows together, so that it reads along them.
template <typename T>
__device__ __noinline__ double row_product(const T *given, int n, const double *x) {
    constexpr int AT_ONCE = 8;
    double own = 0;
    for (int first = 0; first < WARP; first += AT_ONCE) {
        double sums[AT_ONCE] = {};
#pragma unroll 2
        for (int j = lane_id(); j < n; j += WARP)
#pragma unroll
            for (int r = 0; r < AT_ONCE; r++)
                sums[r] += given[min(warp_id() * WARP + first + r, n - 1) * n + j] * x[j];
#pragma unroll
        for (int r = 0; r < AT_ONCE; r++) {
            double sum = warp_sum(sums[r]);
            own = lane_id() == first + r ? sum : own;
        }
    }
    return own;
}

// Columns of b, or of the identity, and of their solution.
template <typename T>
struct Sides {
    const T *b;
    T *x;
    int stride, first, count;

    __device__ double entry(const BlockSystem<T> &s, int v) const {
        int i = threadIdx.x;
        return !s.has_row() || v >= count ? 0 : b ? b[i * stride + first + v] : i == first + v;
    }
};

// Refines until the error is `enough` or stops falling, and returns it.
template <typename T>
__device__ double solve_sides(const BlockSystem<T> &s, dtype type, Sides<T> sides, double enough) {
    refinement state = {type, s.n};
    Entries x = {};
    Entries residual;
    for_each_vector([&](int v) { residual.of[v] = sides.entry(s, v); });
    for (bool first = true; first || (state.error > enough && refinement_continues(&state)); first = false) {
        x = add_solution(s, x, residual);
        share(s, x);
        double error = 0;
        for_each_vector([&](int v) {
            if (v >= sides.count)
                return;
            double b = sides.entry(s, v);
            double product = row_product(s.given, s.n, s.store().solving.vectors[v]);
            residual.of[v] = s.has_row() ? b - product : 0;
            double residual_norm = block_max_magnitude(residual.of[v]);
            double x_norm = block_max_magnitude(x.of[v]);
            error = max_or_nan(
                error, backward_error(residual_norm, s.store().row_norm, x_norm, block_max_magnitude(b)));
        });
        if (first)
            state.error = error;
        else if (!refinement_accepts(&state, error))
            break;
        for_each_vector([&](int v) {
            if (s.has_row() && v < sides.count)
                sides.x[threadIdx.x * sides.stride + sides.first + v] = static_cast<T>(x.of[v]);
        });
    }
    return state.error;
}

template <typename T>
__device__ void solve_problem(const small_solve_call &call, int64_t problem, const BlockSystem<T> &s) {
    solve_report report = {};
    scale_and_factor(s, report);
    if (report.det_sign != 0)
        estimate_condition(s, report);
    for (int output = 0; output < 2; output++) {
        bool is_inverse = output == 1;
        int cols = !is_inverse ? static_cast<int>(call.sides) : call.inverse ? s.n : 0;
        Sides<T> sides = {is_inverse ? nullptr : static_cast<const T *>(call.b.data) + problem * call.b.step,
                          static_cast<T *>(is_inverse ? call.inverse : call.x) + problem * s.n * cols, cols};
        double error = 0;
        for (; sides.first < cols && report.det_sign != 0; sides.first += VECTORS) {
            sides.count = min(VECTORS, cols - sides.first);
            error = max_or_nan(
                error, solve_sides(s, call.a.type, sides, is_inverse ? promised_error(call.a.type, s.n) : 0));
        }
        for (int i = threadIdx.x; i < s.n * cols && report.det_sign == 0; i += blockDim.x)
            sides.x[i] = from_bits<T>(UINT64_MAX);
        report.backward_error = is_inverse ? report.backward_error : error;
        report.inverse_error = is_inverse ? error : 0;
    }
    report.has_grown = s.store().has_grown;
    if (threadIdx.x == 0)
        solve_conclude_or_defer(report, call.a.type, s.n, call.scalars, problem);
}

template <typename T>
__global__ void __launch_bounds__(STRIP_THREADS) solve_in_blocks(small_solve_call call, T *workspace) {
    unsigned abreast = FACTOR_STRIDE / blockDim.x;
    T *factors =
        workspace + (int64_t{blockIdx.x / abreast} * FACTOR_STRIDE + blockIdx.x % abreast) * blockDim.x;
    for (int64_t problem = blockIdx.x; problem < call.count; problem += gridDim.x) {
        BlockSystem<T> s = {static_cast<int>(call.order),
                            static_cast<const T *>(call.a.data) + problem * call.a.step, factors};
        solve_problem(call, problem, s);
        __syncthreads();
    }
}

template <typename T>
void launch_for(backend *backend, const small_solve_call &call) {
    int64_t threads = round_up(call.order, WARP);
    int64_t blocks = min_size(call.count, STRIP_THREADS / threads * device_of(backend).multiprocessors);
    Scratch scratch(backend);
    launch(backend, "solve_in_blocks", solve_in_blocks<T>, {blocks, static_cast<int>(threads)}, call,
           scratch.array<T>(ceil_div(blocks, FACTOR_STRIDE / threads) * threads * FACTOR_STRIDE));
}

} // namespace

void gpu_solve_in_blocks(backend *backend, const small_solve_call &call) {
    if (call.a.type == DTYPE_F32)
        launch_for<float>(backend, call);
    else
        launch_for<double>(backend, call);
}
