// Scans by tiles, for any shape. A block owns a tile of the stacked slabs in shared memory: whole rows if
// they are narrow, else a strip of columns. A thread owns RUN consecutive rows of one column. RUN is one more
// than a multiple of the banks, so the threads of a warp meet different banks at any width, with no padding.
// Speed: memory, as long as enough tiles are resident to hide the wait for their prefixes.
#pragma once

#include "cuda/scan/tails.cuh"

#include <cuda_pipeline_primitives.h>

constexpr int VECTOR_BYTES = 16;
constexpr int BANK_ROW_BYTES = 128;

template <typename Word>
constexpr int RUN = BANK_ROW_BYTES / sizeof(Word) + 1;

// Only flat tiles and strips take other calls, in kernels of their own, since that costs registers.
inline bool is_plain(const scan_call &call) {
    return !call.segments && !call.skips_nan;
}

// Each takes a grid with a block per tile.
void gpu_scan_flat_tiles(backend *backend, const scan_call &call, const Tiles &tiles, Grid grid);
void gpu_scan_strips(backend *backend, const scan_call &call, const Tiles &tiles, Grid grid);

// Fills in what the tiles need to know of the call's segments.
void gpu_scan_mark_segments(backend *backend, Scratch &scratch, const scan_call &call, Tiles *tiles,
                            Grid grid);

// With a block per slab.
void gpu_scan_slabs(backend *backend, const scan_call &call, const Tiles &tiles, Grid grid);

// Where a thread's rows lie in their lines.
template <int ROWS>
struct Lines {
    unsigned starts = 0; // bit i says that row i + 1 starts a line
    int behind;          // earlier runs with rows of the line of its first row

    __device__ Lines(const scan_call &call, const Tiles &tiles, int64_t position) {
        constexpr int64_t FAR = 1 << 20; // past any tile
        if (position >= call.length)
            position = static_cast<int>(position - call.length) % static_cast<int>(min(call.length, FAR));
        behind = (static_cast<int>(min(position, FAR)) + ROWS - 1) / ROWS;
        if (call.length - position < ROWS)
            starts = (tiles.line_starts << (call.length - position - 1)) & (~0U >> (33 - ROWS));
    }
};

// In two halves, because other tiles wait for this.
template <typename M>
__device__ scan_total total_of_run(const typename M::Word *own, int step) {
    constexpr int HALF = RUN<typename M::Word> / 2;
    scan_total first = M::identity();
    scan_total second = M::take(M::identity(), own[HALF * step]);
#pragma unroll
    for (int i = 0; i < HALF; i++) {
        first = M::take(first, own[i * step]);
        second = M::take(second, own[(HALF + 1 + i) * step]);
    }
    return M::join(first, second);
}

template <typename M>
__device__ scan_total tail_of_run(const typename M::Word *own, int step, unsigned starts) {
    scan_total tail = M::identity();
    int last_start = 32 - __clz(starts);
#pragma unroll
    for (int i = 0; i < RUN<typename M::Word>; i++)
        if (i >= last_start)
            tail = M::take(tail, own[i * step]);
    return tail;
}

// A thread's run in shared memory. Those of its rows that lie past the tile's end hold anything.
template <typename Word>
struct Run {
    Word *words;
    int step, rows;
};

// Calls `write` with each row's number and result, and returns the last total.
template <typename M, typename Write>
__device__ scan_total scan_run(const scan_call &call, Run<typename M::Word> run, unsigned starts,
                               scan_total total, Write write) {
    unsigned wraps = 0; // a bit for each row, the last one lowest
#pragma unroll
    for (int i = 0; i < RUN<typename M::Word>; i++) {
        if (i > 0 && starts >> (i - 1) & 1)
            total = M::identity();
        typename M::Word result;
        typename M::Word word = run.words[i * run.step];
        wraps = wraps << 1 | M::wraps(total, word);
        if constexpr (M::CAN_WRAP) // or the compiler keeps every row's operands for the end, and spills them
            asm volatile("" : "+r"(wraps)::"memory");
        total = M::step(call.exclusive, total, word, &result);
        write(i, result);
    }
    report_wrap(call, wraps >> min(max(RUN<typename M::Word> - run.rows, 0), 31) != 0);
    return total;
}

