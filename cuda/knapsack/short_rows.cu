// Knapsack rows that fit a block, which takes one instance through all its items. A warp owns a stretch of
// the row, and keeps it both in shared memory and in registers, 128 bytes to a thread. It sleeps while all
// items so far fit below it, reads only if a glance cannot rule a gain out, and writes only after a gain.
// Speed: two barriers per item, and shared-memory reads.
#include "cuda/hopper.cuh"
#include "cuda/knapsack/rows.cuh"

namespace {

constexpr int MOST_THREADS = 1024;
constexpr int HELD_BYTES = 128;
constexpr int STRETCH_BYTES = HELD_BYTES * WARP;

// One more stretch lies below the row, for the cells that an item does not fit.
template <typename Cell>
struct Stretch {
    static constexpr int HELD = HELD_BYTES / sizeof(Cell);
    static constexpr int CELLS = HELD * WARP;
    Cell own[HELD];
    // Shuffles keep these in registers. The compiler would work them out again for each item, from slow ones.
    int first = __shfl_sync(ALL_LANES, warp_id() * CELLS, 0);
    Cell *start = &keep_address(dynamic_shared<Cell>()[CELLS + first]);
    Cell *shared = start + __shfl_sync(ALL_LANES, lane_id(), lane_id());
    const Cell *staggered = start + __shfl_sync(ALL_LANES, lane_id() % HELD * (WARP + 1), lane_id());

    __device__ void fill(Cell value) {
#pragma unroll
        for (int k = 0; k < HELD; k++)
            own[k] = value;
    }

    __device__ void publish() const {
#pragma unroll
        for (int k = 0; k < HELD; k++)
            shared[k * WARP] = own[k];
    }

    static __device__ Cell plus(Cell cell, Cell value) {
        return sizeof(Cell) == 4 ? cell + value : min(cell + value, static_cast<Cell>(KNAPSACK_OVERFLOW));
    }

    // Rows never fall, so two cells around each 32 can often rule a gain out. They are staggered, to meet
    // different banks.
    __device__ bool may_gain(int weight, Cell value) const {
        if (weight < 2 * WARP)
            return true;
        bool fits = first + (staggered - start) + WARP - 1 >= weight;
        return __any_sync(ALL_LANES, fits && staggered[1 - WARP] - staggered[WARP - 1 - weight] < value);
    }

    __device__ bool gains(int weight, Cell value) const {
        if (first < weight) { // one warp at most; the item is to bring those cells to 0
#pragma unroll 1
            for (Cell *cell = shared - weight; cell < start - first; cell += WARP)
                *cell = 0 - value;
            __syncwarp();
        }
        Cell least_rise = value;
#pragma unroll
        for (int k = 0; k < HELD; k++)
            least_rise = min(least_rise, own[k] - shared[k * WARP - weight]);
        return __any_sync(ALL_LANES, least_rise < value);
    }

    // Lane k returns the k-th word of decisions. There are no registers to keep what `gains` has read.
    template <bool DECIDES>
    __device__ unsigned take(int weight, Cell value) {
        const volatile Cell *source = shared - weight;
        unsigned word = 0;
#pragma unroll
        for (int k = 0; k < HELD; k++) {
            Cell with = plus(source[k * WARP], value);
            if (DECIDES) {
                unsigned takers = __ballot_sync(ALL_LANES, with > own[k]);
                word = lane_id() == k ? takers : word;
            }
            own[k] = max(own[k], with);
        }
        return word;
    }
};

template <typename Cell>
struct Row {
    Stretch<Cell> stretch;
    int capacity;
    int awake = 0; // cells; the others are all worth `value_so_far`
    int weight_so_far = 0;
    Cell value_so_far = 0;

