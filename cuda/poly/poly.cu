// Polynomial products: schoolbook, or transforms modulo each prime of the plan and then Chinese remaindering.
#include "cuda/kernels.cuh"
#include "cuda/poly/transform.cuh"

#include <algorithm>

namespace {

constexpr int THREADS = 256;
constexpr int PER_THREAD = 4;

// A thread owns 8 nodes of both heaps, whose twiddles mostly differ in their last three roots alone.
__global__ void fill_twiddles(twiddle *heaps, int nodes, ntt_prime prime, Transform transform,
                              bool is_negacyclic) {
    constexpr int OWNED = 8;
    bool inverse = grid_thread() * OWNED >= nodes;
    int first = static_cast<int>(grid_thread() * OWNED % nodes);
    uint32_t shared_part = prime.one;
    unsigned shared_bits = 0;
    auto times_roots = [&](uint32_t product, unsigned bits) {
        for (; bits; bits &= bits - 1)
            product = ntt_mul(product, prime.roots[inverse][__ffs(bits) - 1], prime.q);
        return product;
    };
    for (int node = first; node < first + OWNED; node++) {
        int level = 31 - __clz(node) - max(LOG_TILE - transform.log_size, 0);
        unsigned block = level < 0 ? 0 : (node & ((1U << level) - 1)) | unsigned{is_negacyclic} << level;
        if (block / OWNED * OWNED != shared_bits) {
            shared_bits = block / OWNED * OWNED;
            shared_part = times_roots(prime.one, shared_bits);
        }
        heaps[inverse * nodes + node] =
            ntt_twiddle(transform.is_lazy, times_roots(shared_part, block % OWNED), prime.q);
    }
}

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

Transform start_transform(backend *backend, const poly_plan &plan, const ntt_prime &prime, twiddle *heaps,
                          int nodes) {
    Transform transform = {prime.q,       prime.scale,  plan.log_size,
                           plan.log_leaf, plan.is_lazy, {heaps, heaps + nodes}};
    launch(backend, "fill_twiddles", fill_twiddles, {nodes / 256, 64}, heaps, nodes, prime, transform,
           plan.is_negacyclic);
    return transform;
}

// Takes a factor as far as it goes alone. `room` is for its transforms.
Source prepare_factor(backend *backend, Scratch &scratch, const polymul_call &call, int which,
                      const Transform &transform, uint32_t *room) {
    const poly_request &request = call.plan->request;
    Source source = {poly_factor_of(&call, which), call.moduli, call.modulus_step, request.smallest_modulus,
                     poly_is_wide(call.plan, which, transform.q.prime)};
    if (!source.factor.is_reduced) {
        modulus prime = modulus_make(transform.q.prime);
        source = {source.factor, scratch.copy_of(&prime, 1), 0, prime.value, false};
    }
    dtype type = source.factor.given.type;
    if (dtype_is_signed_integer(type))
        source.plain_below = std::min(source.plain_below, uint64_t{1} << (8 * dtype_size(type) - 1));
    if (!(source.factor.is_shared && call.has_spectrum)) {
        gpu_forward_outer_levels(backend, transform, &source, room);
        if (source.factor.is_kept_as_spectrum)
            gpu_finish_spectrum(backend, transform, source, room);
    }
    source.residues = room;
    return source;
}

void multiply_modulo_prime(backend *backend, const polymul_call &call, int prime, const Sink &sink) {
    const poly_plan &plan = *call.plan;
    Scratch scratch(backend);
    int nodes = 1 << (std::max(plan.log_size, LOG_TILE) - plan.log_leaf);
    Transform transform =
        start_transform(backend, plan, plan.primes[prime], scratch.array<twiddle>(2 * int64_t{nodes}), nodes);
    bool is_long = plan.log_size > LOG_TILE;
    Source sources[2];
    uint32_t *product = nullptr;
    for (int which = 0; which < 2; which++) {
        poly_factor factor = poly_factor_of(&call, which);
        int64_t words = factor.transforms << plan.log_size;
        uint32_t *room = factor.is_shared && call.spectrum       ? call.spectrum + prime * words
                         : is_long || factor.is_kept_as_spectrum ? scratch.array<uint32_t>(words)
                                                                 : nullptr;
        sources[which] = prepare_factor(backend, scratch, call, which, transform, room);
        product = factor.is_kept_as_spectrum ? product : room;
    }
    if (is_long && !product)
        product = scratch.array<uint32_t>(sink.transforms << plan.log_size);
    gpu_multiply_tiles(backend, transform, sources[0], sources[1], product, sink);
    gpu_inverse_outer_levels(backend, transform, product, sink);
}

void recombine_all(backend *backend, const polymul_call &call, const poly_residues &residues) {
    if (call.modulus_step == 0 && residues.kept == call.c_length && poly_product_count(&call) == call.count) {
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
    uint32_t *out = is_direct ? static_cast<uint32_t *>(call.c)
                              : scratch.array<uint32_t>(size_mul(plan.prime_count * products, plan.kept));
    for (int prime = 0; prime < plan.prime_count && !backend_failed(backend); prime++)
        multiply_modulo_prime(backend, call, prime,
                              {out + prime * products * plan.kept, products * plan.segments, plan.segments,
                               plan.overlap, plan.kept, poly_finish_of(&call)});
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
