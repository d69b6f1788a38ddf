// Products and triangular solves with at most NARROW_COLS columns, which read a large matrix once.
//
// multiply_rows: a warp owns a row. Speed: memory.
//
// substitute is one launch for the whole triangle. A block owns 64 rows, four threads to a row, and works
// through the tiles left of its diagonal as earlier blocks publish their part of the solution. Blocks take
// their rows in the order in which they start, so none waits for one that is not running. Speed: the latency
// of that chain.
#include "cuda/kernels.cuh"

namespace {

template <typename Stored, typename T, int COLS>
__global__ void multiply_rows(matrix c, matrix a, matrix b, bool subtract) {
    for (int64_t i = grid_thread() / WARP; i < c.rows; i += grid_threads() / WARP) {
        double sums[COLS] = {};
#pragma unroll 8
        for (int64_t k = lane_id(); k < a.cols; k += WARP) {
            double entry = at<Stored>(a, i, k);
#pragma unroll
            for (int j = 0; j < COLS; j++)
                sums[j] += entry * at<T>(b, k, min_size(j, c.cols - 1));
        }
#pragma unroll
        for (int j = 0; j < COLS; j++) {
            double sum = warp_sum(sums[j]);
            if (lane_id() == j && j < c.cols)
                at<T>(c, i, j) = static_cast<T>(subtract ? at<T>(c, i, j) - sum : sum);
        }
    }
}

constexpr int EDGE = 2 * WARP;
constexpr int PARTS = 4; // threads to a row
constexpr int PER_THREAD = EDGE / PARTS;
constexpr int THREADS = EDGE * PARTS;

// Any triangle is a lower one, with its strides swapped or negated.
template <typename T>
struct LowerSystem {
    const T *corner;
    int64_t order, down, across;
    bool unit;
    matrix x;
    Bits<T> *published; // all bits set until the value is there
    unsigned *ticket;   // starts with all bits set too

