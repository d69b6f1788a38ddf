// Scans in one pass over memory, with sums in an order that depends on the shape alone. Speed: memory.
//
// walk_lines is for many lines side by side: a thread owns a line, and a warp reads a run of neighbours.
//
// scan_tiles is for every other shape. The slabs are stacked into one matrix, and a block owns a tile of up
// to 32 of its columns; a thread owns RUN consecutive rows of one column. A "tail" is the total of some rows
// from the last start of a line among them. Tails are joined across a warp, then across the block, then
// across tiles: each tile publishes its tail, the last of every RADIX tiles also that of all of them, and so
// on up. A tile's prefix is then a fixed sum of at most RADIX - 1 published tails per level.
#include "cuda/kernels.cuh"

#include <type_traits>

namespace {

constexpr int THREADS = 256;
constexpr int WARPS = THREADS / WARP;
constexpr int RUN = 16;
constexpr int TILE = THREADS * RUN;
constexpr int LOG_RADIX = 5;
constexpr int RADIX = 1 << LOG_RADIX;

template <dtype TYPE, scan_op OP>
struct Monoid {
    using Word =
        std::conditional_t<TYPE == DTYPE_F32, float, std::conditional_t<TYPE == DTYPE_F64, double, uint64_t>>;

    static __device__ scan_total identity() {
        return scan_identity(TYPE, OP);
    }
    static __device__ scan_total join(scan_total a, scan_total b) {
        return scan_combine(TYPE, OP, a, b);
    }
    static __device__ scan_total of(Word word) {
        return scan_load(TYPE, &word, 0);
    }
    static __device__ scan_total step(bool exclusive, scan_total total, Word word, Word *out) {
        return scan_step(TYPE, OP, exclusive, total, of(word), out, 0);
    }
    static __device__ scan_total start(const scan_call &call, int64_t col) {
        return call.carry_in ? call.carry_in[col] : identity();
    }
    static __device__ void finish(const scan_call &call, int64_t col, scan_total total) {
        if (call.carry_out)
            call.carry_out[col] = scan_carry(TYPE, OP, total);
    }
    static __device__ scan_total from_lane(scan_total total, int lane) {
        total.integer = __shfl_sync(ALL_LANES, total.integer, lane);
        total.extra = scan_uses_extra(TYPE, OP) ? __shfl_sync(ALL_LANES, total.extra, lane) : 0;
        return total;
    }
};

template <typename M>
__global__ void __launch_bounds__(THREADS) walk_lines(scan_call call) {
    constexpr int IN_FLIGHT = 8;
    using Word = typename M::Word;
    int64_t step = call.reverse ? -call.inner : call.inner;
    for (int64_t line = grid_thread(); line < call.outer * call.inner; line += grid_threads()) {
        int64_t col = line % call.inner;
        int64_t index =
            (line / call.inner * call.length + (call.reverse ? call.length - 1 : 0)) * call.inner + col;
        scan_total total = M::start(call, col);
        for (int64_t left = call.length; left > 0; left -= IN_FLIGHT, index += IN_FLIGHT * step) {
            Word words[IN_FLIGHT];
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++)
                words[i] = i < left ? static_cast<const Word *>(call.x)[index + i * step] : Word{0};
#pragma unroll
            for (int i = 0; i < IN_FLIGHT; i++)
                if (i < left)
                    total = M::step(call.exclusive, total, words[i],
                                    static_cast<Word *>(call.y) + index + i * step);
        }
        M::finish(call, col, total);
    }
}

struct Tiles {
    int log_cols;         // of a tile
    int64_t rows;         // of the stacked matrix, counted in the direction of the scan
    int64_t down, across; // tiles
    unsigned *ticket;     // tiles are taken in order, so a tile only waits for ones that are running
    scan_total *tails;    // per node and column; the nodes of level 0 first, then those of level 1, ...
    unsigned *published;  // per node
};

// A thread's place in its tile.
struct Place {
    int cols, col; // within the tile
    int run;       // among the threads of its column
    int64_t down, across;
};

// Joins, per column, what all threads of the block hold. Every thread gets its column's result.
template <typename M>
__device__ scan_total join_block(scan_total total, const Place &place, scan_total (&per_warp)[WARPS][WARP]) {
    int lane = threadIdx.x % WARP;
    for (int distance = WARP / 2; distance >= place.cols; distance /= 2)
        total = M::join(total, M::from_lane(total, lane ^ distance));
    __syncthreads();
    if (lane < place.cols)
        per_warp[threadIdx.x / WARP][lane] = total;
    __syncthreads();
    total = per_warp[0][place.col];
    for (int warp = 1; warp < WARPS; warp++)
        total = M::join(total, per_warp[warp][place.col]);
    return total;
}

