// Polynomial products: schoolbook, or transforms modulo each prime of the plan and then Chinese remaindering.
#include "cuda/kernels.cuh"

namespace {

constexpr int THREADS = 256;
constexpr int PER_THREAD = 4;

__global__ void weigh_moduli(crt_weights *weights, crt_basis basis, const modulus *moduli, int64_t count) {
    for (int64_t i = grid_thread(); i < count; i += grid_threads())
        weights[i] = crt_weights_of(&basis, moduli[i]);
}

// Calls `visit` on a thread's few coefficients of c, with one long division among them.
template <typename Visit>
__device__ void visit_coefficients(const polymul_call &call, Visit visit) {
    int64_t index = int64_t{blockIdx.x} * THREADS * PER_THREAD + threadIdx.x;
    int64_t problem = index / call.c_length;
    int64_t degree = index - problem * call.c_length;
    for (int i = 0; i < PER_THREAD && problem < call.count; i++) {
        visit(problem, degree);
        degree += THREADS;
        if (degree >= call.c_length) {
            int lap = static_cast<int>(min(call.c_length, int64_t{THREADS}));
            int past = static_cast<int>(degree - call.c_length);
            problem += 1 + past / lap;
            degree = past % lap;
        }
    }
}

__global__ void __launch_bounds__(THREADS)
    recombine(polymul_call call, poly_residues residues, const crt_weights *weights) {
    visit_coefficients(call, [&](int64_t problem, int64_t degree) {
        store_integer(
            call.c, call.type, problem * call.c_length + degree,
            poly_recombine_at(&call, &residues, weights + problem * call.modulus_step, problem, degree));
    });
}

// For one modulus and nothing to wrap, when the residues lie as c does. Speed: memory.
template <int PRIMES>
__global__ void __launch_bounds__(THREADS)
    recombine_plainly(void *c, dtype type, poly_residues residues, crt_weights weights) {
    int64_t first = int64_t{blockIdx.x} * THREADS * PER_THREAD + threadIdx.x;
    uint32_t held[PER_THREAD][PRIMES];
#pragma unroll
    for (int i = 0; i < PER_THREAD; i++)
        for (int prime = 0; prime < PRIMES; prime++)
            held[i][prime] =
                residues
                    .data[prime * residues.prime_step + min(first + i * THREADS, residues.prime_step - 1)];
#pragma unroll
    for (int i = 0; i < PER_THREAD; i++)
        if (first + i * THREADS < residues.prime_step)
            store_integer(c, type, first + i * THREADS,
                          crt_combine(&residues.basis, PRIMES, &weights, held[i], 1));
}

__global__ void __launch_bounds__(THREADS) schoolbook(polymul_call call) {
    visit_coefficients(call,
                       [&](int64_t problem, int64_t degree) { poly_schoolbook_at(&call, problem, degree); });
}

Grid coefficient_grid(const polymul_call &call) {
    return {ceil_div(call.count * call.c_length, THREADS * PER_THREAD), THREADS};
}

void recombine_all(backend *backend, const polymul_call &call, const poly_residues &residues) {
    if (residues.basis.count > 0 && call.modulus_step == 0 && residues.kept == call.c_length &&
        poly_product_count(&call) == call.count) {
        const decltype(&recombine_plainly<1>) kernels[POLY_MAX_PRIMES] = {
            recombine_plainly<1>, recombine_plainly<2>, recombine_plainly<3>,
            recombine_plainly<4>, recombine_plainly<5>, recombine_plainly<6>};
        launch(backend, "recombine_plainly", kernels[residues.basis.count - 1], coefficient_grid(call),
               call.c, call.type, residues,
               crt_weights_of(&residues.basis, modulus_make(call.plan->request.largest_modulus)));
        return;
    }
    Scratch scratch(backend);
    int64_t moduli = call.modulus_step ? call.count : 1;
    crt_weights *weights = scratch.array<crt_weights>(moduli);
    launch(backend, "weigh_moduli", weigh_moduli, striding_grid(backend, moduli), weights, residues.basis,
           call.moduli, moduli);
    launch(backend, "recombine", recombine, coefficient_grid(call), call, residues, weights);
}

void poly_mul_ntt(backend *backend, const polymul_call &call) {
    const poly_plan &plan = *call.plan;
    int64_t products = poly_product_count(&call);
    bool is_direct = poly_is_direct(&call);
    Scratch scratch(backend);
    void *out = is_direct ? call.c
                          : backend_alloc(backend, size_mul(plan.prime_count * products, plan.kept),
                                          poly_word_bytes(&plan));
    (plan.has_long_words ? gpu_multiply_modulo_primes_64 : gpu_multiply_modulo_primes_32)(backend, call, out);
    if (!is_direct)
        recombine_all(backend, call, poly_residues_at(&call, out));
}

} // namespace

void gpu_polymul(backend *backend, const polymul_call *call) {
    if (call->plan->method == POLY_TRANSFORMS)
        poly_mul_ntt(backend, *call);
    else
        launch(backend, "schoolbook", schoolbook, coefficient_grid(*call), *call);
}
