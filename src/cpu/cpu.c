#include "cpu/cpu.h"

#include "cpu/kernels.h"

#include <stdlib.h>
#include <sys/mman.h>

static void *allocate_host(int64_t bytes) {
    const int64_t huge_page = 2 * MIB;
    int64_t alignment = bytes >= 4 * huge_page ? huge_page : 64;
    void *memory = NULL;
    if (posix_memalign(&memory, (size_t)alignment, (size_t)bytes) != 0)
        return NULL;
    if (alignment == huge_page)
        madvise(memory, (size_t)bytes, MADV_HUGEPAGE);
    return memory;
}

static void *allocate(struct backend *backend, int64_t bytes) {
    (void)backend;
    return allocate_host(bytes);
}

static void release(struct backend *backend, void *memory, int64_t bytes) {
    (void)backend;
    (void)bytes;
    free(memory);
}

static void transfer(struct backend *backend, struct matrix to, struct matrix from) {
    cpu_select(backend, to, from, (struct selection){.rows = to.rows});
}

static void nothing_to_do(struct backend *backend) {
    (void)backend;
}

static void open_sibling(struct backend *backend, struct backend *sibling) {
    sibling->ops = backend->ops;
}

static void bind_thread(const struct backend *backend) {
    (void)backend;
}

static void ignore_event(struct backend *backend, int event) {
    (void)backend;
    (void)event;
}

static void *no_stream(const struct backend *backend) {
    (void)backend;
    return NULL;
}

static int64_t mixed_order(const struct backend *backend) {
    (void)backend;
    return CPU_MIXED_ORDER;
}

static const struct elim_kernels elim_kernels = {
    .select = cpu_select,
    .indicator = cpu_indicator,
    .factor_panel = cpu_factor_real_panel,
    .multiply = cpu_multiply,
    .solve_triangle = cpu_solve_triangle,
    .rescale = cpu_rescale,
    .measure = cpu_measure,
    .steer = cpu_steer,
    .combine = cpu_combine,
    .factor_modular_panel = cpu_factor_modular_panel,
    .multiply_modular = cpu_multiply_modular,
    .factor_bit_panel = cpu_factor_bit_panel,
    .multiply_bits = cpu_multiply_bits,
    .expand_bits = cpu_expand_bits,
    .reduce = cpu_reduce,
    .negate_transposed = cpu_negate_transposed,
    .find_nonzero_rows = cpu_find_nonzero_rows,
    .mixed_order = mixed_order,
    .small_solve_order = cpu_small_solve_order,
    .small_solve = cpu_small_solve,
    .small_rref_pays = cpu_small_rref_pays,
    .small_rref = cpu_small_rref,
};

static const struct knapsack_kernels knapsack_kernels = {
    .rows = cpu_knapsack_rows,
    .trace = cpu_knapsack_trace,
    .table = cpu_knapsack_table,
    .read_off = cpu_knapsack_read_off,
    .split = cpu_knapsack_split,
    .merge = cpu_knapsack_merge,
    .pair = cpu_knapsack_pair,
};

static const struct backend_ops ops = {
    .close = nothing_to_do,
    .open_sibling = open_sibling,
    .bind_thread = bind_thread,
    .allocate = allocate,
    .release = release,
    .allocate_pinned = allocate_host,
    .release_pinned = free,
    .transfer = transfer,
    .finish = nothing_to_do,
    .record_event = ignore_event,
    .wait_for_event = ignore_event,
    .cuda_stream = no_stream,
    .arrays = &host_array_kernels,
    .elim = &elim_kernels,
    .scan = cpu_scan,
    .polymul = cpu_polymul,
    .integers = &cpu_integer_kernels,
    .knapsack = &knapsack_kernels,
};

void cpu_backend_open(struct backend *backend) {
    backend->ops = &ops;
}