__device__ void publish(const Tiles &tiles, const Place &place, int64_t node, scan_total tail) {
    node = node * tiles.across + place.across;
    if (threadIdx.x < place.cols) {
        tiles.tails[node * place.cols + place.col] = tail;
        __threadfence();
    }
    if (threadIdx.x < WARP)
        __syncwarp();
    if (threadIdx.x == 0) {
        __threadfence();
        atomicExch(&tiles.published[node], 1);
    }
}

__device__ scan_total await(const Tiles &tiles, const Place &place, int64_t node) {
    node = node * tiles.across + place.across;
    while (*static_cast<volatile unsigned *>(&tiles.published[node]) == 0)
        __nanosleep(20);
    __threadfence();
    const scan_total *stored = &tiles.tails[node * place.cols + place.col];
    scan_total tail;
    tail.integer = __ldcg(&stored->integer);
    tail.extra = __ldcg(&stored->extra);
    return tail;
}

// The total of the line that runs into this tile from `start_tile`, up to the tile. Also publishes this
// tile's tail, and that of each group of tiles that it completes. `tail_is_own` says that a line starts here.
template <typename M>
__device__ scan_total look_back(const Tiles &tiles, const Place &place, int64_t start_tile, scan_total tail,
                                bool tail_is_own, scan_total (&per_warp)[WARPS][WARP]) {
    scan_total prefix = M::identity();
    int runs = THREADS / place.cols;
    int64_t level_start = 0;
    bool completes = true;
    for (int shift = 0; completes || (place.down >> shift) > (start_tile >> shift); shift += LOG_RADIX) {
        int64_t own = place.down >> shift;
        if (completes)
            publish(tiles, place, level_start + own, tail_is_own ? tail : M::join(prefix, tail));
        int64_t first = max_size(own / RADIX * RADIX, start_tile >> shift);
        if (first < own) {
            scan_total part = M::identity();
            for (int64_t node = first + place.run; node < own; node += runs)
                part = M::join(part, await(tiles, place, level_start + node));
            prefix = M::join(join_block<M>(part, place, per_warp), prefix);
        }
        completes &= own % RADIX == RADIX - 1;
        level_start += (tiles.down >> shift) + 1;
    }
    return prefix;
}

// A run is padded by one row, so that the threads of a warp meet different banks.
__device__ int slot_of(int row, int col, int log_cols) {
    return ((row + row / RUN) << log_cols) + col;
}

template <typename M, bool STORE>
__device__ void move_tile(const scan_call &call, const Tiles &tiles, const Place &place,
                          typename M::Word *words) {
    using Word = typename M::Word;
    int64_t col = (place.across << tiles.log_cols) + place.col;
    int runs = THREADS >> tiles.log_cols;
#pragma unroll
    for (int i = 0; i < RUN; i++) {
        int local_row = i * runs + place.run;
        int64_t row = place.down * runs * RUN + local_row;
        bool inside = row < tiles.rows && col < call.inner;
        int64_t index = (call.reverse ? tiles.rows - 1 - row : row) * call.inner + col;
        Word &word = words[slot_of(local_row, place.col, tiles.log_cols)];
        if (!STORE)
            word = inside ? static_cast<const Word *>(call.x)[index] : Word{0};
        else if (inside)
            static_cast<Word *>(call.y)[index] = word;
    }
}

// Turns each thread's tail into the total, within the tile, of the line that runs into its rows.
// `behind` is how many of that line's rows come before the thread's, and `reach` the same for its last row.
template <typename M>
__device__ scan_total join_runs(scan_total tail, const Place &place, int64_t behind, int64_t reach,
                                scan_total (&per_warp)[WARPS][WARP], scan_total (&tile_tails)[WARP]) {
    int lane = threadIdx.x % WARP;
    int warp = threadIdx.x / WARP;
    int warp_runs = WARP / place.cols;
    int run_in_warp = lane / place.cols;
    for (int distance = 1; distance < warp_runs; distance *= 2) {
        scan_total earlier = M::from_lane(tail, lane - distance * place.cols);
        if (run_in_warp >= distance && reach >= distance * RUN)
            tail = M::join(earlier, tail);
    }
    if (run_in_warp == warp_runs - 1)
        per_warp[warp][place.col] = tail;
    scan_total previous = M::from_lane(tail, lane - place.cols);
    __syncthreads();
    scan_total before = run_in_warp > 0 ? previous : M::identity();
    for (int back = 1; back <= warp && behind > (run_in_warp + (back - 1) * warp_runs) * RUN; back++)
        before = M::join(per_warp[warp - back][place.col], before);
    if (threadIdx.x >= THREADS - place.cols) {
        for (int back = 1; back <= warp && reach >= back * warp_runs * RUN; back++)
            tail = M::join(per_warp[warp - back][place.col], tail);
        tile_tails[place.col] = tail;
    }
    __syncthreads();
    return before;
}

