// The levels of a transform that lie within 4096 neighbouring residues. A block owns such a tile, which is
// part of a long transform or several short ones. A thread holds 16 residues, and takes them through four
// levels between exchanges in shared memory: first 256 apart, then 16 apart, then neighbours, which end in
// leaves. Speed: integer multiplications.
#include "cuda/poly/ntt/transform.cuh"

namespace {

constexpr int HELD = 16;
constexpr int THREADS = 256;
constexpr int RUNS = HELD * THREADS / WARP; // of 32 residues, each within one transform
static_assert(HELD * THREADS == 1 << LOG_TILE && WARP == 1 << POLY_MIN_LOG && THREADS == 2 * RUNS);

// Sixteen threads share a shelf of 256 residues. Its size and that of its rows keep accesses to different
// banks.
constexpr int SHELF = LONG_WORDS ? 288 : 336;
constexpr int ROW = LONG_WORDS ? 18 : 20;

constexpr int LOG_LONGEST_LEAF = LONG_WORDS ? LOG_SHORT_LEAF : LOG_LONG_LEAF;

using Held = ntt_word[HELD];

struct Sources {
    Source of[2];
};

struct Windows {
    Window of[RUNS];
    const modulus *moduli[RUNS];
};

__device__ int64_t first_transform(const Transform &transform) {
    return int64_t{blockIdx.x} << LOG_TILE >> transform.log_size;
}

struct Tile {
    const Transform &transform;
    ntt_word *words;

    __device__ bool is_whole() const {
        return transform.log_size <= LOG_TILE;
    }
    __device__ int skipped_levels() const {
        return LOG_TILE - transform.log_size;
    }
    __device__ unsigned node() const {
        unsigned tiles = is_whole() ? 1 : 1U << -skipped_levels();
        return tiles + (blockIdx.x & (tiles - 1));
    }
    __device__ int64_t first() const {
        return int64_t{blockIdx.x} << LOG_TILE;
    }

    // Each thread works out the window of one run, for the block.
    __device__ int64_t described_transform() const {
        return (first() + threadIdx.x % RUNS * WARP) >> transform.log_size;
    }
    __device__ int described_position() const {
        return static_cast<int>(threadIdx.x % RUNS * WARP) & ((1 << transform.log_size) - 1);
    }
    static __device__ int run_of(int i) {
        return i * (THREADS / WARP) + warp_id();
    }

