// Lanes, reductions within a warp, and the bits of floats.
#pragma once

#include <cstdint>
#include <cstring>
#include <cuda_runtime.h>
#include <type_traits>

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffffU;

// For __launch_bounds__: the blocks wanted on a multiprocessor, or as many as it can hold.
__host__ __device__ constexpr int resident_blocks(int threads, int wanted) {
#if __CUDA_ARCH__ == 750
    constexpr int MOST_THREADS = 1024;
#else
    constexpr int MOST_THREADS = 1536;
#endif
    return threads * wanted <= MOST_THREADS ? wanted : MOST_THREADS / threads;
}

__device__ inline int lane_id() {
    return threadIdx.x % WARP;
}

__device__ inline int warp_id() {
    return threadIdx.x / WARP;
}

// Follows loads that should be in flight together. The compiler would move each to its use, to save
// registers.
__device__ inline void keep_loads_above() {
    __syncwarp();
}

// __syncthreads, for warps that reach it at different places in the code.
__device__ inline void block_barrier() {
    __barrier_sync(0);
}

template <typename T>
using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;

template <typename T>
__device__ inline Bits<T> bits_of(T x) {
    Bits<T> bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

template <typename T>
__device__ inline T from_bits(uint64_t bits) {
    Bits<T> narrowed = static_cast<Bits<T>>(bits);
    T x;
    memcpy(&x, &narrowed, sizeof x);
    return x;
}

// Non-negative doubles are ordered as their bits are, with NaN on top.
__device__ inline uint64_t magnitude_bits(double x) {
    return bits_of(x) & INT64_MAX;
}

// Over each aligned group of LANES lanes. The whole warp calls these.
template <int LANES, typename T>
__device__ inline T group_max(T value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    if constexpr (LANES == WARP && sizeof(T) == 4) {
        return __reduce_max_sync(ALL_LANES, value);
    } else if constexpr (LANES == WARP && std::is_same<T, uint64_t>::value) {
        unsigned high = __reduce_max_sync(ALL_LANES, static_cast<unsigned>(value >> 32));
        return uint64_t{high} << 32 |
               __reduce_max_sync(ALL_LANES, value >> 32 == high ? static_cast<unsigned>(value) : 0);
    } else
#endif
    {
#pragma unroll
        for (int distance = LANES / 2; distance > 0; distance /= 2)
            value = max(value, __shfl_xor_sync(ALL_LANES, value, distance));
        return value;
    }
}

template <int LANES>
__device__ inline double group_max_magnitude(double value) {
    return from_bits<double>(group_max<LANES>(magnitude_bits(value)));
}

template <int LANES, typename T>
__device__ inline T group_sum(T value) {
#pragma unroll
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

template <typename T>
__device__ inline T warp_max(T value) {
    return group_max<WARP>(value);
}

__device__ inline double warp_max_magnitude(double value) {
    return group_max_magnitude<WARP>(value);
}

template <typename T>
__device__ inline T warp_sum(T value) {
    return group_sum<WARP>(value);
}

__device__ inline unsigned warp_xor(unsigned value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    return __reduce_xor_sync(ALL_LANES, value);
#else
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value ^= __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
#endif
}

// Over a block of whole warps, in a fixed order. All threads call these, and get the result.
template <typename T, typename WarpReduce>
__device__ inline T block_reduce(T value, WarpReduce reduce) {
    __shared__ T of_warp[WARP];
    value = reduce(value);
    __syncthreads();
    if (lane_id() == 0)
        of_warp[warp_id()] = value;
    __syncthreads();
    return reduce(lane_id() < static_cast<int>(blockDim.x) / WARP ? of_warp[lane_id()] : T{0});
}

__device__ inline double block_sum(double value) {
    return block_reduce(value, [](double x) { return warp_sum(x); });
}

__device__ inline uint64_t block_max(uint64_t value) {
    return block_reduce(value, [](uint64_t x) { return warp_max(x); });
}

__device__ inline double block_max_magnitude(double value) {
    return from_bits<double>(block_max(magnitude_bits(value)));
}

// Raises a number in shared memory to the warp's largest magnitude.
__device__ inline void raise_shared(double &largest, double value) {
    uint64_t bits = warp_max(magnitude_bits(value));
    if (lane_id() == 0)
        atomicMax(reinterpret_cast<unsigned long long *>(&largest), bits);
}

// In pieces of up to 16 bytes, to whose size both must be aligned.
template <int COUNT, typename T>
__device__ inline void copy_aligned(T *to, const T *from) {
    constexpr int BYTES = COUNT * sizeof(T) < 16 ? COUNT * sizeof(T) : 16;
    struct alignas(BYTES) Piece {
        T entries[BYTES / sizeof(T)];
    };
#pragma unroll
    for (int k = 0; k < static_cast<int>(COUNT * sizeof(T) / BYTES); k++)
        reinterpret_cast<Piece *>(to)[k] = reinterpret_cast<const Piece *>(from)[k];
}

// For words that another block writes or awaits. Each half moves whole.
__device__ inline ulonglong2 load_volatile(const ulonglong2 *place) {
    ulonglong2 pair;
    asm volatile("ld.volatile.global.v2.u64 {%0, %1}, [%2];" : "=l"(pair.x), "=l"(pair.y) : "l"(place));
    return pair;
}

__device__ inline void store_volatile(ulonglong2 *place, ulonglong2 pair) {
    asm volatile("st.volatile.global.v2.u64 [%0], {%1, %2};" : : "l"(place), "l"(pair.x), "l"(pair.y));
}

// Into the L2 cache, from global memory.
__device__ inline void prefetch(const void *place) {
    asm volatile("prefetch.global.L2 [%0];" : : "l"(place));
}
