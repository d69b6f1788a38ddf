// Eliminations over GF(p), many to a launch. A block takes one after another, and writes all their outputs.
#include "cuda/elim/batch/residue_block.cuh"
#include "cuda/elim/bits/block.cuh"
#include "cuda/elim/block_memory.cuh"
#include "cuda/kernels.cuh"

namespace {

// In place of a Sum.
struct BitSum {
    using Word = uint32_t;
};

template <typename Sum>
constexpr dtype TYPE_OF = std::is_same_v<Sum, BitSum>       ? DTYPE_BIT
                          : sizeof(typename Sum::Word) == 4 ? DTYPE_U32
                                                            : DTYPE_U64;

// Of a multiprocessor, which has registers for just so many.
template <typename Sum>
constexpr int MOST_THREADS = TYPE_OF<Sum> == DTYPE_BIT ? 1024 : 512;

struct Layout {
    rref_layout parts;
    int64_t stride;
    BlockMemory memory;
    Region lists, entries;
};

// By the first warp.
__device__ void list_cols(const small_echelon &e, int cols) {
    for (int first = 0, before = 0; first < cols; first += WARP) {
        int col = first + lane_id();
        unsigned pivots = __ballot_sync(ALL_LANES, col < cols && e.row_of_col[col] != NO_PIVOT);
        int place = before + __popc(pivots & ((1U << lane_id()) - 1));
        if (col < cols)
            e.listed_cols[pivots >> lane_id() & 1 ? place : e.rank + col - place] = col;
        before += __popc(pivots);
    }
}

// The parity of this thread's share of the pivot rows' inversions.
__device__ bool has_odd_inversions(const small_echelon &e) {
    bool is_odd = false;
    for (int col = threadIdx.x; col < e.rank; col += blockDim.x)
        for (int earlier = 0, row = e.row_of_col[col]; earlier < col; earlier++)
            is_odd ^= e.row_of_col[earlier] > row;
    return is_odd;
}

template <typename Sum>
__global__ void __launch_bounds__(MOST_THREADS<Sum>, 1)
    reduce_small(const small_rref_call call, const Layout layout, int64_t first, int64_t end) {
    constexpr bool ARE_BITS = TYPE_OF<Sum> == DTYPE_BIT;
    const rref_problem &problem = call.problem;
    int cols = static_cast<int>(problem.cols);
    int32_t *lists = layout.memory.find<int32_t>(layout.lists);
    small_echelon e = {{layout.memory.find<char>(layout.entries), TYPE_OF<Sum>, problem.rows,
                        layout.parts.width, layout.stride},
                       layout.parts};
    small_echelon_place_lists(&e, &problem, lists);
    e.thread = threadIdx.x;
    e.threads = blockDim.x;
    for (int64_t index = first + blockIdx.x; index < end; index += gridDim.x) {
        e.prime = call.primes[index * call.prime_step];
        if ((e.prime.value == 2) != ARE_BITS)
            continue;
        small_echelon_load(&e, &call, index);
        uint64_t det = 1;
        bool is_odd = false;
        if constexpr (ARE_BITS) {
            e.prime.value = 2;
            e.rank = eliminate_bits({e.m, cols, e.col_of_row, e.row_of_col,
                                     reinterpret_cast<uint32_t *>(lists + small_echelon_indices(&problem)),
                                     false, rref_clears_above(&problem)});
        } else {
            ResidueBlock<Sum> block = {e, cols, rref_clears_above(&problem)};
            e.rank = block.eliminate();
            if (problem.wanted[RREF_DET] && e.rank == cols) {
                det = threadIdx.x == 0 ? block.pivot_product() : 0;
                is_odd = has_odd_inversions(e);
            }
        }
        if (warp_id() == 0)
            list_cols(e, cols);
        small_echelon_find_unsolvable(&e, &problem);
        is_odd = __syncthreads_count(is_odd) % 2;
        small_echelon_write(&e, &call, index, is_odd ? mod_sub(0, det, e.prime) : det);
        __syncthreads();
    }
}

int sort_of(dtype entries) {
    return entries == DTYPE_BIT ? 0 : entries == DTYPE_U32 ? 1 : 2;
}

// With a multiprocessor to itself.
double block_seconds(const rref_problem &problem, dtype entries) {
    constexpr double STEP[] = BLOCK_RREF_STEP_SECONDS;
    constexpr double PIVOT[] = BLOCK_RREF_PIVOT_SECONDS;
    auto rank = static_cast<double>(min_size(problem.rows, problem.cols));
    auto width = static_cast<double>(rref_layout_of(&problem, entries).width);
    auto outputs =
        static_cast<double>(problem.wanted[RREF_NULLSPACE] ? problem.nullspace_rows * problem.cols : 0);
    return (static_cast<double>(problem.rows) * (width - rank / 2) * max(rank, 32.0)) *
               STEP[sort_of(entries)] +
           rank * PIVOT[sort_of(entries)] + outputs * BLOCK_RREF_OUTPUT_SECONDS;
}

// Small blocks hide each other's searches, so long as there are problems for them all.
template <typename Sum>
int choose_threads(const backend *backend, const small_rref_call &call, int64_t row_bytes) {
    int64_t crowd = ceil_div(call.count, device_of(backend).multiprocessors);
    int64_t bytes = call.problem.rows * row_bytes;
    int64_t threads =
        max_size(bytes / BLOCK_RREF_THREAD_BYTES, min_size(MOST_THREADS<Sum> / crowd, bytes / 16));
    if constexpr (TYPE_OF<Sum> != DTYPE_BIT)
        while (ResidueBlock<Sum>::shared_bytes(min_size(threads, MOST_THREADS<Sum>)) >
               device_of(backend).shared_bytes)
            threads /= 2;
    return 1 << (bit_length(clamp_size(threads, WARP, MOST_THREADS<Sum>)) - 1);
}

template <typename Sum>
void launch_for(backend *backend, const small_rref_call &call) {
    constexpr dtype TYPE = TYPE_OF<Sum>;
    const Device &device = device_of(backend);
    const rref_problem &problem = call.problem;
    Layout layout = {rref_layout_of(&problem, TYPE)};
    layout.stride =
        round_up(layout.parts.width, WARP) | (TYPE == DTYPE_BIT ? WARP : 0); // to spread the banks
    int64_t row_bytes = TYPE == DTYPE_BIT ? layout.stride / 8 : layout.stride * dtype_size(TYPE);
    int threads = choose_threads<Sum>(backend, call, row_bytes);
    int64_t resident = min_size(MOST_THREADS<Sum> / threads, ceil_div(call.count, device.multiprocessors));
    int64_t limit = (device.shared_bytes + KIB) / resident - KIB;
    if constexpr (TYPE == DTYPE_BIT)
        layout.memory.shared_bytes = BitBlock::shared_bytes(layout.parts.width);
    else
        layout.memory.shared_bytes = ResidueBlock<Sum>::shared_bytes(threads);
    layout.lists = layout.memory.take_within(limit, 4 * (small_echelon_indices(&problem) + problem.rows));
    layout.entries = layout.memory.take_within(limit, problem.rows * row_bytes);
    int64_t room = backend_free_bytes(backend) / 2 / max_size(layout.memory.workspace_bytes, 1);
    int64_t blocks = clamp_size(room, 1, resident * device.multiprocessors);
    Scratch scratch(backend);
    if (layout.memory.workspace_bytes > 0)
        layout.memory.workspace =
            scratch.array<char>(min_size(blocks, call.count) * layout.memory.workspace_bytes);
    double each = (block_seconds(problem, TYPE) + 1e-7) / device.multiprocessors;
    int64_t step = round_up(static_cast<int64_t>(GPU_UNPOLLED_SECONDS / each) + 1, blocks);
    for (int64_t first = 0; first < call.count; first += step) {
        int64_t count = min_size(step, call.count - first);
        if (pace(backend, each * static_cast<double>(count)))
            launch(backend, "reduce_small", reduce_small<Sum>,
                   {min_size(blocks, count), threads, layout.memory.shared_bytes}, call, layout, first,
                   first + count);
    }
}

} // namespace

bool gpu_small_rref_pays(const backend *backend, const rref_problem *problem, dtype entries, int64_t count) {
    constexpr double PIVOT[] = LONE_RREF_PIVOT_SECONDS;
    if (!small_echelon_is_in_range(problem))
        return false;
    int multiprocessors = device_of(backend).multiprocessors;
    double in_block = block_seconds(*problem, entries);
    double alone = LONE_RREF_SECONDS + in_block / (2 * multiprocessors) +
                   static_cast<double>(min_size(problem->rows, problem->cols)) * PIVOT[sort_of(entries)];
    return in_block < GPU_UNPOLLED_SECONDS * 5 &&
           in_block * static_cast<double>(ceil_div(count, multiprocessors)) <
               alone * static_cast<double>(count + 2);
}

void gpu_small_rref(backend *backend, const small_rref_call *call) {
    if (call->smallest_prime == 2)
        launch_for<BitSum>(backend, *call);
    if (call->largest_prime > UINT32_MAX)
        launch_for<WideSum>(backend, *call);
    else if (call->largest_prime >= SHORT_SUM_PRIMES)
        launch_for<LongSum>(backend, *call);
    else if (call->largest_prime > 2)
        launch_for<ShortSum>(backend, *call);
}
