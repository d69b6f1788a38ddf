#include "cli/bench/case.h"

#include "util/clock.h"

#include <omp.h>
#include <string.h>

// A shrunken matrix still takes the path of large ones, and a random one still has full rank.
enum { SHRUNKEN_EDGE = 160, SHRUNKEN_COUNT = 3 };
enum { PORTION_ELEMENTS = 16384 }; // that a thread makes at a time

struct bench_row bench_row_shrunk(const struct bench_table *table, struct bench_row row, int64_t factor) {
    row.count = max_size(row.count / factor, min_size(row.count, SHRUNKEN_COUNT));
    if (table->shrink)
        return table->shrink(row, factor);
    int64_t edge_factor = clamp_size(min_size(row.rows, row.cols) / SHRUNKEN_EDGE, 1, factor);
    row.rows /= edge_factor;
    row.cols /= edge_factor;
    return row;
}

void bench_case_give_up(struct bench_case *bench, enum bench_status result, struct strbuf reason) {
#pragma omp critical(bench_outcome)
    if (bench->outcome.result < result)
        bench->outcome = (struct bench_outcome){result, reason};
}

static void give_up_for(struct bench_case *bench, enum status status, const char *reason) {
    bench_case_give_up(bench, status == STATUS_TOO_LARGE ? BENCH_SKIPPED : BENCH_FAILED,
                       strbuf_format("%s", reason));
}

bool bench_case_agree(struct bench_case *bench) {
    struct fault fault = backend_take_fault(bench->backend);
    if (fault.status != STATUS_OK)
        give_up_for(bench, fault.status, fault.text);
    int rank = comm_first_rank(bench->comm, bench->outcome.result == BENCH_FAILED);
    if (rank < 0)
        rank = comm_first_rank(bench->comm, bench->outcome.result == BENCH_SKIPPED);
    if (rank >= 0)
        comm_broadcast(bench->comm, rank, &bench->outcome, sizeof bench->outcome);
    return rank < 0;
}

static void fill_parameter(const struct gen_instance *instance, int64_t first, int64_t count, void *values) {
    (void)first;
    (void)count;
    *(uint64_t *)values = bench_problems_of(instance)->parameter;
}

// The job that a file with these problems would hold.
static bool describe_job(struct bench_problems *problems, int kind) {
    struct job_record *record = &problems->spec.record;
    *record = (struct job_record){"bench", (char *)problems->row.name, &kinds[kind]->schema, {kind, 1}};
    if (!tools_of(kinds[kind])->bench->describe(&problems->row, problems))
        return false;
    for (int input = 0; input < MAX_INPUTS; input++) {
        struct array_spec *array = &problems->spec.arrays[input];
        if (record->schema->inputs[input].parameter && !array->fill && !problems->is_exact) {
            *array = (struct array_spec){fill_parameter, DTYPE_U64};
            problems->spec.is_shared[input] = true;
        }
        bool has_batch_axis = problems->row.count > 1 && !problems->spec.is_shared[input];
        record->sources[input] = gen_source(array, has_batch_axis ? problems->row.count : 0);
        record->sources[input].largest = problems->parameter;
        record->sources[input].magnitudes = problems->magnitudes;
    }
    return kinds[kind]->validate(record);
}

static const struct array_spec *spec_of(const struct bench_case *bench, int array) {
    return array < MAX_INPUTS ? &bench->problems.spec.arrays[array]
                              : &bench->problems.known[array - MAX_INPUTS];
}

static void generate_portion(const struct bench_case *bench, int array, struct range elements, void *data) {
    gen_fill(&bench->instances[omp_get_thread_num() * MAX_ARRAYS + array], spec_of(bench, array), 0,
             array_elements(array_of(bench->job, array)), elements, data);
}

void bench_case_generate(const struct bench_case *bench, int array, struct range elements, void *data,
                         int threads) {
    const struct job_array *shape = array_of(bench->job, array);
    int64_t step = round_up(PORTION_ELEMENTS, max_size(shape->cols, 1));
    if (threads == 1 || elements.count <= step) {
        generate_portion(bench, array, elements, data);
        return;
    }
#pragma omp parallel for num_threads(threads)
    for (int64_t done = 0; done < elements.count; done += step)
        generate_portion(bench, array,
                         (struct range){elements.first + done, min_size(step, elements.count - done)},
                         (char *)data + done * dtype_size(shape->type));
}

