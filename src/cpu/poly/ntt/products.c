// Products modulo each prime of a plan. Threads take whole transforms if those are many or short, and
// otherwise share each one.
#include "cpu/poly/ntt/transform.h"

#include <string.h>

enum { STRETCH = 1024 }; // coefficients that are handled together

struct round {
    const struct polymul_call *call;
    struct transform *transforms; // one, or one for each distinct modulus
    struct poly_factor factors[2];
    ntt_word *spectra[2]; // of the factors that are kept so
    ntt_word *scratch;    // two transforms for each team
    ntt_word *out;
    int threads, teams;
};

static const struct transform *transform_of(const struct round *round, int64_t problem) {
    const struct polymul_call *call = round->call;
    return round->transforms + (call->plan->is_own && call->modulus_step ? call->place_of[problem] : 0);
}

// Returns whether they were all below the limit, and so needed no reduction.
VECTORIZED static bool copy_if_plain(ntt_word *restrict to, const ntt_word *restrict from, int64_t count,
                                     uint64_t limit) {
    ntt_word largest = 0;
    for (int64_t i = 0; i < count; i++) {
        to[i] = from[i];
        largest = from[i] > largest ? from[i] : largest;
    }
    return largest < limit;
}

VECTORIZED static void narrow(ntt_word *restrict to, const uint64_t *restrict from, int64_t count,
                              const struct ntt_prime *prime) {
    for (int64_t i = 0; i < count; i++)
        to[i] = ntt_narrow(from[i], prime->q);
}

static void load_stretch(ntt_word *to, struct operand from, int64_t first, int64_t count, struct modulus m,
                         const struct ntt_prime *prime, bool is_wide) {
    uint64_t largest_signed = (ntt_word)-1 / 2;
    uint64_t limit =
        dtype_is_signed_integer(from.type) && m.value > largest_signed ? largest_signed : m.value;
    if (!is_wide && dtype_size(from.type) == sizeof(ntt_word) &&
        copy_if_plain(to, (const ntt_word *)from.data + first, count, limit))
        return;
    uint64_t residues[STRETCH];
    for (int64_t i = 0; i < count; i++) {
        residues[i] = load_residue(from.data, from.type, first + i, m);
        to[i] = (ntt_word)residues[i];
    }
    if (is_wide)
        narrow(to, residues, count, prime);
}

static void transform_factor(const struct round *round, int which, int64_t index, ntt_word *x,
                             struct thread_team team) {
    const struct polymul_call *call = round->call;
    const struct poly_factor *factor = &round->factors[which];
    int64_t problem = index / factor->segments;
    const struct transform *transform = transform_of(round, problem);
    const struct ntt_prime *prime = &transform->prime;
    int64_t start = poly_segment_start(call->plan->log_size, factor->overlap, index % factor->segments);
    struct modulus m =
        factor->is_reduced ? call->moduli[problem * call->modulus_step] : modulus_make(prime->q.prime);
    struct span own = team_span(team, (int64_t)1 << call->plan->log_size, STRETCH);
    int64_t own_end = own.first + own.count;
    int64_t first = clamp_size(-start, own.first, own_end);
    int64_t end = clamp_size(factor->length - start, first, own_end);
    struct deadline *deadline = round->transforms->deadline;
    cpu_fill(deadline, x + own.first, NULL, (first - own.first) * (int64_t)sizeof *x);
    for (int64_t i = first; i < end && !deadline_poll(deadline, i / STRETCH, STRETCH); i += STRETCH)
        load_stretch(x + i, factor->given, problem * factor->given.step + start + i,
                     min_size(STRETCH, end - i), m, prime, poly_is_wide(call->plan, which, prime->q.prime));
    cpu_fill(deadline, x + end, NULL, (own_end - end) * (int64_t)sizeof *x);
    team_barrier(team);
    transform_forward(transform, x, team);
}

VECTORIZED static void store(ntt_word *restrict to, const ntt_word *restrict from, int64_t count,
                             ntt_word prime, struct poly_finish finish) {
    for (int64_t i = 0; i < count; i++)
        to[i] = finish.modulus ? ntt_finish(ntt_trim(from[i], prime), finish) : ntt_trim(from[i], prime);
}

