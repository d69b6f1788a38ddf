// Declares CUDA's built-ins, so that clang-tidy can read kernels as plain C++ whatever the toolkit's version.
#pragma once

#include <cmath>
#include <cuda_runtime.h>
#include <device_launch_parameters.h>

#define __launch_bounds__(...)

void __syncthreads();
void __syncwarp();
void __threadfence();
void __nanosleep(unsigned nanoseconds);
int __ffs(unsigned bits);
unsigned __ballot_sync(unsigned lanes, bool vote);
long long __double_as_longlong(double value);
double __longlong_as_double(unsigned long long bits);

template <typename T>
T __shfl_sync(unsigned lanes, T value, int lane);
template <typename T>
T __shfl_xor_sync(unsigned lanes, T value, int distance);
template <typename T>
T __ldg(const T *address);
template <typename T>
T __ldcg(const T *address);
template <typename T>
T min(T a, T b);
template <typename T>
T max(T a, T b);

unsigned atomicAdd(unsigned *address, unsigned value);
unsigned atomicExch(unsigned *address, unsigned value);
unsigned long long atomicMax(unsigned long long *address, unsigned long long value);
