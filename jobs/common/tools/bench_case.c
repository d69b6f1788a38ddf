// A case's arrays.
#include "jobs/common/tools/bench_case.h"
#include "jobs/common/tools/tools.h"

// A shrunken matrix still takes the path of large ones, and a random one still has full rank.
enum { SHRUNKEN_EDGE = 160, SHRUNKEN_COUNT = 3 };

struct bench_row bench_row_shrunk(const struct bench_table *table, struct bench_row row, int64_t factor) {
    if (table->shrink)
        return table->shrink(row, factor);
    int64_t edge_factor = clamp_size(min_size(row.rows, row.cols) / SHRUNKEN_EDGE, 1, factor);
    row.count = max_size(row.count / factor, min_size(row.count, SHRUNKEN_COUNT));
    row.rows /= edge_factor;
    row.cols /= edge_factor;
    return row;
}

// The same columns as `whole`, and up to `rows` rows, in a staging buffer.
static struct matrix staged_lines(const struct bench_case *bench, struct matrix whole, int64_t rows) {
    int64_t fitting = STAGING_BYTES / matrix_bytes(matrix_rows(whole, 0, 1));
    return matrix_dense(backend_staging(bench->backend, 0), whole.type, min_size(rows, fitting), whole.cols);
}

struct matrix bench_case_output_lines(const struct bench_case *bench, int output, int64_t line,
                                      int64_t most) {
    struct matrix whole = bench->outputs[output];
    if (!bench->resident_outputs[output])
        return matrix_rows(whole, line, most);
    struct matrix host = staged_lines(bench, whole, most);
    backend_transfer(bench->backend, host, matrix_rows(whole, line, host.rows));
    return host;
}

struct matrix bench_case_whole_output(const struct bench_case *bench, int output) {
    struct matrix whole = bench->outputs[output];
    if (!bench->resident_outputs[output] || !bench->backend->is_gpu)
        return whole;
    struct matrix host = whole;
    host.data = backend_host_scratch(bench->backend, matrix_bytes(whole), 1);
    backend_transfer(bench->backend, host, whole);
    return host;
}

static struct matrix allocate(const struct bench_case *bench, const struct job_array *array, int64_t lines,
                              bool resident) {
    if (resident)
        return backend_matrix(bench->backend, array->type, lines, array->cols);
    void *data = backend_host_alloc(bench->backend, size_mul(lines, array->cols), dtype_size(array->type));
    return matrix_dense(data, array->type, lines, array->cols);
}

static struct matrix allocate_pinned(struct bench_case *bench, int output, int64_t lines) {
    const struct job_array *array = &bench->job.outputs[output];
    struct matrix m = matrix_dense(NULL, array->type, lines, array->cols);
    m.data = bench->pinned[output] = bench->backend->ops->allocate_pinned(max_size(matrix_bytes(m), 1));
    if (!m.data)
        backend_fail(bench->backend, STATUS_TOO_LARGE, "cannot get %s of pinned host memory",
                     strbuf_bytes(matrix_bytes(m)).text);
    return m;
}

static void allocate_arrays(struct bench_case *bench) {
    const struct bench_table *table = tools_of(kind_of(&bench->job))->bench;
    struct process_group group = bench_case_group(bench, NULL);
    for (int i = 0; i < MAX_INPUTS; i++) {
        const struct job_array *array = &bench->job.inputs[i];
        int64_t lines = size_mul(array->rows, array->batched ? bench->count : 1);
        if (bench->spans && !bench_case_is_parameter(bench, i))
            lines = group_rows_before(&group, bench->comm->rank, array->rows);
        if (array->present)
            bench->inputs[i] = allocate(bench, array, lines, !bench_case_is_on_host(bench, i));
    }
    for (int i = 0; i < MAX_OUTPUTS; i++) {
        const struct job_array *array = &bench->job.outputs[i];
        if (!array->present)
            continue;
        bench->resident_outputs[i] = bench->spans ? bench->comm->size == 1 && table->resident_outputs[i]
                                                  : table->resident_batch_outputs >> i & 1;
        int64_t lines = size_mul(array->rows, bench->count);
        bool pinned = !bench->spans && !bench->resident_outputs[i]; // as a run's batches are
        bench->outputs[i] = pinned ? allocate_pinned(bench, i, lines)
                                   : allocate(bench, array, lines, bench->resident_outputs[i]);
    }
    bench->status_codes = backend_host_alloc(bench->backend, max_size(bench->count, 1), 1);
    backend_staging(bench->backend, 0);
}

