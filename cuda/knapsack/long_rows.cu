// Knapsack rows in global memory, four items to a pass. A cell becomes the best of the items' 16 subsets,
// each added to the cell that lies its weight below. A warp owns a tile of 1024 cells. Rows never fall, so
// the two ends of what a subset would read bracket its results: the warp's lanes fetch those 32 cells, and it
// drops every subset that cannot win anywhere in the tile. Mostly one is left. If that is the empty one, the
// tile is passed over. Speed: memory, or the L2 cache when many subsets are left.
#include "cuda/hopper.cuh"
#include "cuda/knapsack/rows.cuh"

namespace {

constexpr int THREADS = 128;
constexpr int TILE = WARP * WARP;
constexpr int SUBSETS = 1 << PASS_ITEMS;
static_assert(2 * SUBSETS == WARP);

struct LongRow {
    int64_t first_tile, index;
    knapsack_instance instance;
};

template <typename Cell>
struct Rows {
    const LongRow *rows;
    int64_t count, tiles;
    Cell *now, *next;
    bool *differs; // per tile, between the two

    __device__ const LongRow &row_of(int64_t tile) const {
        int64_t low = 0;
        for (int64_t high = count - 1; low < high;) {
            int64_t middle = (low + high + 1) / 2;
            low = rows[middle].first_tile <= tile ? middle : low;
            high = rows[middle].first_tile <= tile ? high : middle - 1;
        }
        return rows[low];
    }
};

// Lanes s and 16 + s know subset s, in which later items are the higher bits. Ties go to the lower number.
template <typename Cell>
struct Contest {
    int64_t weight = 0;
    Cell value = 0, end; // the subset's result at the tile's first cell, or in the upper lanes at its last
    unsigned open, flat; // subsets that may win, and those whose results are all the same
    int favourite;       // the winner at the first cell

    __device__ Contest(const knapsack_item *items, int64_t count, int64_t capacity) {
#pragma unroll
        for (int i = 0; i < PASS_ITEMS; i++) {
            knapsack_item item = i < count ? items[i] : knapsack_item{INT64_MAX, 0};
            weight += lane_id() >> i & 1 ? min(item.weight, capacity + 1) : 0;
            value = cell_sum(value, lane_id() >> i & 1 ? static_cast<Cell>(item.value) : 0);
        }
    }

