// Scans of any shape. A block owns a tile of the stacked slabs in shared memory: whole rows if they are
// narrow, else a strip of columns. A thread owns RUN consecutive rows of one column. RUN is one more than a
// multiple of the banks, so the threads of a warp meet different banks at any width, with no padding.
// Speed: memory, as long as enough tiles are resident to hide the wait for their prefixes.
#include "cuda/scan/tails.cuh"

#include <cuda_pipeline_primitives.h>

namespace {

constexpr int VECTOR_BYTES = 16;

template <typename Word>
constexpr int RUN = 128 / sizeof(Word) + 1;

// Moves a tile that is one stretch of memory, in vectors. It keeps its alignment in shared memory.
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

// Calls `write` with each row's number and result.
template <typename M, typename Write>
__device__ void scan_run(const typename M::Word *own, int step, unsigned starts, bool exclusive,
                         scan_total total, Write write) {
#pragma unroll
    for (int i = 0; i < RUN<typename M::Word>; i++) {
        if (i > 0 && starts >> (i - 1) & 1)
            total = M::identity();
        typename M::Word result;
        total = M::step(exclusive, total, own[i * step], &result);
        write(i, result);
    }
}

__device__ Place find_place(const Tiles &tiles) {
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
template <typename M, typename Write>
__device__ void scan_tile(const scan_call &call, const Tiles &tiles, const Place &place,
                          const typename M::Word *own, int step, Write write) {
    constexpr int ROWS = RUN<typename M::Word>;
    __shared__ Board<M> board;
    bool has_run = place.run < tiles.runs;
    int64_t top = int64_t{place.down} * tiles.rows;
    int64_t tile_behind = tiles.tails ? top % call.length : 0;
    Lines<ROWS> lines(call, tiles, tile_behind + place.run * ROWS);
    scan_total total = M::identity();
    if (tiles.tails || call.length > ROWS || ROWS % static_cast<int>(call.length) != 0) {
        scan_total tail = has_run ? tail_of_run<M>(own, step, lines.starts) : M::identity();
        total = join_runs(tiles, board, tail, lines.behind, lines.starts ? 0 : lines.behind);
        if (tiles.tails) {
            bool line_starts_here = tile_behind == 0 || tile_behind + tiles.rows > call.length;
            unsigned start_tile = place.down - static_cast<unsigned>(ceil_div(tile_behind, tiles.rows));
            scan_total prefix = look_back(tiles, place, board, start_tile,
                                          lines.starts ? tail : M::join(total, tail), line_starts_here);
            if (lines.behind > place.run)
                total = M::join(prefix, total);
        }
    }
    int64_t col = int64_t{place.across} * tiles.cols + place.col;
    if (call.carry && col < call.inner)
        total = M::join(call.carry[call.reverse ? call.inner - 1 - col : col], total);
    if (has_run)
        scan_run<M>(own, step, lines.starts, call.exclusive, total, write);
}

// Rows past the end of a tile are scanned too, and their results are dropped.
template <typename M>
__global__ void __launch_bounds__(SCAN_TILE_THREADS, M::PARTS == 1 ? 6 : 5)
    scan_flat_tiles(scan_call call, Tiles tiles) {
    using Word = typename M::Word;
    const Word *x = static_cast<const Word *>(call.x);
    Word *y = static_cast<Word *>(call.y);
    Place place = find_place(tiles);
    int64_t before = int64_t{place.down} * (tiles.rows * tiles.cols);
    int64_t left = call.outer * call.length * call.inner - before;
    int count = static_cast<int>(min(left, int64_t{tiles.rows * tiles.cols}));
    Stretch<Word> tile(x, call.reverse ? left - count : before, count,
                       call.reverse ? tiles.runs * RUN<Word> * tiles.cols - count : 0);
    tile.move(
        [&](int i, auto unit) { __pipeline_memcpy_async(tile.words + i, x + tile.first + i, sizeof unit); });
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();

    int offset = place.run * RUN<Word> * tiles.cols + place.col;
    Word *own = tile.words + (call.reverse ? count - 1 - offset : offset);
    int step = call.reverse ? -tiles.cols : tiles.cols;
    scan_tile<M>(call, tiles, place, own, step, [&](int i, Word result) { own[i * step] = result; });
    __syncthreads();
    tile.move([&](int i, auto unit) {
        *reinterpret_cast<decltype(unit) *>(y + tile.first + i) =
            *reinterpret_cast<decltype(unit) *>(tile.words + i);
    });
}

// A thread moves its own run, so that shared memory is only a place to wait in.
template <typename M>
__global__ void __launch_bounds__(SCAN_TILE_THREADS, M::PARTS == 1 ? 6 : 5)
    scan_strips(scan_call call, Tiles tiles) {
    using Word = typename M::Word;
    Place place = find_place(tiles);
    int64_t all_rows = call.outer * call.length;
    int64_t top = int64_t{place.down} * tiles.rows;
    int64_t col = int64_t{place.across} * tiles.cols + place.col;
    int rows = static_cast<int>(min(all_rows - top, int64_t{tiles.rows})) - place.run * RUN<Word>;
    rows = col < call.inner ? rows : 0;
    int64_t index = (top + place.run * RUN<Word>)*call.inner + col;
    index = call.reverse ? all_rows * call.inner - 1 - index : index;
    int64_t step = call.reverse ? -call.inner : call.inner;
    Word *own = dynamic_shared<Word>() + threadIdx.x;
    const Word *x = static_cast<const Word *>(call.x) + index;
#pragma unroll
    for (int i = 0; i < RUN<Word>; i++, x += step)
        if (i < rows)
            __pipeline_memcpy_async(own + i * SCAN_TILE_THREADS, x, sizeof(Word));
    __pipeline_commit();
    __pipeline_wait_prior(0);
    Word *y = static_cast<Word *>(call.y) + index;
    scan_tile<M>(call, tiles, place, own, SCAN_TILE_THREADS, [&](int i, Word result) {
        if (i < rows)
            *y = result;
        y += step;
    });
}

// As many columns as leave room for whole lines, if that is at least a warp's width.
int strip_cols(const scan_call &call, int run) {
    int64_t most = SCAN_TILE_THREADS / ceil_div(call.length, run);
    if (call.inner <= max_size(most, SCAN_FLAT_COLS))
        return static_cast<int>(call.inner);
    int64_t strip = SCAN_STRIP_BYTES / dtype_size(call.type);
    return static_cast<int>(ceil_div(call.inner, ceil_div(call.inner, strip)));
}

Tiles cut_tiles(const scan_call &call, int run) {
    Tiles tiles = {.cols = strip_cols(call, run)};
    tiles.runs = SCAN_TILE_THREADS / tiles.cols;
    tiles.rows = tiles.runs * run;
    if (call.length <= tiles.rows) {
        tiles.rows -= static_cast<int>(tiles.rows % call.length);
        tiles.runs = static_cast<int>(ceil_div(tiles.rows, run));
    }
    tiles.col_divider = static_cast<unsigned>(ceil_div(1 << 16, tiles.cols));
    for (int64_t row = 0; row < 32; row += call.length)
        tiles.line_starts |= 1U << row;
    tiles.down = ceil_div(call.outer * call.length, tiles.rows);
    tiles.across = static_cast<unsigned>(ceil_div(call.inner, tiles.cols));
    tiles.is_flat =
        tiles.across == 1 &&
        (reinterpret_cast<uintptr_t>(call.x) - reinterpret_cast<uintptr_t>(call.y)) % VECTOR_BYTES == 0;
    tiles.log_radix = static_cast<int>(clamp_size(ceil_log2(tiles.runs) - SCAN_RADIX_SHIFT, 2, 6));
    return tiles;
}

template <typename M>
void scan_with(backend *backend, const scan_call &call) {
    using Word = typename M::Word;
    Tiles tiles = cut_tiles(call, RUN<Word>);
    Scratch scratch(backend);
    if (call.length > tiles.rows) {
        int64_t nodes = 0;
        for (int64_t down = tiles.down; down > 0; down >>= tiles.log_radix)
            nodes += down + 1;
        int64_t slots = nodes * tiles.across * tiles.cols * M::PARTS;
        tiles.tails = scratch.filled<ulonglong2>(slots + 1, 0);
        if (backend_failed(backend))
            return;
        tiles.ticket = reinterpret_cast<unsigned *>(tiles.tails + slots);
    }
    int threads = static_cast<int>(round_up(tiles.runs * tiles.cols, WARP));
    int64_t words = (tiles.is_flat ? threads : SCAN_TILE_THREADS) * RUN<Word>;
    launch(backend, "scan_tiles", tiles.is_flat ? scan_flat_tiles<M> : scan_strips<M>,
           {tiles.down * tiles.across, threads, words * int64_t{sizeof(Word)} + 2 * VECTOR_BYTES}, call,
           tiles);
}

} // namespace

void gpu_scan_by_tiles(backend *backend, const scan_call &call) {
    with_monoid(call, [&](auto monoid) { scan_with<decltype(monoid)>(backend, call); });
}
