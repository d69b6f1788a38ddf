// Opening a GPU, and its table of operations.
#include "cuda/hopper.cuh"
#include "cuda/kernels.cuh"
#include "cuda/module.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <nvtx3/nvToolsExt.h>

namespace {

// Only there to be looked up, which fails if the build has no code for this GPU.
__global__ void probe() {}

void close_device(backend *backend) {
    Device *device = &device_of(backend);
    for (int stream = 0; stream < STREAMS; stream++) {
        backend->stream = static_cast<enum stream>(stream);
        gpu_free_spares(backend);
        cudaFreeHost(device->inboxes[stream].memory);
        if (device->blas[stream])
            cublasDestroy(device->blas[stream]);
    }
    for (int stream = 0; stream < device->stream_count; stream++)
        if (device->streams[stream] && cudaStreamSynchronize(device->streams[stream]) == cudaSuccess)
            cudaStreamDestroy(device->streams[stream]);
    if (device->owns_pool)
        cudaMemPoolDestroy(device->pool);
    for (cudaEvent_t event : device->events)
        if (event)
            cudaEventDestroy(event);
    delete device;
}

void bind_thread(const backend *backend) {
    cudaSetDevice(device_of(backend).ordinal);
}

void record_event(backend *backend, int event) {
    if (device_of(backend).stream_count > 1)
        check(backend, cudaEventRecord(device_of(backend).events[event], stream_of(backend)), "an event");
}

void wait_for_event(backend *backend, int event) {
    if (device_of(backend).stream_count > 1)
        check(backend, cudaStreamWaitEvent(stream_of(backend), device_of(backend).events[event]), "an event");
}

void *current_stream(const backend *backend) {
    return stream_of(backend);
}

void factor_panel(backend *backend, matrix panel, int64_t *row_of_col) {
    std::fill_n(row_of_col, panel.cols, -1);
    if (matrix_is_empty(panel))
        return;
    gpu_factor_real_panel(backend, panel, row_of_col);
    finish_stream(backend);
}

uint64_t factor_modular_panel(backend *backend, modulus prime, matrix panel, int64_t *row_of_col) {
    std::fill_n(row_of_col, panel.cols, -1);
    if (matrix_is_empty(panel))
        return 1;
    panel_pivots pivots = {row_of_col, 1};
    gpu_factor_modular_panel(backend, prime, panel, &pivots);
    finish_stream(backend);
    return pivots.product;
}

void factor_bit_panel(backend *backend, matrix panel, int64_t *row_of_col) {
    std::fill_n(row_of_col, panel.cols, -1);
    if (matrix_is_empty(panel))
        return;
    gpu_factor_bit_panel(backend, panel, row_of_col);
    finish_stream(backend);
}

int64_t mixed_order(const backend *backend) {
    return device_of(backend).has_slow_float64 ? GPU_SLOW_DOUBLES_MIXED_ORDER : GPU_MIXED_ORDER;
}

const elim_kernels elim = {
    .select = gpu_select,
    .indicator = gpu_indicator,
    .factor_panel = factor_panel,
    .multiply = gpu_multiply,
    .solve_triangle = gpu_solve_triangle,
    .rescale = gpu_rescale,
    .measure = gpu_measure,
    .steer = gpu_steer,
    .combine = gpu_combine,
    .factor_modular_panel = factor_modular_panel,
    .multiply_modular = gpu_multiply_modular,
    .factor_bit_panel = factor_bit_panel,
    .multiply_bits = gpu_multiply_bits,
    .expand_bits = gpu_expand_bits,
    .reduce = gpu_reduce,
    .negate_transposed = gpu_negate_transposed,
    .find_nonzero_rows = gpu_find_nonzero_rows,
    .mixed_order = mixed_order,
    .small_solve_order = gpu_small_solve_order,
    .small_solve = gpu_small_solve,
    .small_rref_pays = gpu_small_rref_pays,
    .small_rref = gpu_small_rref,
};

const knapsack_kernels knapsack = {
    .rows = gpu_knapsack_rows,
    .trace = gpu_knapsack_trace,
    .table = gpu_knapsack_table,
    .read_off = gpu_knapsack_read_off,
    .split = gpu_knapsack_split,
    .merge = gpu_knapsack_merge,
    .pair = gpu_knapsack_pair,
};

void open_sibling(backend *backend, struct backend *sibling);

const backend_ops ops = {
    .close = close_device,
    .open_sibling = open_sibling,
    .bind_thread = bind_thread,
    .allocate = gpu_allocate,
    .release = gpu_release,
    .allocate_pinned = gpu_allocate_pinned,
    .release_pinned = gpu_release_pinned,
    .transfer = gpu_transfer,
    .upload_aside = gpu_upload_aside,
    .finish = finish_stream,
    .record_event = record_event,
    .wait_for_event = wait_for_event,
    .cuda_stream = current_stream,
    .arrays = &gpu_array_kernels,
    .elim = &elim,
    .scan = gpu_scan,
    .polymul = gpu_polymul,
    .integers = &gpu_integer_kernels,
    .knapsack = &knapsack,
};

bool describe(backend *backend, gpu_info *info) {
    Device &device = device_of(backend);
    cudaDeviceProp properties;
    cudaFuncAttributes attributes;
    if (!check(backend, cudaSetDevice(device.ordinal), "start-up") ||
        !check(backend, cudaGetDeviceProperties(&properties, device.ordinal), "start-up"))
        return false;
    snprintf(info->name, sizeof info->name, "%.*s", static_cast<int>(sizeof info->name) - 1, properties.name);
    device.multiprocessors = properties.multiProcessorCount;
    device.shared_bytes = static_cast<int64_t>(properties.sharedMemPerBlockOptin);
    cudaError_t error = cudaFuncGetAttributes(&attributes, reinterpret_cast<const void *>(probe));
    if (error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction)
        backend_fail(backend, STATUS_FAILED,
                     "this build has no code for the %s; set CMAKE_CUDA_ARCHITECTURES=%d%d", info->name,
                     properties.major, properties.minor);
    device.has_slow_float64 = properties.minor != 0 || properties.major > 10;
    device.has_fast_tensor_cores = !device.has_slow_float64 && properties.major >= 8;
    device.has_bit_tensor_cores =
        error == cudaSuccess && attributes.ptxVersion >= 80 && properties.major < 10;
    device.is_hopper = HOPPER_TOOLKIT && error == cudaSuccess && attributes.ptxVersion >= 90;
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    bool usable = check(backend, error, "start-up") &&
                  check(backend, cudaMemGetInfo(&free_bytes, &total_bytes), "start-up");
    info->free_bytes = static_cast<int64_t>(free_bytes);
    info->total_bytes = static_cast<int64_t>(total_bytes);
    return usable;
}

bool start_streams(backend *backend, int stream_count) {
    Device &device = device_of(backend);
    device.stream_count = stream_count;
    for (int stream = 0; stream < stream_count; stream++) // lower numbers are more urgent
        check(backend, cudaStreamCreateWithPriority(&device.streams[stream], cudaStreamNonBlocking, -stream),
              "start-up");
    for (cudaEvent_t &event : device.events)
        check(backend, cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "start-up");
    return !backend_failed(backend);
}

// Freed memory stays in it, which makes scratch nearly free. The device's default pool is the caller's too.
bool start_pool(backend *backend) {
    Device &device = device_of(backend);
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = device.ordinal;
    uint64_t keep_all = UINT64_MAX;
    device.owns_pool = check(backend, cudaMemPoolCreate(&device.pool, &properties), "start-up");
    return device.owns_pool &&
           check(backend, cudaMemPoolSetAttribute(device.pool, cudaMemPoolAttrReleaseThreshold, &keep_all),
                 "start-up");
}

// Little goes through a sibling's staging buffers, and pinning them would take longer than its problems do.
backend_ops unpinned_ops() {
    backend_ops unpinned = ops;
    unpinned.allocate_pinned = [](int64_t bytes) { return malloc(bytes); };
    unpinned.release_pinned = free;
    return unpinned;
}

void open_sibling(backend *backend, struct backend *sibling) {
    static const backend_ops sibling_ops = unpinned_ops();
    const Device &device = device_of(backend);
    sibling->ops = &sibling_ops;
    sibling->state = new Device{device.ordinal,          device.multiprocessors,
                                device.shared_bytes,     device.has_fast_tensor_cores,
                                device.has_slow_float64, device.has_bit_tensor_cores,
                                device.is_hopper,        device.pool};
    if (start_streams(sibling,
                      1)) // siblings overlap each other, and a GPU has few hardware queues
        return;
    backend_fail(backend, sibling->fault.status, "%s", sibling->fault.text);
    close_device(sibling);
}

int count_devices(fault *why) {
    int count = 0;
    int driver = 0;
    cudaError_t error = cudaGetDeviceCount(&count);
    if (error == cudaSuccess && count > 0)
        return count;
    cudaDriverGetVersion(&driver);
    why->status =
        driver == 0 || error == cudaSuccess || error == cudaErrorNoDevice ? STATUS_OK : STATUS_FAILED;
    snprintf(why->text, sizeof why->text, "%s",
             driver == 0 ? "no NVIDIA driver is installed"
                         : cudaGetErrorString(error == cudaSuccess ? cudaErrorNoDevice : error));
    return 0;
}

gpu_uuid identify(int ordinal) {
    gpu_uuid uuid = {};
    cudaDeviceProp properties;
    if (cudaGetDeviceProperties(&properties, ordinal) == cudaSuccess)
        memcpy(uuid.bytes, properties.uuid.bytes, sizeof uuid.bytes);
    else
        cudaGetLastError(); // so that no later call takes it for its own
    return uuid;
}

bool open_device(backend *backend, int ordinal, gpu_info *info, fault *why) {
    *backend = {};
    backend->ops = &ops;
    backend->is_gpu = true;
    backend->state = new Device{.ordinal = ordinal};
    if (describe(backend, info) && start_pool(backend) && start_streams(backend, STREAMS))
        return true;
    *why = backend->fault;
    close_device(backend);
    return false;
}

void await_stream(backend *backend, void *stream) {
    if (cudaStreamQuery(static_cast<cudaStream_t>(stream)) == cudaSuccess)
        return;
    cudaGetLastError();
    cudaEvent_t event = device_of(backend).events[0];
    if (check(backend, cudaEventRecord(event, static_cast<cudaStream_t>(stream)), "the caller's stream"))
        check(backend, cudaStreamWaitEvent(stream_of(backend), event), "the caller's stream");
}

bool is_within_reach(const backend *backend, const void *memory, bool of_gpu) {
    cudaPointerAttributes place;
    if (cudaPointerGetAttributes(&place, memory) != cudaSuccess) {
        cudaGetLastError();
        return true; // a lost device says so when the job runs
    }
    if (place.type == cudaMemoryTypeDevice)
        return of_gpu && place.device == device_of(backend).ordinal;
    return !of_gpu || place.devicePointer == memory;
}

} // namespace

const gpu_module quintet_gpu_module = {count_devices, identify,        open_device,
                                       await_stream,  is_within_reach, nvtxRangePushA,
                                       nvtxRangePop,  gpu_peak_copy,   gpu_peak_int8_product};
