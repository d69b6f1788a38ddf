// Linked into a copy of quintet, this makes one thing go wrong on one rank:
//
//     QUINTET_FAULT=WHAT QUINTET_FAULT_RANK=R QUINTET_FAULT_AFTER=N
//
// From its N-th call on, `buffer` fails pinned host allocations, `memory` fails the back end's, `disk` fails
// writes for want of space, and `device` loses the device: a GPU by a real bad access. `journal` breaks
// nothing, and prints each write and sync. `handler` takes over USR1 as the back end opens, and raises it
// later. `fallocate` is not supported. `abort` has the worker end the job, and `threads` makes MPI allow
// none. `hang` raises USR1 in a kernel that never ends, and makes a ticker's seconds short. `product` spoils
// the result of every product of matrices.
#include "comm/mpi/world.h"
#include "cpu/cpu.h"
#include "cuda/gpu.h"
#include "runtime/queue.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The linker's --wrap gives the names in quotes their meaning.
void real_cpu_open(struct backend *backend) __asm__("__real_cpu_backend_open");
void faulty_cpu_open(struct backend *backend) __asm__("__wrap_cpu_backend_open");
bool real_gpu_open(struct backend *backend, int ordinal, struct gpu_info *info,
                   struct fault *why) __asm__("__real_gpu_backend_open");
bool faulty_gpu_open(struct backend *backend, int ordinal, struct gpu_info *info,
                     struct fault *why) __asm__("__wrap_gpu_backend_open");
ssize_t real_pwrite(int descriptor, const void *data, size_t bytes, off_t offset) __asm__("__real_pwrite");
ssize_t faulty_pwrite(int descriptor, const void *data, size_t bytes, off_t offset) __asm__("__wrap_pwrite");
int real_fdatasync(int descriptor) __asm__("__real_fdatasync");
int faulty_fdatasync(int descriptor) __asm__("__wrap_fdatasync");
int real_fallocate(int descriptor, int mode, off_t offset, off_t bytes) __asm__("__real_fallocate");
int faulty_fallocate(int descriptor, int mode, off_t offset, off_t bytes) __asm__("__wrap_fallocate");
bool real_ticker_start(struct ticker *ticker, double period, void (*tick)(void *context),
                       void *context) __asm__("__real_ticker_start");
bool faulty_ticker_start(struct ticker *ticker, double period, void (*tick)(void *context),
                         void *context) __asm__("__wrap_ticker_start");

// MPI's profiling interface lets a program stand between it and its callers.
int real_mpi_init(int *argc, char ***argv, int required, int *provided) __asm__("PMPI_Init_thread");
int faulty_mpi_init(int *argc, char ***argv, int required, int *provided) __asm__("MPI_Init_thread");
int real_mpi_abort(void *comm, int code) __asm__("PMPI_Abort");
int faulty_mpi_abort(void *comm, int code) __asm__("MPI_Abort");

static const struct backend_ops *real_ops;

static long number(const char *name) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}

static bool strikes(const char *what) {
    static atomic_long calls;
    const char *wanted = getenv("QUINTET_FAULT");
    return wanted && strcmp(wanted, what) == 0 && number("QUINTET_FAULT_RANK") == number("PMIX_RANK") &&
           calls++ >= number("QUINTET_FAULT_AFTER");
}

static void *allocate_pinned(int64_t bytes) {
    return strikes("buffer") ? NULL : real_ops->allocate_pinned(bytes);
}

static void *allocate(struct backend *backend, int64_t bytes) {
    return strikes("memory") ? NULL : real_ops->allocate(backend, bytes);
}

static void lose_device(struct backend *backend) {
    if (backend->is_gpu) {
        struct matrix nowhere = matrix_dense(NULL, DTYPE_F32, 1, 1);
        backend_copy(backend, nowhere, nowhere);
        return;
    }
    backend_fail(backend, STATUS_FAILED, "CUDA error in a kernel: made up");
    backend->is_lost = true;
}

