// The kind `polymul`: exact polynomial products modulo any integer.
#include "jobs/batch.h"
#include "jobs/moduli.h"
#include "jobs/shapes.h"

#include <inttypes.h>

enum { INPUT_A, INPUT_B, MODULUS };
enum { OPTION_WRAP };
enum { OUTPUT_C };

static const char *const wrap_choices[] = {
    [WRAP_NONE] = "none", [WRAP_CYCLIC] = "cyclic", [WRAP_NEGACYCLIC] = "negacyclic", NULL};

static bool validate(struct job_record *record) {
    struct job *job = &record->job;
    for (int input = INPUT_A; input <= MODULUS; input++)
        if (!shape_input(record, input, input == MODULUS ? 0 : 1, integer_type(&record->sources[input])))
            return false;
    int64_t a_length = job->inputs[INPUT_A].rows;
    int64_t b_length = job->inputs[INPUT_B].rows;
    bool wraps = job->options[OPTION_WRAP] != WRAP_NONE;
    if (wraps && a_length != b_length)
        return job_error(record, "b", "has %s and a has %" PRId64 "; a %s product needs equal lengths",
                         phrase_count(b_length, "coefficient").text, a_length,
                         wrap_choices[job->options[OPTION_WRAP]]);
    int64_t full_length = a_length && b_length ? size_add(a_length - 1, b_length) : 0;
    shape_vector_output(job, OUTPUT_C, residue_type(&record->sources[MODULUS]),
                        wraps ? a_length : full_length);
    return true;
}

static double cost(const struct job *job) {
    int64_t length = size_add(job->inputs[INPUT_A].rows, job->inputs[INPUT_B].rows);
    return 40 * (double)length * ceil_log2(length);
}

static bool plan_transforms(struct ntt_plan *plan, const struct polymul_call *call,
                            const struct modulus *moduli) {
    uint64_t largest = 0;
    bool all_equal = true;
    for (int64_t i = 0; i < call->count; i++) {
        largest = moduli[i].value > largest ? moduli[i].value : largest;
        all_equal &= moduli[i].value == moduli[0].value;
    }
    return ntt_plan_make(plan, call->a_length, call->b_length, largest, all_equal);
}

static void run_batch(struct backend *backend, const struct batch *batch) {
    const struct job *job = batch->job;
    const struct modulus *moduli = moduli_of_batch(backend, batch, MODULUS, false);
    struct polymul_call call = {.count = batch->count,
                                .a_length = job->inputs[INPUT_A].rows,
                                .b_length = job->inputs[INPUT_B].rows,
                                .c_length = job->outputs[OUTPUT_C].rows,
                                .wrap = (enum wrap)job->options[OPTION_WRAP],
                                .type = job->outputs[OUTPUT_C].type};
    if (!moduli || call.c_length == 0)
        return;
    struct ntt_plan plan;
    if (min_size(call.a_length, call.b_length) > SCHOOLBOOK_LENGTH) {
        call.plan = &plan;
        if (!plan_transforms(&plan, &call, moduli))
            backend_fail(backend, STATUS_TOO_LARGE,
                         "the full product has %" PRId64 " coefficients; the longest transform has 2^%d",
                         call.a_length + call.b_length - 1, NTT_MAX_LOG);
    }
    call.a = batch_operand(backend, batch, INPUT_A, 0, batch->count);
    call.b = batch_operand(backend, batch, INPUT_B, 0, batch->count);
    call.moduli = backend_input(backend, moduli, batch->count * (int64_t)sizeof *moduli);
    call.c = batch_result(backend, batch, OUTPUT_C);
    backend->ops->polymul(backend, &call);
    batch_fetch_result(backend, batch, OUTPUT_C, call.c);
}

const struct kind polymul_kind = {
    .schema = {.kind = "polymul",
               .inputs = {[INPUT_A] = {"a", ""}, [INPUT_B] = {"b", ""}, [MODULUS] = MODULUS_FIELD},
               .options = {[OPTION_WRAP] = {"wrap", "wrapped wrapping cyclic negacyclic", OPTION_CHOICE,
                                            wrap_choices}},
               .outputs = {[OUTPUT_C] = {"c"}}},
    .validate = validate,
    .cost = cost,
    .run_batch = run_batch,
};