template <typename M>
__global__ void __launch_bounds__(THREADS) scan_tiles(scan_call call, Tiles tiles) {
    __shared__ typename M::Word words[TILE + THREADS];
    __shared__ scan_total per_warp[WARPS][WARP];
    __shared__ scan_total tile_tails[WARP];
    __shared__ unsigned ticket;
    if (threadIdx.x == 0)
        ticket = atomicAdd(tiles.ticket, 1);
    __syncthreads();
    int cols = 1 << tiles.log_cols;
    Place place = {
        cols, static_cast<int>(threadIdx.x & (cols - 1)), static_cast<int>(threadIdx.x >> tiles.log_cols),
        ticket / static_cast<unsigned>(tiles.across), ticket % static_cast<unsigned>(tiles.across)};
    move_tile<M, false>(call, tiles, place, words);
    __syncthreads();

    int tile_rows = TILE >> tiles.log_cols;
    int64_t top = place.down * tile_rows;
    int64_t tile_behind = top % call.length;
    int64_t behind = (top + place.run * RUN) % call.length;
    int64_t col = min_size((place.across << tiles.log_cols) + place.col, call.inner - 1);
    scan_total start = M::start(call, col);
    typename M::Word *own = &words[slot_of(place.run * RUN, place.col, tiles.log_cols)];

    scan_total tail = M::identity();
    int64_t position = behind;
    int64_t reach = 0;
#pragma unroll
    for (int i = 0; i < RUN; i++) {
        tail = M::join(position == 0 ? start : tail, M::of(own[i * cols]));
        reach = position;
        position = position + 1 == call.length ? 0 : position + 1;
    }
    scan_total total = join_runs<M>(tail, place, behind, reach, per_warp, tile_tails);
    bool line_starts_here = tile_behind == 0 || tile_behind + tile_rows > call.length;
    scan_total prefix = look_back<M>(tiles, place, (top - tile_behind) / tile_rows, tile_tails[place.col],
                                     line_starts_here, per_warp);
    if (behind > place.run * RUN)
        total = M::join(prefix, total);

    int64_t last = tiles.rows - 1 - (top + place.run * RUN);
    position = behind;
#pragma unroll
    for (int i = 0; i < RUN; i++) {
        total = M::step(call.exclusive, position == 0 ? start : total, own[i * cols], &own[i * cols]);
        if (i == last && (place.across << tiles.log_cols) + place.col < call.inner)
            M::finish(call, col, total);
        position = position + 1 == call.length ? 0 : position + 1;
    }
    __syncthreads();
    move_tile<M, true>(call, tiles, place, words);
}

template <typename M>
void scan_with(backend *backend, const scan_call &call) {
    if (call.inner >= WARP &&
        (call.outer * call.inner >= SCAN_WALK_COLUMNS || call.length <= SCAN_WALK_LENGTH)) {
        launch(backend, "walk_lines", walk_lines<M>, striding_grid(backend, call.outer * call.inner), call);
        return;
    }
    Tiles tiles = {.log_cols = ceil_log2(min_size(call.inner, WARP)), .rows = call.outer * call.length};
    tiles.down = ceil_div(tiles.rows, TILE >> tiles.log_cols);
    tiles.across = ceil_div(call.inner, int64_t{1} << tiles.log_cols);
    int64_t nodes = 0;
    for (int shift = 0; shift < 64; shift += LOG_RADIX)
        nodes += ((tiles.down >> shift) + 1) * tiles.across;
    Scratch scratch(backend);
    tiles.tails = scratch.array<scan_total>(nodes << tiles.log_cols);
    tiles.published = scratch.filled<unsigned>(nodes + 1, 0);
    if (backend_failed(backend))
        return;
    tiles.ticket = tiles.published + nodes;
    launch(backend, "scan_tiles", scan_tiles<M>, {tiles.down * tiles.across, THREADS}, call, tiles);
}

template <dtype TYPE>
void scan_type(backend *backend, const scan_call &call) {
    if (call.op == SCAN_SUM)
        scan_with<Monoid<TYPE, SCAN_SUM>>(backend, call);
    else if (call.op == SCAN_PROD)
        scan_with<Monoid<TYPE, SCAN_PROD>>(backend, call);
    else if (call.op == SCAN_MIN)
        scan_with<Monoid<TYPE, SCAN_MIN>>(backend, call);
    else
        scan_with<Monoid<TYPE, SCAN_MAX>>(backend, call);
}

} // namespace

void gpu_scan(backend *backend, const scan_call *call) {
    if (call->type == DTYPE_F32)
        scan_type<DTYPE_F32>(backend, *call);
    else if (call->type == DTYPE_F64)
        scan_type<DTYPE_F64>(backend, *call);
    else if (call->type == DTYPE_I64)
        scan_type<DTYPE_I64>(backend, *call);
    else
        scan_type<DTYPE_U64>(backend, *call);
}