static void finish(struct backend *backend) {
    if (strikes("device"))
        lose_device(backend);
    if (strikes("handler"))
        raise(SIGUSR1);
    if (strikes("abort"))
        comm_abort("made up");
    while (strikes("hang") && raise(SIGUSR1) == 0)
        pause();
    real_ops->finish(backend);
}

static void spoil_product(struct backend *backend, struct matrix c) {
    if (strikes("product") && !matrix_is_empty(c))
        real_ops->elim->indicator(backend, matrix_rows(c, c.rows - 1, 1), &(int64_t){0});
}

static void multiply(struct backend *backend, enum product product, struct matrix c, struct matrix a,
                     struct matrix b) {
    real_ops->elim->multiply(backend, product, c, a, b);
    spoil_product(backend, c);
}

static void multiply_modular(struct backend *backend, struct modulus prime, enum product product,
                             struct matrix c, struct matrix a, struct matrix b) {
    real_ops->elim->multiply_modular(backend, prime, product, c, a, b);
    spoil_product(backend, c);
}

static void multiply_bits(struct backend *backend, enum product product, struct matrix c, struct matrix a,
                          struct matrix b) {
    real_ops->elim->multiply_bits(backend, product, c, a, b);
    spoil_product(backend, c);
}

static void spoil(struct backend *backend) {
    static struct backend_ops faulty_ops[2]; // verify opens the CPU, and then perhaps a GPU
    static struct elim_kernels faulty_kernels;
    struct backend_ops *ops = &faulty_ops[backend->is_gpu];
    if (strikes("handler"))
        signal(SIGUSR1, SIG_IGN);
    real_ops = backend->ops;
    *ops = *real_ops;
    ops->allocate_pinned = allocate_pinned;
    ops->allocate = allocate;
    ops->finish = finish;
    faulty_kernels = *real_ops->elim;
    faulty_kernels.multiply = multiply;
    faulty_kernels.multiply_modular = multiply_modular;
    faulty_kernels.multiply_bits = multiply_bits;
    ops->elim = &faulty_kernels;
    backend->ops = ops;
}

void faulty_cpu_open(struct backend *backend) {
    real_cpu_open(backend);
    spoil(backend);
}

bool faulty_gpu_open(struct backend *backend, int ordinal, struct gpu_info *info, struct fault *why) {
    bool is_open = real_gpu_open(backend, ordinal, info, why);
    if (is_open)
        spoil(backend);
    return is_open;
}

ssize_t faulty_pwrite(int descriptor, const void *data, size_t bytes, off_t offset) {
    if (strikes("disk")) {
        errno = ENOSPC;
        return -1;
    }
    ssize_t written = real_pwrite(descriptor, data, bytes, offset);
    if (strikes("journal"))
        fprintf(stderr, "write %" PRId64 " %zd\n", (int64_t)offset, written);
    return written;
}

int faulty_fdatasync(int descriptor) {
    if (strikes("journal"))
        fputs("sync\n", stderr);
    return real_fdatasync(descriptor);
}

int faulty_fallocate(int descriptor, int mode, off_t offset, off_t bytes) {
    if (!strikes("fallocate"))
        return real_fallocate(descriptor, mode, offset, bytes);
    errno = EOPNOTSUPP;
    return -1;
}

bool faulty_ticker_start(struct ticker *ticker, double period, void (*tick)(void *context), void *context) {
    return real_ticker_start(ticker, strikes("hang") ? period / 50 : period, tick, context);
}

int faulty_mpi_init(int *argc, char ***argv, int required, int *provided) {
    int result = real_mpi_init(argc, argv, required, provided);
    if (strikes("threads"))
        *provided = required - 1;
    return result;
}

int faulty_mpi_abort(void *comm, int code) {
    fprintf(stderr, "MPI_Abort on %s thread\n", gettid() == getpid() ? "the main" : "another");
    return real_mpi_abort(comm, code);
}
