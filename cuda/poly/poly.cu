// Polynomial products: schoolbook, or transforms modulo each prime of the plan and then Chinese remaindering.
//
// A block owns a tile of up to 4096 residues in shared memory, and a thread takes eight of them through
// three levels between barriers. The last levels of both forward transforms, the pointwise product and the
// first inverse levels are one kernel, which is the whole product if the transform fits a tile. Longer ones
// have outer passes first and last, on tiles of runs of at least 8 neighbours that lie far apart.
// Residues are fully reduced and below 2^32. Speed: integer multiplications, then memory for outer passes.
#include "cuda/kernels.cuh"

namespace {

constexpr int LOG_TILE = 12;
constexpr int TILE = 1 << LOG_TILE;
constexpr int MOST_OUTER_LEVELS = 9;
constexpr int THREADS = TILE / 8;

// One word of padding per 32 spreads power-of-two strides over the banks.
__host__ __device__ constexpr int padded(int index) {
    return index + index / WARP;
}

struct Transform {
    ntt_prime prime;
    int log_size;
    const uint32_t *twiddles[2]; // forward and inverse
};

// A factor, either as given or part of the way through its transform.
struct Factor {
    operand given;
    int64_t length;
    uint32_t *residues;
    bool is_given;
};

__device__ uint32_t load(const Factor &factor, const Transform &transform, const modulus &m, int64_t problem,
                         int64_t index) {
    if (!factor.is_given)
        return factor.residues[(problem << transform.log_size) + index];
    if (index >= factor.length)
        return 0;
    return ntt_reduce(
        load_residue(factor.given.data, factor.given.type, problem * factor.given.step + index, m),
        &transform.prime);
}

__global__ void fill_twiddles(uint32_t *twiddles, ntt_prime prime, int64_t half) {
    for (int64_t i = grid_thread(); i < 2 * half; i += grid_threads()) {
        uint32_t twiddle = prime.one;
        for (unsigned bits = static_cast<unsigned>(i & (half - 1)); bits; bits &= bits - 1)
            twiddle = ntt_mul(twiddle, prime.roots[i >= half][__ffs(bits) - 1], montgomery_of(&prime));
        twiddles[i] = twiddle;
    }
}

// Levels [level, level + LEVELS) of a tile that is block `index` of its own first level.
template <bool INVERSE, int LEVELS>
__device__ void take_levels(uint32_t *tile, int log_tile, int level, unsigned index,
                            const Transform &transform) {
    constexpr int HELD = 1 << LEVELS;
    montgomery q = montgomery_of(&transform.prime);
    const uint32_t *twiddles = transform.twiddles[INVERSE];
    int log_gap = log_tile - level - LEVELS;
    for (int task = threadIdx.x; task < 1 << (log_tile - LEVELS); task += blockDim.x) {
        int block = task >> log_gap;
        int first = (block << (log_gap + LEVELS)) + (task & ((1 << log_gap) - 1));
        uint32_t x[HELD];
#pragma unroll
        for (int i = 0; i < HELD; i++)
            x[i] = tile[padded(first + (i << log_gap))];
#pragma unroll
        for (int step = 0; step < LEVELS; step++) {
            int depth = INVERSE ? LEVELS - 1 - step : step;
            int half = HELD >> (depth + 1);
#pragma unroll
            for (int pair = 0; pair < HELD / 2; pair++) {
                int i = pair / half * 2 * half + pair % half;
                ntt_butterfly(INVERSE, &x[i], &x[i + half],
                              __ldg(&twiddles[(((index << level) + block) << depth) + pair / half]), q);
            }
        }
#pragma unroll
        for (int i = 0; i < HELD; i++)
            tile[padded(first + (i << log_gap))] = x[i];
    }
    __syncthreads();
}

template <bool INVERSE>
__device__ void transform_tile(uint32_t *tile, int log_tile, int levels, unsigned index,
                               const Transform &transform) {
    int groups = (levels + 2) / 3;
    for (int step = 0; step < groups; step++) {
        int level = 3 * (INVERSE ? groups - 1 - step : step);
        if (levels - level >= 3)
            take_levels<INVERSE, 3>(tile, log_tile, level, index, transform);
        else if (levels - level == 2)
            take_levels<INVERSE, 2>(tile, log_tile, level, index, transform);
        else
            take_levels<INVERSE, 1>(tile, log_tile, level, index, transform);
    }
}

// Levels [level, level + levels) of one factor.
template <bool INVERSE>
__global__ void __launch_bounds__(THREADS)
    outer_pass(Factor factor, Transform transform, const modulus *moduli, int level, int levels) {
    __shared__ uint32_t tile[padded(TILE)];
    int log_run = LOG_TILE - levels;
    int log_gap = transform.log_size - level - levels;
    int64_t problem = blockIdx.x >> (transform.log_size - LOG_TILE);
    unsigned within = blockIdx.x & ((1U << (transform.log_size - LOG_TILE)) - 1);
    unsigned index = within >> (log_gap - log_run);
    int64_t first =
        (int64_t{index} << (log_gap + levels)) + ((within & ((1U << (log_gap - log_run)) - 1)) << log_run);
    auto position = [&](int i) {
        return first + (int64_t{i >> log_run} << log_gap) + (i & ((1 << log_run) - 1));
    };
    modulus m = moduli[problem];
#pragma unroll
    for (int i = threadIdx.x; i < TILE; i += THREADS)
        tile[padded(i)] = load(factor, transform, m, problem, position(i));
    __syncthreads();
    transform_tile<INVERSE>(tile, LOG_TILE, levels, index, transform);
#pragma unroll
    for (int i = threadIdx.x; i < TILE; i += THREADS)
        factor.residues[(problem << transform.log_size) + position(i)] = tile[padded(i)];
}

// Leaves the product in a's residues.
__global__ void __launch_bounds__(THREADS)
    inner_product(Factor a, Factor b, Transform transform, const modulus *moduli, int log_tile) {
    uint32_t *a_tile = dynamic_shared<uint32_t>();
    uint32_t *b_tile = a_tile + padded(1 << log_tile);
    int64_t problem = blockIdx.x >> (transform.log_size - log_tile);
    unsigned index = blockIdx.x & ((1U << (transform.log_size - log_tile)) - 1);
    int64_t first = int64_t{index} << log_tile;
    modulus m = moduli[problem];
    for (int i = threadIdx.x; i < 1 << log_tile; i += blockDim.x) {
        a_tile[padded(i)] = load(a, transform, m, problem, first + i);
        b_tile[padded(i)] = load(b, transform, m, problem, first + i);
    }
    __syncthreads();
    transform_tile<false>(a_tile, log_tile, log_tile, index, transform);
    transform_tile<false>(b_tile, log_tile, log_tile, index, transform);
    montgomery q = montgomery_of(&transform.prime);
    for (int i = threadIdx.x; i < 1 << log_tile; i += blockDim.x)
        a_tile[padded(i)] =
            ntt_mul(ntt_mul(a_tile[padded(i)], b_tile[padded(i)], q), transform.prime.scale, q);
    __syncthreads();
    transform_tile<true>(a_tile, log_tile, log_tile, index, transform);
    for (int i = threadIdx.x; i < 1 << log_tile; i += blockDim.x)
        a.residues[(problem << transform.log_size) + first + i] = a_tile[padded(i)];
}

// A thread owns a coefficient.
__global__ void recombine(polymul_call call, ntt_plan plan, const uint32_t *residues) {
    for (int64_t i = grid_thread(); i < call.count * call.c_length; i += grid_threads()) {
        int64_t problem = i / call.c_length;
        poly_recombine_at(&call, &plan, residues + (problem << plan.log_size), call.count << plan.log_size,
                          problem, i - problem * call.c_length);
    }
}

__global__ void schoolbook(polymul_call call) {
    for (int64_t i = grid_thread(); i < call.count * call.c_length; i += grid_threads())
        poly_schoolbook_at(&call, i / call.c_length, i % call.c_length);
}

void multiply_modulo_prime(backend *backend, const polymul_call &call, const Transform &transform,
                           uint32_t *product, uint32_t *spare) {
    int log_tile = transform.log_size < LOG_TILE ? transform.log_size : LOG_TILE;
    int outer_levels = transform.log_size - log_tile;
    int passes = static_cast<int>(ceil_div(outer_levels, MOST_OUTER_LEVELS));
    auto level_of = [&](int pass) { return outer_levels * pass / passes; };
    Grid outer = {call.count << outer_levels, THREADS};
    Factor factors[] = {{call.a, call.a_length, product, true}, {call.b, call.b_length, spare, true}};
    for (Factor &factor : factors) {
        for (int pass = 0; pass < passes; pass++) {
            launch(backend, "outer_pass", outer_pass<false>, outer, factor, transform, call.moduli,
                   level_of(pass), level_of(pass + 1) - level_of(pass));
            factor.is_given = false;
        }
    }
    Grid inner = {outer.blocks, static_cast<int>(max_size(WARP, (1 << log_tile) / 8)),
                  2 * padded(1 << log_tile) * int64_t{sizeof(uint32_t)}};
    launch(backend, "inner_product", inner_product, inner, factors[0], factors[1], transform, call.moduli,
           log_tile);
    for (int pass = passes - 1; pass >= 0; pass--)
        launch(backend, "outer_pass", outer_pass<true>, outer, factors[0], transform, call.moduli,
               level_of(pass), level_of(pass + 1) - level_of(pass));
}

void poly_mul_ntt(backend *backend, const polymul_call &call) {
    const ntt_plan &plan = *call.plan;
    int64_t size = int64_t{1} << plan.log_size;
    int64_t words = call.count * size;
    Scratch scratch(backend);
    uint32_t *twiddles = scratch.array<uint32_t>(size);
    uint32_t *products = scratch.array<uint32_t>(plan.prime_count * words);
    uint32_t *spare = scratch.array<uint32_t>(plan.log_size > LOG_TILE ? words : 0);
    for (int i = 0; i < plan.prime_count && !backend_failed(backend); i++) {
        launch(backend, "fill_twiddles", fill_twiddles, striding_grid(backend, size), twiddles,
               plan.primes[i], size / 2);
        multiply_modulo_prime(backend, call, {plan.primes[i], plan.log_size, {twiddles, twiddles + size / 2}},
                              products + i * words, spare);
    }
    launch(backend, "recombine", recombine, striding_grid(backend, call.count * call.c_length), call, plan,
           products);
}

} // namespace

void gpu_polymul(backend *backend, const polymul_call *call) {
    if (call->plan)
        poly_mul_ntt(backend, *call);
    else
        launch(backend, "schoolbook", schoolbook, striding_grid(backend, call->count * call->c_length),
               *call);
}
