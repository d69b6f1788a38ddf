// Tiles that are strips of wider rows.
#include "cuda/scan/tile.cuh"

namespace {

// Loads a strip's rows in whole vectors, which bypass the L1 cache; they lie `stride` apart in shared memory,
// so that each keeps its alignment. Returns the place of the element at `first`.
template <typename Word>
__device__ Word *load_strip(const scan_call &call, const Tiles &tiles, int64_t first, int rows, int cols,
                            int margin) {
    constexpr int VECTOR = VECTOR_BYTES / sizeof(Word);
    const Word *x = static_cast<const Word *>(call.x);
    int64_t total = call.outer * call.length * call.inner;
    int shift = static_cast<int>(reinterpret_cast<uintptr_t>(x + first) / sizeof(Word) % VECTOR);
    Word *words = dynamic_shared<Word>() + (margin + VECTOR - 1) / VECTOR * VECTOR + shift;
    int vectors = (tiles.cols + 2 * VECTOR - 2) / VECTOR;
    int rows_at_once = blockDim.x / vectors;
    int first_row = threadIdx.x / vectors;
    for (int row = first_row; row < rows && first_row < rows_at_once; row += rows_at_once) {
        int col = static_cast<int>(threadIdx.x - first_row * vectors) * VECTOR -
                  (shift + row * tiles.stride) % VECTOR;
        int64_t index = first + row * call.inner + col;
        Word *to = words + row * tiles.stride + col;
        if (col >= cols)
            continue;
        if (index >= 0 && index + VECTOR <= total)
            __pipeline_memcpy_async(to, x + index, VECTOR_BYTES);
        else
            for (int64_t i = max(-index, int64_t{0}); i < min(total - index, int64_t{VECTOR}); i++)
                to[i] = x[index + i];
    }
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    return words;
}

template <typename M, bool IS_PLAIN>
__global__ void __launch_bounds__(SCAN_TILE_THREADS, resident_blocks(SCAN_TILE_THREADS, 5))
    scan_strips(scan_call call, Tiles tiles) {
    using Word = typename M::Word;
    Place place = find_place(tiles);
    prefetch_marks<IS_PLAIN>(tiles, place);
    int64_t rows_left = call.outer * call.length - int64_t{place.down} * tiles.rows;
    int64_t cols_left = call.inner - int64_t{place.across} * tiles.cols;
    int rows = static_cast<int>(min(rows_left, int64_t{tiles.rows}));
    int cols = static_cast<int>(min(cols_left, int64_t{tiles.cols}));
    int64_t first = call.reverse ? (rows_left - rows) * call.inner + cols_left - cols
                                 : int64_t{place.down} * tiles.rows * call.inner + call.inner - cols_left;
    int margin = call.reverse ? tiles.runs * RUN<Word> - rows : 0;
    Word *words = load_strip<Word>(call, tiles, first, rows, cols, margin * tiles.stride);
    int row = call.reverse ? rows - 1 - place.run * RUN<Word> : place.run * RUN<Word>;
    int col = call.reverse ? max(cols - 1 - place.col, 0) : place.col;
    int own_rows = place.col < cols ? rows - place.run * RUN<Word> : 0;
    int64_t step = call.reverse ? -call.inner : call.inner;
    Word *y = static_cast<Word *>(call.y) + first + row * call.inner + col;
    scan_tile<M, IS_PLAIN>(
        call, tiles, place,
        {words + row * tiles.stride + col, call.reverse ? -tiles.stride : tiles.stride, own_rows},
        [&](int i, Word result) {
            if (i < own_rows)
                *y = result;
            y += step;
        });
}

} // namespace

void gpu_scan_strips(backend *backend, const scan_call &call, const Tiles &tiles, Grid grid) {
    with_monoid(call, [&](auto monoid) {
        using M = decltype(monoid);
        launch(backend, "scan_strips", is_plain(call) ? scan_strips<M, true> : scan_strips<M, false>, grid,
               call, tiles);
    });
}
