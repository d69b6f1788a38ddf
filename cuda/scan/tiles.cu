// Scans of any shape. A block owns a tile of the stacked slabs in shared memory: whole rows if they are
// narrow, else a strip of columns. A thread owns RUN consecutive rows of one column. RUN is one more than a
// multiple of the banks, so the threads of a warp meet different banks at any width, with no padding.
// Speed: memory, as long as enough tiles are resident to hide the wait for their prefixes.
#include "cuda/scan/tails.cuh"

#include <cuda_pipeline_primitives.h>

namespace {

constexpr int VECTOR_BYTES = 16;
constexpr int LINE_BYTES = 128;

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

// Calls `write` with each row's number and result, and returns the last total.
template <typename M, typename Write>
__device__ scan_total scan_run(const typename M::Word *own, int step, unsigned starts, bool exclusive,
                               scan_total total, Write write) {
#pragma unroll
    for (int i = 0; i < RUN<typename M::Word>; i++) {
        if (i > 0 && starts >> (i - 1) & 1)
            total = M::identity();
        typename M::Word result;
        total = M::step(exclusive, total, own[i * step], &result);
        write(i, result);
    }
    return total;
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
    bool is_one_line = tile_behind + tiles.rows <= call.length;
    Lines<ROWS> lines(call, tiles, tile_behind + place.run * ROWS);
    scan_total total = M::identity();
    if (tiles.tails || call.length > ROWS || ROWS % static_cast<int>(call.length) != 0) {
        scan_total tail = !has_run      ? M::identity()
                          : is_one_line ? total_of_run<M>(own, step)
                                        : tail_of_run<M>(own, step, lines.starts);
        total = join_runs(tiles, board, tail, lines.behind, lines.starts ? 0 : lines.behind);
        if (tiles.tails) {
            bool line_starts_here = tile_behind == 0 || !is_one_line;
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
    if (has_run && is_one_line)
        scan_run<M>(own, step, 0, call.exclusive, total, write);
    else if (has_run)
        scan_run<M>(own, step, lines.starts, call.exclusive, total, write);
}

// A tile that is one stretch of memory: `count` elements, after `before` in the direction of the scan. Rows
// past its end are scanned too, and their results are dropped. `scan` takes the thread's run, its step and a
// writer.
template <typename Word, typename Scan>
__device__ void with_flat_tile(const scan_call &call, const Tiles &tiles, const Place &place, int64_t before,
                               int count, Scan scan) {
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
    scan(own, step, [&](int i, Word result) { own[i * step] = result; });
    __syncthreads();
    tile.move([&](int i, auto unit) {
        using Unit = decltype(unit);
        *reinterpret_cast<Unit *>(y + tile.first + i) = *reinterpret_cast<Unit *>(tile.words + i);
    });
}

template <typename M>
__global__ void __launch_bounds__(SCAN_TILE_THREADS, M::PARTS == 1 ? 6 : 5)
    scan_flat_tiles(scan_call call, Tiles tiles) {
    using Word = typename M::Word;
    Place place = find_place(tiles);
    int64_t top = int64_t{place.down} * tiles.rows;
    int rows = static_cast<int>(min(call.outer * call.length - top, int64_t{tiles.rows}));
    with_flat_tile<Word>(
        call, tiles, place, top * tiles.cols, rows * tiles.cols,
        [&](const Word *own, int step, auto write) { scan_tile<M>(call, tiles, place, own, step, write); });
}

// With many slabs, a block takes one of them through all its tiles, and waits for no other.
template <typename M>
__global__ void __launch_bounds__(SCAN_TILE_THREADS, 5) scan_slabs(scan_call call, Tiles tiles) {
    using Word = typename M::Word;
    __shared__ Board<M> board;
    Place place = find_place(tiles);
    scan_total total = M::identity(); // the last run's is that of the tiles so far
    for (int64_t top = 0; top < call.length; top += tiles.rows) {
        int rows = static_cast<int>(min(call.length - top, int64_t{tiles.rows}));
        if (place.run == tiles.runs - 1)
            board.put(place.col, total);
        __syncthreads();
        scan_total carry = board.get(place.col);
        auto scan = [&](const Word *own, int step, auto write) {
            bool has_run = place.run < tiles.runs;
            scan_total tail = has_run ? total_of_run<M>(own, step) : M::identity();
            total = M::join(carry, join_runs(tiles, board, tail, place.run, place.run));
            if (has_run)
                total = scan_run<M>(own, step, 0, call.exclusive, total, write);
        };
        with_flat_tile<Word>(call, tiles, place, (blockIdx.x * call.length + top) * tiles.cols,
                             rows * tiles.cols, scan);
    }
}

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

template <typename M>
__global__ void __launch_bounds__(SCAN_TILE_THREADS, 5) scan_strips(scan_call call, Tiles tiles) {
    using Word = typename M::Word;
    Place place = find_place(tiles);
    int64_t rows_left = call.outer * call.length - int64_t{place.down} * tiles.rows;
    int64_t cols_left = call.inner - int64_t{place.across} * tiles.cols;
    int rows = static_cast<int>(min(rows_left, int64_t{tiles.rows}));
    int cols = static_cast<int>(min(cols_left, int64_t{tiles.cols}));
    int64_t first = call.reverse ? (rows_left - rows) * call.inner + cols_left - cols
                                 : int64_t{place.down} * tiles.rows * call.inner + call.inner - cols_left;
    int margin = call.reverse ? tiles.runs * RUN<Word> - rows : 0;
    const Word *words = load_strip<Word>(call, tiles, first, rows, cols, margin * tiles.stride);
    int row = call.reverse ? rows - 1 - place.run * RUN<Word> : place.run * RUN<Word>;
    int col = call.reverse ? max(cols - 1 - place.col, 0) : place.col;
    int own_rows = place.col < cols ? rows - place.run * RUN<Word> : 0;
    int64_t step = call.reverse ? -call.inner : call.inner;
    Word *y = static_cast<Word *>(call.y) + first + row * call.inner + col;
    scan_tile<M>(call, tiles, place, words + row * tiles.stride + col,
                 call.reverse ? -tiles.stride : tiles.stride, [&](int i, Word result) {
                     if (i < own_rows)
                         *y = result;
                     y += step;
                 });
}

int strip_cols(const scan_call &call, int run) {
    int64_t with_whole_lines = SCAN_TILE_THREADS / ceil_div(call.length, run);
    int64_t widest =
        call.outer >= SCAN_MANY_SLABS ? SCAN_TILE_THREADS : max_size(with_whole_lines, SCAN_FLAT_COLS);
    int64_t strip = SCAN_STRIP_BYTES / dtype_size(call.type);
    return static_cast<int>(call.inner <= widest ? call.inner
                                                 : ceil_div(call.inner, ceil_div(call.inner, strip)));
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
    tiles.log_radix = static_cast<int>(clamp_size(ceil_log2(tiles.runs) + 1, 2, SCAN_MOST_LOG_RADIX));
    return tiles;
}

void make_tree(Scratch &scratch, int parts, Tiles *tiles) {
    int64_t nodes = 0;
    for (int64_t down = tiles->down; down > 0; down >>= tiles->log_radix)
        nodes += down + 1;
    int64_t slots = nodes * tiles->across * tiles->cols * parts;
    tiles->tails = scratch.filled<ulonglong2>(slots + 1, 0);
    tiles->ticket = tiles->tails ? reinterpret_cast<unsigned *>(tiles->tails + slots) : nullptr;
}

template <typename M>
void scan_with(backend *backend, const scan_call &call) {
    using Word = typename M::Word;
    constexpr int VECTOR = VECTOR_BYTES / sizeof(Word);
    Tiles tiles = cut_tiles(call, RUN<Word>);
    uintptr_t shift = reinterpret_cast<uintptr_t>(call.x) - reinterpret_cast<uintptr_t>(call.y);
    bool is_flat = tiles.across == 1 && shift % VECTOR_BYTES == 0;
    tiles.stride = tiles.cols + (is_flat ? 0 : VECTOR - 1);
    tiles.stride += static_cast<int>((call.inner - tiles.stride) & (VECTOR - 1));
    Grid grid = {tiles.down * tiles.across, static_cast<int>(round_up(tiles.runs * tiles.cols, WARP)),
                 int64_t{sizeof(Word)} * tiles.runs * RUN<Word> * tiles.stride + 3 * VECTOR_BYTES};
    Scratch scratch(backend);
    if (is_flat && call.length > tiles.rows && call.outer >= SCAN_MANY_SLABS) {
        grid.blocks = call.outer;
        launch(backend, "scan_slabs", scan_slabs<M>, grid, call, tiles);
        return;
    }
    if (call.length > tiles.rows)
        make_tree(scratch, M::PARTS, &tiles);
    launch(backend, "scan_tiles", is_flat ? scan_flat_tiles<M> : scan_strips<M>, grid, call, tiles);
}

} // namespace

void gpu_scan_by_tiles(backend *backend, const scan_call &call) {
    with_monoid(call, [&](auto monoid) { scan_with<decltype(monoid)>(backend, call); });
}