__device__ inline int64_t mark_index(const Tiles &tiles, const Place &place) {
    return (int64_t{place.down} * tiles.across + place.across) * blockDim.x + threadIdx.x;
}

__device__ inline int64_t column_index(const Tiles &tiles, const Place &place) {
    return (int64_t{place.down} * tiles.across + place.across) * tiles.cols + place.col;
}

template <bool IS_PLAIN>
__device__ void prefetch_marks(const Tiles &tiles, const Place &place) {
    if (!IS_PLAIN && tiles.run_marks)
        prefetch(tiles.run_marks + mark_index(tiles, place));
}

template <typename M>
__device__ void replace_nans(Run<typename M::Word> run) {
    for (int i = 0; i < min(run.rows, RUN<typename M::Word>); i++)
        if (run.words[i * run.step] != run.words[i * run.step])
            run.words[i * run.step] = static_cast<typename M::Word>(M::identity().real);
}

__device__ inline Place find_place(const Tiles &tiles) {
    __shared__ unsigned ticket;
    if (tiles.ticket) {
        if (threadIdx.x == 0)
            ticket = atomicAdd(tiles.ticket, 1);
        __syncthreads();
    }
    unsigned tile = tiles.ticket ? ticket : blockIdx.x;
    int run = tiles.over_cols(threadIdx.x);
    return {static_cast<int>(threadIdx.x) - run * tiles.cols, run, tile / tiles.across, tile % tiles.across};
}

// Scans a thread's run once its tile is in shared memory. The whole block calls this.
template <typename M, bool IS_PLAIN, typename Write>
__device__ void scan_tile(const scan_call &call, const Tiles &tiles, const Place &place,
                          Run<typename M::Word> run, Write write) {
    constexpr int ROWS = RUN<typename M::Word>;
    __shared__ BlockTotals<M> totals;
    bool has_run = place.run < tiles.runs;
    int64_t top = int64_t{place.down} * tiles.rows;
    int64_t tile_behind = tiles.tails ? top % call.length : 0;
    bool is_one_line = tile_behind + tiles.rows <= call.length;
    Lines<ROWS> lines(call, tiles, tile_behind + place.run * ROWS);
    int64_t segment_tile = 0; // as in start_tiles
    bool has_segments = !IS_PLAIN && tiles.run_marks;
    if (has_segments) {
        uint2 marks = tiles.run_marks[mark_index(tiles, place)];
        segment_tile = tiles.start_tiles ? tiles.start_tiles[column_index(tiles, place)] : 0;
        lines.starts = marks.x;
        lines.behind = static_cast<int>(marks.y);
        is_one_line = __all_sync(ALL_LANES, marks.x == 0);
    }
    if (!IS_PLAIN && M::IS_REAL && call.skips_nan && has_run)
        replace_nans<M>(run);
    scan_total total = M::identity();
    if (tiles.tails || has_segments || call.length > ROWS || ROWS % static_cast<int>(call.length) != 0) {
        scan_total tail = !has_run      ? M::identity()
                          : is_one_line ? total_of_run<M>(run.words, run.step)
                                        : tail_of_run<M>(run.words, run.step, lines.starts);
        total = join_runs(tiles, totals, tail, lines.behind, lines.starts ? 0 : lines.behind);
        if (tiles.tails) {
            bool starts_here =
                IS_PLAIN ? tile_behind == 0 || !is_one_line : lines.starts || lines.behind <= place.run;
            unsigned line_tile = place.down - static_cast<unsigned>(ceil_div(tile_behind, tiles.rows));
            unsigned start_tile = has_segments && segment_tile > line_tile
                                      ? static_cast<unsigned>(segment_tile - 1)
                                      : line_tile;
            scan_total prefix = look_back(tiles, place, totals, start_tile, line_tile,
                                          lines.starts ? tail : M::join(total, tail), starts_here);
            if (lines.behind > place.run)
                total = M::join(prefix, total);
        }
    }
    int64_t col = int64_t{place.across} * tiles.cols + place.col;
    if (call.carry && col < call.inner && (!has_segments || (segment_tile <= 0 && lines.behind > place.run)))
        total = M::join(call.carry[call.reverse ? call.inner - 1 - col : col], total);
    if (has_run && is_one_line)
        scan_run<M>(call, run, 0, total, write);
    else if (has_run)
        scan_run<M>(call, run, lines.starts, total, write);
}