// Makes this rank's lines from `first` on.
static void generate_lines(const struct bench_case *bench, int input, int64_t first, struct matrix host) {
    const struct job_array *array = &bench->job.inputs[input];
    const struct bench_table *table = tools_of(kind_of(&bench->job))->bench;
    struct process_group group = bench_case_group(bench, NULL);
    bool dealt = bench->spans && !bench_case_is_parameter(bench, input);
    int64_t skipped = array->batched ? bench->first * array->rows : 0;
    int64_t step = table->generate_run ? BENCH_RUN : 1;
#pragma omp parallel for num_threads(bench->backend->threads)
    for (int64_t i = 0; i < host.rows; i += step) {
        int64_t line = dealt ? group_global_row(&group, first + i) : skipped + first + i;
        if (table->generate_run)
            table->generate_run(&bench->row, input, line, min_size(step, host.rows - i), matrix_row(host, i));
        else
            table->generate(&bench->row, input, line, matrix_row(host, i));
    }
}

static void generate_input(const struct bench_case *bench, int input) {
    struct matrix whole = bench->inputs[input];
    if (bench_case_is_on_host(bench, input)) {
        generate_lines(bench, input, 0, whole);
        return;
    }
    for (int64_t line = 0; line < whole.rows;) {
        struct matrix host = staged_lines(bench, whole, whole.rows - line);
        generate_lines(bench, input, line, host);
        backend_transfer(bench->backend, matrix_rows(whole, line, host.rows), host);
        line += host.rows;
    }
}

bool bench_case_open(struct bench_case *bench, struct backend *backend, struct comm *comm, int kind,
                     struct bench_row row) {
    *bench = (struct bench_case){.backend = backend, .comm = comm, .row = row, .mark = backend_mark(backend)};
    struct job_record record = {
        .file = "bench", .path = (char *)row.name, .schema = &kinds[kind]->schema, .job = {kind, 1}};
    tools_of(kinds[kind])->bench->describe(&row, &record);
    if (!kinds[kind]->validate(&record)) {
        bench_case_fail(bench, strbuf_format("the job was refused"));
        return false;
    }
    bench->job = record.job;
    bench->spans = row.count == 1 && kinds[kind]->run_collective;
    bench->first = ceil_div(row.count * comm->rank, comm->size);
    bench->count = ceil_div(row.count * (comm->rank + 1), comm->size) - bench->first;
    allocate_arrays(bench);
    if (!bench_case_agree(bench))
        return false;
    for (int i = 0; i < MAX_INPUTS; i++)
        if (bench->job.inputs[i].present)
            generate_input(bench, i);
    return bench_case_agree(bench);
}

void bench_case_close(struct bench_case *bench) {
    for (int i = 0; i < MAX_OUTPUTS; i++)
        bench->backend->ops->release_pinned(bench->pinned[i]);
    backend_release(bench->backend, bench->mark);
}

void bench_case_spoil(struct bench_case *bench) {
    for (int i = 0; i < MAX_OUTPUTS; i++) {
        struct matrix whole = bench->outputs[i];
        if (matrix_is_empty(whole))
            continue;
        struct matrix blank = bench->resident_outputs[i] ? staged_lines(bench, whole, whole.rows) : whole;
        matrix_blank(blank);
        for (int64_t line = 0; line < whole.rows && bench->resident_outputs[i]; line += blank.rows) {
            int64_t lines = min_size(blank.rows, whole.rows - line);
            backend_transfer(bench->backend, matrix_rows(whole, line, lines), matrix_rows(blank, 0, lines));
        }
    }
}
