// How the threads and blocks of a tiled scan learn what came before them.
//
// A "tail" is the total of some rows from the last start of a line among them. Tails are joined across a
// warp, then across the block, then across tiles: each tile publishes its tail, the last of every `radix`
// tiles also that of all of them, and so on up. A tile's prefix is then a fixed sum of fewer than `radix`
// published tails per level.
#pragma once

#include "cuda/scan/monoid.cuh"

// The slabs are stacked into one matrix, whose rows and columns are counted backwards in a reverse scan.
struct Tiles {
    int cols, runs, rows; // of a full tile; a run is one thread's rows
    unsigned col_divider; // turns a division by `cols` of a number to 256 into a product
    unsigned line_starts; // a bit at each multiple of the length
    int stride;           // between its rows in shared memory
    int64_t down;
    unsigned across;

    // NULL if tiles hold whole lines.
    unsigned *ticket;  // tiles are taken in order, so a tile only waits for ones that are running
    ulonglong2 *tails; // per node, part and column; the nodes of level 0 first, then those of level 1, ...
    int log_radix;

    // NULL without segments; see segments.cu.
    const uint2 *run_marks; // per thread of the grid: its Lines' `starts` and `behind`
    const int64_t
        *start_tiles; // per tile and column: 1 + the last earlier tile in which a segment starts, or less

    __device__ int over_cols(int number) const {
        return static_cast<int>(number * col_divider >> 16);
    }
};

// A thread's place in its tile, and the tile's own.
struct Place {
    int col, run;
    unsigned down, across;
};

// One total per thread, in shared memory.
template <typename M>
struct BlockTotals {
    uint64_t parts[M::PARTS][SCAN_TILE_THREADS];

    __device__ void put(int thread, scan_total total) {
        for (int i = 0; i < M::PARTS; i++)
            parts[i][thread] = M::part(total, i);
    }
    __device__ scan_total get(int thread) const {
        return M::of_parts([&](int i) { return parts[i][thread]; });
    }
};

// The total, within the tile, of the line that runs into this thread's rows. That line has rows in `behind`
// earlier runs, and the line of the thread's last row has them in `reach`. The whole block calls this.
template <typename M>
__device__ scan_total join_runs(const Tiles &tiles, BlockTotals<M> &totals, scan_total tail, int behind,
                                int reach) {
    for (int distance = 1; distance * tiles.cols < WARP; distance *= 2) {
        int lane = lane_id() - distance * tiles.cols;
        scan_total earlier =
            M::of_parts([&](int i) { return __shfl_sync(ALL_LANES, M::part(tail, i), lane); });
        if (lane >= 0 && reach >= distance)
            tail = M::join(earlier, tail);
    }
    __syncthreads();
    totals.put(threadIdx.x, tail);
    __syncthreads();
    scan_total before = M::identity();
    for (int thread = threadIdx.x - tiles.cols; thread >= 0 && behind > 0;) {
        before = M::join(totals.get(thread), before);
        int covered = tiles.over_cols(thread % WARP) + 1;
        behind -= covered;
        thread -= covered * tiles.cols;
    }
    return before;
}

// Each half of a part travels with a mark, in one 64-bit word, so that no fence is needed.
template <typename M>
struct Tree {
    static constexpr uint64_t MARK = uint64_t{1} << 32;
    const Tiles &tiles;
    const Place &place;

    __device__ ulonglong2 *slot(int64_t node, int part) const {
        return tiles.tails + ((node * tiles.across + place.across) * M::PARTS + part) * tiles.cols +
               place.col;
    }

    __device__ void publish(int64_t node, scan_total tail) const {
        for (int i = 0; i < M::PARTS; i++)
            store_volatile(slot(node, i), {M::part(tail, i) % MARK | MARK, M::part(tail, i) / MARK | MARK});
    }

    __device__ scan_total await(int64_t node) const {
        ulonglong2 halves[M::PARTS];
        for (uint64_t marks = 0; !marks;) {
            marks = MARK;
            for (int i = 0; i < M::PARTS; i++) {
                halves[i] = load_volatile(slot(node, i));
                marks &= halves[i].x & halves[i].y;
            }
        }
        return M::of_parts([&](int i) { return halves[i].x % MARK | halves[i].y << 32; });
    }

    __device__ int64_t first_node(int level) const {
        int64_t nodes = 0;
        for (int below = 0; below < level; below++)
            nodes += (tiles.down >> below * tiles.log_radix) + 1;
        return nodes;
    }

    // This thread's share of the nodes of levels [from, to) that lie between `start_tile` and its own tile.
    // The higher levels come first, since they are ready first.
    __device__ scan_total gather(unsigned start_tile, int from, int to) const {
        scan_total share = M::identity();
        int64_t radix = int64_t{1} << tiles.log_radix;
        int turn = place.run;
        for (int level = to - 1; level >= from && place.run < tiles.runs; level--) {
            int64_t own = int64_t{place.down} >> level * tiles.log_radix;
            int64_t first = max(own & -radix, int64_t{start_tile} >> level * tiles.log_radix);
            int count = static_cast<int>(own - first);
            for (; turn < count; turn += tiles.runs)
                share = M::join(share, await(first_node(level) + first + turn));
            turn -= count;
        }
        return share;
    }
};

// The total of the line that runs into this tile from `start_tile`, up to the tile; in no column does it
// start before `earliest_tile`. Also publishes the tile's tail, which its last run holds, and that of each
// group of tiles that it completes. `tail_is_own` says that a line starts here. The whole block calls this.
template <typename M>
__device__ scan_total look_back(const Tiles &tiles, const Place &place, BlockTotals<M> &totals,
                                unsigned start_tile, unsigned earliest_tile, scan_total tail,
                                bool tail_is_own) {
    Tree<M> tree = {tiles, place};
    bool is_last_run = place.run == tiles.runs - 1;
    int completed = (__ffs(~place.down) - 1) / tiles.log_radix;
    int levels = (32 - __clz(place.down ^ earliest_tile) + tiles.log_radix - 1) / tiles.log_radix;
    scan_total prefix = M::identity();
    for (int level = 0; level <= completed; level++) {
        if (is_last_run)
            tree.publish(tree.first_node(level) + (int64_t{place.down} >> level * tiles.log_radix),
                         tail_is_own ? tail : M::join(prefix, tail));
        if (level >= levels)
            continue;
        scan_total share = tree.gather(start_tile, level, level < completed ? level + 1 : levels);
        prefix = M::join(M::join(join_runs(tiles, totals, share, tiles.runs, tiles.runs), share), prefix);
    }
    if (levels == 0)
        return prefix;
    __syncthreads();
    if (is_last_run)
        totals.put(place.col, prefix);
    __syncthreads();
    return totals.get(place.col);
}