    __device__ T entry(int64_t i, int64_t j) const {
        return corner[i * down + j * across];
    }
};

// By whole warps. Far from the head of the chain only one lane keeps asking, which keeps L2 free for that
// head.
template <typename T>
__device__ T await_value(const volatile Bits<T> *place, bool is_urgent) {
    constexpr Bits<T> ABSENT = ~Bits<T>{0};
    Bits<T> bits = *place;
    while (!is_urgent && lane_id() == 0 && bits == ABSENT) {
        __nanosleep(200);
        bits = *place;
    }
    __syncwarp();
    while (bits == ABSENT)
        bits = *place;
    return from_bits<T>(bits);
}

template <typename T, int COLS>
__device__ void publish(const LowerSystem<T> &s, int64_t i, int col, T value) {
    Bits<T> bits = bits_of(value);
    static_cast<volatile Bits<T> *>(s.published)[i * COLS + col] = ~bits ? bits : bits >> 1; // still a NaN
    if (i < s.order && col < s.x.cols)
        at<T>(s.x, i, col) = value;
}

// By one warp per column. The diagonal tile has zeros from its diagonal on.
template <typename T, int COLS>
__device__ void solve_tile(const LowerSystem<T> &s, int64_t first, const T (*diagonal)[EDGE + 1],
                           const T (*sums)[COLS]) {
    int lane = lane_id();
    T top = sums[lane][warp_id()];
    T bottom = sums[WARP + lane][warp_id()];
#pragma unroll 8
    for (int k = 0; k < WARP; k++) {
        T known = __shfl_sync(ALL_LANES, top, k);
        top -= diagonal[lane][k] * known;
        bottom -= diagonal[WARP + lane][k] * known;
    }
    publish<T, COLS>(s, first + lane, warp_id(), top);
#pragma unroll 8
    for (int k = 0; k < WARP; k++)
        bottom -= diagonal[WARP + lane][WARP + k] * __shfl_sync(ALL_LANES, bottom, k);
    publish<T, COLS>(s, first + WARP + lane, warp_id(), bottom);
}

template <typename T, int COLS>
__global__ void __launch_bounds__(THREADS, 2) substitute(LowerSystem<T> s) {
    __shared__ T diagonal[EDGE][EDGE + 1];
    __shared__ __align__(16) T known[2][EDGE][COLS];
    __shared__ unsigned ticket;
    if (threadIdx.x == 0)
        ticket = atomicAdd(s.ticket, 1) + 1;
    __syncthreads();
    int64_t first = int64_t{ticket} * EDGE;
    int row = threadIdx.x / PARTS;
    int part = threadIdx.x % PARTS;
    int64_t i = min_size(first + row, s.order - 1);
    bool inside = first + row < s.order;
    T scale = s.unit ? 1 : 1 / s.entry(i, i);
    T sums[COLS];
#pragma unroll
    for (int k = 0; k < PER_THREAD; k++) {
        int j = k * PARTS + part;
        diagonal[row][j] = inside && j < row ? s.entry(i, first + j) * scale : 0;
    }
#pragma unroll
    for (int col = 0; col < COLS; col++)
        sums[col] = part == 0 && col < s.x.cols ? at<T>(s.x, i, col) : 0;

    for (int64_t left = 0; left < first; left += EDGE) {
        T entries[PER_THREAD];
#pragma unroll
        for (int k = 0; k < PER_THREAD; k++)
            entries[k] = s.entry(i, left + k * PARTS + part);
        T(*values)[COLS] = known[left / EDGE % 2];
        if (threadIdx.x < EDGE * COLS)
            values[threadIdx.x / COLS][threadIdx.x % COLS] =
                await_value<T>(s.published + left * COLS + threadIdx.x, first - left <= 2 * EDGE);
        __syncthreads();
#pragma unroll
        for (int k = 0; k < PER_THREAD * COLS; k++)
            sums[k % COLS] -= entries[k / COLS] * values[k / COLS * PARTS + part][k % COLS];
    }

    T(*totals)[COLS] = known[ticket % 2];
#pragma unroll
    for (int col = 0; col < COLS; col++) {
        T sum = group_sum<PARTS>(sums[col]);
        if (part == 0)
            totals[row][col] = inside ? sum * scale : 0;
    }
    __syncthreads();
    if (warp_id() < COLS)
        solve_tile<T, COLS>(s, first, diagonal, totals);
}

template <typename T>
void solve(backend *backend, triangle triangle, matrix factors, matrix x) {
    bool transposed = triangle == TRIANGLE_LOWER_TRANSPOSED || triangle == TRIANGLE_UPPER_TRANSPOSED;
    bool unit = triangle == TRIANGLE_LOWER || triangle == TRIANGLE_LOWER_TRANSPOSED;
    int64_t n = x.rows;
    LowerSystem<T> s = {static_cast<T *>(factors.data),  n,    transposed ? 1 : factors.stride,
                        transposed ? factors.stride : 1, unit, x};
    if (unit == transposed) { // upper, so it is solved from the last row on
        s.corner += (n - 1) * (factors.stride + 1);
        s.down = -s.down;
        s.across = -s.across;
        s.x.data = matrix_row(x, n - 1);
        s.x.stride = -x.stride;
    }
    Scratch scratch(backend);
    int64_t values = round_up(n, EDGE) * NARROW_COLS;
    s.published = scratch.filled<Bits<T>>(values + 1, 0xff);
    s.ticket = reinterpret_cast<unsigned *>(s.published + values);
    launch(backend, "substitute", x.cols == 1 ? substitute<T, 1> : substitute<T, NARROW_COLS>,
           {ceil_div(n, EDGE), THREADS}, s);
}

template <typename Stored, typename T>
void multiply(backend *backend, product product, matrix c, matrix a, matrix b) {
    launch(backend, "multiply_rows",
           c.cols == 1 ? multiply_rows<Stored, T, 1> : multiply_rows<Stored, T, NARROW_COLS>,
           striding_grid(backend, c.rows * WARP), c, a, b, product == PRODUCT_SUBTRACT);
}

} // namespace

void gpu_multiply_narrow(backend *backend, product product, matrix c, matrix a, matrix b) {
    if (c.type == DTYPE_F32)
        multiply<float, float>(backend, product, c, a, b);
    else if (a.type == DTYPE_F32)
        multiply<float, double>(backend, product, c, a, b);
    else
        multiply<double, double>(backend, product, c, a, b);
}

void gpu_solve_narrow(backend *backend, triangle triangle, matrix factors, matrix x) {
    if (x.type == DTYPE_F32)
        solve<float>(backend, triangle, factors, x);
    else
        solve<double>(backend, triangle, factors, x);
}
