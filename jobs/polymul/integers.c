// Products over the integers, by Kronecker substitution: the coefficients' digits make one long polynomial,
// which is multiplied modulo a few primes as any other is.
#include "core/big.h"
#include "jobs/common/batch.h"
#include "jobs/common/rings.h"
#include "jobs/polymul/fields.h"

#include <math.h>

enum { MOST_DIGIT_BITS = 62, LEAST_DIGIT_BITS = 8 };

struct substitution {
    int digit_bits, primes;
    int64_t digits[2]; // of a coefficient of each factor
    int64_t slot;
};

// The fewest places times primes.
static struct substitution choose(const struct job *job, const int64_t bits[2]) {
    double terms = (double)max_size(min_size(job->inputs[POLYMUL_A].rows, job->inputs[POLYMUL_B].rows), 1);
    struct substitution best = {0};
    for (int digit_bits = MOST_DIGIT_BITS; digit_bits >= LEAST_DIGIT_BITS; digit_bits--) {
        struct substitution s = {digit_bits};
        for (int factor = 0; factor < 2; factor++)
            s.digits[factor] = max_size(ceil_div(bits[factor], digit_bits), 1);
        s.slot = s.digits[0] + s.digits[1] - 1;
        double range = ldexp(4 * terms * (double)min_size(s.digits[0], s.digits[1]),
                             (int)(min_size(bits[0], digit_bits) + min_size(bits[1], digit_bits)));
        double product = 1;
        while (product <= range && s.primes < POLY_MAX_PRIMES)
            product *= transform_primes[s.primes++];
        if (product > range && (best.slot == 0 || s.slot * s.primes < best.slot * best.primes))
            best = s;
    }
    return best;
}

static struct job modular_job(const struct job *job, struct substitution s, uint64_t prime) {
    struct job modular = *job;
    modular.variant = VARIANT_NONE;
    modular.derived[POLYMUL_LARGEST_MODULUS] = (int64_t)prime;
    modular.inputs[POLYMUL_MODULUS] = (struct job_array){true, false, DTYPE_U64, 0, 1, 1};
    for (int factor = POLYMUL_A; factor <= POLYMUL_B; factor++) {
        modular.inputs[factor].type = DTYPE_I64;
        modular.inputs[factor].rows = size_mul(job->inputs[factor].rows, s.slot);
    }
    modular.outputs[POLYMUL_C].type = DTYPE_U32;
    modular.outputs[POLYMUL_C].rows = polymul_length(&modular);
    return modular;
}

static int64_t problems_of(const struct batch *batch, int factor) {
    return batch->job->inputs[factor].batched ? batch->count : 1;
}

static const int64_t *split(struct backend *backend, const struct batch *batch, int factor,
                            struct substitution s) {
    const struct job_array *array = &batch->job->inputs[factor];
    struct splitting_call call = {.type = array->type,
                                  .count = problems_of(batch, factor) * array->rows,
                                  .slot = s.slot,
                                  .digits = s.digits[factor],
                                  .digit_bits = s.digit_bits};
    call.places = backend_alloc(backend, size_mul(call.count, s.slot), sizeof *call.places);
    struct allocation *mark = backend_mark(backend);
    call.coefficients = batch_operand(backend, batch, factor, 0, batch->count).data;
    backend->ops->integers->split(backend, &call);
    backend_release(backend, mark);
    return call.places;
}

static void prepare_remaindering(struct joining_call *call) {
    call->negated_product = long_sum_of(-1);
    for (int i = 0; i < call->prime_count; i++) {
        call->primes[i] = modulus_make(transform_primes[i]);
        call->negated_product = long_sum_times(call->negated_product, transform_primes[i]);
        call->cofactors[i] = long_sum_of(1);
        uint64_t residue = 1;
        for (int j = 0; j < call->prime_count; j++) {
            uint32_t factor = j == i ? 1 : transform_primes[j];
            call->cofactors[i] = long_sum_times(call->cofactors[i], factor);
            residue = mod_reduce(residue * factor, call->primes[i]);
        }
        call->inverses[i] = mod_inverse(residue, call->primes[i]);
    }
}

