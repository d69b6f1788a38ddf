// Scans of many lines that lie side by side. A thread owns a line, or several short ones, and a warp reads a
// run of neighbours. Speed: memory.
#include "cuda/scan/monoid.cuh"

namespace {

constexpr int FEW_THREADS = 256;
constexpr int MANY_THREADS = 1024;

template <typename M>
struct Walker {
    using Word = typename M::Word;
    int64_t index, step;
    scan_total total;

    __device__ void start(const scan_call &call, int64_t line) {
        int64_t slab = line / call.inner;
        int64_t col = line - slab * call.inner;
        index = (slab * call.length + (call.reverse ? call.length - 1 : 0)) * call.inner + col;
        step = call.reverse ? -call.inner : call.inner;
        total = call.carry ? call.carry[col] : M::identity();
    }

    template <int ROWS>
    __device__ void load(const scan_call &call, int rows_ahead, Word (&words)[ROWS], int rows) const {
        const Word *x = static_cast<const Word *>(call.x) + index + rows_ahead * step;
#pragma unroll
        for (int i = 0; i < ROWS; i++, x += step)
            words[i] = i < rows ? *x : Word{0};
    }

    template <int ROWS>
    __device__ void store(const scan_call &call, const Word (&words)[ROWS], int rows) {
        Word *y = static_cast<Word *>(call.y) + index;
        bool has_wrapped = false;
#pragma unroll
        for (int i = 0; i < ROWS; i++, y += step)
            if (i < rows) {
                has_wrapped |= M::wraps(total, words[i]);
                total = M::step(call.exclusive, total, words[i], y);
            }
        report_wrap(call, has_wrapped);
        index += ROWS * step;
    }
};

template <typename M, int LINES>
__global__ void __launch_bounds__(FEW_THREADS, 4) walk_short_lines(scan_call call) {
    constexpr int ROWS = 4;
    Walker<M> walkers[LINES];
    int64_t first = int64_t{blockIdx.x} * LINES * FEW_THREADS + threadIdx.x;
    int64_t lines = call.outer * call.inner;
#pragma unroll
    for (int k = 0; k < LINES; k++)
        walkers[k].start(call, min(first + k * FEW_THREADS, lines - 1));
    for (int left = static_cast<int>(call.length); left > 0; left -= ROWS) {
        typename M::Word words[LINES][ROWS];
#pragma unroll
        for (int k = 0; k < LINES; k++)
            walkers[k].load(call, 0, words[k], left);
#pragma unroll
        for (int k = 0; k < LINES; k++)
            walkers[k].store(call, words[k], first + k * FEW_THREADS < lines ? left : 0);
    }
}

// The warps keep in step. Where rows are not aligned, neighbours share sectors of memory, and warps that
// drift apart would each fetch and write those, which halves the speed.
template <typename M>
__global__ void __launch_bounds__(MANY_THREADS) walk_lines(scan_call call) {
    constexpr int ROWS = 8;
    int64_t lines = call.outer * call.inner;
    bool has_line = grid_thread() < lines;
    Walker<M> walker;
    walker.start(call, min(grid_thread(), lines - 1));
    typename M::Word now[ROWS], next[ROWS];
    int64_t left = call.length;
    walker.load(call, 0, next, static_cast<int>(min(left, int64_t{ROWS})));
#pragma unroll 1
    for (; left >= 2 * ROWS; left -= ROWS) {
        for (int i = 0; i < ROWS; i++)
            now[i] = next[i];
        __syncthreads();
        walker.load(call, ROWS, next, ROWS);
        if (has_line)
            walker.store(call, now, ROWS);
    }
    int rows = has_line ? static_cast<int>(left) : 0;
    walker.load(call, ROWS, now, rows - ROWS);
    walker.store(call, next, rows);
    walker.store(call, now, rows - ROWS);
}

} // namespace

void gpu_scan_by_lines(backend *backend, const scan_call &call) {
    int64_t lines = call.outer * call.inner;
    with_monoid(call, [&](auto monoid) {
        using M = decltype(monoid);
        constexpr int SIZE = sizeof(typename M::Word);
        if (call.length <= SCAN_SHORT_LINE)
            launch(backend, "walk_short_lines", walk_short_lines<M, 16 / SIZE>,
                   {ceil_div(lines, 16 / SIZE * FEW_THREADS), FEW_THREADS}, call);
        else
            launch(backend, "walk_lines", walk_lines<M>, {ceil_div(lines, MANY_THREADS), MANY_THREADS}, call);
    });
}