    // Returns this lane's word of decisions. The whole block calls this.
    template <bool DECIDES>
    __device__ unsigned add(int weight, Cell value) {
        constexpr int CELLS = Stretch<Cell>::CELLS;
        weight_so_far = min(weight_so_far + weight, capacity);
        if (weight_so_far >= awake) {
            if (stretch.first >= awake && stretch.first <= weight_so_far) {
                stretch.fill(value_so_far);
                stretch.publish();
            }
            awake = (weight_so_far / CELLS + 1) * CELLS;
            __syncthreads();
        }
        value_so_far = stretch.plus(value_so_far, value);
        bool changes = stretch.first < awake && stretch.first + CELLS > weight &&
                       stretch.may_gain(weight, value) && stretch.gains(weight, value);
        unsigned word = stretch.first < awake ? 0 : ALL_LANES;
        if (changes)
            word = stretch.template take<DECIDES>(weight, value);
        if (__syncthreads_or(changes)) {
            if (changes)
                stretch.publish();
            __syncthreads();
        }
        return word;
    }
};

template <typename Cell, bool DECIDES>
__global__ void __launch_bounds__(MOST_THREADS) short_rows(knapsack_call call, int64_t most_cells) {
    constexpr int HELD = Stretch<Cell>::HELD;
    const knapsack_instance &instance = call.instances[blockIdx.x];
    if (instance.capacity >= most_cells)
        return;
    Row<Cell> row;
    row.capacity = static_cast<int>(instance.capacity);
    int row_words = row.capacity / WARP + 1;
    int own_word = row.stretch.first / WARP + lane_id();
    for (int64_t first = 0; first < instance.items; first += WARP) { // each lane fetches one item
        int count = static_cast<int>(min(instance.items - first, int64_t{WARP}));
        knapsack_item item = call.items[instance.first_item + first + min(lane_id(), count - 1)];
        int own_weight = item.value > 0 && item.weight <= row.capacity ? static_cast<int>(item.weight) : -1;
        uint32_t *bits = DECIDES ? call.bits + instance.first_word + first * row_words + own_word : nullptr;
        for (int i = 0; i < count; i++) {
            int weight = __shfl_sync(ALL_LANES, own_weight, i);
            Cell value = __shfl_sync(ALL_LANES, static_cast<Cell>(item.value), i);
            unsigned word = weight < 0 ? 0 : row.template add<DECIDES>(weight, value);
            if (DECIDES && lane_id() < HELD && own_word < row_words)
                bits[i * row_words] = word;
        }
    }
    if (!call.profile)
        return;
    uint64_t *profile = call.profile + int64_t{blockIdx.x} * (row.capacity + 1);
    for (int cell = threadIdx.x; cell <= row.capacity; cell += blockDim.x)
        profile[cell] =
            cell < row.awake ? dynamic_shared<Cell>()[Stretch<Cell>::CELLS + cell] : row.value_so_far;
}

} // namespace

int64_t gpu_short_row_cells(const backend *backend, bool narrow) {
    int64_t threads = min_size(MOST_THREADS, (device_of(backend).shared_bytes / STRETCH_BYTES - 1) * WARP);
    return threads * HELD_BYTES / (narrow ? 4 : 8);
}

void gpu_short_rows(backend *backend, const knapsack_call &call, const knapsack_call &on_device) {
    int64_t most_cells = gpu_short_row_cells(backend, call.narrow);
    int64_t cells = 0;
    double seconds = 0;
    for (const knapsack_instance *own = call.instances; own < call.instances + call.count; own++) {
        if (own->capacity >= most_cells)
            continue;
        cells = max_size(cells, own->capacity + 1);
        seconds += static_cast<double>(own->items * (own->capacity + 1)) / GPU_CELLS_PER_SECOND;
    }
    if (cells == 0)
        return;
    int64_t bytes = round_up(cells * (call.narrow ? 4 : 8), STRETCH_BYTES);
    auto kernel = call.narrow ? call.bits ? short_rows<uint32_t, true> : short_rows<uint32_t, false>
                  : call.bits ? short_rows<uint64_t, true>
                              : short_rows<uint64_t, false>;
    int threads = static_cast<int>(bytes / HELD_BYTES);
    // Long work goes in several launches, each of whole waves of blocks.
    int64_t launches = 1 + static_cast<int64_t>(seconds / GPU_UNPOLLED_SECONDS / 2);
    int64_t wave = int64_t{device_of(backend).multiprocessors} * (MOST_THREADS / threads);
    int64_t step = round_up(ceil_div(call.count, launches), wave);
    for (int64_t first = 0; first < call.count && pace(backend, seconds / static_cast<double>(launches));
         first += step) {
        knapsack_call part = on_device;
        part.instances += first;
        part.profile += part.profile ? first * cells : 0;
        launch(backend, "short_rows", kernel,
               {min_size(step, call.count - first), threads, bytes + STRETCH_BYTES}, part, most_cells);
    }
}
