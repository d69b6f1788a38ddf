// Systems of order 33 to 512, many to a launch. A block takes one after another, and factors each as
// block_factor.cuh says. It then works on four float64 vectors at a time, with one entry of each in a thread:
// Hager's searches for the two condition numbers, and then up to four right-hand sides, which it also
// refines. More go as block_sides.cuh says. Speed: the latency of substitution, a warp's 32 rows at a time.
#include "cuda/elim/block_sides.cuh"
#include "cuda/kernels.cuh"

namespace {

constexpr int VECTORS = NARROW_COLS;

template <typename T>
struct Entries {
    Wide<T> of[VECTORS];
};

template <typename Visit>
__device__ void for_each_vector(Visit visit) {
#pragma unroll
    for (int v = 0; v < VECTORS; v++)
        visit(v);
}

// One of the four triangular solves. Rows are divided by their pivots beforehand, to keep that off the chain.
template <typename T>
__device__ __noinline__ Entries<T> substitute(const T *factors, Entries<T> y, bool lower, bool transposed) {
    constexpr int AHEAD = STRIP_OF<T>; // entries that are loaded before their turn
    auto &known = BlockSystem<T>::store().solving.known;
    int size = blockDim.x;
    int direction = lower != transposed ? 1 : -1;
    int row = direction > 0 ? threadIdx.x : size - 1 - threadIdx.x; // in the order of the substitution
    int mirror = direction > 0 ? 0 : WARP - 1;
    int across = (transposed ? 1 : FACTOR_STRIDE) * direction;
    const T *line =
        factors + threadIdx.x * (transposed ? FACTOR_STRIDE : 1) - (direction > 0 ? 0 : (size - 1) * across);
    Wide<T> scale = lower ? 1 : 1 / widen(line[row * across]);
    for_each_vector([&](int v) { y.of[v] *= scale; });
    T entries[AHEAD];
#pragma unroll
    for (int k = 0; k < AHEAD; k++, line += across)
        entries[k] = *line;
    int turn = row / WARP;
    for (int step = 0; step < turn; step++) {
        block_barrier();
#pragma unroll
        for (int k = 0; k < WARP; k++, line += across) { // the next tile loads as this one is used up
            for_each_vector(
                [&](int v) { subtract_product(y.of[v], entries[k % AHEAD] * scale, known[step % 2][k][v]); });
            entries[k % AHEAD] = *line;
        }
    }
#pragma unroll
    for (int k = 0; k < WARP - 1; k++) {
        Wide<T> entry = k < row % WARP ? entries[k % AHEAD] * scale : 0;
        if (k + AHEAD < WARP)
            entries[k % AHEAD] = line[k * across];
        for_each_vector([&](int v) { subtract_product(y.of[v], entry, of_lane(y.of[v], k ^ mirror)); });
    }
    for_each_vector([&](int v) { known[turn % 2][row % WARP][v] = y.of[v]; });
    for (int step = turn; step < size / WARP; step++)
        block_barrier();
    return y;
}

// With the scaled matrix's inverse, or its transpose. The side of its rows is in pivot order.
// Conjugating the vectors before and after is cheaper than conjugating the factors.
template <typename T>
__device__ Entries<T> multiply_by_inverse(const BlockSystem<T> &s, Entries<T> y, bool transposed) {
    for_each_vector([&](int v) { y.of[v] = conjugate_if(transposed, y.of[v]); });
    y = substitute(s.factors, y, !transposed, transposed);
    y = substitute(s.factors, y, transposed, transposed);
    for_each_vector([&](int v) { y.of[v] = conjugate_if(transposed, y.of[v]); });
    return y;
}

// Vectors 0 and 1 are for the scaled matrix, and 2 and 3 for the given one. src/linalg/condition.c has the
// rules.
template <typename T>
__device__ void estimate_condition(const BlockSystem<T> &s, solve_report &report) {
    int i = threadIdx.x;
    int row_exponent = s.store().row_exponents[s.store().row_at[i]] - s.store().row_norm.exponent;
    int col_exponent = s.store().col_exponents[i];
    double norms[2] = {};
    Entries<T> y;
    for_each_vector([&](int v) { y.of[v] = s.has_row() ? condition_start(v, i, s.n) : 0; });
    for (int pass = 0; pass < CONDITION_PASSES; pass++) {
        bool transposed = pass % 2 != 0;
        for (int v = 2; v < VECTORS; v++)
            y.of[v] = times_power_of_two(y.of[v], transposed ? col_exponent : row_exponent);
        y = multiply_by_inverse(s, y, transposed);
        bool grew = false;
        for_each_vector([&](int v) {
            double magnitude = times_power_of_two(magnitude_of(y.of[v]), v < 2        ? 0
                                                                         : transposed ? row_exponent
                                                                                      : col_exponent);
            magnitude = s.has_row() ? magnitude : 0;
            // The low bits say whose the peak is.
            uint64_t own = magnitude_bits(magnitude) / BLOCK_SOLVE_ORDER * BLOCK_SOLVE_ORDER + i;
            uint64_t peak = transposed ? block_max(own) : 0;
            double bound = transposed ? from_bits<double>(peak) : block_sum(magnitude);
            grew |= bound > CONDITION_GROWTH * norms[v / 2];
            norms[v / 2] = max_or_nan(norms[v / 2], bound);
            y.of[v] = !s.has_row() ? 0 : transposed ? own == peak : sign_of(y.of[v]);
        });
        if (!transposed && !grew)
            break;
    }
    report.scaled_rcond = reciprocal_condition(s.store().scaled_col_norm, norms[0]);
    report.rcond = reciprocal_condition(s.store().col_norm, norms[1]);
}

template <typename T>
__device__ void share(const BlockSystem<T> &s, const Entries<T> &entries) {
    __syncthreads();
    for_each_vector([&](int v) { s.store().solving.vectors[v][threadIdx.x] = entries.of[v]; });
    __syncthreads();
}

// x + A⁻¹·b, rounded to the working type.
template <typename T>
__device__ Entries<T> add_solution(const BlockSystem<T> &s, Entries<T> x, const Entries<T> &b) {
    int row = s.store().row_at[threadIdx.x];
    Entries<T> y;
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
__device__ __noinline__ Wide<T> row_product(const T *given, int n, const Wide<T> *x) {
    constexpr int AT_ONCE = 8 / PARTS_OF<T>;
    Wide<T> own = 0;
    for (int first = 0; first < WARP; first += AT_ONCE) {
        Wide<T> sums[AT_ONCE] = {};
#pragma unroll 2
        for (int j = lane_id(); j < n; j += WARP)
#pragma unroll
            for (int r = 0; r < AT_ONCE; r++)
                add_product(sums[r], given[min(warp_id() * WARP + first + r, n - 1) * n + j], x[j]);
#pragma unroll
        for (int r = 0; r < AT_ONCE; r++) {
            Wide<T> sum = warp_sum(sums[r]);
            own = lane_id() == first + r ? sum : own;
        }
    }
    return own;
}

// Refines until the error stops falling, and returns it.
template <typename T>
__device__ double solve_few_sides(const BlockSystem<T> &s, dtype type, Sides<T> sides) {
    refinement state = {type, s.n};
    Entries<T> x = {};
    Entries<T> residual;
    for_each_vector([&](int v) { residual.of[v] = sides.entry(s, v); });
    for (bool first = true; first || refinement_continues(&state); first = false) {
        x = add_solution(s, x, residual);
        share(s, x);
        double error = 0;
        for_each_vector([&](int v) {
            if (v >= sides.cols)
                return;
            Wide<T> b = sides.entry(s, v);
            Wide<T> product = row_product(s.given, s.n, s.store().solving.vectors[v]);
            residual.of[v] = s.has_row() ? b - product : 0;
            double residual_norm = block_max_magnitude(signed_magnitude(residual.of[v]));
            double x_norm = block_max_magnitude(signed_magnitude(x.of[v]));
            error = max_or_nan(error, backward_error(residual_norm, s.store().row_norm, x_norm,
                                                     block_max_magnitude(signed_magnitude(b))));
        });
        if (first)
            state.error = error;
        else if (!refinement_accepts(&state, error))
            break;
        for_each_vector([&](int v) {
            if (s.has_row() && v < sides.cols)
                sides.x[threadIdx.x * sides.cols + v] = static_cast<T>(x.of[v]);
        });
    }
    return state.error;
}

template <typename T>
__device__ void blank(const BlockSystem<T> &s, Sides<T> sides) {
    for (int i = threadIdx.x; i < s.n * sides.cols; i += blockDim.x)
        sides.x[i] = blank_number<T>();
}

template <bool IN_STRIPS, typename T>
__device__ void solve_problem(const small_solve_call &call, int64_t problem, const BlockSystem<T> &s) {
    solve_report report = {};
    scale_and_factor(s, report);
    int cols = static_cast<int>(call.sides);
    Sides<T> sides = {static_cast<const T *>(call.b.data) + problem * call.b.step,
                      static_cast<T *>(call.x) + problem * s.n * cols, cols};
    Sides<T> inverse = {nullptr, static_cast<T *>(call.inverse) + problem * s.n * s.n,
                        call.inverse ? s.n : 0};
    if (solve_is_singular(report)) {
        blank(s, sides);
        blank(s, inverse);
    } else {
        estimate_condition(s, report);
        if constexpr (IN_STRIPS) {
            report.backward_error = solve_in_strips(s, call.a.type, sides, 0);
            report.inverse_error = solve_in_strips(s, call.a.type, inverse, promised_error(call.a.type, s.n));
        } else if (cols > 0) {
            report.backward_error = solve_few_sides(s, call.a.type, sides);
        }
    }
    report.has_grown = s.store().has_grown;
    if (threadIdx.x == 0)
        solve_conclude_or_defer(report, call.a.type, s.n, call.scalars, problem);
}

// Strips have a kernel of their own, or their registers would crowd those of a few sides.
template <typename T, bool IN_STRIPS>
__global__ void __launch_bounds__(STRIP_THREADS) solve_in_blocks(small_solve_call call, T *workspace) {
    unsigned abreast = FACTOR_STRIDE / blockDim.x;
    T *factors = workspace + int64_t{blockIdx.x / abreast} * FACTOR_STRIDE *
                                 (blockDim.x + SPARE_COLS<T>)+blockIdx.x % abreast * blockDim.x;
    for (int64_t problem = blockIdx.x; problem < call.count; problem += gridDim.x) {
        BlockSystem<T> s = {static_cast<int>(call.order),
                            static_cast<const T *>(call.a.data) + problem * call.a.step, factors};
        solve_problem<IN_STRIPS>(call, problem, s);
        __syncthreads();
    }
}

template <typename T>
void launch_for(backend *backend, const small_solve_call &call) {
    int64_t threads = round_up(call.order, WARP);
    int64_t blocks = min_size(call.count, STRIP_THREADS / threads * device_of(backend).multiprocessors);
    Scratch scratch(backend);
    launch(backend, "solve_in_blocks",
           call.sides > VECTORS || call.inverse ? solve_in_blocks<T, true> : solve_in_blocks<T, false>,
           {blocks, static_cast<int>(threads)}, call,
           scratch.array<T>(ceil_div(blocks, FACTOR_STRIDE / threads) *
                            (threads + SPARE_COLS<T>)*FACTOR_STRIDE));
}

} // namespace

void gpu_solve_in_blocks(backend *backend, const small_solve_call &call) {
    with_number_type(call.a.type, [&](auto zero) { launch_for<decltype(zero)>(backend, call); });
}
