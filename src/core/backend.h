// A back end: memory, and the kernels that work on it. One thread uses it at a time.
//
// Failure is sticky. After the first fault, allocations return NULL and kernels do nothing, so a caller
// may run on to a convenient place, or to its next collective call, and check there. A kernel that meets the
// deadline leaves its outputs undefined, and a fault.
#pragma once

#include "core/array.h"
#include "core/kernels/elim.h"
#include "core/kernels/integers.h"
#include "core/kernels/knapsack.h"
#include "core/kernels/poly.h"
#include "core/kernels/scan.h"
#include "core/status.h"
#include "util/deadline.h"

// A GPU runs the kernels of one stream in order, and different streams side by side, the later ones here
// first. The CPU runs each kernel as it is called.
enum stream { STREAM_MAIN, STREAM_FEED, STREAM_PANEL, STREAMS };

enum { EVENTS = 8 };

struct backend_ops {
    void (*close)(struct backend *backend);
    // Fills in `ops` and `state` of a second back end on the same device. A failure is the first one's fault.
    void (*open_sibling)(struct backend *backend, struct backend *sibling);
    // Every thread calls this before any other operation.
    void (*bind_thread)(const struct backend *backend);

    // These return NULL if memory is short. The pinned pair is safe from any thread.
    void *(*allocate)(struct backend *backend, int64_t bytes);
    void (*release)(struct backend *backend, void *memory, int64_t bytes);
    void *(*allocate_pinned)(int64_t bytes);
    void (*release_pinned)(void *memory);

    // Between any two of host and back-end memory. It returns when the copy is complete.
    void (*transfer)(struct backend *backend, struct matrix to, struct matrix from);
    // From pinned memory to a GPU's, by another thread, while kernels run. Returns whether it worked.
    bool (*upload_aside)(void *to, const void *from, int64_t bytes);
    // Waits for this stream's kernels, which may run after their calls return.
    void (*finish)(struct backend *backend);
    // As cudaEventRecord and cudaStreamWaitEvent, on this stream. Both work after a fault too.
    void (*record_event)(struct backend *backend, int event);
    void (*wait_for_event)(struct backend *backend, int event);
    // This stream's cudaStream_t, or NULL on the CPU.
    void *(*cuda_stream)(const struct backend *backend);

    const struct array_kernels *arrays; // for those in its memory
    const struct elim_kernels *elim;
    void (*scan)(struct backend *backend, const struct scan_call *call);
    void (*polymul)(struct backend *backend, const struct polymul_call *call);
    const struct integer_kernels *integers;
    const struct knapsack_kernels *knapsack;
};

struct fault {
    enum status status; // STATUS_OK, STATUS_TOO_LARGE, STATUS_FAILED, or STATUS_PENDING for a stop
    char text[200];
};

enum { STAGING_BUFFERS = 3 };

struct allocation;

struct backend {
    const struct backend_ops *ops;
    void *state;
    bool is_gpu;
    int threads;
    enum stream
        stream; // where operations go; whoever leaves STREAM_MAIN has it await the others, and returns to it
    int64_t memory_limit, host_memory_limit; // this rank's share; on the CPU they are one pool
    int64_t memory_used, host_memory_used;
    struct deadline *deadline; // NULL for none; siblings inherit it
    struct fault fault;
    bool is_lost; // the device has had a fault that no later call survives
    void (*on_device_lost)(const struct fault *fault); // if set, hears of that at once
    double transfer_seconds;
    struct allocation *newest;
    void *staging[STAGING_BUFFERS];
    char *pinned_stack;
    int64_t pinned_used;
    struct backend *siblings;
    int sibling_count;
};

C_LINKAGE void backend_close(struct backend *backend);
C_LINKAGE void backend_fail(struct backend *backend, enum status status, const char *format, ...)
    PRINTF_LIKE(3);

static inline bool backend_failed(const struct backend *backend) {
    return backend->fault.status != STATUS_OK;
}

// Turns a deadline that has passed into a fault. Long work calls this now and then.
C_LINKAGE void backend_heed_stop(struct backend *backend);

// The same for a step of a loop, as deadline_poll counts them. Returns whether there is still no fault.
static inline bool backend_goes_on(struct backend *backend, int64_t step, int64_t nanoseconds) {
    if (deadline_poll(backend->deadline, step, nanoseconds))
        backend_heed_stop(backend);
    return !backend_failed(backend);
}

// Waits for the kernels, then returns the fault, if any, and clears it.
C_LINKAGE struct fault backend_take_fault(struct backend *backend);

// Back ends that other threads can use at the same time, each with one thread and an equal share of the free
// memory. This one waits for its kernels first, and must then rest until they are done. The count is at most
// its threads. NULL after a fault.
C_LINKAGE struct backend *backend_siblings(struct backend *backend, int count);

// Memory is a stack: backend_release frees all that was allocated since the mark was taken.
static inline struct allocation *backend_mark(const struct backend *backend) {
    return backend->newest;
}

C_LINKAGE void backend_release(struct backend *backend, const struct allocation *mark);
C_LINKAGE int64_t backend_free_bytes(const struct backend *backend);
C_LINKAGE bool backend_has_room(const struct backend *backend, int64_t bytes);
C_LINKAGE void *backend_alloc(struct backend *backend, int64_t count, int64_t size);
C_LINKAGE struct matrix backend_matrix(struct backend *backend, enum dtype type, int64_t rows, int64_t cols);

// Host memory. The first zeroes it. The last is for copies to or from a GPU, and is pinned while there is
// room.
C_LINKAGE void *backend_host_alloc(struct backend *backend, int64_t count, int64_t size);
C_LINKAGE void *backend_host_scratch(struct backend *backend, int64_t count, int64_t size);
C_LINKAGE void *backend_host_mirror(struct backend *backend, int64_t count, int64_t size);

// Pinned buffers of STAGING_BYTES that last as long as the back end.
C_LINKAGE void *backend_staging(struct backend *backend, int which);

C_LINKAGE void backend_transfer(struct backend *backend, struct matrix to, struct matrix from);
C_LINKAGE void backend_transfer_bytes(struct backend *backend, void *to, const void *from, int64_t bytes);

// Within back-end memory.
static inline void backend_copy(struct backend *backend, struct matrix to, struct matrix from) {
    struct selection all = {to.rows};
    backend->ops->elim->select(backend, to, from, all);
}

// Host arrays as kernels need them: copies on a GPU, the arrays themselves on the CPU. NULL stays NULL.
C_LINKAGE const void *backend_input(struct backend *backend, const void *host, int64_t bytes);
C_LINKAGE void *backend_output(struct backend *backend, void *host, int64_t bytes);
C_LINKAGE void backend_fetch(struct backend *backend, void *host, const void *output, int64_t bytes);
