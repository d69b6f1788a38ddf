// Products modulo each prime of a plan: the twiddles, and the order of the transforms' kernels.
#include "cuda/kernels.cuh"
#include "cuda/poly/ntt/transform.cuh"

#include <algorithm>

namespace {

// A thread owns 8 nodes of both heaps, whose twiddles mostly differ in their last three roots alone.
__global__ void fill_twiddles(twiddle *heaps, int nodes, ntt_prime only, Transform transform,
                              bool is_negacyclic) {
    constexpr int OWNED = 8;
    int64_t heap = grid_thread() * OWNED / nodes;
    bool inverse = heap % 2;
    const ntt_prime &prime = LONG_WORDS ? transform.primes[heap / 2] : only;
    int first = static_cast<int>(grid_thread() * OWNED % nodes);
    ntt_word shared_part = prime.one;
    unsigned shared_bits = 0;
    auto times_roots = [&](ntt_word product, unsigned bits) {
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
        heaps[heap * nodes + node] =
            ntt_twiddle(transform.is_lazy, times_roots(shared_part, block % OWNED), prime.q);
    }
}

Transform start_transform(backend *backend, Scratch &scratch, const polymul_call &call, int index) {
    const poly_plan &plan = *call.plan;
    int nodes = 1 << (std::max(plan.log_size, LOG_TILE) - plan.log_leaf);
    int64_t count = plan.is_own ? plan.request.distinct_count : 1;
    auto *primes = static_cast<ntt_prime *>(backend_host_scratch(backend, count, sizeof(ntt_prime)));
    twiddle *heaps = scratch.array<twiddle>(size_mul(2 * count, nodes));
    for (int64_t i = 0; i < count && backend_goes_on(backend, i, 2000); i++)
        primes[i] = ntt_prime_of(&plan, index + i);
    if (backend_failed(backend))
        return {};
    Transform transform = {primes->q,
                           primes->scale,
                           plan.log_size,
                           plan.log_leaf,
                           plan.is_lazy,
                           {heaps, heaps + nodes},
                           LONG_WORDS ? scratch.copy_of(primes, count) : nullptr,
                           count > 1 ? scratch.copy_of(call.place_of, call.count) : nullptr,
                           2 * int64_t{nodes}};
    launch(backend, "fill_twiddles", fill_twiddles, {count * nodes / 256, 64}, heaps, nodes, *primes,
           transform, plan.is_negacyclic);
    return transform;
}

// Takes a factor as far as it goes alone. `room` is for its transforms.
Source prepare_factor(backend *backend, Scratch &scratch, const polymul_call &call, int which,
                      const Transform &transform, ntt_word *room) {
    const poly_request &request = call.plan->request;
    Source source = {poly_factor_of(&call, which), call.moduli, call.modulus_step,
                     call.plan->is_own ? request.largest_modulus : request.smallest_modulus,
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
    Transform transform = start_transform(backend, scratch, call, prime);
    if (backend_failed(backend))
        return;
    bool is_long = plan.log_size > LOG_TILE;
    Source sources[2];
    ntt_word *product = nullptr;
    for (int which = 0; which < 2; which++) {
        poly_factor factor = poly_factor_of(&call, which);
        int64_t words = factor.transforms << plan.log_size;
        ntt_word *room = factor.is_shared && call.spectrum
                             ? static_cast<ntt_word *>(call.spectrum) + prime * words
                         : is_long || factor.is_kept_as_spectrum ? scratch.array<ntt_word>(words)
                                                                 : nullptr;
        sources[which] = prepare_factor(backend, scratch, call, which, transform, room);
        product = factor.is_kept_as_spectrum ? product : room;
    }
    if (is_long && !product)
        product = scratch.array<ntt_word>(sink.transforms << plan.log_size);
    gpu_multiply_tiles(backend, transform, sources[0], sources[1], product, sink);
    gpu_inverse_outer_levels(backend, transform, product, sink);
}

} // namespace

void NTT_NAME(gpu_multiply_modulo_primes)(backend *backend, const polymul_call &call, void *out) {
    const poly_plan &plan = *call.plan;
    int64_t products = poly_product_count(&call);
    for (int prime = 0; prime < plan.prime_count && !backend_failed(backend); prime++)
        multiply_modulo_prime(backend, call, prime,
                              {static_cast<ntt_word *>(out) + prime * products * plan.kept,
                               products * plan.segments, plan.segments, plan.overlap, plan.kept,
                               poly_finish_of(&call)});
}