static void allocate_instances(struct bench_case *bench) {
    struct backend *backend = bench->backend;
    int count = backend->threads * MAX_ARRAYS;
    bench->instances = backend_host_alloc(backend, count, sizeof *bench->instances);
    for (int i = 0; i < count && bench->instances; i++)
        bench->instances[i] = (struct gen_instance){
            &bench->problems.spec, i % MAX_ARRAYS, NO_PROBLEM,
            .scratch = backend_host_alloc(backend, spec_of(bench, i % MAX_ARRAYS)->scratch_bytes, 1)};
}

static bool is_dealt(const struct bench_case *bench, int input) {
    return bench->spans && !input_is_wanted_on_host(bench->job, input);
}

static void allocate_input(struct bench_case *bench, int input) {
    const struct job_array *array = &bench->job->inputs[input];
    struct process_group group = {bench->backend, bench->comm};
    int64_t rows = is_dealt(bench, input) ? group_rows_before(&group, bench->comm->rank, array->rows)
                   : array->batched       ? size_mul(array->rows, bench->statuses.count)
                                          : array->rows;
    int64_t elements = size_mul(rows, array->cols);
    bool on_host = input_is_wanted_on_host(bench->job, input);
    void *data =
        (on_host ? backend_host_alloc : backend_alloc)(bench->backend, elements, dtype_size(array->type));
    bench->call.inputs[input] = array_dense(data, array->type, elements, !on_host && bench->backend->is_gpu);
}

static void *allocate_pinned(struct bench_case *bench, int output, int64_t bytes) {
    bench->pinned[output] = bench->backend->ops->allocate_pinned(max_size(bytes, 1));
    if (!bench->pinned[output])
        backend_fail(bench->backend, STATUS_TOO_LARGE, "cannot get %s of pinned host memory",
                     strbuf_bytes(bytes).text);
    return bench->pinned[output];
}

// Those on the host are pinned, as a run's batches are, unless they are gathered from several ranks.
static void allocate_output(struct bench_case *bench, int output) {
    const struct job_array *array = &bench->job->outputs[output];
    const struct kind *kind = kind_of(bench->job);
    int64_t bytes = size_mul(array_bytes(array), bench->statuses.count);
    bool is_resident = !bench->spans && !(bench->problems.host_outputs >> output & 1) &&
                       kind->writes_on_backend && kind->writes_on_backend(bench->job, output);
    bool on_gpu = is_resident && bench->backend->is_gpu;
    void *data = is_resident    ? backend_alloc(bench->backend, bytes, 1)
                 : bench->spans ? backend_host_alloc(bench->backend, bytes, 1)
                                : allocate_pinned(bench, output, bytes);
    if (on_gpu)
        allocate_pinned(bench, output, min_size(bytes, BENCH_WINDOW_BYTES));
    bench->call.outputs[output] = array_dense(data, array->type, bytes / dtype_size(array->type), on_gpu);
}

// This rank's rows of an input, with the problems one below the other.
static struct matrix rows_of(const struct bench_case *bench, int input) {
    const struct job_array *array = &bench->job->inputs[input];
    const struct array *own = &bench->call.inputs[input];
    return matrix_dense(own->data, array->type, own->shape[0] / array->cols, array->cols);
}

static void generate_input(const struct bench_case *bench, int input) {
    const struct job_array *array = &bench->job->inputs[input];
    struct process_group group = {bench->backend, bench->comm};
    struct matrix all = rows_of(bench, input);
    bool on_gpu = bench->call.inputs[input].on_gpu;
    int64_t skipped = array->batched ? bench->statuses.first * array->rows : 0;
    for (int64_t row = 0, rows; row < all.rows; row += rows) {
        rows = min_size(all.rows - row, STAGING_BYTES / matrix_bytes(matrix_rows(all, 0, 1)));
        if (is_dealt(bench, input))
            rows = min_size(rows, ROW_BLOCK - row % ROW_BLOCK);
        int64_t first = is_dealt(bench, input) ? group_global_row(&group, row) : skipped + row;
        void *host = on_gpu ? backend_staging(bench->backend, 0) : matrix_row(all, row);
        bench_case_generate(bench, input, (struct range){first * all.cols, rows * all.cols}, host,
                            bench->backend->threads);
        if (on_gpu)
            backend_transfer(bench->backend, matrix_rows(all, row, rows),
                             matrix_dense(host, all.type, rows, all.cols));
    }
}

