// `rref` under ring = integers: which problems go which way, and what they take.
#include "jobs/common/rings.h"
#include "jobs/rref/integers/exact.h"

#include <math.h>

static struct matrix input_matrix(const struct job *job, int input, const void *data) {
    const struct job_array *array = &job->inputs[input];
    return matrix_dense((void *)data, array->type, array->rows, array->cols);
}

static struct exact_problem problem_of(const struct job *job, const void *a, const void *b) {
    return (struct exact_problem){job->kind, rref_problem_of(job), input_matrix(job, RREF_A, a),
                                  input_matrix(job, RREF_B, b)};
}

// Lifting takes the square of the entries' length, and GMP's products far less.
static bool is_small(const struct job *job, bool on_gpu) {
    const struct job_array *a = &job->inputs[RREF_A];
    int64_t steps = size_mul(array_elements(a), min_size(a->rows, a->cols));
    return steps <= (on_gpu ? GPU_FRACTION_FREE_STEPS : CPU_FRACTION_FREE_STEPS) *
                        max_size(dtype_words(a->type) / FRACTION_FREE_WORDS, 1);
}

// The digits and numerators of the outputs, at full rank. Those of a proof of a lower one cannot be foreseen.
static int64_t fraction_bytes(const struct job *job) {
    struct rref_problem problem = rref_problem_of(job);
    int64_t rank = min_size(problem.rows, problem.cols);
    int64_t free_cols = problem.wanted[RREF_RREF] ? problem.cols - rank
                        : problem.wanted[RREF_NULLSPACE]
                            ? min_size(problem.cols - rank, problem.nullspace_rows)
                            : 0;
    int64_t entries = size_mul(rank, free_cols + (problem.wanted[RREF_INVERSE] ? rank : 0));
    return size_mul(
        size_add(size_mul(entries, job->derived[DERIVED_EXACT_BITS] / 4), array_bytes(&job->outputs[RREF_X])),
        2);
}

static void settle(struct statuses *statuses, int64_t index, enum status status) {
    if (status_is_answer(status)) {
        statuses_answer(statuses, index, status);
        return;
    }
#pragma omp critical(exact_statuses)
    statuses_reject(statuses, index, status,
                    strbuf_format(status == STATUS_FAILED ? "an output could not be written"
                                                          : "host memory is short, or " OUTGROWN));
}

// Collective. Returns STATUS_OK, or on the root why there is no answer; a fault is left in the back end.
static enum status eliminate(const struct process_group *group, const struct job *job,
                             const struct exact_problem *problem, struct exact_echelon *echelon) {
    struct backend *backend = group->backend;
    if (!exact_start(echelon, problem))
        backend_fail(backend, STATUS_TOO_LARGE, "out of host memory");
    if (group_is_root(group) && fraction_bytes(job) > backend->host_memory_limit - backend->host_memory_used)
        backend_fail(backend, STATUS_TOO_LARGE,
                     "its outputs may take %s, and finding them %s of host memory; the rank has %s",
                     strbuf_bytes(job_output_bytes(job)).text, strbuf_bytes(fraction_bytes(job)).text,
                     strbuf_bytes(backend->host_memory_limit).text);
    if (!is_small(job, backend->is_gpu))
        eliminate_by_lifting(group, problem, echelon);
    else if (group_is_root(group) && !backend_failed(backend))
        return eliminate_fraction_free(problem, echelon, backend->deadline);
    return backend->fault.status;
}

static const void *read_input(const struct process_group *group, const struct job *job, int input) {
    const struct job_array *array = &job->inputs[input];
    void *data = group_is_root(group) ? backend_host_scratch(group->backend, array_bytes(array), 1) : NULL;
    if (data && array_elements(array) > 0 &&
        !group->io->read(group->io->context, input, (struct tile){0, 0, array->rows, array->cols}, data))
        backend_fail(group->backend, STATUS_FAILED, "an input could not be read");
    return data;
}

static void run_collective(const struct process_group *group, const struct job *job,
                           struct statuses *statuses) {
    struct backend *backend = group->backend;
    struct allocation *mark = backend_mark(backend);
    const void *a = read_input(group, job, RREF_A);
    struct exact_problem problem = problem_of(job, a, read_input(group, job, RREF_B));
    struct exact_echelon echelon;
    enum status status = eliminate(group, job, &problem, &echelon);
    if (group_is_root(group) && !backend_failed(backend))
        settle(statuses, 0,
               status ? status
                      : exact_write(&echelon, job, 0, group->io, backend->threads, backend->deadline));
    exact_free(&echelon);
    backend_release(backend, mark);
    comm_rest(group->comm);
    group_agree(group);
}

