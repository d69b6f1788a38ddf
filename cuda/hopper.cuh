// What sm_90 and later GPUs add: kernels that start before the previous one ends, and clusters, whose blocks
// write to each other's shared memory. Elsewhere these compile to nothing, and Device::is_hopper is false.
#pragma once

#include <cstdint>
#include <cuda_runtime.h>

#define HOPPER_TOOLKIT (CUDART_VERSION >= 12010)

#if HOPPER_TOOLKIT && defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
#define HOPPER_PTX(...) asm volatile(__VA_ARGS__)
#else
#define HOPPER_PTX(...)
#endif

// A kernel that is launched with Grid::starts_early calls this before it touches global memory.
__device__ inline void await_previous_kernel() {
    HOPPER_PTX("griddepcontrol.wait;" : : : "memory");
}

// Once every block has called this, such a kernel may take its place on the GPU.
__device__ inline void admit_next_kernel() {
    HOPPER_PTX("griddepcontrol.launch_dependents;");
}

__device__ inline unsigned shared_address(const void *local) {
    return static_cast<unsigned>(__cvta_generic_to_shared(local));
}

// The same object, by an address that stays in a register. The compiler would work it out again at each use,
// from a special register that is slow to read. The whole warp calls this.
template <typename T>
__device__ inline T &keep_address(T &shared) {
    return *static_cast<T *>(__cvta_shared_to_generic(__shfl_sync(0xffffffffU, shared_address(&shared), 0)));
}

// The same place in another block of the cluster.
__device__ inline unsigned cluster_address(const void *local, [[maybe_unused]] int block) {
    unsigned address = shared_address(local);
    HOPPER_PTX("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(block));
    return address;
}

// The halves of a barrier for all threads of the cluster.
__device__ inline void cluster_arrive() {
    HOPPER_PTX("barrier.cluster.arrive.aligned;" : : : "memory");
}

__device__ inline void cluster_wait() {
    HOPPER_PTX("barrier.cluster.wait.aligned;" : : : "memory");
}

// In shared memory. It counts the bytes that other blocks send, in rounds.
struct Doorbell {
    uint64_t state;

    // By one thread, before a cluster barrier.
    __device__ void install() {
        HOPPER_PTX("mbarrier.init.shared::cta.b64 [%0], 1;\n"
                   "fence.mbarrier_init.release.cluster;"
                   :
                   : "r"(shared_address(this))
                   : "memory");
    }

    // By one thread, once a round.
    __device__ void expect([[maybe_unused]] unsigned bytes) {
        HOPPER_PTX("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                   :
                   : "r"(shared_address(this)), "r"(bytes)
                   : "memory");
    }

    __device__ void wait([[maybe_unused]] int round) {
        HOPPER_PTX("{\n"
                   ".reg .pred rung;\n"
                   "again:\n"
                   "mbarrier.try_wait.parity.shared::cta.b64 rung, [%0], %1;\n"
                   "@!rung bra again;\n"
                   "}"
                   :
                   : "r"(shared_address(this)), "r"(round & 1)
                   : "memory");
    }

    // Writes to `place` in that block, and rings its copy of this bell.
    __device__ void send([[maybe_unused]] int block, [[maybe_unused]] void *place,
                         [[maybe_unused]] uint32_t word) {
        HOPPER_PTX("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];"
                   :
                   : "r"(cluster_address(place, block)), "r"(word), "r"(cluster_address(this, block))
                   : "memory");
    }

    __device__ void send([[maybe_unused]] int block, [[maybe_unused]] void *place,
                         [[maybe_unused]] uint64_t word) {
        HOPPER_PTX("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b64 [%0], %1, [%2];"
                   :
                   : "r"(cluster_address(place, block)), "l"(word), "r"(cluster_address(this, block))
                   : "memory");
    }
};