bool bench_case_open(struct bench_case *bench, struct backend *backend, struct comm *comm, int kind,
                     struct bench_row row) {
    int64_t first = ceil_div(row.count * comm->rank, comm->size);
    int64_t count = ceil_div(row.count * (comm->rank + 1), comm->size) - first;
    const struct job *job = &bench->problems.spec.record.job;
    *bench = (struct bench_case){.backend = backend,
                                 .comm = comm,
                                 .problems = {.row = row, .parameter = row.modulus},
                                 .job = job,
                                 .spans = row.count == 1 && comm->size > 1 && kinds[kind]->run_collective,
                                 .statuses = {first, count, .errors = &bench->errors},
                                 .errors = {&bench->first_error, 0, 1, 1},
                                 .call = {job, &bench->statuses},
                                 .mark = backend_mark(backend)};
    if (!describe_job(&bench->problems, kind)) {
        bench_case_give_up(bench, BENCH_FAILED, strbuf_format("the job was refused"));
        return false;
    }
    for (int input = 0; input < MAX_INPUTS; input++)
        if (job->inputs[input].present)
            allocate_input(bench, input);
    for (int output = 0; output < MAX_OUTPUTS; output++)
        if (job->outputs[output].present)
            allocate_output(bench, output);
    bench->statuses.status_codes = backend_host_alloc(backend, count, 1);
    allocate_instances(bench);
    backend_staging(backend, 0);
    if (!bench_case_agree(bench))
        return false;
    for (int input = 0; input < MAX_INPUTS; input++)
        if (job->inputs[input].present)
            generate_input(bench, input);
    return bench_case_agree(bench);
}

void bench_case_close(struct bench_case *bench) {
    for (int output = 0; output < MAX_OUTPUTS; output++)
        bench->backend->ops->release_pinned(bench->pinned[output]);
    backend_release(bench->backend, bench->mark);
}

void bench_case_spoil(struct bench_case *bench) {
    for (const struct array *array = bench->call.outputs; array < bench->call.outputs + MAX_OUTPUTS; array++)
        if (array->on_gpu && array->shape[0] > 0)
            bench->backend->ops->arrays->scatter(bench->backend, array, 0, array->shape[0], NULL);
        else if (array->shape[0] > 0)
            matrix_blank(matrix_dense(array->data, DTYPE_U8, 1, array->shape[0] * array->type.bytes));
}

static bool read_input(void *context, int input, struct tile tile, void *data) {
    struct matrix whole = rows_of(context, input);
    matrix_copy(matrix_dense(data, whole.type, tile.rows, tile.cols), matrix_tile(whole, tile));
    return true;
}

static bool write_output(void *context, int output, struct tile tile, const void *data) {
    const struct bench_case *bench = context;
    const struct job_array *array = &bench->job->outputs[output];
    struct matrix whole =
        matrix_dense(bench->call.outputs[output].data, array->type, array->rows, array->cols);
    matrix_copy(matrix_tile(whole, tile), matrix_dense((void *)data, whole.type, tile.rows, tile.cols));
    return true;
}

static void run_spanning(struct bench_case *bench) {
    struct block_io io = {.read = read_input, .write = write_output, .context = bench};
    for (int input = 0; input < MAX_INPUTS; input++)
        if (bench->job->inputs[input].present && is_dealt(bench, input))
            io.resident_inputs[input] = rows_of(bench, input);
    struct statuses statuses = {0, 1, bench->statuses.status_codes, &bench->errors};
    struct allocation *mark = backend_mark(bench->backend);
    execute_collective(&(struct process_group){bench->backend, bench->comm, &io}, bench->job, &statuses);
    backend_release(bench->backend, mark);
}

bool bench_case_run(struct bench_case *bench, double *seconds) {
    struct executor executor = {bench->backend, bench->comm->size > 1 ? bench->comm->rank : NO_RANK};
    memset(bench->statuses.status_codes, STATUS_OK, (size_t)max_size(bench->statuses.count, 1));
    if (!bench_case_agree(bench)) // which also starts the ranks together
        return false;

    double start = clock_seconds();
    if (bench->spans)
        run_spanning(bench);
    else if (bench->statuses.count > 0)
        executor_run(&executor, &bench->call);
    executor_forget_job(&executor); // or the next run would find some of its work done
    *seconds = clock_seconds() - start;

    comm_max(bench->comm, seconds, 1);
    if (bench->errors.count > 0)
        give_up_for(bench, bench->errors.errors[0].status, bench->errors.errors[0].text.text);
    return bench_case_agree(bench);
}
