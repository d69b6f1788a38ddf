#include "cli/bench/peak.h"

#include "cuda/gpu.h"
#include "linalg/process_group.h"
#include "util/clock.h"
#include "util/draws.h"

#include <math.h>

enum { UPDATE_DEPTH = 512, GPU_EDGE = 8192, EDGE_MULTIPLE = 64, GPU_ROUNDS = 10, CPU_ROUNDS = 4 };

struct operands {
    struct matrix c, a, b;
};

// Zeros would draw less power than real data does, and so allow a higher clock.
static struct matrix random_matrix(struct backend *backend, enum dtype type, int64_t rows, int64_t cols) {
    struct matrix m = backend_matrix(backend, type, rows, cols);
    int64_t tile_rows = min_size(rows, STAGING_BYTES / 8 / cols);
    struct matrix host = matrix_dense(backend_staging(backend, 0), type, tile_rows, cols);
    if (backend_failed(backend))
        return m;
    for (int64_t i = 0; i < tile_rows * cols; i++) {
        if (type == DTYPE_U8)
            ((uint8_t *)host.data)[i] = (uint8_t)draw_word(0, i);
        else
            store_real(host.data, type, i, draw_real(0, i));
    }
    for (int64_t row = 0; row < rows; row += tile_rows) {
        int64_t count = min_size(tile_rows, rows - row);
        backend_transfer(backend, matrix_rows(m, row, count), matrix_rows(host, 0, count));
    }
    return m;
}

static struct matrix random_bits(struct backend *backend, int64_t rows, int64_t cols) {
    return matrix_dense(random_matrix(backend, DTYPE_U8, rows, cols / 8).data, DTYPE_BIT, rows, cols);
}

static struct operands make_operands(struct backend *backend, enum peak peak, int64_t shrink) {
    // On CPUs, enough to keep every thread busy, and no more.
    int64_t full_edge = backend->is_gpu ? GPU_EDGE : backend->threads > 4 ? 4096 : 2048;
    int64_t edge = round_up(ceil_div(full_edge, shrink), EDGE_MULTIPLE);
    enum dtype type = peak == PEAK_F32 ? DTYPE_F32 : DTYPE_F64;
    struct operands operands = {0};
    if (peak == PEAK_COPY) {
        operands.c = backend_matrix(backend, type, 4 * edge, edge);
        operands.a = random_matrix(backend, type, 4 * edge, edge);
    } else if (peak == PEAK_BITS) {
        edge *= backend->is_gpu ? 8 : 2;
        operands.c = random_bits(backend, edge, edge);
        operands.a = random_bits(backend, edge, GPU_MODULAR_PANEL);
        operands.b = random_bits(backend, GPU_MODULAR_PANEL, edge);
    } else if (peak == PEAK_INT8) {
        operands.c = backend_matrix(backend, DTYPE_I32, edge, edge);
        operands.a = random_matrix(backend, DTYPE_U8, edge, edge);
        operands.b = random_matrix(backend, DTYPE_U8, edge, edge);
    } else {
        operands.c = random_matrix(backend, type, edge, edge);
        operands.a = random_matrix(backend, type, edge, UPDATE_DEPTH);
        operands.b = random_matrix(backend, type, UPDATE_DEPTH, edge);
    }
    return operands;
}

// Returns the operations or bytes.
static double run_once(struct backend *backend, enum peak peak, struct operands m) {
    if (peak == PEAK_COPY) {
        (backend->is_gpu ? gpu_plain_copy : backend_copy)(backend, m.c, m.a);
        return 2 * (double)matrix_bytes(m.c);
    }
    if (peak == PEAK_INT8)
        gpu_plain_int8_product(backend, m.c, m.a, m.b);
    else if (peak == PEAK_BITS) // no vendor has one
        backend->ops->elim->multiply_bits(backend, PRODUCT_SUBTRACT, m.c, m.a, m.b);
    else
        backend->ops->elim->multiply(backend, PRODUCT_SUBTRACT, m.c, m.a, m.b);
    return 2 * (double)m.c.rows * (double)m.c.cols * (double)m.a.cols;
}

double peak_measure(struct backend *backend, struct comm *world, enum peak peak, int64_t shrink) {
    struct process_group group = {.backend = backend, .comm = world};
    struct allocation *mark = backend_mark(backend);
    struct operands operands = make_operands(backend, peak, shrink);
    double best = 0;
    for (int round = 0; round < (backend->is_gpu ? GPU_ROUNDS : CPU_ROUNDS) && group_agree(&group); round++) {
        double start = clock_seconds();
        double amount = run_once(backend, peak, operands);
        backend->ops->finish(backend);
        double seconds = clock_seconds() - start;
        comm_max(world, &seconds, 1);
        comm_sum(world, &amount, 1);
        best = fmax(best, amount / seconds);
    }
    group_agree(&group);
    backend_release(backend, mark);
    struct fault fault = backend_take_fault(backend);
    if (fault.status == STATUS_OK)
        return best;
    report_warning("a ceiling was not measured: %s", fault.text);
    return 0;
}