    // The places of a thread's values in the first exchange, and in the second.
    __device__ ntt_word &across_shelves(int i) const {
        return words[i * SHELF + threadIdx.x];
    }
    __device__ ntt_word &along_shelf(int i) const {
        return words[threadIdx.x / HELD * SHELF + i * HELD + threadIdx.x % HELD];
    }
    __device__ ntt_word &across_rows(int i) const {
        return words[threadIdx.x / HELD * SHELF + i * ROW + threadIdx.x % HELD];
    }
    __device__ ntt_word *own_row() const {
        return &words[threadIdx.x / HELD * SHELF + threadIdx.x % HELD * ROW];
    }
};

template <typename Place>
__device__ void read_each(Held &x, Place place) {
#pragma unroll
    for (int i = 0; i < HELD; i++)
        x[i] = place(i);
}

template <typename Place>
__device__ void write_each(const Held &x, Place place) {
#pragma unroll
    for (int i = 0; i < HELD; i++)
        place(i) = x[i];
}

// Values `gap` apart become copies of one of the first eight.
template <int GAP>
__device__ void double_up(Held &x) {
#pragma unroll
    for (int i = HELD - 1; i > 0; i--)
        x[i] = x[i / (2 * GAP) * GAP + i % GAP];
}

// Returns how many levels that has done: if the upper half of each transform is zeros, the first is a copy.
__device__ int load_whole(Held &x, const Tile &tile, const Source &source, const Windows &windows) {
    int half = 1 << (tile.transform.log_size - 1);
    bool is_padded = half >= THREADS && source.factor.length <= half && source.factor.overlap == 0;
    int gap = is_padded ? half / THREADS : HELD;
    auto run_of = [&](int i) { return Tile::run_of(i + (i & -gap)); };
    auto locate = [&](int i) { return Spot{windows.of[run_of(i)], lane_id()}; };
    auto modulus_of = [&](int i) { return windows.moduli[run_of(i)]; };
    load_given<0, HELD / 2>(x, source, tile.transform, locate, modulus_of);
    if (gap == HELD)
        load_given<HELD / 2, HELD / 2>(x, source, tile.transform, locate, modulus_of);
    else if (gap == 8)
        double_up<8>(x);
    else if (gap == 4)
        double_up<4>(x);
    else if (gap == 2)
        double_up<2>(x);
    else
        double_up<1>(x);
    return is_padded;
}

// Leaves each thread with 16 neighbours.
template <bool LAZY, int LOG_LEAF>
__device__ void forward(Held &x, const Tile &tile, const Source &source, const Windows &windows) {
    const Transform &transform = tile.transform;
    int first_level = tile.skipped_levels();
    if (tile.is_whole())
        first_level += load_whole(x, tile, source, windows);
    else
        read_each(x, [&](int i) { return source.residues[tile.first() + threadIdx.x + i * THREADS]; });
    take_levels<LAZY, false>(x, transform, tile.node(), first_level, 4);
    __syncthreads();
    write_each(x, [&](int i) -> ntt_word & { return tile.across_shelves(i); });
    __syncthreads();
    read_each(x, [&](int i) { return tile.along_shelf(i); });
    take_levels<LAZY, false>(x, transform, tile.node() * HELD + threadIdx.x / HELD, tile.skipped_levels() - 4,
                             4);
    __syncwarp();
    write_each(x, [&](int i) -> ntt_word & { return tile.across_rows(i); });
    __syncwarp();
    copy_aligned<HELD>(x, tile.own_row());
    take_levels<LAZY, false>(x, transform, tile.node() * THREADS + threadIdx.x, 0, 4 - LOG_LEAF);
}

template <bool LAZY, int LOG_LEAF>
__device__ void inverse(Held &x, const Tile &tile) {
    const Transform &transform = tile.transform;
    take_levels<LAZY, true>(x, transform, tile.node() * THREADS + threadIdx.x, 0, 4 - LOG_LEAF);
    copy_aligned<HELD>(tile.own_row(), x);
    __syncwarp();
    read_each(x, [&](int i) { return tile.across_rows(i); });
    take_levels<LAZY, true>(x, transform, tile.node() * HELD + threadIdx.x / HELD, tile.skipped_levels() - 4,
                            4);
    __syncwarp();
    write_each(x, [&](int i) -> ntt_word & { return tile.along_shelf(i); });
    __syncthreads();
    read_each(x, [&](int i) { return tile.across_shelves(i); });
    take_levels<LAZY, true>(x, transform, tile.node(), tile.skipped_levels(), 4);
}

// a = a·b in each of the thread's leaves.
template <bool LAZY, int LEAF>
__device__ void multiply_leaves(Held &a, const Held &b, const Tile &tile) {
    const Transform &transform = tile.transform;
    montgomery q = transform.q;
    unsigned first_node = (tile.node() * THREADS + threadIdx.x) * (HELD / LEAF);
#pragma unroll
    for (int leaf = 0; leaf < HELD / LEAF; leaf++) {
        twiddle w = twiddle_at < LEAF == HELD ? 1 : 2 > (transform.twiddles[0] + first_node / 2, leaf / 2);
        ntt_word left[LEAF];
        ntt_word right[2 * LEAF]; // wrapped, then plain
#pragma unroll
        for (int i = 0; i < LEAF; i++) {
            left[i] = ntt_settle_forward(LAZY, a[leaf * LEAF + i], q);
            ntt_leaf_factor(LAZY, b[leaf * LEAF + i], transform.scale, w, (first_node + leaf) % 2, q,
                            &right[LEAF + i], &right[i]);
        }
#pragma unroll
        for (int degree = 0; degree < LEAF; degree++) {
            ntt_product sum = 0;
#pragma unroll
            for (int i = 0; i < LEAF; i++)
                sum = ntt_add_product(LAZY, sum, left[i], right[LEAF + degree - i], q);
            a[leaf * LEAF + degree] = ntt_close_sum(LAZY, sum, LEAF, q);
        }
    }
}

__device__ void describe(Windows &windows, const Tile &tile, const Source &source) {
    int run = threadIdx.x % RUNS;
    windows.of[run] = source.window(tile.transform.log_size, tile.described_transform(), &windows.moduli[run])
                          .from(tile.described_position(), dtype_size(source.factor.given.type));
}

template <bool LAZY, int LOG_LEAF>
__global__ void __launch_bounds__(THREADS)
    finish_spectrum(Transform common, Source source, ntt_word *spectrum) {
    __shared__ __align__(16) ntt_word words[HELD * SHELF];
    __shared__ Windows windows;
    Transform transform = common.for_index(first_transform(common), source.factor.segments);
    Tile tile = {transform, words};
    if (threadIdx.x < RUNS)
        describe(windows, tile, source);
    __syncthreads();
    alignas(16) Held x;
    forward<LAZY, LOG_LEAF>(x, tile, source, windows);
    int64_t own = tile.first() + threadIdx.x * HELD;
    if (own >> transform.log_size < source.factor.transforms)
        copy_aligned<HELD>(spectrum + own, x);
}

template <bool LAZY, int LOG_LEAF>
__device__ void get_factor(Held &x, const Tile &tile, const Source &source, const Windows &windows,
                           const Sink &sink) {
    if (!source.factor.is_kept_as_spectrum) {
        forward<LAZY, LOG_LEAF>(x, tile, source, windows);
        return;
    }
    int log_size = tile.transform.log_size;
    int64_t own = tile.first() + threadIdx.x * HELD;
    int64_t index = min(own >> log_size, sink.transforms - 1);
    int64_t product = sink.segments > 1 ? index / sink.segments : index;
    index = poly_transform_index(&source.factor, product, index - product * sink.segments);
    copy_aligned<HELD>(x, source.residues + (index << log_size) + (own & ((1 << log_size) - 1)));
}

template <bool LAZY, int LOG_LEAF>
__global__ void __launch_bounds__(THREADS, LONG_WORDS                   ? 2
                                           : LOG_LEAF == LOG_SHORT_LEAF ? 4
                                                                        : 3)
    multiply_tiles(Transform common, Sources sources, ntt_word *residues, Sink sink) {
    __shared__ __align__(16) ntt_word words[HELD * SHELF];
    __shared__ Windows windows[2];
    __shared__ Window c_windows[RUNS];
    Transform transform = common.for_index(first_transform(common), sink.segments);
    Tile tile = {transform, words};
    if (tile.is_whole()) {
        describe(windows[threadIdx.x / RUNS], tile, sources.of[threadIdx.x / RUNS]);
        if (threadIdx.x < RUNS)
            c_windows[threadIdx.x] = sink.window(transform.log_size, tile.described_transform())
                                         .from(tile.described_position(), sizeof(ntt_word));
        __syncthreads();
    }
    alignas(16) Held x = {};
    Held y;
#pragma unroll 1 // so that the code fits the instruction cache
    for (int which = 0; which < 2; which++) {
        read_each(y, [&](int i) { return x[i]; });
        get_factor<LAZY, LOG_LEAF>(x, tile, sources.of[which], windows[which], sink);
    }
    multiply_leaves<LAZY, 1 << LOG_LEAF>(x, y, tile);
    inverse<LAZY, LOG_LEAF>(x, tile);
    if (tile.is_whole())
        store_product<LAZY>(x, sink, transform.q, [&](int i) {
            return Spot{c_windows[Tile::run_of(i)], lane_id()};
        });
    else
        write_each(x,
                   [&](int i) -> ntt_word & { return residues[tile.first() + threadIdx.x + i * THREADS]; });
}

Grid grid_of(const Transform &transform, int64_t transforms) {
    return {ceil_div(transforms << transform.log_size, 1 << LOG_TILE), THREADS};
}

} // namespace

void NTT_NAME(ntt)::gpu_finish_spectrum(backend *backend, const Transform &transform, const Source &source,
                                        ntt_word *spectrum) {
    auto kernel = !transform.is_lazy                     ? finish_spectrum<false, LOG_SHORT_LEAF>
                  : transform.log_leaf == LOG_SHORT_LEAF ? finish_spectrum<true, LOG_SHORT_LEAF>
                                                         : finish_spectrum<true, LOG_LONGEST_LEAF>;
    launch(backend, "finish_spectrum", kernel, grid_of(transform, source.factor.transforms), transform,
           source, spectrum);
}

void NTT_NAME(ntt)::gpu_multiply_tiles(backend *backend, const Transform &transform, const Source &a,
                                       const Source &b, ntt_word *residues, const Sink &sink) {
    auto kernel = !transform.is_lazy                     ? multiply_tiles<false, LOG_SHORT_LEAF>
                  : transform.log_leaf == LOG_SHORT_LEAF ? multiply_tiles<true, LOG_SHORT_LEAF>
                                                         : multiply_tiles<true, LOG_LONGEST_LEAF>;
    launch(backend, "multiply_tiles", kernel, grid_of(transform, sink.transforms), transform, {{a, b}},
           residues, sink);
}
