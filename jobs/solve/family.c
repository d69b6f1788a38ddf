#include "jobs/solve/family.h"

#include "jobs/common/batch.h"
#include "jobs/common/shapes.h"

#include <inttypes.h>

bool family_validate(struct job_record *record, enum dtype type) {
    struct job *job = &record->job;
    const struct source *sources = record->sources;
    if (sources[SOLVE_A].present)
        return job_error(record, "a", "is given beside %s, which stands in its place; give one or the other",
                         sources[SOLVE_TERMS].present ? "terms" : "coefficients");
    if (!sources[SOLVE_TERMS].present || !sources[SOLVE_COEFFICIENTS].present)
        return job_error(record, sources[SOLVE_TERMS].present ? "coefficients" : "terms",
                         "is missing; terms and coefficients go together");
    bool valid = shape_input(record, SOLVE_TERMS, 3, type);
    valid &= shape_input(record, SOLVE_COEFFICIENTS, 1, type);
    const struct job_array *terms = &job->inputs[SOLVE_TERMS];
    if (!terms->present)
        return false;
    if (terms->rows != size_mul(terms->depth, terms->cols))
        return job_error(record, "terms", "has shape %s; solve needs one or more square matrices",
                         strbuf_shape(sources[SOLVE_TERMS].axes, sources[SOLVE_TERMS].shape).text);
    job->inputs[SOLVE_A] =
        (struct job_array){.type = type, .axes = 2, .rows = terms->cols, .cols = terms->cols};
    if (job->inputs[SOLVE_COEFFICIENTS].present && job->inputs[SOLVE_COEFFICIENTS].rows != terms->depth)
        return job_error(record, "coefficients", "has %" PRId64 " for each problem, but there %s %s",
                         job->inputs[SOLVE_COEFFICIENTS].rows, terms->depth == 1 ? "is" : "are",
                         strbuf_count(terms->depth, "term").text);
    return valid;
}

struct job family_formed(const struct job *job) {
    struct job formed = *job;
    formed.inputs[SOLVE_A].present = true;
    formed.inputs[SOLVE_A].batched =
        job->inputs[SOLVE_TERMS].batched || job->inputs[SOLVE_COEFFICIENTS].batched;
    formed.inputs[SOLVE_TERMS] = formed.inputs[SOLVE_COEFFICIENTS] = (struct job_array){0};
    return formed;
}

// A CPU's threads get a few each, which stay in the cache if they can. A GPU needs many to be busy.
static int64_t formed_count(struct workload workload) {
    struct job_array a = family_formed(workload.job).inputs[SOLVE_A];
    int64_t fitting = (workload.on_gpu ? GPU_FORMED_BYTES : CHUNK_BYTES) / max_size(array_bytes(&a), 1);
    int64_t abreast = array_elements(&a) > IN_FLIGHT_ELEMENTS ? 1 : workload.threads;
    return a.batched ? clamp_size(workload.count, 1, max_size(fitting, abreast)) : 1;
}

int64_t family_bytes(struct workload workload) {
    const struct job *job = workload.job;
    if (!is_family(job))
        return 0;
    struct job_array rows = family_formed(job).inputs[SOLVE_A];
    rows.rows = min_size(rows.rows, ceil_div(rows.rows, workload.ranks) + ROW_BLOCK);
    return size_mul(array_bytes(&rows), formed_count(workload) + job->inputs[SOLVE_TERMS].depth);
}

static void form_and_run(struct backend *backend, const struct batch *batch) {
    struct job job = family_formed(batch->job);
    const struct job_array *a = &job.inputs[SOLVE_A];
    struct combination sum = {a->batched ? batch->count : 1, batch->job->inputs[SOLVE_TERMS].depth,
                              array_elements(a)};
    sum.to = backend_alloc(backend, sum.count, array_bytes(a));
    struct allocation *mark = backend_mark(backend);
    sum.terms = batch_operand(backend, batch, SOLVE_TERMS, 0, sum.count);
    sum.coefficients = batch_operand(backend, batch, SOLVE_COEFFICIENTS, 0, sum.count);
    backend->ops->elim->combine(backend, &sum);
    backend_release(backend, mark);
    struct batch formed = *batch;
    formed.job = &job;
    formed.resident_inputs[SOLVE_A] = sum.to;
    if (!backend_failed(backend))
        kind_of(&job)->run_batch(backend, &formed);
}

void family_run_batch(struct backend *backend, const struct batch *batch) {
    int64_t most =
        formed_count((struct workload){batch->job, batch->count, 1, backend->threads, backend->is_gpu});
    bool is_one_matrix = !family_formed(batch->job).inputs[SOLVE_A].batched;
    batch_run_in_parts(backend, batch, is_one_matrix ? batch->count : most, form_and_run);
}

struct matrix family_form_rows(const struct process_group *group, const struct job *job) {
    struct backend *backend = group->backend;
    const struct job_array *terms = &job->inputs[SOLVE_TERMS];
    struct matrix rows = backend_matrix(
        backend, terms->type, group_rows_before(group, group->comm->rank, terms->cols), terms->cols);
    struct allocation *mark = backend_mark(backend);
    int64_t bytes = array_bytes(&job->inputs[SOLVE_COEFFICIENTS]);
    void *coefficients = backend_host_alloc(backend, bytes, 1);
    if (group_is_root(group) && coefficients &&
        !group->io->read(group->io->context, SOLVE_COEFFICIENTS, (struct tile){0, 0, terms->depth, 1},
                         coefficients))
        backend_fail(backend, STATUS_FAILED, "an input could not be read");
    if (group_agree(group)) {
        comm_broadcast(group->comm, ROOT, coefficients, bytes);
        struct matrix local =
            group_load_input(group, (struct input_columns){SOLVE_TERMS, terms->type, terms->rows, 0,
                                                           terms->cols, terms->depth});
        backend->ops->elim->combine(
            backend, &(struct combination){1,
                                           terms->depth,
                                           rows.rows * rows.cols,
                                           {local.data, rows.type},
                                           {backend_input(backend, coefficients, bytes), rows.type},
                                           rows.data});
    }
    backend_release(backend, mark);
    return rows;
}
