#include "jobs/common/rings.h"

#include "core/big.h"
#include "jobs/common/batch.h"
#include "jobs/common/shapes.h"

#include <inttypes.h>

const char *const ring_choices[] = {[RING_MODULAR] = "modular", [RING_INTEGERS] = "integers", NULL};

bool shape_ring(struct job_record *record, int ring_option, int modulus, bool implied) {
    struct job *job = &record->job;
    const struct source *source = &record->sources[modulus];
    job->variant = VARIANT_NONE;
    for (int input = 0; input < MAX_INPUTS; input++)
        job->variant = dtype_is_words(record->sources[input].type) ? VARIANT_BIG_ENTRIES : job->variant;
    if (job->options[ring_option] == RING_INTEGERS) {
        job->variant = VARIANT_INTEGERS;
        return !source->present ||
               job_objection(record, "modulus",
                             "has no place under ring = \"integers\"; keep one of the two");
    }
    if (source->present)
        return shape_input(record, modulus, 0, integer_type(source));
    return implied || (!option_is_unknown(record, ring_option) &&
                       job_error(record, "modulus", "is missing; %s needs one, or ring = \"integers\"",
                                 record->schema->kind));
}

bool exact_type(const struct job_record *record, int output, int64_t bits, enum dtype *type) {
    *type = text_for_bits(min_size(bits, MOST_BIG_BITS));
    return bits <= MOST_BIG_BITS ||
           job_error(record, NULL,
                     "its output %s may have numbers of %" PRId64
                     " bits, which take %s each; the limit is %" PRId64 " bits",
                     record->schema->outputs[output].name, bits, strbuf_bytes(bits / 4).text, MOST_BIG_BITS);
}

static int modulus_of(const struct job *job) {
    int input = 0;
    while (!schema_of(job)->inputs[input].parameter)
        input++;
    return input;
}

static struct job reduced_job(const struct job *job) {
    struct job reduced = *job;
    reduced.variant = VARIANT_NONE;
    for (struct job_array *array = reduced.inputs; array < reduced.inputs + MAX_INPUTS; array++) {
        if (!dtype_is_words(array->type))
            continue;
        array->type = DTYPE_U64;
        array->batched |= job->inputs[modulus_of(job)].batched;
    }
    return reduced;
}

// Of one problem, without those that it shares.
static int64_t residue_bytes(const struct job *job) {
    struct job reduced = reduced_job(job);
    int64_t bytes = 1;
    for (const struct job_array *array = reduced.inputs; array < reduced.inputs + MAX_INPUTS; array++)
        bytes = size_add(bytes, array->batched ? array_bytes(array) : 0);
    return bytes;
}

// The kind rejects a problem whose modulus is none.
static const uint64_t *reduce(struct backend *backend, const struct batch *batch, int input, int64_t count) {
    const struct job_array *array = &batch->job->inputs[input];
    int modulus = modulus_of(batch->job);
    const struct job_array *moduli = &batch->job->inputs[modulus];
    int64_t each = array_elements(array);
    int64_t words = dtype_words(array->type);
    uint64_t *residues = backend_host_scratch(backend, size_mul(count, each), sizeof *residues);
    for (int64_t problem = 0; problem < count && backend_goes_on(backend, problem, each * words + 50);
         problem++) {
        uint64_t value =
            moduli->present ? load_integer(batch_input(batch, modulus, problem), moduli->type, 0) : 2;
        struct modulus m = modulus_make(value < 2 ? 2 : value);
        const uint64_t *entries = batch_input(batch, input, problem);
#pragma omp parallel for num_threads(each *words < CPU_THREADED_OPERATIONS ? 1 : backend->threads)
        for (int64_t i = 0; i < each; i++)
            residues[problem * each + i] = words_residue(entries + i * words, words, m);
    }
    return residues;
}

static void run_part(struct backend *backend, const struct batch *batch) {
    struct job job = reduced_job(batch->job);
    struct batch reduced = *batch;
    reduced.job = &job;
    for (int input = 0; input < MAX_INPUTS; input++)
        if (dtype_is_words(batch->job->inputs[input].type))
            reduced.inputs[input] =
                reduce(backend, batch, input, job.inputs[input].batched ? batch->count : 1);
    if (!backend_failed(backend))
        kind_of(&job)->run_batch(backend, &reduced);
}

static int64_t part_size(const struct job *job) {
    return max_size(REDUCED_BYTES / residue_bytes(job), 1);
}

static void run_batch(struct backend *backend, const struct batch *batch) {
    batch_run_in_parts(backend, batch, part_size(batch->job), run_part);
}

static double cost(const struct job *job) {
    struct job reduced = reduced_job(job);
    return kind_of(&reduced)->cost(&reduced) + 5 * (double)job_input_bytes(job);
}

static struct memory_use memory(struct workload workload) {
    struct job reduced = reduced_job(workload.job);
    workload.count = min_size(workload.count, part_size(workload.job));
    int64_t residues =
        size_add(job_input_bytes(&reduced), size_mul(workload.count, residue_bytes(workload.job)));
    workload.job = &reduced;
    struct memory_use use = memory_use_of(workload);
    return (struct memory_use){size_add(use.backend, workload.on_gpu ? residues : 0),
                               size_add(use.host, residues)};
}

static void screen(const struct job *job, struct stretch stretch, struct statuses *statuses,
                   int64_t problem) {
    kinds[job->kind]->screen(job, stretch, statuses, problem);
}

const struct kind big_entries_variant = {.cost = cost,
                                         .run_batch = run_batch,
                                         .memory = memory,
                                         .screen = screen,
                                         .works_on_host_inputs = true,
                                         .writes_on_backend = batch_writes_all_on_backend};
