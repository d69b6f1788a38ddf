// Polynomial products. Threads take whole transforms if those are many or short, and otherwise share each
// one.
#include "cpu/poly/transform.h"

#include <string.h>

enum { STRETCH = 1024 }; // coefficients that are handled together

struct round {
    const struct polymul_call *call;
    struct transform transform;
    struct poly_factor factors[2];
    uint32_t *spectra[2]; // of the factors that are kept so
    uint32_t *scratch;    // two transforms for each team
    uint32_t *out;
    int threads, teams;
};

// Returns whether they were all below the limit, and so needed no reduction.
VECTORIZED static bool copy_if_plain(uint32_t *restrict to, const uint32_t *restrict from, int64_t count,
                                     uint64_t limit) {
    uint32_t largest = 0;
    for (int64_t i = 0; i < count; i++) {
        to[i] = from[i];
        largest = from[i] > largest ? from[i] : largest;
    }
    return largest < limit;
}

VECTORIZED static void narrow(uint32_t *restrict to, const uint64_t *restrict from, int64_t count,
                              const struct ntt_prime *prime) {
    for (int64_t i = 0; i < count; i++)
        to[i] = ntt_narrow(from[i], prime->q);
}

static void load_stretch(uint32_t *to, struct operand from, int64_t first, int64_t count, struct modulus m,
                         const struct ntt_prime *prime, bool is_wide) {
    uint64_t limit = from.type == DTYPE_I32 && m.value > INT32_MAX ? INT32_MAX : m.value;
    if (!is_wide && dtype_size(from.type) == 4 &&
        copy_if_plain(to, (const uint32_t *)from.data + first, count, limit))
        return;
    uint64_t residues[STRETCH];
    for (int64_t i = 0; i < count; i++) {
        residues[i] = load_residue(from.data, from.type, first + i, m);
        to[i] = (uint32_t)residues[i];
    }
    if (is_wide)
        narrow(to, residues, count, prime);
}

static void transform_factor(const struct round *round, int which, int64_t index, uint32_t *x,
                             struct thread_team team) {
    const struct polymul_call *call = round->call;
    const struct poly_factor *factor = &round->factors[which];
    const struct ntt_prime *prime = round->transform.prime;
    int64_t problem = index / factor->segments;
    int64_t start = poly_segment_start(call->plan->log_size, factor->overlap, index % factor->segments);
    struct modulus m =
        factor->is_reduced ? call->moduli[problem * call->modulus_step] : modulus_make(prime->q.prime);
    struct span own = team_span(team, (int64_t)1 << call->plan->log_size, STRETCH);
    int64_t own_end = own.first + own.count;
    int64_t first = clamp_size(-start, own.first, own_end);
    int64_t end = clamp_size(factor->length - start, first, own_end);
    struct deadline *deadline = round->transform.deadline;
    cpu_fill(deadline, x + own.first, NULL, (first - own.first) * (int64_t)sizeof *x);
    for (int64_t i = first; i < end && !deadline_poll(deadline, i / STRETCH, STRETCH); i += STRETCH)
        load_stretch(x + i, factor->given, problem * factor->given.step + start + i,
                     min_size(STRETCH, end - i), m, prime, poly_is_wide(call->plan, which, prime->q.prime));
    cpu_fill(deadline, x + end, NULL, (own_end - end) * (int64_t)sizeof *x);
    team_barrier(team);
    transform_forward(&round->transform, x, team);
}

VECTORIZED static void store(uint32_t *restrict to, const uint32_t *restrict from, int64_t count,
                             uint32_t prime, struct poly_finish finish) {
    for (int64_t i = 0; i < count; i++)
        to[i] =
            finish.modulus ? poly_finish_residue(ntt_trim(from[i], prime), finish) : ntt_trim(from[i], prime);
}

