// Dense knapsack rows. One launch takes an instance through all its items and then traces them back. Cells
// are 32-bit where the values allow; otherwise 64-bit, and they stop at KNAPSACK_OVERFLOW. A warp's 32
// decisions are one word.
//
// rows_in_shared: a block owns an instance, and updates its row in place in shared memory, from the top
// down, a stretch at a time. Speed: shared-memory traffic.
// rows_in_global: for longer rows, the whole grid owns one instance, keeps two rows, and meets at a barrier
// after each item. Speed: that barrier, then the L2 cache or memory.
#include "cuda/kernels.cuh"

#include <cooperative_groups.h>

namespace {

constexpr int THREADS = 1024;
constexpr int HELD = 8; // cells per thread and stretch

struct Work {
    knapsack_call call; // with its instances on the device
    uint32_t *bits;
};

template <typename Cell>
__device__ Cell plus_value(Cell cell, int64_t value) {
    if constexpr (sizeof(Cell) == 4)
        return cell + static_cast<Cell>(value);
    else
        return cell + value < KNAPSACK_OVERFLOW ? cell + value : KNAPSACK_OVERFLOW;
}

// One instance's places in the call's outputs.
struct Outputs {
    int64_t cells, row_words;
    uint32_t *bits;
    uint64_t *table;

    __device__ Outputs(const Work &work, int64_t index, const knapsack_instance &instance)
        : cells(instance.capacity + 1), row_words(knapsack_row_words(instance.capacity)),
          bits(work.call.taken ? work.bits + instance.first_word : nullptr),
          table(work.call.table ? work.call.table + index * (instance.items + 1) * cells : nullptr) {}

