// Clusters: blocks that run at the same time and write to each other's shared memory, from sm_90 on.
// Elsewhere these compile to nothing, and Device::has_clusters keeps the kernels that use them from running.
#pragma once

#include <cstdint>
#include <cuda_runtime.h>

#define CLUSTER_TOOLKIT (CUDART_VERSION >= 12010)

#if CLUSTER_TOOLKIT && defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
#define CLUSTER_PTX(...) asm volatile(__VA_ARGS__)
#else
#define CLUSTER_PTX(...)
#endif

__device__ inline unsigned shared_address(const void *local) {
    return static_cast<unsigned>(__cvta_generic_to_shared(local));
}

// The same place in another block of the cluster.
__device__ inline unsigned cluster_address(const void *local, [[maybe_unused]] int block) {
    unsigned address = shared_address(local);
    CLUSTER_PTX("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(block));
    return address;
}

// The halves of a barrier for all threads of the cluster.
__device__ inline void cluster_arrive() {
    CLUSTER_PTX("barrier.cluster.arrive.aligned;" : : : "memory");
}

__device__ inline void cluster_wait() {
    CLUSTER_PTX("barrier.cluster.wait.aligned;" : : : "memory");
}

// In shared memory. It counts the bytes that other blocks send, in rounds.
struct Doorbell {
    uint64_t state;

    // By one thread, before a cluster barrier.
    __device__ void install() {
        CLUSTER_PTX("mbarrier.init.shared::cta.b64 [%0], 1;\n"
                    "fence.mbarrier_init.release.cluster;"
                    :
                    : "r"(shared_address(this))
                    : "memory");
    }

    // By one thread, once a round.
    __device__ void expect([[maybe_unused]] unsigned bytes) {
        CLUSTER_PTX("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                    :
                    : "r"(shared_address(this)), "r"(bytes)
                    : "memory");
    }

    __device__ void wait([[maybe_unused]] int round) {
        CLUSTER_PTX("{\n"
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
        CLUSTER_PTX("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];"
                    :
                    : "r"(cluster_address(place, block)), "r"(word), "r"(cluster_address(this, block))
                    : "memory");
    }

    __device__ void send([[maybe_unused]] int block, [[maybe_unused]] void *place,
                         [[maybe_unused]] uint64_t word) {
        CLUSTER_PTX("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b64 [%0], %1, [%2];"
                    :
                    : "r"(cluster_address(place, block)), "l"(word), "r"(cluster_address(this, block))
                    : "memory");
    }
};