static void multiply_segment(const struct round *round, int64_t index, uint32_t *scratch,
                             struct thread_team team) {
    const struct poly_plan *plan = round->call->plan;
    int64_t size = (int64_t)1 << plan->log_size;
    int64_t product = index / plan->segments;
    int64_t segment = index % plan->segments;
    uint32_t *factors[2];
    for (int which = 0; which < 2; which++) {
        int64_t own = poly_transform_index(&round->factors[which], product, segment);
        factors[which] = round->spectra[which] ? round->spectra[which] + own * size : scratch + which * size;
        if (!round->spectra[which])
            transform_factor(round, which, own, factors[which], team);
    }
    transform_multiply(&round->transform, scratch, factors[0], factors[1], team);
    int64_t degree = segment * (size - plan->overlap);
    struct span own = team_span(team, min_size(size - plan->overlap, plan->kept - degree), STRETCH);
    for (int64_t i = own.first, end = i + own.count;
         i < end && !deadline_poll(round->transform.deadline, 0, i); i += UNPOLLED_ELEMENTS)
        store(round->out + product * plan->kept + degree + i, scratch + plan->overlap + i,
              min_size(UNPOLLED_ELEMENTS, end - i), round->transform.prime->q.prime,
              poly_finish_of(round->call));
    team_barrier(team);
}

// Only a thread that works alone may leave its loop.
static bool gives_up(const struct round *round, struct thread_team team, int64_t transform) {
    return team.members == 1 &&
           deadline_poll(round->transform.deadline, transform, (int64_t)8 << round->call->plan->log_size);
}

static void run_round(const struct round *round) {
    const struct polymul_call *call = round->call;
    int log_size = call->plan->log_size;
#pragma omp parallel num_threads(round->threads)
    {
        struct thread_team group = {omp_get_thread_num(), omp_get_num_threads()};
        struct thread_team alone = {0, 1};
        for (int which = 0; which < 2; which++) {
            const struct poly_factor *factor = &round->factors[which];
            if (!round->spectra[which] || (factor->is_shared && call->has_spectrum))
                continue;
            bool together = factor->transforms < group.members && log_size >= CPU_SHARED_TRANSFORM_LOG;
            struct span own = team_span(together ? alone : group, factor->transforms, 1);
            struct thread_team team = together ? group : alone;
            for (int64_t i = own.first; i < own.first + own.count && !gives_up(round, team, i); i++)
                transform_factor(round, which, i, round->spectra[which] + (i << log_size), team);
        }
        team_barrier(group);
        bool together = round->teams == 1;
        uint32_t *scratch = round->scratch + (together ? 0 : (int64_t)group.member << (log_size + 1));
        struct span own =
            team_span(together ? alone : group, poly_product_count(call) * call->plan->segments, 1);
        struct thread_team team = together ? group : alone;
        for (int64_t i = own.first; i < own.first + own.count && !gives_up(round, team, i); i++)
            multiply_segment(round, i, scratch, team);
    }
}

static void multiply_modulo_primes(struct backend *backend, const struct polymul_call *call, uint32_t *out) {
    const struct poly_plan *plan = call->plan;
    int64_t size = (int64_t)1 << plan->log_size;
    int64_t products = poly_product_count(call);
    struct round round = {.call = call, .factors = {poly_factor_of(call, 0), poly_factor_of(call, 1)}};
    round.threads = threads_for(backend, size_mul(products * plan->segments, size * plan->log_size));
    bool is_few = products * plan->segments < (int64_t)2 * round.threads;
    round.teams = is_few && plan->log_size >= CPU_SHARED_TRANSFORM_LOG ? 1 : round.threads;
    round.scratch = backend_alloc(backend, 2 * size * round.teams, sizeof(uint32_t));
    struct twiddle *twiddles = backend_alloc(backend, transform_twiddle_count(plan), sizeof *twiddles);
    for (int which = 0; which < 2; which++)
        if (round.factors[which].is_kept_as_spectrum && !(round.factors[which].is_shared && call->spectrum))
            round.spectra[which] =
                backend_alloc(backend, round.factors[which].transforms * size, sizeof(uint32_t));
    for (int prime = 0; prime < plan->prime_count && !backend_failed(backend); prime++) {
        for (int which = 0; which < 2; which++)
            if (round.factors[which].is_shared && call->spectrum)
                round.spectra[which] = call->spectrum + prime * round.factors[which].transforms * size;
        round.transform = transform_start(plan, prime, twiddles, backend->deadline);
        round.out = out + prime * products * plan->kept;
        run_round(&round);
        backend_heed_stop(backend);
    }
}

static void recombine(const struct backend *backend, const struct polymul_call *call, const uint32_t *data) {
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
    if (poly_is_direct(call)) {
        multiply_modulo_primes(backend, call, call->c);
        return;
    }
    int64_t words = size_mul(call->plan->prime_count * poly_product_count(call), call->plan->kept);
    uint32_t *residues = backend_alloc(backend, words, sizeof *residues);
    multiply_modulo_primes(backend, call, residues);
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
