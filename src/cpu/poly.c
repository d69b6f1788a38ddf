// Polynomial products. Threads take whole products if there are enough, and otherwise a prime each.
#include "cpu/kernels.h"

#include <string.h>

enum { CACHED_SIZE = 4096, VECTOR = 8 };

static void fill_twiddles(uint32_t *twiddles, int log_size, const struct ntt_prime *prime, bool inverse) {
    twiddles[0] = prime->one;
    for (int bit = 0; bit < log_size - 1; bit++)
        for (int64_t j = 0, half = (int64_t)1 << bit; j < half; j++)
            twiddles[half + j] = ntt_mul(twiddles[j], prime->roots[inverse][bit], montgomery_of(prime));
}

SHARED_INLINE void butterflies(bool inverse, uint32_t *restrict x, int64_t blocks, int64_t half,
                               const uint32_t *restrict twiddles, struct montgomery q) {
    for (int64_t block = 0; block < blocks; block++)
        for (int64_t i = 0; i < half; i++)
            ntt_butterfly(inverse, &x[2 * half * block + i], &x[2 * half * block + half + i], twiddles[block],
                          q);
}

// With a constant short half, the compiler vectorizes across blocks instead of within them.
SHARED_INLINE void level(bool inverse, uint32_t *x, int64_t blocks, int64_t half, const uint32_t *twiddles,
                         struct montgomery q) {
    if (half >= VECTOR)
        butterflies(inverse, x, blocks, half, twiddles, q);
    else if (half == 4)
        butterflies(inverse, x, blocks, 4, twiddles, q);
    else if (half == 2)
        butterflies(inverse, x, blocks, 2, twiddles, q);
    else
        butterflies(inverse, x, blocks, 1, twiddles, q);
}

VECTORIZED static void forward_level(uint32_t *x, int64_t blocks, int64_t half, const uint32_t *twiddles,
                                     struct montgomery q) {
    level(false, x, blocks, half, twiddles, q);
}

VECTORIZED static void inverse_level(uint32_t *x, int64_t blocks, int64_t half, const uint32_t *twiddles,
                                     struct montgomery q) {
    level(true, x, blocks, half, twiddles, q);
}

VECTORIZED static void multiply_pointwise(uint32_t *restrict a, const uint32_t *restrict b, int64_t size,
                                          uint32_t scale, struct montgomery q) {
    for (int64_t i = 0; i < size; i++)
        a[i] = ntt_mul(ntt_mul(a[i], b[i], q), scale, q);
}

struct transform {
    const struct ntt_prime *prime;
    const uint32_t *forward, *inverse;
};

// a = a·b within block `index` of its level. Going depth first keeps each half in cache while it is used.
static void convolve(const struct transform *transform, uint32_t *a, uint32_t *b, int64_t size,
                     int64_t index) {
    struct montgomery q = montgomery_of(transform->prime);
    int64_t most_blocks = size > CACHED_SIZE ? 1 : size / 2;
    for (int64_t blocks = 1; blocks <= most_blocks; blocks *= 2) {
        forward_level(a, blocks, size / blocks / 2, transform->forward + index * blocks, q);
        forward_level(b, blocks, size / blocks / 2, transform->forward + index * blocks, q);
    }
    if (size > CACHED_SIZE) {
        convolve(transform, a, b, size / 2, 2 * index);
        convolve(transform, a + size / 2, b + size / 2, size / 2, 2 * index + 1);
    } else {
        multiply_pointwise(a, b, size, transform->prime->scale, q);
    }
    for (int64_t blocks = most_blocks; blocks >= 1; blocks /= 2)
        inverse_level(a, blocks, size / blocks / 2, transform->inverse + index * blocks, q);
}

static void load(uint32_t *to, int64_t size, struct operand from, int64_t problem, int64_t length,
                 struct modulus m, const struct ntt_prime *prime) {
    for (int64_t i = 0; i < length; i++)
        to[i] = ntt_reduce(load_residue(from.data, from.type, problem * from.step + i, m), prime);
    memset(to + length, 0, (size_t)(size - length) * sizeof *to);
}

// `scratch` holds two transforms per prime.
static void poly_mul_ntt_one(const struct polymul_call *call, int64_t problem, const uint32_t *twiddles,
                             uint32_t *scratch, int threads) {
    const struct ntt_plan *plan = call->plan;
    int64_t size = (int64_t)1 << plan->log_size;
#pragma omp parallel num_threads(threads)
    {
#pragma omp for
        for (int i = 0; i < plan->prime_count; i++) {
            struct transform transform = {&plan->primes[i], twiddles + i * size,
                                          twiddles + i * size + size / 2};
            uint32_t *a = scratch + 2 * size * i;
            load(a, size, call->a, problem, call->a_length, call->moduli[problem], transform.prime);
            load(a + size, size, call->b, problem, call->b_length, call->moduli[problem], transform.prime);
            convolve(&transform, a, a + size, size, 0);
        }
#pragma omp for
        for (int64_t degree = 0; degree < call->c_length; degree++)
            poly_recombine_at(call, plan, scratch, 2 * size, problem, degree);
    }
}

static void poly_mul_ntt(struct backend *backend, const struct polymul_call *call) {
    struct allocation *mark = backend_mark(backend);
    const struct ntt_plan *plan = call->plan;
    int64_t size = (int64_t)1 << plan->log_size;
    int64_t words = plan->prime_count * size;
    int threads = threads_for(backend, call->count * words * plan->log_size);
    int side_by_side = (int)min_size(threads, call->count);
    uint32_t *twiddles = backend_alloc(backend, words, sizeof(uint32_t));
    uint32_t *scratch = backend_alloc(backend, 2 * words * side_by_side, sizeof(uint32_t));
    if (!backend_failed(backend)) {
        for (int i = 0; i < 2 * plan->prime_count; i++)
            fill_twiddles(twiddles + i * (size / 2), plan->log_size, &plan->primes[i / 2], i % 2);
#pragma omp parallel for num_threads(side_by_side)
        for (int64_t problem = 0; problem < call->count; problem++)
            poly_mul_ntt_one(call, problem, twiddles, scratch + 2 * words * omp_get_thread_num(),
                             side_by_side > 1 ? 1 : threads);
    }
    backend_release(backend, mark);
}

static void poly_mul_schoolbook(struct backend *backend, const struct polymul_call *call) {
#pragma omp parallel for collapse(2)                                                                         \
    num_threads(threads_for(backend, call->count * call->a_length * call->b_length))
    for (int64_t problem = 0; problem < call->count; problem++)
        for (int64_t degree = 0; degree < call->c_length; degree++)
            poly_schoolbook_at(call, problem, degree);
}

void cpu_polymul(struct backend *backend, const struct polymul_call *call) {
    if (backend_failed(backend))
        return;
    if (call->plan)
        poly_mul_ntt(backend, call);
    else
        poly_mul_schoolbook(backend, call);
}
