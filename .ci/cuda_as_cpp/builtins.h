// Declares CUDA's built-ins, so that clang-tidy can read kernels as plain C++ whatever the toolkit's version.
#pragma once

#include <cmath>
#include <cuda_runtime.h>
#include <device_launch_parameters.h>

#define __launch_bounds__(...)
#define __noinline__

void __syncthreads();
int __syncthreads_count(int vote);
void __barrier_sync(unsigned barrier);
void __barrier_sync_count(unsigned barrier, unsigned threads);
int __syncthreads_and(int vote);
float __fdividef(float a, float b);
void __syncwarp(unsigned lanes = ~0U);
void __nanosleep(unsigned nanoseconds);
int __syncthreads_or(int vote);
int __clz(unsigned bits);
int __ffs(unsigned bits);
unsigned __ballot_sync(unsigned lanes, bool vote);
int __all_sync(unsigned lanes, bool vote);
int __any_sync(unsigned lanes, bool vote);
int __ffsll(unsigned long long bits);
int __popc(unsigned bits);
int __popcll(unsigned long long bits);
unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift);
unsigned __umulhi(unsigned a, unsigned b);
unsigned long long __umul64hi(unsigned long long a, unsigned long long b);
unsigned __dp4a(unsigned a, unsigned b, unsigned sum);
unsigned __byte_perm(unsigned low, unsigned high, unsigned choices);
size_t __cvta_generic_to_shared(const void *address);
void *__cvta_shared_to_generic(size_t address);

template <typename T>
T __shfl_sync(unsigned lanes, T value, int lane, int width = 32);
template <typename T>
T __shfl_xor_sync(unsigned lanes, T value, int distance);
template <typename T>
T __shfl_down_sync(unsigned lanes, T value, int distance);
template <typename T>
T __ldg(const T *address);
template <typename T>
T __ldcg(const T *address);
template <typename T>
T __ldcs(const T *address);
template <typename T>
T min(T a, T b);
template <typename T>
T max(T a, T b);

int atomicAdd(int *address, int value);
unsigned atomicAdd(unsigned *address, unsigned value);
unsigned long long atomicMax(unsigned long long *address, unsigned long long value);
