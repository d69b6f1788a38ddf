// Tiles of whole rows, which are one stretch of memory.
#include "cuda/scan/tile.cuh"

namespace {

constexpr int LINE_BYTES = 128;

// Moves a tile in vectors. It keeps its alignment in shared memory.
template <typename Word>
struct Stretch {
    static constexpr int VECTOR = VECTOR_BYTES / sizeof(Word);
    int64_t first;
    int count, head;
    Word *words;

    // Leaves `margin` words of shared memory below the tile.
    __device__ Stretch(const Word *x, int64_t first, int count, int margin) : first(first), count(count) {
        int shift = static_cast<int>(reinterpret_cast<uintptr_t>(x + first) / sizeof(Word) % VECTOR);
        head = min((VECTOR - shift) % VECTOR, count);
        words = dynamic_shared<Word>() + (margin + VECTOR - 1) / VECTOR * VECTOR + shift;
    }

    template <typename Move>
    __device__ void move(Move move_at) const {
        int end = head + (count - head) / VECTOR * VECTOR;
#pragma unroll 4
        for (int i = head + threadIdx.x * VECTOR; i < end; i += blockDim.x * VECTOR)
            move_at(i, int4{});
        int loose = threadIdx.x < head ? threadIdx.x : end + threadIdx.x - head;
        if (loose < count)
            move_at(loose, Word{});
    }
};

// The tile is `rows` rows, after `before` elements in the direction of the scan. Rows
// past its end are scanned too, and their results are dropped. `scan` takes the thread's run and a writer.
template <typename Word, typename Scan>
__device__ void with_flat_tile(const scan_call &call, const Tiles &tiles, const Place &place, int64_t before,
                               int rows, Scan scan) {
    int count = rows * tiles.cols;
    const Word *x = static_cast<const Word *>(call.x);
    Word *y = static_cast<Word *>(call.y);
    int64_t left = call.outer * call.length * call.inner - before;
    Stretch<Word> tile(x, call.reverse ? left - count : before, count,
                       call.reverse ? tiles.runs * RUN<Word> * tiles.cols - count : 0);
    tile.move(
        [&](int i, auto unit) { __pipeline_memcpy_async(tile.words + i, x + tile.first + i, sizeof unit); });
    if (tiles.tails) { // keeps memory busy while tiles wait for each other
        constexpr int LINE = LINE_BYTES / sizeof(Word);
        int64_t later = int64_t{SCAN_PREFETCH_TILES} * count;
        for (int i = threadIdx.x * LINE; i < count && later + i < left; i += blockDim.x * LINE)
            prefetch(x + (call.reverse ? left - 1 - later - i : before + later + i));
    }
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();

    int offset = place.run * RUN<Word> * tiles.cols + place.col;
    Word *own = tile.words + (call.reverse ? count - 1 - offset : offset);
    int step = call.reverse ? -tiles.cols : tiles.cols;
    scan(Run<Word>{own, step, rows - place.run * RUN<Word>},
         [&](int i, Word result) { own[i * step] = result; });
    __syncthreads();
    tile.move([&](int i, auto unit) {
        using Unit = decltype(unit);
        *reinterpret_cast<Unit *>(y + tile.first + i) = *reinterpret_cast<Unit *>(tile.words + i);
    });
}

template <typename M, bool IS_PLAIN>
__global__ void __launch_bounds__(SCAN_TILE_THREADS,
                                  resident_blocks(SCAN_TILE_THREADS, M::PARTS == 1 ? 6 : 5))
    scan_flat_tiles(scan_call call, Tiles tiles) {
    using Word = typename M::Word;
    Place place = find_place(tiles);
    prefetch_marks<IS_PLAIN>(tiles, place);
    int64_t top = int64_t{place.down} * tiles.rows;
    int rows = static_cast<int>(min(call.outer * call.length - top, int64_t{tiles.rows}));
    with_flat_tile<Word>(call, tiles, place, top * tiles.cols, rows, [&](Run<Word> run, auto write) {
        scan_tile<M, IS_PLAIN>(call, tiles, place, run, write);
    });
}

// With many slabs, a block takes one of them through all its tiles, and waits for no other.
template <typename M>
__global__ void __launch_bounds__(SCAN_TILE_THREADS, resident_blocks(SCAN_TILE_THREADS, 5))
    scan_slabs(scan_call call, Tiles tiles) {
    using Word = typename M::Word;
    __shared__ BlockTotals<M> totals;
    Place place = find_place(tiles);
    scan_total total = M::identity(); // the last run's is that of the tiles so far
    for (int64_t top = 0; top < call.length; top += tiles.rows) {
        int rows = static_cast<int>(min(call.length - top, int64_t{tiles.rows}));
        if (place.run == tiles.runs - 1)
            totals.put(place.col, total);
        __syncthreads();
        scan_total carry = totals.get(place.col);
        auto scan = [&](Run<Word> run, auto write) {
            bool has_run = place.run < tiles.runs;
            scan_total tail = has_run ? total_of_run<M>(run.words, run.step) : M::identity();
            total = M::join(carry, join_runs(tiles, totals, tail, place.run, place.run));
            if (has_run)
                total = scan_run<M>(call, run, 0, total, write);
        };
        with_flat_tile<Word>(call, tiles, place, (blockIdx.x * call.length + top) * tiles.cols, rows, scan);
    }
}

} // namespace

void gpu_scan_flat_tiles(backend *backend, const scan_call &call, const Tiles &tiles, Grid grid) {
    with_monoid(call, [&](auto monoid) {
        using M = decltype(monoid);
        launch(backend, "scan_flat_tiles",
               is_plain(call) ? scan_flat_tiles<M, true> : scan_flat_tiles<M, false>, grid, call, tiles);
    });
}

void gpu_scan_slabs(backend *backend, const scan_call &call, const Tiles &tiles, Grid grid) {
    with_monoid(call, [&](auto monoid) {
        launch(backend, "scan_slabs", scan_slabs<decltype(monoid)>, grid, call, tiles);
    });
}
