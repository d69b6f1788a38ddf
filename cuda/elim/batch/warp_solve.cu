// Systems of order up to 32, many to a launch. Once a group of lanes has factored one, a lane holds a column
// of the inverse, which gives the condition numbers exactly, or of many sides; and then one entry of a side,
// to solve and refine it with float64 residuals. A warp's groups stay in step, so those that are singular or
// finished compute on and drop the results. Speed: shared memory, through which every pivot row and factor is
// broadcast, and for complex128, the few warps that its registers leave.
#include "cuda/elim/batch/shares.cuh"
#include "cuda/elim/batch/warp_factor.cuh"

namespace {

template <typename T>
constexpr int THREADS = 2 * WARP / PARTS_OF<T>;

// x = S⁻¹·x, for a column in each lane. It starts in pivot order.
template <typename T, int N>
__device__ void substitute(const System<T, N> &s, T (&x)[N]) {
    const Store<T, N> &store = s.store;
#pragma unroll
    for (int first = 0; first < N; first += RUN) {
        if (!s.runs(first))
            continue;
#pragma unroll
        for (int i = first; i < N; i++)
#pragma unroll
            for (int k = first; k < min(i, first + RUN); k++)
                subtract_product(x[i], store.factors[i][k], x[k]);
    }
#pragma unroll
    for (int i = N - 1; i >= 0; i--) {
        if (!s.runs(i))
            break;
#pragma unroll
        for (int k = N - 1; k > i; k--)
            subtract_product(x[i], store.factors[i][k], x[k]);
        x[i] *= store.reciprocals[i];
    }
}

// Takes column row_at[line] of the inverse.
template <typename T, int N>
__device__ void find_condition(const System<T, N> &s, const T (&x)[N], solve_report &report) {
    const Store<T, N> &store = s.store;
    int row_exponent = store.row_exponents[store.row_at[s.line]];
    double scaled_sum = 0;
    double given_sum = 0;
    with_ldexp(s.moderate, [&](auto scale) {
#pragma unroll
        for (int i = N - 1; i >= 0; i--) {
            if (!s.runs(i))
                break;
            double magnitude = magnitude_of(x[i]);
            scaled_sum += magnitude;
            given_sum += scale(magnitude, store.col_exponents[i] + row_exponent - s.row_norm.exponent);
        }
    });
    report.rcond = reciprocal_condition(s.col_norm, s.largest(given_sum));
    report.scaled_rcond = reciprocal_condition(s.scaled_col_norm, s.largest(scaled_sum));
}

// Columns of b, or of the identity if that is NULL, and of their solution.
template <typename T>
struct Sides {
    const T *b;
    int cols;
    T *x;
    double enough;

    __device__ Sides(const small_solve_call &call, int64_t problem, bool inverts)
        : b(inverts ? nullptr : static_cast<const T *>(call.b.data) + problem * call.b.step),
          cols(static_cast<int>(!inverts       ? call.sides
                                : call.inverse ? call.order
                                               : 0)),
          x(static_cast<T *>(inverts ? call.inverse : call.x) + problem * call.order * cols),
          enough(inverts ? promised_error(call.a.type, call.order) : call.enough) {}