    // For whole warps, on 32 cells that start at a multiple of 32.
    template <typename Index, typename Cell>
    __device__ void record(int64_t item, Index cell, Cell best, bool takes) const {
        if (bits) {
            unsigned word = __ballot_sync(ALL_LANES, takes);
            if (cell % WARP == 0 && cell < cells)
                bits[item * row_words + cell / WARP] = word;
        }
        if (table && cell < cells)
            table[(item + 1) * cells + cell] = best;
    }
};

template <typename Cell>
__device__ void start(const Outputs &out, Cell *row, int64_t thread, int64_t threads) {
    for (int64_t cell = thread; cell < out.cells; cell += threads) {
        row[cell] = 0;
        if (out.table)
            out.table[cell] = 0;
    }
}

template <typename Cell>
__device__ void finish(const Work &work, int64_t index, const Outputs &out, const Cell *row, int64_t thread,
                       int64_t threads) {
    const knapsack_call &call = work.call;
    for (int64_t cell = thread; cell < out.cells && call.profile; cell += threads)
        call.profile[index * out.cells + cell] = row[cell];
    if (thread == 0 && call.optimum)
        call.optimum[index] = row[out.cells - 1];
    if (thread == 0 && call.taken)
        knapsack_trace(&call, &call.instances[index], out.bits);
}

// Instances with more than `most_cells` are left to the other kernel.
template <typename Cell>
__global__ void __launch_bounds__(THREADS) rows_in_shared(Work work, int64_t most_cells) {
    Cell *row = dynamic_shared<Cell>();
    knapsack_instance instance = work.call.instances[blockIdx.x];
    if (instance.capacity >= most_cells)
        return;
    Outputs out(work, blockIdx.x, instance);
    int cells = static_cast<int>(out.cells);
    int stretch = HELD * blockDim.x;
    start(out, row, threadIdx.x, blockDim.x);
    __syncthreads();
    for (int64_t i = 0; i < instance.items; i++) {
        knapsack_item item = work.call.items[instance.first_item + i];
        int weight = static_cast<int>(min_size(item.weight, cells));
        for (int first = (cells - 1) / stretch * stretch; first >= 0; first -= stretch) {
            Cell best[HELD];
#pragma unroll
            for (int k = 0; k < HELD; k++) {
                int cell = first + k * blockDim.x + threadIdx.x;
                Cell without = cell < cells ? row[cell] : 0;
                Cell with = cell < cells && cell >= weight ? plus_value(row[cell - weight], item.value) : 0;
                best[k] = max(with, without);
                out.record(i, cell, best[k], with > without);
            }
            __syncthreads(); // lower stretches read nothing that is written now
#pragma unroll
            for (int k = 0; k < HELD; k++)
                if (first + k * blockDim.x + threadIdx.x < cells)
                    row[first + k * blockDim.x + threadIdx.x] = best[k];
        }
        __syncthreads();
    }
    finish(work, blockIdx.x, out, row, threadIdx.x, blockDim.x);
}

template <typename Cell>
__global__ void __launch_bounds__(THREADS) rows_in_global(Work work, int64_t index, Cell *row, Cell *next) {
    constexpr int IN_FLIGHT = 4;
    knapsack_instance instance = work.call.instances[index];
    Outputs out(work, index, instance);
    start(out, row, grid_thread(), grid_threads());
    cooperative_groups::this_grid().sync();
    for (int64_t i = 0; i < instance.items; i++) {
        knapsack_item item = work.call.items[instance.first_item + i];
        for (int64_t first = grid_thread(); first - threadIdx.x % WARP < out.cells;
             first += IN_FLIGHT * grid_threads()) {
            Cell without[IN_FLIGHT];
            Cell with[IN_FLIGHT];
#pragma unroll
            for (int k = 0; k < IN_FLIGHT; k++) {
                int64_t cell = first + k * grid_threads();
                without[k] = cell < out.cells ? __ldcg(&row[cell]) : 0;
                with[k] = cell < out.cells && cell >= item.weight
                              ? plus_value(__ldcg(&row[cell - item.weight]), item.value)
                              : 0;
            }
#pragma unroll
            for (int k = 0; k < IN_FLIGHT; k++) {
                int64_t cell = first + k * grid_threads();
                if (cell < out.cells)
                    next[cell] = max(with[k], without[k]);
                out.record(i, cell, max(with[k], without[k]), with[k] > without[k]);
            }
        }
        cooperative_groups::this_grid().sync();
        Cell *old = row;
        row = next;
        next = old;
    }
    finish(work, index, out, row, grid_thread(), grid_threads());
}

template <typename Cell>
void run_rows(backend *backend, const knapsack_call &call) {
    const Device &device = device_of(backend);
    int64_t most_cells = device.shared_bytes / int64_t{sizeof(Cell)};
    knapsack_extent extent = knapsack_extent_of(&call);
    Scratch scratch(backend);
    Work work = {call, scratch.array<uint32_t>(extent.words)};
    work.call.instances = scratch.copy_of(call.instances, call.count);
    int64_t global_cells = extent.cells > most_cells ? extent.cells : 0;
    Cell *row = scratch.array<Cell>(global_cells);
    Cell *next = scratch.array<Cell>(global_cells);

    int64_t shared_cells = 0;
    for (int64_t index = 0; index < call.count; index++) {
        int64_t capacity = call.instances[index].capacity;
        if (capacity < most_cells)
            shared_cells = max_size(shared_cells, capacity + 1);
        else
            launch(backend, "rows_in_global", rows_in_global<Cell>,
                   {min_size(device.multiprocessors, ceil_div(capacity, THREADS)), THREADS, 0, Cohort::GRID},
                   work, index, row, next);
    }
    int threads = static_cast<int>(min_size(round_up(ceil_div(shared_cells, HELD), WARP), THREADS));
    launch(backend, "rows_in_shared", rows_in_shared<Cell>,
           {shared_cells ? call.count : 0, threads, shared_cells * int64_t{sizeof(Cell)}}, work, most_cells);
}

} // namespace

void gpu_knapsack_rows(backend *backend, const knapsack_call *call) {
    if (call->narrow)
        run_rows<uint32_t>(backend, *call);
    else
        run_rows<uint64_t>(backend, *call);
}