static void run_small(struct backend *backend, const struct batch *batch) {
#pragma omp parallel for num_threads(batch->count > 1 ? backend->threads : 1) schedule(guided)
    for (int64_t i = 0; i < batch->count; i++) {
        if (!statuses_is_open(batch->statuses, i))
            continue;
        struct lone_problem lone;
        lone_problem_start(&lone, backend, batch);
        lone.problem = i;
        struct exact_problem problem =
            problem_of(batch->job, batch_input(batch, RREF_A, i), batch_input(batch, RREF_B, i));
        struct exact_echelon echelon;
        enum status status = !exact_start(&echelon, &problem) ? STATUS_TOO_LARGE
                             : deadline_poll(backend->deadline, i, 10 * KIB)
                                 ? STATUS_PENDING
                                 : eliminate_fraction_free(&problem, &echelon, backend->deadline);
        settle(batch->statuses, i,
               status ? status : exact_write(&echelon, batch->job, 0, &lone.io, 1, backend->deadline));
        exact_free(&echelon);
    }
}

// Problems that differ only in their sides share one elimination.
static void run_together(struct backend *backend, const struct batch *batch) {
    const struct job *job = batch->job;
    const struct job_array *b = &job->inputs[RREF_B];
    struct exact_problem problem =
        problem_of(job, batch->inputs[RREF_A], backend_host_alloc(backend, batch->count, array_bytes(b)));
    problem.b.cols = problem.b.stride = problem.wanted.sides = batch->count * b->cols;
    bool is_any_open = false;
    for (int64_t i = 0; i < batch->count && !backend_failed(backend); i++) {
        if (!statuses_is_open(batch->statuses, i))
            continue;
        matrix_copy(matrix_cols(problem.b, i * b->cols, b->cols),
                    input_matrix(job, RREF_B, batch_input(batch, RREF_B, i)));
        is_any_open = true;
    }
    if (!is_any_open)
        return;
    struct lone_problem lone;
    lone_problem_start(&lone, backend, batch);
    struct exact_echelon echelon;
    enum status status = eliminate(&lone.group, job, &problem, &echelon);
    for (; lone.problem < batch->count && !backend_failed(backend); lone.problem++)
        if (statuses_is_open(batch->statuses, lone.problem))
            settle(batch->statuses, lone.problem,
                   status ? status
                          : exact_write(&echelon, job, lone.problem * b->cols, &lone.io, backend->threads,
                                        backend->deadline));
    exact_free(&echelon);
}

static void run_batch(struct backend *backend, const struct batch *batch) {
    if (is_small(batch->job, backend->is_gpu))
        run_small(backend, batch);
    else if (!batch->job->inputs[RREF_A].batched || batch->count == 1)
        run_together(backend, batch);
    else
        batch_run_one_by_one(backend, batch);
}

// In products of words, for a square of full rank whose determinant is mostly one denominator.
struct work {
    double lifting, determinant;
};

static struct work work_of(const struct job *job) {
    struct rref_problem problem = rref_problem_of(job);
    double rank = (double)min_size(problem.rows, problem.cols);
    double area = (double)problem.rows * (double)problem.cols;
    double steps = (double)job->derived[DERIVED_EXACT_BITS] / 31 + 4;
    double sides = (double)rref_used_sides(&problem) + (problem.wanted[RREF_INVERSE] ? rank : 1) +
                   (rref_clears_above(&problem) ? (double)problem.cols - rank : 0);
    return (struct work){sides * steps * (2 * area + rank * steps) + area * (rank + 30),
                         problem.wanted[RREF_DET] ? area * rank * (rank / 400 + 1) / 3 : 0};
}

static double cost(const struct job *job) {
    struct work work = work_of(job);
    return 10 * (work.lifting + work.determinant) + 10 * (double)job_output_bytes(job);
}

// Only the determinant's primes are shared.
static struct cost_model cost_model(const struct job *job, bool on_gpu) {
    struct work work = work_of(job);
    double flops = on_gpu ? 100 : 40; // that take as long as one such product
    return (struct cost_model){.flops = flops * (work.lifting + work.determinant),
                               .panels = 1,
                               .repeated_flops = flops * work.lifting / 2,
                               .pivot_row_bytes = (double)job_input_bytes(job)};
}

static struct memory_use memory(struct workload workload) {
    const struct job *job = workload.job;
    const struct job_array *a = &job->inputs[RREF_A];
    int64_t order = min_size(a->rows, a->cols);
    int64_t residues = size_mul(size_add(array_elements(a), size_mul(order, order)), 32);
    int64_t host = size_add(size_mul(job_input_bytes(job), 3), fraction_bytes(job));
    return (struct memory_use){size_add(residues, job_input_bytes(job)),
                               size_add(host, size_mul(array_elements(a), 8)), true};
}

const struct kind rref_over_integers = {.cost = cost,
                                        .run_batch = run_batch,
                                        .memory = memory,
                                        .run_collective = run_collective,
                                        .cost_model = cost_model,
                                        .works_on_host_inputs = true};
