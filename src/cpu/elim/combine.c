// Forms the matrices of a family.
#include "cpu/kernels.h"

enum { STRETCH = 4096 }; // of one matrix's elements, for a thread at a time

SHARED_INLINE void combine_typed(struct combination sum, enum dtype type, int64_t problem, int64_t first) {
    for (int64_t i = first, end = min_size(first + STRETCH, sum.elements); i < end; i++)
        store_combined(&sum, type, problem, i, combine_element(&sum, type, problem, i));
}

WITH_FMA static void combine_stretch(struct combination sum, int64_t problem, int64_t first) {
    if (sum.terms.type == DTYPE_F32)
        combine_typed(sum, DTYPE_F32, problem, first);
    else if (sum.terms.type == DTYPE_F64)
        combine_typed(sum, DTYPE_F64, problem, first);
    else if (sum.terms.type == DTYPE_C64)
        combine_typed(sum, DTYPE_C64, problem, first);
    else
        combine_typed(sum, DTYPE_C128, problem, first);
}

void cpu_combine(struct backend *backend, const struct combination *sum) {
    if (backend_failed(backend))
        return;
    int64_t stretches = ceil_div(sum->elements, STRETCH);
    int64_t count = sum->count * stretches;
    int64_t each = sum->depth * min_size(sum->elements, STRETCH);
#pragma omp parallel num_threads(threads_for(backend, (count * each)))
    for (struct thread_loop loop = thread_loop(backend, count, each); loop_next(&loop);) {
        int64_t problem = loop.at / stretches;
        int64_t first = loop.at % stretches * STRETCH;
        combine_stretch(*sum, problem, first);
    }
    backend_heed_stop(backend);
}