static void multiply_segment(const struct round *round, int64_t index, ntt_word *scratch,
                             struct thread_team team) {
    const struct poly_plan *plan = round->call->plan;
    int64_t size = (int64_t)1 << plan->log_size;
    int64_t product = index / plan->segments;
    int64_t segment = index % plan->segments;
    ntt_word *factors[2];
    for (int which = 0; which < 2; which++) {
        int64_t own = poly_transform_index(&round->factors[which], product, segment);
        factors[which] = round->spectra[which] ? round->spectra[which] + own * size : scratch + which * size;
        if (!round->spectra[which])
            transform_factor(round, which, own, factors[which], team);
    }
    const struct transform *transform = transform_of(round, product);
    transform_multiply(transform, scratch, factors[0], factors[1], team);
    int64_t degree = segment * (size - plan->overlap);
    struct span own = team_span(team, min_size(size - plan->overlap, plan->kept - degree), STRETCH);
    for (int64_t i = own.first, end = i + own.count;
         i < end && !deadline_poll(round->transforms->deadline, 0, i); i += UNPOLLED_ELEMENTS)
        store(round->out + product * plan->kept + degree + i, scratch + plan->overlap + i,
              min_size(UNPOLLED_ELEMENTS, end - i), transform->prime.q.prime, poly_finish_of(round->call));
    team_barrier(team);
}

// Only a thread that works alone may leave its loop.
static bool gives_up(const struct round *round, struct thread_team team, int64_t transform) {
    return team.members == 1 &&
           deadline_poll(round->transforms->deadline, transform, (int64_t)8 << round->call->plan->log_size);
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
        ntt_word *scratch = round->scratch + (together ? 0 : (int64_t)group.member << (log_size + 1));
        struct span own =
            team_span(together ? alone : group, poly_product_count(call) * call->plan->segments, 1);
        struct thread_team team = together ? group : alone;
        for (int64_t i = own.first; i < own.first + own.count && !gives_up(round, team, i); i++)
            multiply_segment(round, i, scratch, team);
    }
}

void NTT_NAME(cpu_multiply_modulo_primes)(struct backend *backend, const struct polymul_call *call,
                                          void *out) {
    const struct poly_plan *plan = call->plan;
    int64_t size = (int64_t)1 << plan->log_size;
    int64_t products = poly_product_count(call);
    struct round round = {.call = call, .factors = {poly_factor_of(call, 0), poly_factor_of(call, 1)}};
    round.threads = threads_for(backend, size_mul(products * plan->segments, size * plan->log_size));
    bool is_few = products * plan->segments < (int64_t)2 * round.threads;
    round.teams = is_few && plan->log_size >= CPU_SHARED_TRANSFORM_LOG ? 1 : round.threads;
    round.scratch = backend_alloc(backend, 2 * size * round.teams, sizeof(ntt_word));
    int64_t at_once = plan->is_own ? plan->request.distinct_count : 1; // primes
    round.transforms = backend_alloc(backend, at_once, sizeof *round.transforms);
    struct twiddle *twiddles =
        backend_alloc(backend, size_mul(at_once, transform_twiddle_count(plan)), sizeof *twiddles);
    for (int which = 0; which < 2; which++)
        if (round.factors[which].is_kept_as_spectrum && !(round.factors[which].is_shared && call->spectrum))
            round.spectra[which] =
                backend_alloc(backend, round.factors[which].transforms * size, sizeof(ntt_word));
    for (int prime = 0; prime < plan->prime_count && !backend_failed(backend); prime++) {
        for (int which = 0; which < 2; which++)
            if (round.factors[which].is_shared && call->spectrum)
                round.spectra[which] =
                    (ntt_word *)call->spectrum + prime * round.factors[which].transforms * size;
#pragma omp parallel for num_threads(at_once > 1 ? round.threads : 1)
        for (int64_t i = 0; i < at_once; i++)
            round.transforms[i] = transform_start(
                plan, prime + i, twiddles + i * transform_twiddle_count(plan), backend->deadline);
        round.out = (ntt_word *)out + prime * products * plan->kept;
        run_round(&round);
        backend_heed_stop(backend);
    }
}
