// Polynomial products: schoolbook, or transforms modulo each prime of the plan and then Chinese remaindering.
#include "cpu/kernels.h"

static void recombine(const struct backend *backend, const struct polymul_call *call, const void *data) {
    struct poly_residues residues = poly_residues_at(call, data);
#pragma omp parallel num_threads(threads_for(backend, call->count * call->c_length))
    {
        struct span own = thread_span(call->count * call->c_length, 1);
        struct crt_weights weights = {0};
        for (int64_t i = own.first, end = own.first + own.count; i < end;) {
            int64_t problem = i / call->c_length;
            int64_t first = i % call->c_length;
            int64_t count = min_size(min_size(call->c_length - first, end - i), UNPOLLED_ELEMENTS);
            if (deadline_poll(backend->deadline, problem, 16 * call->c_length))
                break;
            struct modulus m = call->moduli[problem * call->modulus_step];
            if (m.value != weights.m.value)
                weights = crt_weights_of(&residues.basis, m);
            for (int64_t degree = first; degree < first + count; degree++, i++)
                store_integer(call->c, call->type, i,
                              poly_recombine_at(call, &residues, &weights, problem, degree));
        }
    }
}

static void poly_mul_ntt(struct backend *backend, const struct polymul_call *call) {
    void (*multiply)(struct backend *, const struct polymul_call *, void *) =
        call->plan->has_long_words ? cpu_multiply_modulo_primes_64 : cpu_multiply_modulo_primes_32;
    if (poly_is_direct(call)) {
        multiply(backend, call, call->c);
        return;
    }
    int64_t words = size_mul(call->plan->prime_count * poly_product_count(call), call->plan->kept);
    void *residues = backend_alloc(backend, words, poly_word_bytes(call->plan));
    multiply(backend, call, residues);
    if (!backend_failed(backend))
        recombine(backend, call, residues);
}

static void poly_mul_schoolbook(struct backend *backend, const struct polymul_call *call) {
#pragma omp parallel num_threads(threads_for(backend, call->count * call->a_length * call->b_length))
    {
        struct thread_loop loop = thread_loop(backend, call->count * call->c_length, call->b_length + 8);
        int64_t problem = (loop.at + 1) / call->c_length;
        int64_t degree = (loop.at + 1) % call->c_length;
        while (loop_next(&loop)) {
            poly_schoolbook_at(call, problem, degree);
            degree = degree + 1 < call->c_length ? degree + 1 : 0;
            problem += degree == 0;
        }
    }
}

void cpu_polymul(struct backend *backend, const struct polymul_call *call) {
    if (backend_failed(backend))
        return;
    struct allocation *mark = backend_mark(backend);
    (call->plan->method == POLY_TRANSFORMS ? poly_mul_ntt : poly_mul_schoolbook)(backend, call);
    backend_heed_stop(backend);
    backend_release(backend, mark);
}