static void multiply(struct backend *backend, const struct batch *batch, struct substitution s,
                     struct joining_call *call) {
    struct batch places = {.count = batch->count, .statuses = batch->statuses};
    for (int factor = POLYMUL_A; factor <= POLYMUL_B; factor++)
        places.resident_inputs[factor] = split(backend, batch, factor, s);
    for (int i = 0; i < s.primes && !backend_failed(backend); i++) {
        uint64_t prime = transform_primes[i];
        struct job job = modular_job(batch->job, s, prime);
        call->problem_step = job.outputs[POLYMUL_C].rows;
        places.job = &job;
        places.inputs[POLYMUL_MODULUS] = &prime;
        call->residues[i] = places.outputs[POLYMUL_C] =
            backend_alloc(backend, size_mul(batch->count, call->problem_step), sizeof(uint32_t));
        places.resident_outputs[POLYMUL_C] = true;
        struct allocation *mark = backend_mark(backend);
        kind_of(&job)->run_batch(backend, &places);
        backend_release(backend, mark);
    }
}

static void run_batch(struct backend *backend, const struct batch *batch) {
    const struct job *job = batch->job;
    const struct job_array *c = &job->outputs[POLYMUL_C];
    int64_t bits[2];
    for (int factor = POLYMUL_A; factor <= POLYMUL_B; factor++)
        bits[factor] = largest_bits(batch->inputs[factor], job->inputs[factor].type,
                                    problems_of(batch, factor) * job->inputs[factor].rows);
    if (text_for_bits(polymul_bits(job, bits)) > c->type)
        backend_fail(backend, STATUS_TOO_LARGE, OUTGROWN);
    if (c->rows == 0 || backend_failed(backend))
        return;
    struct substitution s = choose(job, bits);
    struct joining_call call = {.problems = batch->count,
                                .coefficients = c->rows,
                                .slot = s.slot,
                                .digit_bits = s.digit_bits,
                                .prime_count = s.primes,
                                .words = dtype_words(words_for_bits(polymul_bits(job, bits))),
                                .text_bytes = dtype_size(c->type)};
    prepare_remaindering(&call);
    multiply(backend, batch, s, &call);
    call.magnitudes = backend_alloc(backend, size_mul(batch->count * c->rows, call.words), sizeof(uint64_t));
    call.spellings = backend_alloc(backend, batch->count * c->rows, sizeof *call.spellings);
    call.text = batch_result(backend, batch, POLYMUL_C);
    backend->ops->integers->join(backend, &call);
    batch_fetch_result(backend, batch, POLYMUL_C, call.text);
}

static double cost(const struct job *job) {
    struct substitution s = choose(job, job->derived + POLYMUL_BITS);
    struct job modular = modular_job(job, s, transform_primes[0]);
    return s.primes * kind_of(&modular)->cost(&modular) / 4 + 20 * (double)job_output_bytes(job);
}

static struct memory_use memory(struct workload workload) {
    const struct job *job = workload.job;
    struct substitution s = choose(job, job->derived + POLYMUL_BITS);
    struct job modular = modular_job(job, s, transform_primes[0]);
    int64_t places = size_add(job_input_bytes(&modular), size_mul(s.primes, job_output_bytes(&modular)));
    int64_t joined = size_add(job_output_bytes(job) / 2, size_mul(job->outputs[POLYMUL_C].rows, 32));
    workload.job = &modular;
    struct memory_use use = memory_use_of(workload);
    use.backend = size_add(use.backend, size_mul(workload.count, size_add(places, joined)));
    return use;
}

const struct kind polymul_over_integers = {
    .cost = cost, .run_batch = run_batch, .memory = memory, .works_on_host_inputs = true};
