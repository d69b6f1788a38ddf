// Products and triangular solves with at most NARROW_COLS columns, which read a large matrix once.
//
// multiply_rows: a warp owns a row. Speed: memory.
//
// substitute is one launch for the whole triangle. A block owns 64 rows (32 if complex), four threads to a
// row, and works through the tiles left of its diagonal as earlier blocks publish their part of the solution.
// Blocks take their rows in the order in which they start, so none waits for one that is not running. Speed:
// the latency of that chain.
#include "cuda/elim/numbers.cuh"
#include "cuda/kernels.cuh"

namespace {

template <typename Stored, typename T, int COLS>
__global__ void multiply_rows(matrix c, matrix a, matrix b, bool subtract) {
    for (int64_t i = grid_thread() / WARP; i < c.rows; i += grid_threads() / WARP) {
        Wide<T> sums[COLS] = {};
#pragma unroll 8
        for (int64_t k = lane_id(); k < a.cols; k += WARP) {
            Wide<T> entry = at<Stored>(a, i, k);
#pragma unroll
            for (int j = 0; j < COLS; j++)
                add_product(sums[j], entry, at<T>(b, k, min_size(j, c.cols - 1)));
        }
#pragma unroll
        for (int j = 0; j < COLS; j++) {
            Wide<T> sum = warp_sum(sums[j]);
            if (lane_id() == j && j < c.cols)
                at<T>(c, i, j) = static_cast<T>(subtract ? at<T>(c, i, j) - sum : sum);
        }
    }
}

template <typename T>
constexpr int EDGE_OF = 2 * WARP / PARTS_OF<T>;
constexpr int PARTS = 4; // threads to a row

// Any triangle is a lower one, with its strides swapped or negated.
template <typename T>
struct LowerSystem {
    const T *corner;
    int64_t order, down, across;
    bool unit, conjugated;
    matrix x;
    Bits<Part<T>> *published; // all bits set until the part is there
    unsigned *ticket;         // starts with all bits set too

    __device__ T entry(int64_t i, int64_t j) const {
        return conjugate_if(conjugated, corner[i * down + j * across]);
    }
};

// By whole warps. Far from the head of the chain only one lane keeps asking, which keeps L2 free for that
// head.
template <typename T>
__device__ T await_part(const volatile Bits<T> *place, bool is_urgent) {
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

template <typename T>
__device__ T await_value(const volatile Bits<Part<T>> *place, bool is_urgent) {
    if constexpr (IS_COMPLEX<T>)
        return {await_part<Part<T>>(place, is_urgent), await_part<Part<T>>(place + 1, true)};
    else
        return await_part<T>(place, is_urgent);
}

template <typename T>
__device__ void publish_parts(volatile Bits<Part<T>> *published, int64_t index, T value) {
    if constexpr (IS_COMPLEX<T>) {
        publish_parts(published, 2 * index, value.re);
        publish_parts(published, 2 * index + 1, value.im);
    } else {
        Bits<T> bits = bits_of(value);
        published[index] = ~bits ? bits : bits >> 1; // still a NaN
    }
}

template <typename T, int COLS>
__device__ void publish(const LowerSystem<T> &s, int64_t i, int col, T value) {
    publish_parts(s.published, i * COLS + col, value);
    if (i < s.order && col < s.x.cols)
        at<T>(s.x, i, col) = value;
}

// By one warp per column. The diagonal tile has zeros from its diagonal on.
template <typename T, int COLS>
__device__ void solve_tile(const LowerSystem<T> &s, int64_t first, const T (*diagonal)[EDGE_OF<T> + 1],
                           const T (*sums)[COLS]) {
    constexpr bool HAS_BOTTOM = EDGE_OF < T >> WARP;
    int lane = lane_id();
    T top = sums[lane][warp_id()];
    T bottom = HAS_BOTTOM ? sums[WARP + lane][warp_id()] : 0;
#pragma unroll 8
    for (int k = 0; k < WARP; k++) {
        T known = of_lane(top, k);
        subtract_product(top, diagonal[lane][k], known);
        if constexpr (HAS_BOTTOM)
            subtract_product(bottom, diagonal[WARP + lane][k], known);
    }
    publish<T, COLS>(s, first + lane, warp_id(), top);
    if constexpr (HAS_BOTTOM) {
#pragma unroll 8
        for (int k = 0; k < WARP; k++)
            subtract_product(bottom, diagonal[WARP + lane][WARP + k], of_lane(bottom, k));
        publish<T, COLS>(s, first + WARP + lane, warp_id(), bottom);
    }
}

template <typename T, int COLS>
__global__ void __launch_bounds__(PARTS *EDGE_OF<T>, 2 * PARTS_OF<T>) substitute(LowerSystem<T> s) {
    constexpr int EDGE = EDGE_OF<T>;
    constexpr int PER_THREAD = EDGE / PARTS;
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
                await_value<T>(s.published + left * COLS * PARTS_OF<T> + threadIdx.x * PARTS_OF<T>,
                               first - left <= 2 * EDGE);
        __syncthreads();
#pragma unroll
        for (int k = 0; k < PER_THREAD * COLS; k++)
            subtract_product(sums[k % COLS], entries[k / COLS], values[k / COLS * PARTS + part][k % COLS]);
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
    LowerSystem<T> s = {static_cast<T *>(factors.data),
                        n,
                        transposed ? 1 : factors.stride,
                        transposed ? factors.stride : 1,
                        unit,
                        transposed,
                        x};
    if (unit == transposed) { // upper, so it is solved from the last row on
        s.corner += (n - 1) * (factors.stride + 1);
        s.down = -s.down;
        s.across = -s.across;
        s.x.data = matrix_row(x, n - 1);
        s.x.stride = -x.stride;
    }
    Scratch scratch(backend);
    int64_t words = round_up(n, EDGE_OF<T>) * NARROW_COLS * PARTS_OF<T>;
    s.published = scratch.filled<Bits<Part<T>>>(words + 1, 0xff);
    s.ticket = reinterpret_cast<unsigned *>(s.published + words);
    launch(backend, "substitute", x.cols == 1 ? substitute<T, 1> : substitute<T, NARROW_COLS>,
           {ceil_div(n, EDGE_OF<T>), PARTS * EDGE_OF<T>}, s);
}

template <typename Stored, typename T>
void multiply(backend *backend, product product, matrix c, matrix a, matrix b) {
    launch(backend, "multiply_rows",
           c.cols == 1 ? multiply_rows<Stored, T, 1> : multiply_rows<Stored, T, NARROW_COLS>,
           striding_grid(backend, c.rows * WARP), c, a, b, product == PRODUCT_SUBTRACT);
}

} // namespace

void gpu_multiply_narrow(backend *backend, product product, matrix c, matrix a, matrix b) {
    with_number_type(a.type, [&](auto zero) {
        using Stored = decltype(zero);
        if (c.type == a.type)
            multiply<Stored, Stored>(backend, product, c, a, b);
        else
            multiply<Stored, Wide<Stored>>(backend, product, c, a, b);
    });
}

void gpu_solve_narrow(backend *backend, triangle triangle, matrix factors, matrix x) {
    with_number_type(x.type, [&](auto zero) { solve<decltype(zero)>(backend, triangle, factors, x); });
}
