// A trial's arrays.
#include "jobs/common/bench_case.h"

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
static struct matrix staged_lines(const struct trial *trial, struct matrix whole, int64_t rows) {
    int64_t fitting = STAGING_BYTES / matrix_bytes(matrix_rows(whole, 0, 1));
    return matrix_dense(backend_staging(trial->backend, 0), whole.type, min_size(rows, fitting), whole.cols);
}

struct matrix trial_output_lines(const struct trial *trial, int output, int64_t line, int64_t most) {
    struct matrix whole = trial->outputs[output];
    if (!trial->resident_outputs[output])
        return matrix_rows(whole, line, most);
    struct matrix host = staged_lines(trial, whole, most);
    backend_transfer(trial->backend, host, matrix_rows(whole, line, host.rows));
    return host;
}

struct matrix trial_whole_output(const struct trial *trial, int output) {
    struct matrix whole = trial->outputs[output];
    if (!trial->resident_outputs[output] || !trial->backend->is_gpu)
        return whole;
    struct matrix host = whole;
    host.data = backend_host_scratch(trial->backend, matrix_bytes(whole), 1);
    backend_transfer(trial->backend, host, whole);
    return host;
}

static struct matrix allocate(const struct trial *trial, const struct job_array *array, int64_t lines,
                              bool resident) {
    if (resident)
        return backend_matrix(trial->backend, array->type, lines, array->cols);
    void *data = backend_host_alloc(trial->backend, size_mul(lines, array->cols), dtype_size(array->type));
    return matrix_dense(data, array->type, lines, array->cols);
}

static struct matrix allocate_pinned(struct trial *trial, int output, int64_t lines) {
    const struct job_array *array = &trial->job.outputs[output];
    struct matrix m = matrix_dense(NULL, array->type, lines, array->cols);
    m.data = trial->pinned[output] = trial->backend->ops->allocate_pinned(max_size(matrix_bytes(m), 1));
    if (!m.data)
        backend_fail(trial->backend, STATUS_TOO_LARGE, "cannot get %s of pinned host memory",
                     phrase_bytes(matrix_bytes(m)).text);
    return m;
}

static void allocate_arrays(struct trial *trial) {
    const struct bench_table *table = kind_of(&trial->job)->bench;
    struct team team = trial_team(trial, NULL);
    for (int i = 0; i < MAX_INPUTS; i++) {
        const struct job_array *array = &trial->job.inputs[i];
        int64_t lines = size_mul(array->rows, array->batched ? trial->count : 1);
        if (trial->spans && !trial_is_parameter(trial, i))
            lines = team_rows_before(&team, trial->comm->rank, array->rows);
        if (array->present)
            trial->inputs[i] = allocate(trial, array, lines, !trial_is_on_host(trial, i));
    }
    for (int i = 0; i < MAX_OUTPUTS; i++) {
        const struct job_array *array = &trial->job.outputs[i];
        if (!array->present)
            continue;
        trial->resident_outputs[i] = trial->spans ? trial->comm->size == 1 && table->resident_outputs[i]
                                                  : table->resident_batch_outputs >> i & 1;
        int64_t lines = size_mul(array->rows, trial->count);
        bool pinned = !trial->spans && !trial->resident_outputs[i]; // as a run's batches are
        trial->outputs[i] = pinned ? allocate_pinned(trial, i, lines)
                                   : allocate(trial, array, lines, trial->resident_outputs[i]);
    }
    trial->statuses = backend_host_alloc(trial->backend, max_size(trial->count, 1), 1);
    backend_staging(trial->backend, 0);
}

// Makes this rank's lines from `first` on.
static void generate_lines(const struct trial *trial, int input, int64_t first, struct matrix host) {
    const struct job_array *array = &trial->job.inputs[input];
    const struct bench_table *table = kind_of(&trial->job)->bench;
    struct team team = trial_team(trial, NULL);
    bool dealt = trial->spans && !trial_is_parameter(trial, input);
    int64_t skipped = array->batched ? trial->first * array->rows : 0;
    int64_t step = table->generate_run ? BENCH_RUN : 1;
#pragma omp parallel for num_threads(trial->backend->threads)
    for (int64_t i = 0; i < host.rows; i += step) {
        int64_t line = dealt ? team_global_row(&team, first + i) : skipped + first + i;
        if (table->generate_run)
            table->generate_run(&trial->row, input, line, min_size(step, host.rows - i), matrix_row(host, i));
        else
            table->generate(&trial->row, input, line, matrix_row(host, i));
    }
}

static void generate_input(const struct trial *trial, int input) {
    struct matrix whole = trial->inputs[input];
    if (trial_is_on_host(trial, input)) {
        generate_lines(trial, input, 0, whole);
        return;
    }
    for (int64_t line = 0; line < whole.rows;) {
        struct matrix host = staged_lines(trial, whole, whole.rows - line);
        generate_lines(trial, input, line, host);
        backend_transfer(trial->backend, matrix_rows(whole, line, host.rows), host);
        line += host.rows;
    }
}

bool trial_open(struct trial *trial, struct backend *backend, struct comm *comm, int kind,
                struct bench_row row) {
    *trial = (struct trial){.backend = backend, .comm = comm, .row = row, .mark = backend_mark(backend)};
    struct job_record record = {
        .file = "bench", .path = (char *)row.name, .schema = &kinds[kind]->schema, .job = {kind, 1}};
    kinds[kind]->bench->describe(&row, &record);
    if (!kinds[kind]->validate(&record)) {
        trial_fail(trial, phrase_format("the job was refused"));
        return false;
    }
    trial->job = record.job;
    trial->spans = row.count == 1 && kinds[kind]->run_collective;
    trial->first = ceil_div(row.count * comm->rank, comm->size);
    trial->count = ceil_div(row.count * (comm->rank + 1), comm->size) - trial->first;
    allocate_arrays(trial);
    if (!trial_agree(trial))
        return false;
    for (int i = 0; i < MAX_INPUTS; i++)
        if (trial->job.inputs[i].present)
            generate_input(trial, i);
    return trial_agree(trial);
}

void trial_close(struct trial *trial) {
    for (int i = 0; i < MAX_OUTPUTS; i++)
        trial->backend->ops->release_pinned(trial->pinned[i]);
    backend_release(trial->backend, trial->mark);
}

void trial_spoil(struct trial *trial) {
    for (int i = 0; i < MAX_OUTPUTS; i++) {
        struct matrix whole = trial->outputs[i];
        if (matrix_is_empty(whole))
            continue;
        struct matrix blank = trial->resident_outputs[i] ? staged_lines(trial, whole, whole.rows) : whole;
        matrix_blank(blank);
        for (int64_t line = 0; line < whole.rows && trial->resident_outputs[i]; line += blank.rows) {
            int64_t lines = min_size(blank.rows, whole.rows - line);
            backend_transfer(trial->backend, matrix_rows(whole, line, lines), matrix_rows(blank, 0, lines));
        }
    }
}
