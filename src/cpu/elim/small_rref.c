// Unblocked elimination over GF(p): whole small matrices, one per thread, and the strips of a panel.
#include "cpu/kernels.h"

#include <string.h>

static void subtract_multiple(void *row, const void *pivot_row, enum dtype type, int64_t first, int64_t end,
                              uint64_t factor, struct modulus prime) {
    for (int64_t j = first; j < end; j++) {
        uint64_t multiple = mod_mul(factor, load_integer(pivot_row, type, j), prime);
        store_integer(row, type, j, mod_sub(load_integer(row, type, j), multiple, prime));
    }
}

uint64_t cpu_eliminate_residues(struct matrix m, int64_t cols, struct modulus prime, bool keep_transform,
                                bool *taken, int64_t *row_of_col) {
    uint64_t product = 1;
    for (int64_t col = 0; col < cols; col++) {
        int64_t found = 0;
        while (found < m.rows && (taken[found] || load_integer(m.data, m.type, found * m.stride + col) == 0))
            found++;
        row_of_col[col] = found < m.rows ? found : -1;
        if (found == m.rows)
            continue;
        taken[found] = true;
        void *pivot_row = matrix_row(m, found);
        uint64_t pivot = load_integer(pivot_row, m.type, col);
        uint64_t inverse = mod_inverse(pivot, prime);
        int64_t first = keep_transform ? 0 : col;
        product = mod_mul(product, pivot, prime);
        if (keep_transform)
            store_integer(pivot_row, m.type, col, 1);
        for (int64_t j = first; j < m.cols; j++)
            store_integer(pivot_row, m.type, j, mod_mul(load_integer(pivot_row, m.type, j), inverse, prime));
        for (int64_t i = 0; i < m.rows; i++) {
            void *row = matrix_row(m, i);
            uint64_t factor = load_integer(row, m.type, col);
            if (i == found || factor == 0)
                continue;
            if (keep_transform)
                store_integer(row, m.type, col, 0);
            subtract_multiple(row, pivot_row, m.type, first, m.cols, factor, prime);
        }
    }
    return product;
}

void cpu_small_rref(struct backend *backend, const struct small_rref_call *call) {
    if (backend_failed(backend))
        return;
    struct matrix all = matrix_dense(call->reduced, call->type, call->count * call->rows, call->width);
    int64_t each = call->rows * call->rows * call->width;
#pragma omp parallel num_threads(threads_for(backend, call->count *each))
    for (struct thread_loop loop = thread_loop(backend, call->count, each + 100); loop_next(&loop);) {
        int64_t problem = loop.at;
        struct modulus prime = call->primes[problem];
        struct matrix m = matrix_rows(all, problem * call->rows, call->rows);
        bool taken[SMALL_RREF_ELEMENTS];
        memset(taken, 0, (size_t)m.rows);
        for (int64_t i = 0; i < m.rows; i++)
            for (int64_t j = 0; j < m.cols; j++)
                store_integer(m.data, m.type, i * m.cols + j, small_rref_entry(call, problem, i, j, prime));
        call->pivot_products[problem] = cpu_eliminate_residues(m, call->cols, prime, false, taken,
                                                               call->row_of_col + problem * call->cols);
    }
    backend_heed_stop(backend);
}
