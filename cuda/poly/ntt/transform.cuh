// What the kernels of a transform share: levels in registers, and the way in and out.
//
// Twiddles lie in a heap: node 1 is the whole transform, and a node's halves are nodes 2h and 2h+1.
// Transforms that are shorter than a tile stand side by side in it, as if they were the blocks of some level.
#pragma once

#include "core/kernels/ntt.h"
#include "cuda/device.cuh"

#define NTT_SPACE NTT_NAME(ntt)
inline namespace NTT_SPACE {

constexpr int LOG_TILE = POLY_LOG_TILE;
constexpr bool LONG_WORDS = NTT_BITS == 64;

struct Transform {
    montgomery q;
    twiddle scale;
    int log_size, log_leaf;
    bool is_lazy;
    const twiddle *twiddles[2]; // forward and inverse

    // With long words, problems may have primes of their own.
    const ntt_prime *primes;
    const int64_t *place_of; // each problem's among those, or NULL
    int64_t heaps_step;

    // That of the index-th transform, of which a problem has so many.
    __device__ Transform for_index(int64_t index, int64_t segments) const {
        Transform own = *this;
        if (LONG_WORDS && place_of) {
            int64_t place = place_of[segments > 1 ? index / segments : index];
            own.q = primes[place].q;
            own.scale = primes[place].scale;
            own.twiddles[0] += place * heaps_step;
            own.twiddles[1] += place * heaps_step;
        }
        return own;
    }
};

// The positions of a transform that are coefficients of a factor or a product.
struct __align__(16) Window {
    char *origin; // of position 0
    int first;
    unsigned count;

    __device__ Window from(int position, int64_t size) const {
        return {origin + position * size, first - position, count};
    }
    __device__ bool has(int position) const {
        return static_cast<unsigned>(position - first) < count;
    }
};

// A factor on its way into the transforms.
struct Source {
    poly_factor factor;
    const modulus *moduli;
    int64_t modulus_step;
    uint64_t plain_below; // smaller numbers need no reduction by their modulus
    bool is_wide;         // after which they may still be too large for the prime
    ntt_word *residues;   // NULL while it is as given; then its transforms, finished or not

    __device__ Window window(int log_size, int64_t transform, const modulus **m) const {
        int64_t problem = factor.segments > 1 ? transform / factor.segments : transform;
        int64_t start = poly_segment_start(log_size, factor.overlap, transform - problem * factor.segments);
        int64_t first = max_size(0, -start);
        int64_t end = clamp_size(factor.length - start, first, int64_t{1} << log_size);
        *m = moduli + (transform < factor.transforms ? problem * modulus_step : 0);
        char *data = static_cast<char *>(const_cast<void *>(factor.given.data));
        return {data + (problem * factor.given.step + start) * dtype_size(factor.given.type),
                static_cast<int>(first),
                transform < factor.transforms ? static_cast<unsigned>(end - first) : 0};
    }
};

// Products on their way out.
struct Sink {
    ntt_word *out; // `kept` coefficients each
    int64_t transforms, segments, overlap, kept;
    poly_finish finish;

    __device__ Window window(int log_size, int64_t transform) const {
        int64_t product = segments > 1 ? transform / segments : transform;
        int64_t start = poly_segment_start(log_size, overlap, transform - product * segments);
        int64_t end = min_size(kept - start, int64_t{1} << log_size);
        return {reinterpret_cast<char *>(out + product * kept + start), static_cast<int>(overlap),
                transform < transforms ? static_cast<unsigned>(end - overlap) : 0};
    }
};

// Where a thread's i-th value lies.
struct Spot {
    Window window;
    int position;
};

// Out of line, to keep the code of the usual case short.
static __device__ __noinline__ ntt_word admit(uint64_t bits, bool is_signed, const modulus *m, bool is_wide,
                                              montgomery q) {
    uint64_t residue = load_residue(&bits, is_signed ? DTYPE_I64 : DTYPE_U64, 0, *m);
    return is_wide ? ntt_narrow(residue, q) : static_cast<ntt_word>(residue);
}

// Values [FROM, FROM + COUNT). All their loads are in flight before the first is looked at.
template <typename Word, int FROM, int COUNT, int HELD, typename Locate, typename ModulusOf>
__device__ void load_words(ntt_word (&x)[HELD], const Source &source, const Transform &transform,
                           Locate locate, ModulusOf modulus_of) {
    Word words[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        Spot spot = locate(FROM + i);
        words[i] = spot.window.has(spot.position)
                       ? __ldg(reinterpret_cast<const Word *>(spot.window.origin) + spot.position)
                       : 0;
    }
    uint64_t plain_below =
        LONG_WORDS ? min(source.plain_below, uint64_t{transform.q.prime}) : source.plain_below;
    Word largest_plain = static_cast<Word>(min(plain_below - 1, uint64_t{static_cast<Word>(-1)}));
    bool needs_reduction = false;
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        needs_reduction |= words[i] > largest_plain;
    if (needs_reduction) {
        bool is_signed = dtype_is_signed_integer(source.factor.given.type);
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            uint64_t bits = is_signed ? static_cast<std::make_signed_t<Word>>(words[i]) : uint64_t{words[i]};
            x[FROM + i] = admit(bits, is_signed, modulus_of(FROM + i), source.is_wide, transform.q);
        }
    } else if (!LONG_WORDS && source.is_wide) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            x[FROM + i] = ntt_narrow(words[i], transform.q);
    } else {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            x[FROM + i] = static_cast<ntt_word>(words[i]);
    }
}

