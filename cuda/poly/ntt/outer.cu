// The levels of a long transform above its tiles, up to ten in a pass over memory. A block owns 8192 residues
// of one of the pass's first blocks: at least 32 rows, which lie far apart, of at least 8 neighbours. A
// thread holds 32 residues of one column: evenly spread for the first five levels, and in consecutive rows
// for the rest. Speed: memory.
#include "cuda/poly/ntt/transform.cuh"

namespace {

constexpr int LOG_HELD = 5;
constexpr int HELD = 1 << LOG_HELD;
constexpr int LOG_THREADS = 8;
constexpr int THREADS = 1 << LOG_THREADS;
constexpr int RESIDENT = LONG_WORDS ? 2 : 3;
constexpr int LOG_OWNED = LOG_HELD + LOG_THREADS;

struct Pass {
    int level, levels;
};

// Positions count within a transform.
struct Slice {
    int log_cols;
    int64_t transform;
    unsigned node, lower_node;
    int spread_first, spread_step, packed_first, packed_step;

    __device__ Slice(int log_size, Pass pass) {
        int log_rows = max(pass.levels, LOG_HELD);
        int log_block = log_size - pass.level;
        log_cols = LOG_OWNED - log_rows;
        transform = blockIdx.x >> (log_size - LOG_OWNED);
        unsigned within = blockIdx.x & ((1U << (log_size - LOG_OWNED)) - 1);
        unsigned block = within >> (log_block - LOG_OWNED);
        unsigned strip = within & ((1U << (log_block - LOG_OWNED)) - 1);
        int row = threadIdx.x >> log_cols;
        int corner = (block << log_block) + (strip << log_cols) + (threadIdx.x & ((1 << log_cols) - 1));
        node = (1U << pass.level) + block;
        lower_node = (node << (log_rows - LOG_HELD)) + row;
        spread_step = 1 << (log_block - LOG_HELD);
        packed_step = 1 << (log_block - log_rows);
        spread_first = corner + row * packed_step;
        packed_first = corner + row * HELD * packed_step;
    }

    // Every 32 rows are followed by one of padding, so that a warp's accesses meet different banks.
    template <bool TO_PACKED>
    __device__ void exchange(ntt_word (&x)[HELD]) const {
        ntt_word *words = dynamic_shared<ntt_word>();
        int cols = 1 << log_cols;
        int packed = (threadIdx.x & -cols) * (HELD + 1) + (threadIdx.x & (cols - 1));
        auto place = [&](bool is_packed, int i) -> ntt_word & {
            return words[is_packed ? packed + i * cols
                                   : threadIdx.x + i * THREADS + (i * THREADS / HELD & -cols)];
        };
#pragma unroll
        for (int i = 0; i < HELD; i++)
            place(!TO_PACKED, i) = x[i];
        __syncthreads();
#pragma unroll
        for (int i = 0; i < HELD; i++)
            x[i] = place(TO_PACKED, i);
    }
};

__device__ void load_residues(ntt_word (&x)[HELD], const ntt_word *from, int step) {
#pragma unroll
    for (int i = 0; i < HELD; i++)
        x[i] = from[i * step];
}

__device__ void store_residues(ntt_word *to, int step, const ntt_word (&x)[HELD]) {
#pragma unroll
    for (int i = 0; i < HELD; i++)
        to[i * step] = x[i];
}

template <bool LAZY>
__global__ void __launch_bounds__(THREADS, RESIDENT)
    forward_pass(Transform common, Pass pass, Source source, ntt_word *residues) {
    Slice slice(common.log_size, pass);
    Transform transform = common.for_index(slice.transform, source.factor.segments);
    residues += slice.transform << transform.log_size;
    ntt_word x[HELD];
    int first_level = 0;
    if (pass.level == 0) {
        const modulus *m = nullptr;
        Window window = source.window(transform.log_size, slice.transform, &m);
        auto locate = [&](int i) { return Spot{window, slice.spread_first + i * slice.spread_step}; };
        load_given<0, HELD / 2>(x, source, transform, locate, [&](int) { return m; });
        // With an upper half of zeros, the first level is a copy.
        first_level = window.first + window.count <= 1U << (transform.log_size - 1);
        if (first_level == 0)
            load_given<HELD / 2, HELD / 2>(x, source, transform, locate, [&](int) { return m; });
        else
            for (int i = 0; i < HELD / 2; i++)
                x[HELD / 2 + i] = x[i];
    } else {
        load_residues(x, residues + slice.spread_first, slice.spread_step);
    }
    take_levels<LAZY, false>(x, transform, slice.node, first_level, pass.levels);
    if (pass.levels > LOG_HELD) {
        slice.exchange<true>(x);
        take_levels<LAZY, false>(x, transform, slice.lower_node, 2 * LOG_HELD - pass.levels, LOG_HELD);
    }
    store_residues(residues + slice.packed_first, slice.packed_step, x);
}

template <bool LAZY>
__global__ void __launch_bounds__(THREADS, RESIDENT)
    inverse_pass(Transform common, Pass pass, ntt_word *residues, Sink sink) {
    Slice slice(common.log_size, pass);
    Transform transform = common.for_index(slice.transform, sink.segments);
    residues += slice.transform << transform.log_size;
    ntt_word x[HELD];
    load_residues(x, residues + slice.packed_first, slice.packed_step);
    if (pass.levels > LOG_HELD) {
        take_levels<LAZY, true>(x, transform, slice.lower_node, 2 * LOG_HELD - pass.levels, LOG_HELD);
        slice.exchange<false>(x);
    }
    take_levels<LAZY, true>(x, transform, slice.node, 0, pass.levels);
    if (pass.level == 0) {
        Window window = sink.window(transform.log_size, slice.transform);
        store_product<LAZY>(x, sink, transform.q, [&](int i) {
            return Spot{window, slice.spread_first + i * slice.spread_step};
        });
    } else {
        store_residues(residues + slice.spread_first, slice.spread_step, x);
    }
}

int pass_count(const Transform &transform) {
    return static_cast<int>(ceil_div(max_size(transform.log_size - LOG_TILE, 0), POLY_PASS_LEVELS));
}

Pass pass_at(const Transform &transform, int index) {
    auto level_of = [&](int pass) { return (transform.log_size - LOG_TILE) * pass / pass_count(transform); };
    return {level_of(index), level_of(index + 1) - level_of(index)};
}

Grid grid_of(const Transform &transform, int index, int64_t transforms) {
    bool exchanges = pass_at(transform, index).levels > LOG_HELD;
    return {transforms << (transform.log_size - LOG_OWNED), THREADS,
            exchanges ? (HELD + 1) * THREADS * int64_t{sizeof(ntt_word)} : 0};
}

} // namespace

void NTT_NAME(ntt)::gpu_forward_outer_levels(backend *backend, const Transform &transform, Source *source,
                                             ntt_word *residues) {
    for (int index = 0; index < pass_count(transform); index++)
        launch(backend, "forward_pass", transform.is_lazy ? forward_pass<true> : forward_pass<false>,
               grid_of(transform, index, source->factor.transforms), transform, pass_at(transform, index),
               *source, residues);
    source->residues = residues;
}

void NTT_NAME(ntt)::gpu_inverse_outer_levels(backend *backend, const Transform &transform, ntt_word *residues,
                                             const Sink &sink) {
    for (int index = pass_count(transform) - 1; index >= 0; index--)
        launch(backend, "inverse_pass", transform.is_lazy ? inverse_pass<true> : inverse_pass<false>,
               grid_of(transform, index, sink.transforms), transform, pass_at(transform, index), residues,
               sink);
}
