// Products and triangular solves with at most NARROW_COLS columns, which read a large matrix once.
//
// multiply_rows: a block owns a few rows, which share their loads of the other factor. Speed: memory.
//
// substitute is one launch for the whole triangle. A block owns 64 rows (32 if complex), four threads to a
// row, and works through the tiles left of its diagonal as earlier blocks publish their part of the solution.
// Blocks take their rows in the order in which they start, so none waits for one that is not running. Speed:
// the latency of that chain.
#include "cuda/elim/numbers.cuh"
#include "cuda/kernels.cuh"

namespace {

constexpr int MOST_WARPS = 8;

template <typename T>
constexpr int BAND_OF = 4 / PARTS_OF<T>;

template <typename Stored, typename T, int COLS>
__global__ void __launch_bounds__(MOST_WARPS *WARP, 2)
    multiply_rows(matrix c, matrix a, matrix b, bool subtract) {
    constexpr int BAND = BAND_OF<T>;
    __shared__ Wide<T> of_warps[MOST_WARPS][BAND * COLS];
    int64_t first = int64_t{blockIdx.x} * BAND;
    Wide<T> sums[BAND * COLS] = {};
#pragma unroll 4
    for (int64_t k = threadIdx.x; k < a.cols; k += blockDim.x)
#pragma unroll
        for (int e = 0; e < BAND * COLS; e++)
            add_product(sums[e], widen(at<Stored>(a, min_size(first + e / COLS, c.rows - 1), k)),
                        at<T>(b, k, min_size(e % COLS, c.cols - 1)));
#pragma unroll
    for (int e = 0; e < BAND * COLS; e++) {
        Wide<T> sum = warp_sum(sums[e]);
        if (lane_id() == 0)
            of_warps[warp_id()][e] = sum;
    }
    __syncthreads();
    int64_t i = first + threadIdx.x / COLS;
    int j = threadIdx.x % COLS;
    if (threadIdx.x >= BAND * COLS || i >= c.rows || j >= c.cols)
        return;
    Wide<T> sum = 0;
    for (unsigned warp = 0; warp < blockDim.x / WARP; warp++)
        sum = sum + of_warps[warp][threadIdx.x];
    at<T>(c, i, j) = static_cast<T>(subtract ? at<T>(c, i, j) - sum : sum);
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

// A value that another block publishes. A first look can be taken well before it is needed.
template <typename T>
struct Awaited {
    using Word = Bits<Part<T>>;
    const volatile Word *place;
    Word words[PARTS_OF<T>];

    __device__ void look() {
#pragma unroll
        for (int part = 0; part < PARTS_OF<T>; part++)
            words[part] = place[part];
    }

    __device__ bool is_absent() const {
        return ~words[0] == 0 || ~words[PARTS_OF<T> - 1] == 0;
    }

    // By whole warps. Far from the head of the chain only one lane keeps asking, which keeps L2 free for that
    // head.
    __device__ T await(bool is_urgent) {
        while (!is_urgent && lane_id() == 0 && is_absent()) {
            __nanosleep(200);
            look();
        }
        __syncwarp();
        while (is_absent())
            look();
        T value;
        memcpy(&value, words, sizeof value);
        return value;
    }
};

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

// By one warp per column, with rows a warp apart in each lane. The diagonal tile has zeros from its diagonal
// on. Every lane solves a few rows for itself, which takes less time than a shuffle for each.
template <typename T, int COLS>
__device__ void solve_tile(const LowerSystem<T> &s, int64_t first, const T (*diagonal)[EDGE_OF<T> + 1],
                           const T (*sums)[COLS]) {
    constexpr int ROWS = EDGE_OF<T> / WARP;
    constexpr int AT_ONCE = 4 / PARTS_OF<T>;
    T x[ROWS];
#pragma unroll
    for (int r = 0; r < ROWS; r++)
        x[r] = sums[r * WARP + lane_id()][warp_id()];
#pragma unroll
    for (int top = 0; top < EDGE_OF<T>; top += AT_ONCE) {
        T known[AT_ONCE];
#pragma unroll
        for (int k = 0; k < AT_ONCE; k++)
            known[k] = of_lane(x[top / WARP], (top + k) % WARP);
#pragma unroll
        for (int k = 0; k < AT_ONCE; k++) {
#pragma unroll
            for (int i = k + 1; i < AT_ONCE; i++)
                subtract_product(known[i], diagonal[top + i][top + k], known[k]);
#pragma unroll
            for (int r = top / WARP; r < ROWS; r++)
                subtract_product(x[r], diagonal[r * WARP + lane_id()][top + k], known[k]);
        }
        if ((top + AT_ONCE) % WARP == 0)
            publish<T, COLS>(s, first + top / WARP * WARP + lane_id(), warp_id(), x[top / WARP]);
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

    // Each tile's loads are made while the one before it is used.
    T coming[PER_THREAD];
    Awaited<T> awaited;
    auto fetch = [&](int64_t left) {
#pragma unroll
        for (int k = 0; k < PER_THREAD; k++)
            coming[k] = s.corner[i * s.down + (left + k * PARTS + part) * s.across];
        awaited.place = s.published + (left * COLS + threadIdx.x) * PARTS_OF<T>;
        if (threadIdx.x < EDGE * COLS)
            awaited.look();
    };
    if (first > 0)
        fetch(0);
    for (int64_t left = 0; left < first; left += EDGE) {
        T(*values)[COLS] = known[left / EDGE % 2];
        if (threadIdx.x < EDGE * COLS)
            values[threadIdx.x / COLS][threadIdx.x % COLS] = awaited.await(first - left <= 2 * EDGE);
        T entries[PER_THREAD];
#pragma unroll
        for (int k = 0; k < PER_THREAD; k++)
            entries[k] = conjugate_if(s.conjugated, coming[k]);
        if (left + EDGE < first)
            fetch(left + EDGE);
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
           {ceil_div(c.rows, BAND_OF<T>), static_cast<int>(clamp_size(a.cols / 512, 1, MOST_WARPS) * WARP)},
           c, a, b, product != PRODUCT_SET);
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
