// Systems of middling order, many to a launch. A block takes one after another. The results do not depend on
// its number of threads, or on where its arrays lie.
#include "cuda/elim/batch/factor.cuh"
#include "cuda/elim/batch/scale.cuh"
#include "cuda/elim/batch/shares.cuh"
#include "cuda/elim/batch/sides.cuh"
#include "cuda/elim/block_memory.cuh"

namespace {

constexpr int MOST_WARPS = STRIP_WARPS;
constexpr int MOST_VECTORS = 128;

// The same for all blocks.
struct Layout : BlockMemory {
    int size, stride;
    int sides, width; // at a time, and the vectors that hold them beside the searches
    Region factors, vectors, candidates, residuals, refinements;
};

template <typename T>
__device__ void solve_share(const small_solve_call &call, const Shares &shares, const Layout &layout,
                            int64_t task, const BlockSystem<T> &s) {
    solve_report &report = s.found().report;
    bool is_in_range = scale_system(s);
    bool has_factors = is_in_range && factor_system(s);
    if (!is_in_range && threadIdx.x == 0)
        report.has_grown = true; // which leaves it to the general elimination too
    if (has_factors && warp_id() == block_warps() - 1)
        find_determinant(s);
    int n = s.n;
    int64_t problem = shares.problem(task);
#pragma unroll 1
    for (int turn = 0; turn < (call.inverse ? 2 : 1); turn++) {
        bool inverts = turn == 1;
        int total = inverts ? n : static_cast<int>(call.sides);
        const T *b = inverts ? nullptr : static_cast<const T *>(call.b.data) + problem * call.b.step;
        T *x = static_cast<T *>(inverts ? call.inverse : call.x) + problem * n * total;
        for (int i = threadIdx.x; i < n * total && !has_factors; i += blockDim.x)
            x[i] = blank_number<T>();
        int first = shares.first_col(task, total);
        int end = shares.end_col(task, total);
        bool is_searching = !inverts && (shares.count == 1 || task == problem * shares.count);
        for (; has_factors && (first < end || is_searching); first += layout.sides, is_searching = false)
            solve_sides(s, call.a.type,
                        {b,
                         x,
                         total,
                         first,
                         min(layout.sides, end - first),
                         inverts ? promised_error(call.a.type, n) : call.enough,
                         inverts ? report.inverse_error : report.backward_error,
                         {layout.find<T>(layout.vectors), layout.width},
                         {layout.find<T>(layout.candidates), layout.sides},
                         {layout.find<Wide<T>>(layout.residuals), layout.sides},
                         layout.find<refinement>(layout.refinements)},
                        is_searching);
    }
    __syncthreads();
    if (threadIdx.x == 0)
        shares.conclude(call, task, report);
}

template <typename T>
__global__ void __launch_bounds__(STRIP_THREADS, 1)
    solve_systems(small_solve_call call, Shares shares, Layout layout) {
    for (int64_t task = blockIdx.x; task < call.count * shares.count; task += gridDim.x) {
        BlockSystem<T> s = {static_cast<const T *>(call.a.data) + shares.problem(task) * call.a.step,
                            layout.find<Part<T>>(layout.factors),
                            static_cast<int>(call.order),
                            layout.size,
                            layout.stride,
                            layout.factors.is_shared};
        if (threadIdx.x == 0)
            s.found() = {};
        __syncthreads();
        solve_share(call, shares, layout, task, s);
    }
}

// The strip's store shares its place with the vectors, which come later.
template <typename T>
Layout lay_out(int64_t order, int64_t cols, bool keeps_factors, bool keeps_vectors) {
    constexpr int64_t SIZE = sizeof(T);
    int64_t size = round_up(order, TILE);
    int64_t sides = ceil_div(cols, ceil_div(cols, MOST_VECTORS - SEARCHES));
    Layout layout = {{},
                     static_cast<int>(size),
                     static_cast<int>(size * SIZE + (keeps_factors ? 16 : 128)),
                     static_cast<int>(sides),
                     static_cast<int>(round_up(SEARCHES + sides, SLAB<T>))};
    int64_t scratch = layout.shared_bytes = BlockSystem<T>::bytes_before_scratch(size);
    layout.vectors = layout.take(keeps_vectors, size * layout.width * SIZE);
    layout.candidates = layout.take(keeps_vectors, size * sides * SIZE);
    layout.residuals = layout.take(keeps_vectors, size * sides * sizeof(Wide<T>));
    layout.refinements = layout.take(keeps_vectors, sides * sizeof(refinement));
    int64_t strip_bytes = sizeof(StripStore<T>) + 2 * ceil_div(size, LINES<T> * WARP) * TILE * SIZE;
    layout.shared_bytes = max_size(layout.shared_bytes, scratch + strip_bytes);
    layout.factors = layout.take(keeps_factors, size * layout.stride);
    return layout;
}

// A block's steps mostly wait for each other, so a multiprocessor gets as many blocks as it has threads for.
// Shared memory takes whatever fits without losing more than a quarter of them.
template <typename T>
void launch_for(backend *backend, const small_solve_call &call) {
    const Device &device = device_of(backend);
    int64_t cols = max_size(max_size(call.sides, call.inverse ? call.order : 0), 1);
    Scratch scratch(backend);
    int64_t room =
        backend_free_bytes(backend) / 2 / lay_out<T>(call.order, cols, false, false).workspace_bytes;
    Shares shares(scratch, call, min_size(room, device.multiprocessors), cols, BLOCK_SHARE_SIDES);
    int64_t tasks = call.count * shares.count;
    cols = ceil_div(cols, shares.count);
    int64_t warps = max_size(ceil_div(call.order, LINES<T> * WARP), min_size(cols / SLAB<T>, MOST_WARPS));
    int64_t wanted = min_size(ceil_div(tasks, device.multiprocessors), MOST_WARPS / warps);
    auto fitting = [&](const Layout &layout) {
        return (device.shared_bytes + KIB) / (layout.shared_bytes + KIB);
    };
    Layout layout = lay_out<T>(call.order, cols, true, true);
    if (4 * fitting(layout) < 3 * wanted)
        layout = lay_out<T>(call.order, cols, false, true);
    if (4 * fitting(layout) < 3 * wanted)
        layout = lay_out<T>(call.order, cols, false, false);
    int64_t resident = clamp_size(fitting(layout), 1, wanted);
    int64_t blocks = min_size(tasks, clamp_size(room, 1, resident * device.multiprocessors));
    layout.workspace = scratch.array<char>(blocks * layout.workspace_bytes);
    launch(backend, "solve_systems", solve_systems<T>,
           {blocks, static_cast<int>(MOST_WARPS / resident * WARP), layout.shared_bytes}, call, shares,
           layout);
    join_shares(backend, call, shares);
}

} // namespace

void solve_in_blocks(backend *backend, const small_solve_call &call) {
    with_number_type(call.a.type, [&](auto zero) { launch_for<decltype(zero)>(backend, call); });
}
