// Where segments start, in the form in which the tiles know where lines start. One pass over the ids leaves a
// bit for each, so the scan itself is the same single pass as without segments. Speed: memory.
#include "cuda/kernels.cuh"
#include "cuda/scan/tile.cuh"

namespace {

// The ids of a thread's column, in the direction of the scan.
template <typename Id>
struct Column {
    const Id *first;
    int64_t step;
    bool starts_afresh; // at the start of a line

    __device__ Column(const scan_call &call, const Tiles &tiles, const Place &place) {
        int64_t col = min(int64_t{place.across} * tiles.cols + place.col, call.inner - 1);
        col = call.reverse ? call.inner - 1 - col : col;
        int64_t rows = call.has_id_per_element ? call.outer * call.length : call.length;
        step = (call.has_id_per_element ? call.inner : 1) * (call.reverse ? -1 : 1);
        first = static_cast<const Id *>(call.segments) + (call.has_id_per_element ? col : 0) +
                (call.reverse ? (1 - rows) * step : 0);
        starts_afresh = !call.carry_ids || call.carry_ids[col] != *first;
    }
};

// Here neighbouring threads take neighbouring rows. `flags` gets a byte for each element of the tile.
template <typename Id, int ROWS>
__device__ void compare_ids(const scan_call &call, const Tiles &tiles, const Place &place, bool *flags) {
    Column<Id> column(call, tiles, place);
    int64_t top = int64_t{place.down} * tiles.rows;
    int64_t position = top < call.length ? top : top % call.length;
    int pitch = tiles.runs * tiles.cols;
    if (position > 0 &&
        position + int64_t{tiles.runs} * ROWS <= call.length) { // as most tiles of a long line
        const Id *id = column.first + ((call.has_id_per_element ? top : position) + place.run) * column.step;
#pragma unroll 17
        for (int i = 0; i < ROWS; i++, id += tiles.runs * column.step)
            flags[i * pitch + threadIdx.x] = __ldg(id) != __ldg(id - column.step);
        return;
    }
    int64_t end = min(call.outer * call.length, top + tiles.rows);
    int64_t advance = tiles.runs % call.length;
    int64_t row = top + place.run;
    position = row % call.length;
#pragma unroll 8
    for (int i = 0; i < ROWS; i++, row += tiles.runs) {
        bool has_neighbour = row < end && position > 0;
        const Id *id = column.first + (call.has_id_per_element ? row : position) * column.step;
        Id own = has_neighbour ? __ldg(id) : 0;
        Id before = has_neighbour ? __ldg(id - column.step) : 0;
        flags[i * pitch + threadIdx.x] = own != before || (position == 0 && column.starts_afresh);
        position += advance;
        position -= position >= call.length ? call.length : 0;
    }
}

template <typename Id, int ROWS>
__global__ void __launch_bounds__(SCAN_TILE_THREADS, 4)
    mark_segments(scan_call call, Tiles tiles, uint2 *run_marks, int64_t *own_starts) {
    __shared__ bool flags[ROWS * SCAN_TILE_THREADS];
    __shared__ int latest[SCAN_TILE_THREADS]; // the last run so far in which a segment starts, or -1
    Place place = find_place(tiles);
    bool has_run = place.run < tiles.runs;
    if (has_run)
        compare_ids<Id, ROWS>(call, tiles, place, flags);
    __syncthreads();
    const bool *own = flags + (has_run ? place.run : 0) * ROWS * tiles.cols + place.col;
    unsigned starts = 0;
#pragma unroll
    for (int i = 1; i < ROWS; i++)
        starts |= static_cast<unsigned>(own[i * tiles.cols]) << (i - 1);
    int last = own[0] || starts ? place.run : -1;
    latest[threadIdx.x] = last;
    for (int distance = 1; __syncthreads_or(last < 0 && place.run >= distance); distance *= 2) {
        if (last < 0 && place.run >= distance)
            last = latest[threadIdx.x - distance * tiles.cols];
        __syncthreads();
        latest[threadIdx.x] = last;
    }
    int earlier = place.run > 0 ? latest[threadIdx.x - tiles.cols] : -1;
    run_marks[mark_index(tiles, place)] = {starts, static_cast<unsigned>(own[0] ? 0 : place.run - earlier)};
    if (own_starts && place.run == tiles.runs - 1)
        own_starts[column_index(tiles, place)] = last < 0 ? 0 : int64_t{place.down} + 1;
}

template <typename Id>
auto kernel_for(const scan_call &call) {
    return call.type == DTYPE_F32 ? mark_segments<Id, RUN<float>> : mark_segments<Id, RUN<double>>;
}

} // namespace

void gpu_scan_mark_segments(backend *backend, Scratch &scratch, const scan_call &call, Tiles *tiles,
                            Grid grid) {
    int64_t cols = int64_t{tiles->across} * tiles->cols;
    uint2 *run_marks = scratch.array<uint2>(grid.blocks * grid.threads);
    int64_t *own_starts = tiles->tails ? scratch.array<int64_t>(tiles->down * cols) : nullptr;
    Tiles in_any_order = *tiles;
    in_any_order.ticket = nullptr;
    launch(backend, "mark_segments",
           call.id_bytes == 4 ? kernel_for<uint32_t>(call) : kernel_for<uint64_t>(call),
           {grid.blocks, grid.threads}, call, in_any_order, run_marks, own_starts);
    tiles->run_marks = run_marks;
    if (!own_starts)
        return;
    int64_t *start_tiles = scratch.array<int64_t>(tiles->down * cols);
    scan_call latest = {DTYPE_I64, SCAN_MAX, true, false, 1, tiles->down, cols, own_starts, start_tiles};
    gpu_scan(backend, &latest);
    tiles->start_tiles = start_tiles;
}
