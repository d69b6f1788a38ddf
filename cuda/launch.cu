// Launching kernels.
#include "cuda/cluster.cuh"
#include "cuda/device.cuh"

#include <climits>

namespace {

// Always to the most there is: the limits belong to the kernel, which other threads may be launching too.
void lift_limits(backend *backend, const char *name, const void *kernel, Grid grid) {
    constexpr int64_t SHARED_WITHOUT_ASKING = 16 * KIB; // the default limit of 48 includes static arrays
    Device &device = device_of(backend);
    if ((grid.shared_bytes <= SHARED_WITHOUT_ASKING && grid.cohort != Cohort::CLUSTER) ||
        device.unlimited_kernels.count(kernel))
        return;
    cudaFuncAttributes attributes;
    if (!check(backend, cudaFuncGetAttributes(&attributes, kernel), name))
        return;
    check(backend,
          cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(device.shared_bytes - attributes.sharedSizeBytes)),
          name);
#if CLUSTER_TOOLKIT
    if (grid.cohort == Cohort::CLUSTER)
        check(backend, cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1), name);
#endif
    if (!backend_failed(backend))
        device.unlimited_kernels.insert(kernel);
}

#if CLUSTER_TOOLKIT
cudaLaunchConfig_t cluster_config(const backend *backend, Grid grid, cudaLaunchAttribute &size) {
    size.id = cudaLaunchAttributeClusterDimension;
    size.val.clusterDim = {static_cast<unsigned>(grid.blocks), 1, 1};
    return {dim3(grid.blocks),
            dim3(grid.threads),
            static_cast<size_t>(grid.shared_bytes),
            stream_of(backend),
            &size,
            1};
}
#endif

cudaError_t start(const backend *backend, const void *kernel, Grid grid, void **arguments) {
#if CLUSTER_TOOLKIT
    if (grid.cohort == Cohort::CLUSTER) {
        cudaLaunchAttribute size = {};
        cudaLaunchConfig_t config = cluster_config(backend, grid, size);
        return cudaLaunchKernelExC(&config, kernel, arguments);
    }
#endif
    dim3 blocks(static_cast<unsigned>(grid.blocks));
    if (grid.cohort == Cohort::GRID && TUNE("COOP", 1))
        return cudaLaunchCooperativeKernel(kernel, blocks, grid.threads, arguments, grid.shared_bytes,
                                           stream_of(backend));
    return cudaLaunchKernel(kernel, blocks, grid.threads, arguments, grid.shared_bytes, stream_of(backend));
}

} // namespace

bool cluster_fits(backend *backend, const void *kernel, Grid grid) {
    int clusters = 0;
    lift_limits(backend, "sizing a cluster", kernel, grid);
#if CLUSTER_TOOLKIT
    cudaLaunchAttribute size = {};
    cudaLaunchConfig_t config = cluster_config(backend, grid, size);
    if (cudaOccupancyMaxActiveClusters(&clusters, kernel, &config) != cudaSuccess)
        cudaGetLastError(); // a size that the GPU never takes
#endif
    return clusters > 0;
}

void launch_untyped(backend *backend, const char *name, const void *kernel, Grid grid, void **arguments) {
    if (grid.blocks > INT_MAX)
        backend_fail(backend, STATUS_TOO_LARGE, "%s would need more than 2^31 blocks", name);
    if (backend_failed(backend) || grid.blocks == 0)
        return;
    lift_limits(backend, name, kernel, grid);
    check(backend, start(backend, kernel, grid, arguments), name);
}
