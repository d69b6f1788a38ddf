// The kind `polymul`: exact polynomial products modulo any integer, and in integers.c over the integers.
#include "core/job.h"
#include "jobs/common/batch.h"
#include "jobs/common/moduli.h"
#include "jobs/common/rings.h"
#include "jobs/common/shapes.h"
#include "jobs/polymul/fields.h"

#include <inttypes.h>

static const char *const wrap_choices[] = {
    [WRAP_NONE] = "none", [WRAP_CYCLIC] = "cyclic", [WRAP_NEGACYCLIC] = "negacyclic", NULL};

static bool validate(struct job_record *record) {
    struct job *job = &record->job;
    bool valid = true;
    for (int input = POLYMUL_A; input <= POLYMUL_B; input++) {
        valid &= shape_input(record, input, 1, integer_type(&record->sources[input]));
        job->derived[POLYMUL_BITS + input] = record->sources[input].magnitudes.bits;
    }
    valid &= shape_ring(record, POLYMUL_RING, POLYMUL_MODULUS, false);
    int64_t a_length = job->inputs[POLYMUL_A].rows;
    int64_t b_length = job->inputs[POLYMUL_B].rows;
    bool wraps = !option_is_unknown(record, POLYMUL_WRAP) && job->options[POLYMUL_WRAP] != WRAP_NONE;
    if (wraps && shapes_are_known(job, POLYMUL_A, POLYMUL_B) && a_length != b_length)
        return job_error(record, "b", "has %s and a has %" PRId64 "; a %s product needs equal lengths",
                         strbuf_count(b_length, "coefficient").text, a_length,
                         wrap_choices[job->options[POLYMUL_WRAP]]);
    job->derived[POLYMUL_LARGEST_MODULUS] = (int64_t)record->sources[POLYMUL_MODULUS].largest;
    enum dtype type = residue_type(&record->sources[POLYMUL_MODULUS]);
    if (job->variant == VARIANT_INTEGERS) {
        job->derived[DERIVED_EXACT_BITS] = polymul_bits(job, job->derived + POLYMUL_BITS);
        valid &= exact_type(record, POLYMUL_C, job->derived[DERIVED_EXACT_BITS], &type);
    }
    shape_vector_output(job, POLYMUL_C, type, polymul_length(job));
    return valid;
}

static double cost(const struct job *job) {
    int64_t length = size_add(job->inputs[POLYMUL_A].rows, job->inputs[POLYMUL_B].rows);
    return 40 * (double)length *
           ceil_log2(4 * min_size(job->inputs[POLYMUL_A].rows, job->inputs[POLYMUL_B].rows));
}

// The kernels take the longer factor first.
static int factor_input(const struct job *job, int which) {
    return (job->inputs[POLYMUL_A].rows < job->inputs[POLYMUL_B].rows) == which ? POLYMUL_A : POLYMUL_B;
}

static bool is_shared(const struct job *job, int which) {
    return job->count > 1 && !job->inputs[factor_input(job, which)].batched;
}

// For one modulus.
static struct poly_request request_for(const struct job *job, const struct modulus *modulus, bool on_gpu) {
    return (struct poly_request){.a_length = job->inputs[factor_input(job, 0)].rows,
                                 .b_length = job->inputs[factor_input(job, 1)].rows,
                                 .wrap = (enum wrap)job->options[POLYMUL_WRAP],
                                 .smallest_modulus = modulus->value,
                                 .largest_modulus = modulus->value,
                                 .has_short_leaves = on_gpu,
                                 .distinct = modulus,
                                 .distinct_count = 1};
}

// With one modulus, all chunks have the same plan, and so can use the same transforms of a shared factor.
static int64_t job_cache_bytes(const struct job *job, bool on_gpu) {
    uint64_t modulus = (uint64_t)job->derived[POLYMUL_LARGEST_MODULUS];
    if (job->inputs[POLYMUL_MODULUS].batched || is_shared(job, 0) == is_shared(job, 1) || modulus < 2 ||
        job->outputs[POLYMUL_C].rows == 0)
        return 0;
    struct modulus only = modulus_make(modulus);
    struct poly_plan plan = poly_plan_make(request_for(job, &only, on_gpu));
    return poly_spectrum_bytes(&plan, is_shared(job, 1));
}

static void screen(const struct job *job, struct stretch stretch, struct statuses *statuses,
                   int64_t problem) {
    if (stretch.input == POLYMUL_MODULUS)
        modulus_check(job, POLYMUL_MODULUS, stretch.values, MODULUS_ANY, statuses, problem);
}

// The residues modulo each prime, and one prime's transforms: a GPU has all at once, and a CPU thread two.
static int64_t transform_words(const struct poly_plan *plan, struct workload workload) {
    int64_t products = size_mul(workload.count, plan->segments);
    int64_t at_once = workload.on_gpu ? products : min_size(products, workload.threads);
    int64_t transforms = size_add(size_mul(2, at_once), (plan->segments > 1 ? workload.count : 0) + 1);
    return size_add(size_mul(size_mul(plan->prime_count, workload.count), plan->kept),
                    size_mul(transforms, (int64_t)1 << plan->log_size));
}