    // Rows count from the end of the padding.
    __device__ T entry(int i, int j) const {
        return i < 0 ? 0 : b ? b[i * cols + j] : i == j;
    }
};

// Multiplies this lane's column by the columns' scales and by 2^exponent, and writes it. Returns the largest
// backward error of the group's.
template <typename T, int N>
__device__ double write_column(const System<T, N> &s, const Sides<T> &sides, int col, int exponent,
                               T (&x)[N]) {
    double x_norm = 0;
    double b_norm = 0;
    double residual_norm = 0;
#pragma unroll
    for (int i = N - 1; i >= 0; i--) {
        if (!s.runs(i))
            break;
        x[i] = static_cast<T>(times_power_of_two(x[i], s.store.col_exponents[i] + exponent));
        x_norm = max_or_nan(x_norm, magnitude_of(x[i]));
        if (s.writes && i >= s.pad() && col >= 0)
            sides.x[(i - s.pad()) * sides.cols + col] = x[i];
    }
    T coming = KEEPS_GIVEN<T, N> ? 0 : s.load(s.pad(), s.line);
    for (int i = s.pad(); i < N; i++) {
        T *row = s.store.given[KEEPS_GIVEN<T, N> ? i : i % 2];
        if constexpr (!KEEPS_GIVEN<T, N>) {
            row[s.line] = coming;
            coming = s.load(min(i + 1, N - 1), s.line);
            __syncwarp();
        }
        Wide<T> residual = sides.entry(i - s.pad(), col);
        b_norm = max_or_nan(b_norm, magnitude_of(residual));
#pragma unroll
        for (int k = N - 1; k >= 0; k--) {
            if (!s.runs(k))
                break;
            subtract_product(residual, widen(row[k]), x[k]);
        }
        residual_norm = max_or_nan(residual_norm, magnitude_of(residual));
    }
    return s.largest(backward_error(residual_norm, s.row_norm, x_norm, b_norm));
}

// The inverse, which gives the condition numbers, and then any sides that take a lane each. Nothing is
// refined.
template <bool WITH_SIDES, typename T, int N>
__device__ void solve_by_lanes(const System<T, N> &s, const small_solve_call &call, int64_t problem,
                               T (&x)[N], solve_report &report) {
    const Store<T, N> &store = s.store;
#pragma unroll 1
    for (int first = -N; first < (WITH_SIDES ? call.sides : 0); first += N) {
        __syncwarp();
        bool inverts = first < 0;
        Sides<T> sides(call, problem, inverts);
        int col = inverts ? store.row_at[s.line] - s.pad() : min(first + s.line, sides.cols - 1);
#pragma unroll
        for (int i = 0; i < N; i++)
            x[i] = i == s.line && i >= s.pad();
        if (!inverts)
#pragma unroll
            for (int i = 0; i < N; i++)
                x[i] = !s.runs(i)
                           ? 0
                           : static_cast<T>(times_power_of_two(sides.entry(store.row_at[i] - s.pad(), col),
                                                               store.row_exponents[store.row_at[i]]));
        substitute(s, x);
        if (inverts)
            find_condition(s, x, report);
        if (sides.cols == 0)
            continue;
        double error =
            write_column(s, sides, col, inverts ? store.row_exponents[store.row_at[s.line]] : 0, x);
        report.inverse_error = inverts ? error : report.inverse_error;
        report.backward_error = inverts ? 0 : max_or_nan(report.backward_error, error);
    }
}

// This lane's entry of x + A⁻¹·b.
template <typename T, int N>
__device__ T add_solution(const System<T, N> &s, T x, Wide<T> b) {
    const Store<T, N> &store = s.store;
    Wide<T> y = of_lane<N>(times_power_of_two(b, store.row_exponents[s.line]), store.row_at[s.line]);
    Wide<T> reciprocal = store.reciprocals[s.line];
#pragma unroll 4
    for (int k = s.skipped(); k < N; k++) {
        Wide<T> known = of_lane<N>(y, k);
        y -= k < s.line ? store.factors[s.line][k] * known : 0;
    }
#pragma unroll 4
    for (int k = N - 1; k >= s.skipped(); k--) {
        Wide<T> known = of_lane<N>(y * reciprocal, k);
        y -= k > s.line ? store.factors[s.line][k] * known : 0;
    }
    return s.line >= s.pad()
               ? static_cast<T>(x + times_power_of_two(y * reciprocal, store.col_exponents[s.line]))
               : 0;
}

// Solves, refines until the error is `enough` or stops falling, and writes this lane's entry. Returns the
// error.
template <typename T, int N>
__device__ double solve_side(const System<T, N> &s, dtype type, Wide<T> b, double enough, T *entry) {
    refinement state = {type, s.n, enough};
    double b_norm = s.largest(b);
    Wide<T> residual = b;
    T x = 0;
    bool continues = true;
    for (bool first = true; __any_sync(ALL_LANES, continues); first = false) {
        T candidate = add_solution(s, x, residual);
        residual = b;
#pragma unroll 4
        for (int k = s.skipped(); k < N; k++)
            subtract_product(residual, widen(s.given(s.line, k)), of_lane<N>(candidate, k));
        double error = backward_error(s.largest(residual), s.row_norm, s.largest(candidate), b_norm);
        if (first)
            state.error = error;
        if (first || (continues && refinement_accepts(&state, error)))
            x = candidate;
        continues = continues && s.writes && refinement_continues(&state);
    }
    if (s.writes && s.line >= s.pad())
        *entry = x;
    return state.error;
}

// Those from `first` to `end`, one after another, if they are wanted. Returns the largest error.
template <typename T, int N>
__device__ double solve_in_turn(System<T, N> s, dtype type, const Sides<T> &sides, int first, int end) {
    int turns = warp_max(s.writes ? end - first : 0); // a share with fewer takes its last again
    int i = s.line - s.pad();
    double error = 0;
    for (int turn = 0; turn < turns; turn++) {
        int j = min(first + turn, end - 1);
        error = max_or_nan(
            error, solve_side(s, type, widen(sides.entry(i, j)), sides.enough, sides.x + i * sides.cols + j));
    }
    return error;
}

// Sides by lanes have a kernel of their own, or their registers would slow the other.
template <typename T, int N, bool BY_LANES>
__global__ void __launch_bounds__(THREADS<T>) solve_systems(small_solve_call call, Shares shares) {
    __shared__ Store<T, N> stores[THREADS<T> / N];
    bool exists = grid_thread() / N < call.count * shares.count;
    int64_t task = exists ? grid_thread() / N : 0;
    int64_t problem = shares.problem(task);
    int n = static_cast<int>(call.order);
    System<T, N> s = {stores[threadIdx.x / N], static_cast<const T *>(call.a.data) + problem * call.a.step, n,
                      static_cast<int>(threadIdx.x % N)};
    solve_report report = {};
    alignas(16) T line[N];
    load_and_scale(s, line);
    factor(s, line, report);
    bool has_factors = s.writes = exists && !solve_is_singular(report);
    solve_by_lanes<BY_LANES>(s, call, problem, line, report);
    __syncwarp();

    // What is not yet good enough is made again, and refined.
#pragma unroll 1
    for (int turn = 0; turn < (call.inverse ? 2 : 1); turn++) {
        Sides<T> these(call, problem, turn == 1);
        double error = turn == 0 ? report.backward_error : report.inverse_error;
        s.writes = has_factors && (error > these.enough || (turn == 0 && !BY_LANES));
        double refined = solve_in_turn(s, call.a.type, these, shares.first_col(task, these.cols),
                                       shares.end_col(task, these.cols));
        report.backward_error = s.writes && turn == 0 ? refined : report.backward_error;
        report.inverse_error = s.writes && turn == 1 ? refined : report.inverse_error;
        for (int i = s.line; i < n * these.cols && exists && !has_factors; i += N)
            these.x[i] = blank_number<T>();
    }
    if (exists && s.line == 0)
        shares.conclude(call, task, report);
}

template <typename T, int N = 4>
void launch_for(backend *backend, const small_solve_call &call) {
    if constexpr (N < WARP)
        if (call.order > N)
            return launch_for<T, 2 * N>(backend, call);
    // That pays if there are enough sides for the lanes, and they will seldom need refining.
    constexpr bool IS_DOUBLE = sizeof(Part<T>) == 8;
    bool by_lanes = IS_DOUBLE && call.enough > 0 && 3 * call.sides >= N;
    Scratch scratch(backend);
    int64_t places = device_of(backend).multiprocessors * SHARING_WARPS * WARP / N;
    Shares shares(scratch, call, places, call.inverse || call.sides < 3 || by_lanes ? 1 : call.sides, 1);
    launch(backend, "solve_systems", by_lanes ? solve_systems<T, N, IS_DOUBLE> : solve_systems<T, N, false>,
           {ceil_div(call.count * shares.count, THREADS<T> / N), THREADS<T>}, call, shares);
    join_shares(backend, call, shares);
}

} // namespace

void solve_in_warps(backend *backend, const small_solve_call &call) {
    with_number_type(call.a.type, [&](auto zero) { launch_for<decltype(zero)>(backend, call); });
}
