// Scaling by powers of two. Where a row's powers are all normal numbers, each is put together from its bits.
#include "cpu/elim/number.h"
#include "cpu/kernels.h"

enum { BIAS = DBL_MAX_EXP - 1 };

SHARED_INLINE void scale_entries(void *to, enum dtype to_type, const void *from, enum dtype from_type,
                                 int64_t count, int exponent, const int32_t *col_exponents) {
    for (int64_t j = 0; j < count; j++)
        store_real(to, to_type, j,
                   load_real(from, from_type, j) *
                       power_of_two(exponent + (col_exponents ? col_exponents[j] : 0)));
}

VECTORIZED static void scale_normal_row(struct matrix to, struct matrix from, int exponent,
                                        const int32_t *col_exponents) {
    if (from.type == DTYPE_F32)
        scale_entries(to.data, to.type, from.data, DTYPE_F32, to.cols, exponent, col_exponents);
    else
        scale_entries(to.data, to.type, from.data, DTYPE_F64, to.cols, exponent, col_exponents);
}

static void scale_any_row(struct matrix to, struct matrix from, int exponent, struct scaling scaling) {
    for (int64_t j = 0; j < to.cols; j++) {
        double value = times_power_of_two(load_real(from.data, from.type, j),
                                          exponent + (scaling.cols ? scaling.cols[j] : 0));
        store_real(to.data, to.type, j, scaling.add ? load_real(to.data, to.type, j) + value : value);
    }
}

static void rescale_reals(struct backend *backend, struct matrix to, struct matrix from,
                          struct scaling scaling) {
    int64_t lowest = 0;
    int64_t highest = 0;
    for (int64_t j = 0; j < to.cols && scaling.cols; j++) {
        lowest = min_size(lowest, scaling.cols[j]);
        highest = max_size(highest, scaling.cols[j]);
    }
#pragma omp parallel num_threads(threads_for(backend, to.rows *to.cols))
    for (struct thread_loop loop = thread_loop(backend, to.rows, to.cols); loop_next(&loop);) {
        int64_t i = loop.at;
        int exponent = scaling.rows ? scaling.rows[i] : 0;
        if (!scaling.add && exponent + lowest > -BIAS && exponent + highest <= BIAS)
            scale_normal_row(matrix_rows(to, i, 1), matrix_rows(from, i, 1), exponent, scaling.cols);
        else
            scale_any_row(matrix_rows(to, i, 1), matrix_rows(from, i, 1), exponent, scaling);
    }
    backend_heed_stop(backend);
}

void cpu_rescale(struct backend *backend, struct matrix to, struct matrix from, struct scaling scaling) {
    if (matrix_is_empty(to))
        return;
    struct allocation *mark = backend_mark(backend);
    if (dtype_is_complex(to.type) && scaling.cols) {
        int32_t *of_parts = backend_alloc(backend, 2 * to.cols, sizeof *of_parts);
        for (int64_t j = 0; j < 2 * to.cols && of_parts; j++)
            of_parts[j] = scaling.cols[j / 2];
        scaling.cols = of_parts;
    }
    if (!backend_failed(backend))
        rescale_reals(backend, matrix_of_parts(to), matrix_of_parts(from), scaling);
    backend_release(backend, mark);
}
