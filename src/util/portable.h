// What headers need in order to be read by both the C compiler and nvcc.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// For functions of both the host and kernels. A rare one stays out of line there, to keep unrolled loops
// short.
#ifdef __CUDACC__
#define SHARED_INLINE static __host__ __device__ __forceinline__
#define SHARED_RARE static inline __host__ __device__ __noinline__
#else
#define SHARED_INLINE static inline __attribute__((always_inline))
#define SHARED_RARE static inline
#endif

#ifdef __cplusplus
#define C_LINKAGE extern "C"
#else
#define C_LINKAGE extern
#endif

#define PRINTF_LIKE(format_index) __attribute__((format(printf, (format_index), (format_index) + 1)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

typedef __int128 int128;
typedef unsigned __int128 uint128;

// For loops that gain from wide vectors or call fma, in a binary that still runs on any x86-64.
#ifdef __x86_64__
#define VECTORIZED __attribute__((target_clones("avx2", "default")))
#define WITH_FMA __attribute__((target_clones("fma", "default")))
#else
#define VECTORIZED
#define WITH_FMA
#endif
