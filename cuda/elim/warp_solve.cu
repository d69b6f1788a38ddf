// Systems of order up to 32, many to a launch. A group of 4, 8, 16 or 32 lanes owns one, padded with the
// identity. A lane holds a row in registers to factor it, a column of the inverse to find the condition
// numbers exactly, and one entry of a right-hand side to solve and refine it, with float64 residuals. A
// warp's groups stay in step, so those that are singular or finished compute on and drop the results. Speed:
// shared memory, through which every pivot row and factor is broadcast.
#include "core/kernels/accuracy.h"
#include "cuda/elim/strip.cuh"
#include "cuda/kernels.cuh"

namespace {

// Two warps' stores of complex128 would not fit in static shared memory.
template <typename T>
constexpr int THREADS = 2 * WARP / PARTS_OF<T>;

template <typename T, int N>
struct alignas(16) Store {
    T factors[N][N + 16 / sizeof(T)]; // in pivot order
    T given[N][N + 1];
    T reciprocals[N]; // of the pivots
    int row_exponents[N], col_exponents[N], row_at[N];
};

template <typename T, int N>
struct System {
    Store<T, N> &store;
    int n, line; // the order, and this lane's row or column
    bool writes;
    bool moderate; // its exponents, and their sums, are those of normal numbers
    scaled_norm row_norm;
    double col_norm, scaled_col_norm;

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
__device__ void load_and_scale(System<T, N> &s, const T *a, T (&row)[N]) {
    Store<T, N> &store = s.store;
#pragma unroll
    for (int i = 0; i < N; i++)
        store.given[i][s.line] = i < s.n && s.line < s.n ? a[i * s.n + s.line] : 0;
    __syncwarp();
    double largest = 0;
#pragma unroll
    for (int j = 0; j < N; j++) {
        row[j] = store.given[s.line][j];
        largest = max_or_nan(magnitude_of(row[j]), largest);
    }
    int row_exponent = store.row_exponents[s.line] = normalizing_exponent(largest);
    int top = normalizing_exponent(s.largest(largest));
    __syncwarp();

    double row_sum = 0;
    double col_sum = 0;
    double scaled_sum = 0;
    largest = 0;
    s.moderate = abs(row_exponent) < DBL_MAX_EXP - COLUMN_BIAS;
    with_ldexp(s.moderate, [&](auto scale) {
#pragma unroll 4
        for (int k = 0; k < N; k++) {
            double in_col = magnitude_of(store.given[k][s.line]);
            double scaled = scale(in_col, store.row_exponents[k] + COLUMN_BIAS);
            row_sum += scale(magnitude_of(store.given[s.line][k]), top);
            col_sum += scale(in_col, top);
            scaled_sum += scaled;
            largest = scaled > largest ? scaled : largest;
        }
    });
    int exponent = normalizing_exponent(largest);
    store.col_exponents[s.line] = s.line < s.n ? exponent + COLUMN_BIAS : 0;
    s.row_norm = {s.largest(row_sum), top};
    s.col_norm = s.largest(col_sum);
    s.scaled_col_norm = s.largest(times_power_of_two(scaled_sum, exponent));
    __syncwarp();
    s.moderate &= store.col_exponents[s.line] < DBL_MAX_EXP / 2;
    with_ldexp(s.moderate, [&](auto scale) {
#pragma unroll
        for (int j = 0; j < N; j++)
            row[j] = s.line >= s.n ? j == s.line
                                   : static_cast<T>(scale(row[j], row_exponent + store.col_exponents[j]));
    });
}

// Fills in the determinant and has_grown.
template <typename T, int N>
__device__ void factor(const System<T, N> &s, T (&row)[N], solve_report &report) {
    Store<T, N> &store = s.store;
    unsigned taken = 0;
    int inversions = 0;
    bool singular = false;
    unsigned peak = 0; // a pivot row keeps its entries, so this sees all of U
#pragma unroll
    for (int k = 0; k < N; k++) {
        // The low bits name the lane. A free row of zeros still wins over rows that are taken.
        unsigned strength = row[k] == 0 ? WARP : max(strength_of(row[k]), 2U * WARP);
        peak = max(peak, strength);
        unsigned best = group_max<N>(taken >> s.line & 1 ? 0 : strength + WARP - 1 - s.line);
        int winner = WARP - 1 - best % WARP;
        singular |= best < 2 * WARP;
        inversions += __popc(taken >> winner);
        taken |= 1U << winner;
        if (s.line == winner) {
#pragma unroll
            for (int j = 0; j < N; j++)
                store.factors[k][j] = row[j];
            store.row_at[k] = winner;
        }
        __syncwarp();
        bool divides = !(taken >> s.line & 1) && row[k] != 0; // zeros would take the division's slow path
        T quotient = (divides ? row[k] : T{1}) / (divides ? store.factors[k][k] : T{1});
        row[k] = divides ? quotient : 0;
#pragma unroll
        for (int j = k + 1; j < N; j++)
            subtract_product(row[j], row[k], store.factors[k][j]);
    }
    T pivot = store.factors[s.line][s.line];
    store.reciprocals[s.line] = 1 / pivot;
    int exponent = store.row_exponents[s.line] + store.col_exponents[s.line];
    bool negative = (inversions + group_sum<N>(static_cast<int>(is_negative(pivot)))) % 2 != 0;
    if constexpr (N > 4) // entries cannot grow that far in three steps
        report.has_grown = group_max<N>(peak) > strength_of(static_cast<Part<T>>(growth_limit(s.n)));
    report.det_sign = singular ? 0 : negative ? -1 : 1;
    if constexpr (IS_COMPLEX<T>)
        turn_sign(report, group_product<N>(sign_of(widen(pivot))));
    report.log_abs_det = group_sum<N>(log(magnitude_of(pivot))) - group_sum<N>(exponent) * LOG_OF_TWO;
    __syncwarp();
}

// Leaves column row_at[line] of the inverse in x, and fills in the condition numbers.
template <typename T, int N>
__device__ void invert(const System<T, N> &s, T (&x)[N], solve_report &report) {
    const Store<T, N> &store = s.store;
#pragma unroll
    for (int i = 0; i < N; i++) {
        x[i] = i == s.line && i < s.n;
#pragma unroll
        for (int k = 0; k < i; k++)
            subtract_product(x[i], store.factors[i][k], x[k]);
    }
#pragma unroll
    for (int i = N - 1; i >= 0; i--) {
#pragma unroll
        for (int k = N - 1; k > i; k--)
            subtract_product(x[i], store.factors[i][k], x[k]);
        x[i] *= store.reciprocals[i];
    }
    int row_exponent = store.row_exponents[store.row_at[s.line]];
    double scaled_sum = 0;
    double given_sum = 0;
    with_ldexp(s.moderate, [&](auto scale) {
#pragma unroll
        for (int i = 0; i < N; i++) {
            double magnitude = magnitude_of(x[i]);
            scaled_sum += magnitude;
            given_sum += scale(magnitude, store.col_exponents[i] + row_exponent - s.row_norm.exponent);
        }
    });
    report.rcond = reciprocal_condition(s.col_norm, s.largest(given_sum));
    report.scaled_rcond = reciprocal_condition(s.scaled_col_norm, s.largest(scaled_sum));
}

// Scales and writes that column. Returns the largest backward error of the columns.
template <typename T, int N>
__device__ double write_inverse(const System<T, N> &s, T (&x)[N], T *inverse) {
    const Store<T, N> &store = s.store;
    int col = store.row_at[s.line];
    double x_norm = 0;
    double residual_norm = 0;
#pragma unroll
    for (int i = 0; i < N; i++) {
        x[i] = static_cast<T>(times_power_of_two(x[i], store.col_exponents[i] + store.row_exponents[col]));
        x_norm = max_or_nan(x_norm, magnitude_of(x[i]));
        if (s.writes && i < s.n && col < s.n)
            inverse[i * s.n + col] = x[i];
    }
    for (int i = 0; i < s.n; i++) {
        Wide<T> residual = i == col;
#pragma unroll
        for (int k = 0; k < N; k++)
            subtract_product(residual, widen(store.given[i][k]), x[k]);
        residual_norm = max_or_nan(residual_norm, magnitude_of(residual));
    }
    return s.largest(backward_error(residual_norm, s.row_norm, x_norm, 1));
}

// This lane's entry of x + A⁻¹·b.
template <typename T, int N>
__device__ T add_solution(const System<T, N> &s, T x, Wide<T> b) {
    const Store<T, N> &store = s.store;
    Wide<T> y = of_lane<N>(times_power_of_two(b, store.row_exponents[s.line]), store.row_at[s.line]);
    Wide<T> reciprocal = store.reciprocals[s.line];
#pragma unroll 4
    for (int k = 0; k < N; k++) {
        Wide<T> known = of_lane<N>(y, k);
        y -= k < s.line ? store.factors[s.line][k] * known : 0;
    }
#pragma unroll 4
    for (int k = N - 1; k > 0; k--) {
        Wide<T> known = of_lane<N>(y * reciprocal, k);
        y -= k > s.line ? store.factors[s.line][k] * known : 0;
    }
    return s.line < s.n ? static_cast<T>(x + times_power_of_two(y * reciprocal, store.col_exponents[s.line]))
                        : 0;
}

// Solves, refines until the error is `enough` or stops falling, and writes this lane's entry. Returns the
// error.
template <typename T, int N>
__device__ double solve_side(const System<T, N> &s, dtype type, Wide<T> b, double enough, T *entry) {
    refinement state = {type, s.n};
    double b_norm = s.largest(b);
    Wide<T> residual = b;
    T x = 0;
    bool continues = true;
    for (bool first = true; __any_sync(ALL_LANES, continues); first = false) {
        T candidate = add_solution(s, x, residual);
        residual = b;
#pragma unroll 4
        for (int k = 0; k < N; k++)
            subtract_product(residual, widen(s.store.given[s.line][k]), of_lane<N>(candidate, k));
        double error = backward_error(s.largest(residual), s.row_norm, s.largest(candidate), b_norm);
        if (first)
            state.error = error;
        if (first || (continues && refinement_accepts(&state, error)))
            x = candidate;
        continues = continues && s.writes && state.error > enough && refinement_continues(&state);
    }
    if (s.writes && s.line < s.n)
        *entry = x;
    return state.error;
}

template <typename T, int N>
__device__ void blank(const System<T, N> &s, T *output, int64_t entries) {
    for (int64_t i = s.line; i < entries; i += N)
        output[i] = blank_number<T>();
}

template <typename T, int N>
__global__ void __launch_bounds__(THREADS<T>) solve_in_warps(small_solve_call call) {
    __shared__ Store<T, N> stores[THREADS<T> / N];
    bool exists = grid_thread() / N < call.count;
    int64_t problem = exists ? grid_thread() / N : 0;
    int n = static_cast<int>(call.order);
    System<T, N> s = {stores[threadIdx.x / N], n, static_cast<int>(threadIdx.x % N)};
    const T *b = static_cast<const T *>(call.b.data) + problem * call.b.step;
    T *x = static_cast<T *>(call.x) + problem * n * call.sides;
    T *inverse = static_cast<T *>(call.inverse) + problem * n * n;
    solve_report report = {};
    T line[N];
    load_and_scale(s, static_cast<const T *>(call.a.data) + problem * call.a.step, line);
    factor(s, line, report);
    s.writes = exists && !solve_is_singular(report);
    invert(s, line, report);

    double promise = promised_error(call.a.type, n);
    if (call.inverse)
        report.inverse_error = write_inverse(s, line, inverse);
    // An inverse that is not good enough is made again, as further sides.
    bool redoes = s.writes && report.inverse_error > promise;
    int64_t columns = call.sides + (__any_sync(ALL_LANES, redoes) ? n : 0);
    report.inverse_error = redoes ? 0 : report.inverse_error;
    for (int64_t column = 0; column < columns; column++) {
        bool is_side = column < call.sides;
        int64_t place = is_side ? s.line * call.sides + column : s.line * n + column - call.sides;
        Wide<T> entry = s.line >= n ? 0 : is_side ? b[place] : s.line == column - call.sides;
        s.writes &= is_side || redoes;
        double error =
            solve_side(s, call.a.type, entry, is_side ? 0 : promise, (is_side ? x : inverse) + place);
        if (is_side)
            report.backward_error = max_or_nan(report.backward_error, error);
        else if (redoes)
            report.inverse_error = max_or_nan(report.inverse_error, error);
    }
    if (exists && solve_is_singular(report)) {
        blank(s, x, n * call.sides);
        blank(s, inverse, call.inverse ? n * n : 0);
    }
    if (exists && s.line == 0)
        solve_conclude_or_defer(report, call.a.type, n, call.scalars, problem);
}

template <typename T, int N = 4>
void launch_for(backend *backend, const small_solve_call &call) {
    if (call.order <= N)
        launch(backend, "solve_in_warps", solve_in_warps<T, N>,
               {ceil_div(call.count, THREADS<T> / N), THREADS<T>}, call);
    else if constexpr (N < WARP)
        launch_for<T, 2 * N>(backend, call);
}

} // namespace

void gpu_solve_in_warps(backend *backend, const small_solve_call &call) {
    with_number_type(call.a.type, [&](auto zero) { launch_for<decltype(zero)>(backend, call); });
}