static struct memory_use memory(struct workload workload) {
    const struct job *job = workload.job;
    uint64_t modulus = (uint64_t)job->derived[POLYMUL_LARGEST_MODULUS];
    struct memory_use use = {.host = size_mul(workload.count, 2 * sizeof(struct modulus) + sizeof(int64_t))};
    if (modulus < 2 || job->outputs[POLYMUL_C].rows == 0)
        return use;
    struct modulus largest = modulus_make(modulus);
    struct poly_request request = request_for(job, &largest, workload.on_gpu);
    if (job->inputs[POLYMUL_MODULUS].batched) {
        request.smallest_modulus = 2;
        request.distinct = NULL;
    }
    struct poly_plan plan = poly_plan_make(request);
    if (plan.method == POLY_TOO_LONG)
        use.backend = SIZE_OVERFLOW;
    if (plan.method == POLY_TRANSFORMS)
        use.backend = size_add(size_mul(transform_words(&plan, workload), poly_word_bytes(&plan)),
                               job_cache_bytes(job, workload.on_gpu));
    return use;
}

// At least 1.
static uint64_t largest_magnitude(struct backend *backend, const struct batch *batch, int input) {
    const struct job_array *array = &batch->job->inputs[input];
    const void *values = batch->inputs[input];
    if (!values) {
        void *copy = backend_host_scratch(backend, array_bytes(array), 1);
        backend_fetch(backend, copy, batch->resident_inputs[input], array_bytes(array));
        values = copy;
    }
    uint64_t largest = 1;
    for (int64_t i = 0; i < array->rows && !backend_failed(backend); i++) {
        uint64_t x = load_integer(values, array->type, i);
        x = dtype_is_signed_integer(array->type) && (int64_t)x < 0 ? 0 - x : x;
        largest = x > largest ? x : largest;
    }
    return largest;
}

// In a sweep over moduli, a shared factor has one transform only if it is not reduced first. That may need
// more primes, which pays if both are shared.
static struct poly_plan plan_for(struct backend *backend, const struct batch *batch, struct moduli moduli) {
    const struct job *job = batch->job;
    struct poly_request request = request_for(job, moduli.distinct, backend->is_gpu);
    request.smallest_modulus = moduli.smallest;
    request.largest_modulus = moduli.largest;
    request.distinct_count = moduli.distinct_count;
    request.count = batch->count;
    for (int which = 0; which < 2 && request.smallest_modulus < request.largest_modulus; which++) {
        uint64_t magnitude =
            is_shared(job, which) ? largest_magnitude(backend, batch, factor_input(job, which)) : 0;
        if (magnitude < request.largest_modulus || is_shared(job, !which))
            request.magnitudes[which] = magnitude;
    }
    return poly_plan_make(request);
}

static void run_batch(struct backend *backend, const struct batch *batch) {
    const struct job *job = batch->job;
    struct moduli moduli = moduli_of_batch(backend, batch, POLYMUL_MODULUS, MODULUS_ANY);
    if (!moduli.each || job->outputs[POLYMUL_C].rows == 0)
        return;
    struct poly_plan plan = plan_for(backend, batch, moduli);
    struct polymul_call call = {.count = batch->count,
                                .a_length = plan.request.a_length,
                                .b_length = plan.request.b_length,
                                .c_length = job->outputs[POLYMUL_C].rows,
                                .wrap = plan.request.wrap,
                                .modulus_step = moduli.step,
                                .place_of = moduli.place_of,
                                .type = job->outputs[POLYMUL_C].type,
                                .plan = &plan};
    if (plan.method == POLY_TOO_LONG)
        backend_fail(backend, STATUS_TOO_LARGE,
                     "the shorter factor has %" PRId64 " coefficients; the longest transform serves 2^%d",
                     call.b_length, NTT_MAX_LOG - 1);
    call.a = batch_operand(backend, batch, factor_input(job, 0), 0, batch->count);
    call.b = batch_operand(backend, batch, factor_input(job, 1), 0, batch->count);
    call.moduli = moduli_on_backend(backend, moduli, batch->count);
    call.c = batch_result(backend, batch, POLYMUL_C);
    if (batch->job_cache && moduli.largest == (uint64_t)job->derived[POLYMUL_LARGEST_MODULUS]) {
        call.spectrum = batch->job_cache->memory;
        call.has_spectrum = batch->job_cache->filled;
        batch->job_cache->filled = true;
    }
    backend->ops->polymul(backend, &call);
    batch_fetch_result(backend, batch, POLYMUL_C, call.c);
}

const struct kind polymul_kind = {
    .schema =
        {.kind = "polymul",
         .inputs = {[POLYMUL_A] = {"a", "", .big = BIG_ENTRIES},
                    [POLYMUL_B] = {"b", "", .big = BIG_ENTRIES},
                    [POLYMUL_MODULUS] = MODULUS_FIELD()},
         .options = {[POLYMUL_WRAP] =
                         {"wrap",
                          "wrapped wrapping cyclic negacyclic circular mode=wrap|circular|cyclic|negacyclic",
                          OPTION_CHOICE, wrap_choices},
                     [POLYMUL_RING] = RING_FIELD},
         .outputs = {[POLYMUL_C] = {"c"}},
         .foreign_keywords = RING_KEYWORDS
         "mode=same|valid axes boundary fillvalue trunc truncate irreducible_poly poly_modulus"},
    .validate = validate,
    .cost = cost,
    .run_batch = run_batch,
    .writes_on_backend = batch_writes_all_on_backend,
    .job_cache_bytes = job_cache_bytes,
    .memory = memory,
    .screen = screen,
    .variants = {[VARIANT_BIG_ENTRIES] = &big_entries_variant, [VARIANT_INTEGERS] = &polymul_over_integers},
};