template <int FROM, int COUNT, int HELD, typename Locate, typename ModulusOf>
__device__ void load_given(ntt_word (&x)[HELD], const Source &source, const Transform &transform,
                           Locate locate, ModulusOf modulus_of) {
    if (dtype_size(source.factor.given.type) == 4)
        load_words<uint32_t, FROM, COUNT>(x, source, transform, locate, modulus_of);
    else
        load_words<uint64_t, FROM, COUNT>(x, source, transform, locate, modulus_of);
}

template <bool LAZY, int HELD, typename Locate>
__device__ void store_product(ntt_word (&x)[HELD], const Sink &sink, montgomery q, Locate locate) {
#pragma unroll
    for (int i = 0; i < HELD; i++)
        x[i] = ntt_settle(LAZY, x[i], q);
    if (!LONG_WORDS && sink.finish.modulus) {
#pragma unroll
        for (int i = 0; i < HELD; i++)
            x[i] = ntt_finish(x[i], sink.finish);
    }
#pragma unroll
    for (int i = 0; i < HELD; i++) {
        Spot spot = locate(i);
        if (spot.window.has(spot.position))
            reinterpret_cast<ntt_word *>(spot.window.origin)[spot.position] = x[i];
    }
}

// The twiddle of node `first + block`, where `first` is even unless it is a level's only one.
template <int BLOCKS>
__device__ twiddle twiddle_at(const twiddle *first, int block) {
    if (LONG_WORDS) {
        ulonglong2 one = __ldg(reinterpret_cast<const ulonglong2 *>(first) + block);
        return {static_cast<ntt_word>(one.x), static_cast<ntt_word>(one.y)};
    }
    if (BLOCKS == 1) {
        uint2 one = __ldg(reinterpret_cast<const uint2 *>(first));
        return {one.x, one.y};
    }
    uint4 two = __ldg(reinterpret_cast<const uint4 *>(first) + block / 2);
    return block % 2 ? twiddle{two.z, two.w} : twiddle{two.x, two.y};
}

// A thread holds evenly spaced values of the block at `node`, and takes them through levels [from, to)
// below it.
template <bool LAZY, bool INVERSE, int HELD, int STEP = 0>
__device__ void take_levels(ntt_word (&x)[HELD], const Transform &transform, unsigned node, int from,
                            int to) {
    constexpr int LEVELS = HELD == 32 ? 5 : 4;
    constexpr int DEPTH = INVERSE ? LEVELS - 1 - STEP : STEP;
    constexpr int HALF = HELD >> (DEPTH + 1);
    if (DEPTH >= from && DEPTH < to) {
#pragma unroll
        for (int block = 0; block < 1 << DEPTH; block++) {
            twiddle w = twiddle_at<1 << DEPTH>(transform.twiddles[INVERSE] + (node << DEPTH), block);
#pragma unroll
            for (int i = 2 * HALF * block; i < 2 * HALF * block + HALF; i++)
                ntt_butterfly(LAZY, INVERSE, &x[i], &x[i + HALF], w, transform.q);
        }
    }
    if constexpr (STEP + 1 < LEVELS)
        take_levels<LAZY, INVERSE, HELD, STEP + 1>(x, transform, node, from, to);
}

// Transforms longer than a tile: the levels above the tiles. Forwards, they fill the source's residues.
void gpu_forward_outer_levels(backend *backend, const Transform &transform, Source *source,
                              ntt_word *residues);
void gpu_inverse_outer_levels(backend *backend, const Transform &transform, ntt_word *residues,
                              const Sink &sink);

// The levels within tiles, forwards only.
void gpu_finish_spectrum(backend *backend, const Transform &transform, const Source &source,
                         ntt_word *spectrum);

// The same for both factors, their product, and the inverse levels. That goes to the sink if the
// transforms fit a tile, and otherwise to `residues`, which may be a factor's.
void gpu_multiply_tiles(backend *backend, const Transform &transform, const Source &a, const Source &b,
                        ntt_word *residues, const Sink &sink);

} // namespace NTT_SPACE
