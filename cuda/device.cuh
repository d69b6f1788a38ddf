// What all kernels' launchers share: the device's state, error checks and launch helpers.
#pragma once

#include "core/backend.h"
#include "core/cutoffs.h"
#include "cuda/warp.cuh"

#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <unordered_map>
#include <unordered_set>

// Where kernels write small results for the host: pinned memory, which `finish` empties.
struct Inbox {
    struct Letter {
        void *host;
        int64_t offset, bytes;
    };
    static constexpr int64_t BYTES = MIB;
    static constexpr int MOST_LETTERS = 16;
    char *memory; // allocated on first use
    int64_t used;
    int count;
    Letter letters[MOST_LETTERS];
};

// Small allocations that a stream has released, kept for its next ones. Every call to the driver takes a lock
// that all threads share.
struct Spares {
    static constexpr int64_t LARGEST = MIB;
    static constexpr int64_t MOST_BYTES = 16 * MIB;
    static constexpr size_t MOST = 256;
    std::unordered_multimap<int64_t, void *> by_size;
    int64_t bytes;
};

struct Device {
    int ordinal;
    int multiprocessors;
    int64_t shared_bytes;       // the most that one block may have
    bool has_fast_tensor_cores; // a data-centre card, where three float16 products beat one in float32
    bool has_slow_float64;
    bool has_bit_tensor_cores; // with AND, which later cards only emulate
    bool is_hopper;            // or later, and with kernels that were built for it
    cudaMemPool_t pool;
    bool owns_pool;                                     // siblings share it
    std::unordered_set<const void *> unlimited_kernels; // may use all of a block's shared memory
    Inbox inboxes[STREAMS];
    Spares spares[STREAMS];
    int stream_count; // STREAMS, or 1 for all of them
    cudaStream_t streams[STREAMS];
    cublasHandle_t blas[STREAMS]; // made on first use, since that takes a while
    cudaEvent_t events[EVENTS];
    double queued_seconds; // as `pace` has been told, since the host last waited
};

inline Device &device_of(const backend *backend) {
    return *static_cast<Device *>(backend->state);
}

inline int stream_index(const backend *backend) {
    return device_of(backend).stream_count > 1 ? backend->stream : 0;
}

inline cudaStream_t stream_of(const backend *backend) {
    return device_of(backend).streams[stream_index(backend)];
}

// These turn an error into the back end's fault, and return whether it still has none.
bool check(backend *backend, cudaError_t error, const char *what);
bool check(backend *backend, cublasStatus_t status, const char *what);

// NULL after a fault.
cublasHandle_t blas_of(backend *backend);

// Device memory that lasts to the end of a scope. Frees are ordered behind the kernels that use it.
class Scratch {
  public:
    explicit Scratch(backend *owner) : owner(owner), mark(backend_mark(owner)) {}
    Scratch(const Scratch &) = delete;
    Scratch &operator=(const Scratch &) = delete;
    ~Scratch() {
        backend_release(owner, mark);
    }

    template <typename T>
    T *array(int64_t count) {
        return static_cast<T *>(backend_alloc(owner, count, sizeof(T)));
    }

    template <typename T>
    T *filled(int64_t count, int byte) {
        T *memory = array<T>(count);
        if (memory)
            check(owner, cudaMemsetAsync(memory, byte, count * sizeof(T), stream_of(owner)),
                  "clearing memory");
        return memory;
    }

    // `host` is pageable, so it has been read when this returns. NULL stays NULL.
    template <typename T>
    const T *copy_of(const T *host, int64_t count) {
        T *memory = host ? array<T>(count) : nullptr;
        if (memory)
            check(owner,
                  cudaMemcpyAsync(memory, host, count * sizeof(T), cudaMemcpyHostToDevice, stream_of(owner)),
                  "copying to the GPU");
        return memory;
    }

  private:
    backend *owner;
    const allocation *mark;
};

// Waits for the kernels so far.
void read_back(backend *backend, void *host, const void *memory, int64_t bytes);

// Waits for them, and hands out what they left in the inbox.
void finish_stream(backend *backend);

// Call this before queueing about that much work, as an H100 would take, in a loop that may be long. It waits
// if the host is far ahead, and heeds the deadline. Returns whether there is still no fault.
bool pace(backend *backend, double seconds);

// Room in the inbox for bytes that are bound for `host`, or NULL if it is full.
void *inbox_reserve(backend *backend, void *host, int64_t bytes);

// An array that a kernel launched within this scope writes, and that reaches `host` by the next
// finish_stream. NULL stays NULL.
template <typename T>
class HostResult {
  public:
    HostResult(backend *owner, T *host, int64_t count)
        : owner(owner), scratch(owner), bytes(count * sizeof(T)) {
        data = host ? static_cast<T *>(inbox_reserve(owner, host, bytes)) : nullptr;
        if (host && !data) {
            data = scratch.array<T>(count);
            overflow = host;
        }
    }
    ~HostResult() {
        if (overflow)
            read_back(owner, overflow, data, bytes);
    }

    // Before the kernel. The host can do that itself in the inbox.
    void clear() {
        if (data && overflow)
            check(owner, cudaMemsetAsync(data, 0, bytes, stream_of(owner)), "clearing memory");
        else if (data)
            memset(data, 0, bytes);
    }

    T *data;

  private:
    backend *owner;
    Scratch scratch;
    int64_t bytes;
    T *overflow = nullptr;
};

// Blocks of a cohort all run at once, and may wait for each other.
enum class Cohort { NONE, GRID, CLUSTER };

struct Grid {
    int64_t blocks;
    int threads;
    int64_t shared_bytes = 0;
    Cohort cohort = Cohort::NONE;
    bool starts_early = false; // see await_previous_kernel
};

// Whether the GPU can run this grid as one cluster.
bool cluster_fits(backend *backend, const void *kernel, Grid grid);

void launch_untyped(backend *backend, const char *name, const void *kernel, Grid grid, void **arguments);

template <typename T>
struct Exactly {
    using type = T;
};

// Does nothing after a fault, or with no blocks.
template <typename... Parameters>
void launch(backend *backend, const char *name, void (*kernel)(Parameters...), Grid grid,
            typename Exactly<Parameters>::type... arguments) {
    void *pointers[] = {&arguments...};
    launch_untyped(backend, name, reinterpret_cast<const void *>(kernel), grid, pointers);
}

// For a kernel that strides over `items` with its whole grid.
inline Grid striding_grid(const backend *backend, int64_t items) {
    constexpr int THREADS = 256;
    return {min_size(ceil_div(items, THREADS), 32 * int64_t{device_of(backend).multiprocessors}), THREADS};
}

__device__ inline int64_t grid_thread() {
    return int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ inline int64_t grid_threads() {
    return int64_t{gridDim.x} * blockDim.x;
}

template <typename T>
__device__ inline T *dynamic_shared() {
    extern __shared__ __align__(16) unsigned char block_memory[];
    return reinterpret_cast<T *>(block_memory);
}

template <typename T>
__device__ inline T &at(const matrix &m, int64_t row, int64_t col) {
    return static_cast<T *>(m.data)[row * m.stride + col];
}
