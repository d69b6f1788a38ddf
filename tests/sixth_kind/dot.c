// The kind `dot`: dot products of real vectors. It is the worked example of CONTRIBUTING.md, and no part of
// the program.
#include "jobs/common/batch.h"
#include "jobs/common/shapes.h"
#include "jobs/common/tools/generator_parts.h"
#include "jobs/common/tools/tools.h"

#include <float.h>
#include <math.h>

enum { INPUT_A, INPUT_B };
enum { OUTPUT_DOT };
enum { PARAMETER_LENGTH };
enum { WITHIN_ROUNDING };

static bool validate(struct job_record *record) {
    struct job *job = &record->job;
    bool valid = shape_input(record, INPUT_A, 1, DTYPE_F64);
    valid &= shape_input(record, INPUT_B, 1, DTYPE_F64);
    if (shapes_are_known(job, INPUT_A, INPUT_B) && job->inputs[INPUT_A].rows != job->inputs[INPUT_B].rows)
        return job_error(record, "b", "has %s; dot needs as many as a has",
                         strbuf_count(job->inputs[INPUT_B].rows, "element").text);
    shape_scalar_output(job, OUTPUT_DOT, DTYPE_F64);
    return valid;
}

static double cost(const struct job *job) {
    return 2 * (double)job->inputs[INPUT_A].rows;
}

static void run_batch(struct backend *backend, const struct batch *batch) {
    (void)backend;
    for (int64_t problem = 0; problem < batch->count; problem++) {
        const double *a = batch_input(batch, INPUT_A, problem);
        const double *b = batch_input(batch, INPUT_B, problem);
        double sum = 0;
        for (int64_t i = 0; i < batch->job->inputs[INPUT_A].rows; i++)
            sum += a[i] * b[i];
        *(double *)batch_output(batch, OUTPUT_DOT, problem) = sum;
        if (!isfinite(sum))
            statuses_reject(batch->statuses, problem, STATUS_INVALID, strbuf_format("the sum overflows"));
    }
}

static void verify(struct verify_context *ctx) {
    struct matrix a = verify_view_all(ctx, INPUT_A);
    struct matrix b = verify_view_all(ctx, INPUT_B);
    double found = verify_real(ctx, output_array(OUTPUT_DOT));
    long double sum = 0;
    long double magnitude = DBL_MIN;
    for (int64_t i = 0; i < a.rows && verify_is_sound(ctx); i++) {
        long double term = (long double)load_real(a.data, a.type, i) * load_real(b.data, b.type, i);
        sum += term;
        magnitude += fabsl(term);
    }
    if (!(fabsl(found - sum) <= magnitude * (double)a.rows * DBL_EPSILON))
        verify_refute(ctx, output_array(OUTPUT_DOT), "is %g, but should be %Lg", found, sum);
    verify_note(ctx, WITHIN_ROUNDING);
}

static bool plan(struct gen_spec *spec) {
    spec->arrays[INPUT_A] = spec->arrays[INPUT_B] =
        (struct array_spec){fill_uniform_reals, DTYPE_F64, {1, {spec_size(spec, PARAMETER_LENGTH)}}};
    return true;
}

const struct verifier dot_verifier = {{[WITHIN_ROUNDING] = {PROVED, "dot is within rounding of a wider sum"}},
                                      verify};

const struct generator dot_generator = {
    "pairs of vectors",
    {[PARAMETER_LENGTH] = LENGTH_PARAMETER("n", "their length", .is_required = true)},
    .plan = plan};

const struct importer dot_importer = {.summary = "a vector; --b has the other",
                                      .input = "a",
                                      .second_input = "b",
                                      .need = NEED_FINITE,
                                      .takes_vectors = true,
                                      .shape = import_shape_vectors};

const struct bench_table dot_bench = {0};

const struct kind dot_kind = {
    .schema = {.kind = "dot",
               .inputs = {[INPUT_A] = {"a", "x", .finite = true}, [INPUT_B] = {"b", "y", .finite = true}},
               .outputs = {[OUTPUT_DOT] = {"dot"}}},
    .validate = validate,
    .cost = cost,
    .run_batch = run_batch,
    .works_on_host_inputs = true,
};
