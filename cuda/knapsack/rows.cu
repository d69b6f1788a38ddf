// Dense knapsack rows by their length, and what is done with them afterwards.
#include "cuda/kernels.cuh"
#include "cuda/knapsack/best.cuh"
#include "cuda/knapsack/rows.cuh"

namespace {

constexpr int TABLE_THREADS = 512;
constexpr int64_t TABLE_ROWS_AT_ONCE = 8192;
constexpr double TABLE_CELLS_PER_SECOND = 2e11, TABLE_ROW_SECONDS = 3e-6; // estimates, for `pace`

// A thread owns a query. Speed: one dependent load per item.
__global__ void trace(knapsack_call call, const knapsack_query *queries, int64_t count, int64_t short_cells,
                      uint8_t *taken) {
    for (int64_t i = grid_thread(); i < count; i += grid_threads())
        knapsack_trace(&call, queries[i],
                       call.instances[queries[i].instance].capacity < short_cells ? 1 : PASS_ITEMS, taken);
}

// Rows [from, to) of each table, which has `blocks` blocks. More than one row needs a lone block. Speed:
// memory.
__global__ void __launch_bounds__(TABLE_THREADS)
    table_rows(knapsack_call call, uint64_t *table, unsigned blocks, int64_t from, int64_t to) {
    knapsack_instance instance = call.instances[blockIdx.x / blocks];
    int64_t cells = instance.capacity + 1;
    uint64_t *row = table + (blockIdx.x / blocks * (instance.items + 1) + from) * cells;
    for (int64_t i = from; i < to; i++, row += cells) {
        for (int64_t cell = int64_t{blockIdx.x % blocks} * blockDim.x + threadIdx.x; cell < cells;
             cell += int64_t{blocks} * blockDim.x)
            row[cell] =
                i == 0 ? 0 : knapsack_next_cell(row - cells, cell, call.items[instance.first_item + i - 1]);
        __syncthreads();
    }
}

__global__ void read_off(const uint64_t *profiles, int64_t step, const state *asked, state *found,
                         int64_t count) {
    for (int64_t i = grid_thread(); i < count; i += grid_threads())
        found[i] = knapsack_lightest_optimum(profiles + i * step, asked[i].weight);
}

__global__ void split(const uint64_t *rising, const uint64_t *falling, int64_t cells, Best *per_block) {
    Best best;
    for (int64_t c = grid_thread(); c < cells; c += grid_threads())
        best.offer(knapsack_sum(rising[c], falling[cells - 1 - c]), c);
    best.report(per_block);
}

knapsack_call with_device_instances(Scratch &scratch, knapsack_call call) {
    call.instances = scratch.copy_of(call.instances, call.count);
    return call;
}

} // namespace

void gpu_knapsack_rows(backend *backend, const knapsack_call *call) {
    Scratch scratch(backend);
    knapsack_call on_device = with_device_instances(scratch, *call);
    gpu_long_rows(backend, *call, on_device); // first, since it clears all the bits
    gpu_short_rows(backend, *call, on_device);
}

void gpu_knapsack_trace(backend *backend, const knapsack_call *call, const knapsack_query *queries,
                        int64_t count, uint8_t *taken) {
    Scratch scratch(backend);
    knapsack_call on_device = with_device_instances(scratch, *call);
    launch(backend, "trace", trace, {ceil_div(count, WARP), WARP}, on_device, scratch.copy_of(queries, count),
           count, gpu_short_row_cells(backend, call->narrow), taken);
}

void gpu_knapsack_table(backend *backend, const knapsack_call *call, uint64_t *table) {
    Scratch scratch(backend);
    knapsack_call on_device = with_device_instances(scratch, *call);
    int64_t rows = call->instances[0].items + 1;
    int64_t cells = call->instances[0].capacity + 1;
    int64_t blocks = ceil_div(cells, KNAPSACK_TABLE_BLOCK_CELLS);
    int64_t step = blocks == 1 ? TABLE_ROWS_AT_ONCE : 1;
    double seconds =
        fmax(static_cast<double>(call->count * cells) / TABLE_CELLS_PER_SECOND, TABLE_ROW_SECONDS) *
        static_cast<double>(min_size(step, rows));
    Grid grid = {call->count * blocks, static_cast<int>(min_size(round_up(cells, WARP), TABLE_THREADS))};
    for (int64_t row = 0; row < rows && pace(backend, seconds); row += step)
        launch(backend, "table_rows", table_rows, grid, on_device, table, blocks, row,
               min_size(row + step, rows));
}

void gpu_knapsack_read_off(backend *backend, const uint64_t *profiles, int64_t step, state *states,
                           int64_t count) {
    Scratch scratch(backend);
    const state *asked = scratch.copy_of(states, count);
    launch(backend, "read_off", read_off, striding_grid(backend, count), profiles, step, asked,
           HostResult<state>(backend, states, count).data, count);
    finish_stream(backend);
}

int64_t gpu_knapsack_split(backend *backend, const uint64_t *rising, const uint64_t *falling, int64_t cells) {
    Grid grid = best_grid(backend, cells);
    std::vector<Best> per_block(grid.blocks);
    launch(backend, "split", split, grid, rising, falling, cells,
           HostResult<Best>(backend, per_block.data(), grid.blocks).data);
    finish_stream(backend);
    return backend_failed(backend) ? 0 : per_block[best_block(per_block)].index;
}
