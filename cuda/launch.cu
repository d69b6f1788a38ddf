// Launching kernels.
#include "cuda/device.cuh"
#include "cuda/hopper.cuh"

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
#if HOPPER_TOOLKIT
    if (grid.cohort == Cohort::CLUSTER)
        check(backend, cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1), name);
#endif
    if (!backend_failed(backend))
        device.unlimited_kernels.insert(kernel);
}

#if HOPPER_TOOLKIT
cudaLaunchConfig_t hopper_config(const backend *backend, Grid grid, cudaLaunchAttribute (&attributes)[2]) {
    attributes[0].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[0].val.programmaticStreamSerializationAllowed = grid.starts_early;
    attributes[1].id = cudaLaunchAttributeClusterDimension;
    attributes[1].val.clusterDim = {static_cast<unsigned>(grid.blocks), 1, 1};
    return {dim3(grid.blocks),  dim3(grid.threads), static_cast<size_t>(grid.shared_bytes),
            stream_of(backend), attributes,         grid.cohort == Cohort::CLUSTER ? 2U : 1U};
}
#endif

cudaError_t start(const backend *backend, const void *kernel, Grid grid, void **arguments) {
#if HOPPER_TOOLKIT
    if (device_of(backend).is_hopper && grid.cohort != Cohort::GRID) {
        cudaLaunchAttribute attributes[2] = {};
        cudaLaunchConfig_t config = hopper_config(backend, grid, attributes);
        return cudaLaunchKernelExC(&config, kernel, arguments);
    }
#endif
    dim3 blocks(static_cast<unsigned>(grid.blocks));
    if (grid.cohort == Cohort::GRID)
        return cudaLaunchCooperativeKernel(kernel, blocks, grid.threads, arguments, grid.shared_bytes,
                                           stream_of(backend));
    return cudaLaunchKernel(kernel, blocks, grid.threads, arguments, grid.shared_bytes, stream_of(backend));
}

} // namespace

bool cluster_fits(backend *backend, const void *kernel, Grid grid) {
    int clusters = 0;
    lift_limits(backend, "sizing a cluster", kernel, grid);
#if HOPPER_TOOLKIT
    cudaLaunchAttribute attributes[2] = {};
    cudaLaunchConfig_t config = hopper_config(backend, grid, attributes);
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