    __device__ void hold(const Cell *row, int64_t first, int64_t last) {
        bool is_upper = lane_id() >= SUBSETS;
        int64_t source = (is_upper ? last : first) - weight;
        bool fits = source >= 0;
        end = fits ? cell_sum(row[source], value) : 0;
        Cell floor = warp_max(is_upper ? Cell{0} : end);
        favourite = __ffs(__ballot_sync(ALL_LANES, fits && end == floor)) - 1;
        bool may_win = fits && (end > floor || (end == floor && lane_id() - SUBSETS <= favourite));
        open = __ballot_sync(ALL_LANES, may_win) >> SUBSETS;
        flat = __ballot_sync(ALL_LANES, (__shfl_xor_sync(ALL_LANES, end, SUBSETS) == end) & fits) %
               (1 << SUBSETS);
    }
};

// Cells from `first` on, 32 apart.
template <bool DECIDES, typename Cell, int HELD>
__device__ void find_best(const Contest<Cell> &contest, const Cell *row, int64_t first, Cell (&best)[HELD],
                          int (&winners)[HELD]) {
#pragma unroll
    for (int k = 0; k < HELD; k++) {
        best[k] = 0;
        winners[k] = contest.favourite;
    }
    for (unsigned open = contest.open; open; open &= open - 1) {
        int subset = __ffs(open) - 1;
        int64_t source = first - __shfl_sync(ALL_LANES, contest.weight, subset);
        bool is_flat = contest.flat >> subset & 1;
        Cell value = __shfl_sync(ALL_LANES, is_flat ? contest.end : contest.value, subset);
        int first_fit = static_cast<int>(clamp_size(-source, 0, TILE));
        Cell read[HELD];
#pragma unroll
        for (int k = 0; k < HELD; k++)
            read[k] = !is_flat && k * WARP >= first_fit ? row[source + k * WARP] : 0;
#pragma unroll
        for (int k = 0; k < HELD; k++) {
            Cell with = k * WARP >= first_fit ? cell_sum(read[k], value) : 0;
            winners[k] = DECIDES && with > best[k] ? subset : winners[k];
            best[k] = max(best[k], with);
        }
    }
}

// Rows are padded to whole tiles, and the cells past the capacity mean nothing.
template <typename Cell, bool DECIDES>
__global__ void __launch_bounds__(THREADS)
    long_rows(knapsack_call call, Rows<Cell> rows, int64_t first_item) {
    constexpr int HELD = 64 / sizeof(Cell);
    int64_t tile = grid_thread() / WARP;
    admit_next_kernel();
    await_previous_kernel();
    if (tile >= rows.tiles)
        return;
    const LongRow &own = rows.row_of(tile);
    knapsack_instance instance = own.instance;
    const Cell *row = rows.now + own.first_tile * TILE;
    int64_t first = (tile - own.first_tile) * TILE;
    bool differs = rows.differs[tile];
    Contest<Cell> contest(call.items + instance.first_item + first_item, instance.items - first_item,
                          instance.capacity);
    contest.hold(row, first, min(first + TILE - 1, instance.capacity));
    if (contest.open == 1 && !differs)
        return;
    unsigned words[PASS_ITEMS] = {};
    for (int part = 0; part < WARP / HELD; part++) {
        Cell best[HELD];
        int winners[HELD];
        int offset = part * HELD * WARP + lane_id();
        find_best<DECIDES>(contest, row, first + offset, best, winners);
#pragma unroll
        for (int k = 0; k < HELD; k++) {
            rows.next[tile * TILE + offset + k * WARP] = best[k];
#pragma unroll
            for (int i = 0; i < PASS_ITEMS && DECIDES; i++) {
                unsigned takers = __ballot_sync(ALL_LANES, winners[k] >> i & 1);
                words[i] = lane_id() == part * HELD + k ? takers : words[i];
            }
        }
    }
    if (lane_id() == 0)
        rows.differs[tile] = contest.open != 1;
    int64_t row_words = knapsack_row_words(instance.capacity);
    int64_t word = first / WARP + lane_id();
#pragma unroll
    for (int i = 0; i < PASS_ITEMS && DECIDES; i++)
        if (words[i] && word < row_words)
            call.bits[instance.first_word + (first_item + i) * row_words + word] = words[i];
}

template <typename Cell>
__global__ void __launch_bounds__(THREADS) write_profiles(Rows<Cell> rows, uint64_t *profile) {
    int64_t tile = grid_thread() / WARP;
    if (tile >= rows.tiles)
        return;
    LongRow own = rows.row_of(tile);
    int64_t cells = own.instance.capacity + 1;
    int64_t first = (tile - own.first_tile) * TILE;
#pragma unroll 8
    for (int i = lane_id(); i < TILE; i += WARP)
        if (first + i < cells)
            profile[own.index * cells + first + i] = rows.now[tile * TILE + i];
}

template <typename Cell>
void run_passes(backend *backend, const knapsack_call &call, const std::vector<LongRow> &list, int64_t tiles,
                int64_t most_items) {
    Scratch scratch(backend);
    int64_t count = static_cast<int64_t>(list.size());
    int64_t cells = size_mul(tiles, TILE);
    Rows<Cell> rows = {scratch.copy_of(list.data(), count),
                       count,
                       tiles,
                       scratch.filled<Cell>(cells, 0),
                       scratch.filled<Cell>(cells, 0),
                       scratch.filled<bool>(tiles, 0)};
    Grid grid = {ceil_div(tiles, THREADS / WARP), THREADS, 0, Cohort::NONE, true};
    double seconds = PASS_ITEMS * static_cast<double>(cells) / GPU_CELLS_PER_SECOND;
    for (int64_t item = 0; item < most_items && pace(backend, seconds); item += PASS_ITEMS) {
        launch(backend, "long_rows", call.bits ? long_rows<Cell, true> : long_rows<Cell, false>, grid, call,
               rows, item);
        std::swap(rows.now, rows.next);
    }
    if (call.profile)
        launch(backend, "write_profiles", write_profiles<Cell>, {grid.blocks, THREADS}, rows, call.profile);
}

} // namespace

void gpu_long_rows(backend *backend, const knapsack_call &call, const knapsack_call &on_device) {
    std::vector<LongRow> list;
    int64_t tiles = 0;
    int64_t most_items = 0;
    for (int64_t i = 0; i < call.count; i++) {
        const knapsack_instance &instance = call.instances[i];
        if (instance.capacity < gpu_short_row_cells(backend, call.narrow))
            continue;
        list.push_back({tiles, i, instance});
        tiles = size_add(tiles, instance.capacity / TILE + 1);
        most_items = max_size(most_items, instance.items);
    }
    if (list.empty())
        return;
    if (call.bits && !backend_failed(backend)) { // only the words that are not 0 get written
        const knapsack_instance &last = call.instances[call.count - 1];
        check(backend,
              cudaMemsetAsync(call.bits, 0, (last.first_word + knapsack_words(&last)) * sizeof *call.bits,
                              stream_of(backend)),
              "clearing memory");
    }
    (call.narrow ? run_passes<uint32_t> : run_passes<uint64_t>)(backend, on_device, list, tiles, most_items);
}
