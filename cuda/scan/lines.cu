// Scans of many lines that lie side by side. A thread owns LINES of them and has ROWS loads of each in
// flight; a warp reads a run of neighbours. Speed: memory.
#include "cuda/scan/monoid.cuh"

namespace {

constexpr int THREADS = 256;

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
    __device__ void load(const scan_call &call, Word (&words)[ROWS], int rows) const {
        const Word *x = static_cast<const Word *>(call.x) + index;
#pragma unroll
        for (int i = 0; i < ROWS; i++, x += step)
            words[i] = i < rows ? *x : Word{0};
    }

    template <int ROWS>
    __device__ void store(const scan_call &call, const Word (&words)[ROWS], int rows) {
        Word *y = static_cast<Word *>(call.y) + index;
#pragma unroll
        for (int i = 0; i < ROWS; i++, y += step)
            if (i < rows)
                total = M::step(call.exclusive, total, words[i], y);
        index += ROWS * step;
    }
};

template <typename M, int LINES, int ROWS>
__global__ void __launch_bounds__(THREADS, 4) walk_lines(scan_call call) {
    Walker<M> walkers[LINES];
    int64_t first = int64_t{blockIdx.x} * LINES * THREADS + threadIdx.x;
    int64_t lines = call.outer * call.inner;
    if (first >= lines)
        return;
#pragma unroll
    for (int k = 0; k < LINES; k++)
        walkers[k].start(call, min(first + k * THREADS, lines - 1));
    auto take_rows = [&](int rows) {
        typename M::Word words[LINES][ROWS];
#pragma unroll
        for (int k = 0; k < LINES; k++)
            walkers[k].load(call, words[k], rows);
#pragma unroll
        for (int k = 0; k < LINES; k++)
            walkers[k].store(call, words[k], LINES == 1 || first + k * THREADS < lines ? rows : 0);
    };
#pragma unroll 1
    for (int64_t left = call.length; left >= ROWS; left -= ROWS)
        take_rows(ROWS);
    take_rows(static_cast<int>(call.length % ROWS));
}

template <typename M, int LINES, int ROWS>
void walk(backend *backend, const scan_call &call) {
    launch(backend, "walk_lines", walk_lines<M, LINES, ROWS>,
           {ceil_div(call.outer * call.inner, LINES * THREADS), THREADS}, call);
}

} // namespace

void gpu_scan_by_lines(backend *backend, const scan_call &call) {
    with_monoid(call, [&](auto monoid) {
        using M = decltype(monoid);
        constexpr int WORDS = 64 / sizeof(typename M::Word);
        if (call.length <= SCAN_SHORT_LINE)
            walk<M, WORDS / 4, 4>(backend, call);
        else
            walk<M, 1, WORDS>(backend, call);
    });
}
