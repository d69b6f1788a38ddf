#include "cli/check/report.h"

#include "io/result/file.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_LISTED = 40, LINE_WIDTH = 100 };

int64_t job_result_bytes(const struct job_record *record) {
    const int64_t header = 2 * KIB;
    const struct job *job = &record->job;
    int64_t each = size_add(job_output_bytes(job), 1);
    for (int input = 0; input < MAX_INPUTS; input++)
        each = size_add(each, record->schema->inputs[input].parameter && job->inputs[input].batched ? 8 : 0);
    return size_add(size_mul(job->count, each), header);
}

static int64_t job_all_input_bytes(const struct job *job) {
    int64_t bytes = 0;
    for (int input = 0; input < MAX_INPUTS; input++)
        bytes = size_add(bytes, job_bytes_of(job, &job->inputs[input]));
    return bytes;
}

// A labelled list, which goes on in further lines if it is long.
struct row {
    const char *label;
    struct strbuf items;
};

static void row_end(struct row *row, const char *ending) {
    if (row->items.text[0])
        report_info("  %-8s %s%s", row->label, row->items.text, ending);
    *row = (struct row){""};
}

static void row_add(struct row *row, struct strbuf item) {
    if (row->items.text[0] && strlen(row->items.text) + strlen(item.text) > LINE_WIDTH - 14)
        row_end(row, ",");
    strbuf_append(&row->items, "%s%s", row->items.text[0] ? ", " : "", item.text);
}

// One problem's share, with its axes in the order of the language that wrote it.
static struct strbuf describe_array(const struct job_record *record, const char *name,
                                    const struct job_array *array) {
    static const char *const types[] = {
        [DTYPE_F32] = "float32", [DTYPE_F64] = "float64", [DTYPE_I32] = "int32", [DTYPE_U32] = "uint32",
        [DTYPE_I64] = "int64",   [DTYPE_U64] = "uint64",  [DTYPE_U8] = "uint8"};
    const struct source *first = &record->sources[0];
    int64_t shape[MAX_AXES] = {array->rows, array->cols};
    int axes = array->tensor ? first->axes : array->axes;
    for (int axis = 0; array->tensor && axis < axes; axis++)
        shape[axis] = first->shape[record->job.column_major ? axes - 1 - axis : axis];
    return strbuf_format("%s %s%s%s%s", name, axes ? strbuf_shape(axes, shape).text : "", axes ? " " : "",
                         types[array->type], record->job.count > 1 && !array->batched ? " shared" : "");
}

static struct strbuf describe_option(const struct option_field *field, int64_t value) {
    if (field->type == OPTION_INTEGER)
        return strbuf_format("%s = %" PRId64, field->name, value);
    return strbuf_format("%s = %s", field->name,
                         field->type == OPTION_CHOICE ? field->choices[value]
                         : value                      ? "true"
                                                      : "false");
}

static void list_fields(const struct job_record *record) {
    const struct schema *schema = record->schema;
    const struct job *job = &record->job;
    struct row row = {"inputs"};
    for (int i = 0; i < MAX_INPUTS; i++)
        if (job->inputs[i].present)
            row_add(&row, describe_array(record, schema->inputs[i].name, &job->inputs[i]));
    row_end(&row, "");
    row.label = "options";
    for (int i = 0; schema->options[i].name; i++)
        row_add(&row, describe_option(&schema->options[i], job->options[i]));
    row_end(&row, "");
    row.label = "outputs";
    for (int i = 0; i < MAX_OUTPUTS; i++)
        if (job->outputs[i].present)
            row_add(&row, describe_array(record, schema->outputs[i].name, &job->outputs[i]));
    row_end(&row, "");
}

static struct footprint footprint_of_jobs(const struct forecast *forecast, int64_t first, int64_t count) {
    return footprint_of(forecast->problems->jobs + first, forecast->plans + first, count, &forecast->cluster,
                        forecast->problems->most_cache_bytes);
}

static struct strbuf describe_memory(struct footprint footprint) {
    struct strbuf text = strbuf_bytes(footprint_host_bytes(footprint));
    if (footprint.gpu > 0)
        strbuf_append(&text, " on the host and %s on the GPU", strbuf_bytes(footprint.gpu).text);
    return text;
}

static void list_job(const struct forecast *forecast, int64_t index) {
    const struct job_record *record = &forecast->problems->jobs[index];
    struct footprint footprint = footprint_of_jobs(forecast, index, 1);
    report_info("%s: %s, %s, order %s", record->path, record->schema->kind,
                strbuf_count(record->job.count, "problem").text, record->job.column_major ? "F" : "C");
    list_fields(record);
    report_info("  size     %s of inputs, %s of results",
                strbuf_bytes(job_all_input_bytes(&record->job)).text,
                strbuf_bytes(job_result_bytes(record)).text);
    report_info("  run      in %s; memory per rank %s%s",
                plan_describe_division(&forecast->plans[index], forecast->cluster.ranks).text,
                describe_memory(footprint).text,
                footprint.is_open_ended ? ", and more for hard problems" : "");
}

// Of one kind's jobs, or of all if the schema is NULL.
static void report_total(const struct problem_file *problems, const struct schema *schema) {
    int64_t jobs = 0, column_major = 0, count = 0, input_bytes = 0, result_bytes = 0;
    for (const struct job_record *record = problems->jobs; record < problems->jobs + problems->job_count;
         record++) {
        if (schema && record->schema != schema)
            continue;
        jobs++;
        column_major += record->job.column_major;
        count = size_add(count, record->job.count);
        input_bytes = size_add(input_bytes, job_all_input_bytes(&record->job));
        result_bytes = size_add(result_bytes, job_result_bytes(record));
    }
    if (!schema)
        result_bytes = size_add(result_bytes, min_size(count, MOST_STORED_CAUSES) * STORED_CAUSE_BYTES);
    if (jobs > 0)
        report_info("%s: %s%s, %s, %s of inputs, %s of results", schema ? schema->kind : "total",
                    strbuf_count(jobs, "job").text,
                    column_major ? strbuf_format(" (%" PRId64 " in order F)", column_major).text : "",
                    strbuf_count(count, "problem").text, strbuf_bytes(input_bytes).text,
                    strbuf_bytes(result_bytes).text);
}

static const char *hungriest_job(const struct forecast *forecast) {
    int64_t hungriest = 0;
    for (int64_t i = 0, most = 0; i < forecast->problems->job_count; i++) {
        struct footprint footprint = footprint_of_jobs(forecast, i, 1);
        int64_t bytes = size_add(footprint_host_bytes(footprint), footprint.gpu);
        hungriest = bytes > most ? i : hungriest;
        most = max_size(most, bytes);
    }
    return forecast->problems->jobs[hungriest].path;
}

static void report_memory(const struct forecast *forecast) {
    const struct cluster *cluster = &forecast->cluster;
    struct footprint footprint = footprint_of_jobs(forecast, 0, forecast->problems->job_count);
    report_info("assuming: %s on %s, with %s and %s each", strbuf_count(cluster->ranks, "rank").text,
                cluster->on_gpu ? "GPUs" : "CPUs", strbuf_count(cluster->threads, "thread").text,
                forecast->memory_limit ? strbuf_bytes(forecast->memory_limit).text : "enough memory");
    report_info("memory per rank: up to %s", describe_memory(footprint).text);
    report_info("  on the host, %s of buffers and a working set of %s", strbuf_bytes(footprint.buffers).text,
                strbuf_bytes(footprint.working_set).text);
    if (forecast->problems->job_count > 1)
        report_info("  the job that takes most is %s", hungriest_job(forecast));
    if (footprint.is_open_ended)
        report_info("  the search of a hard problem takes more, which only the rank's memory or "
                    "--memory-limit bounds");
}

void forecast_report(const struct forecast *forecast, bool lists_all) {
    const struct problem_file *problems = forecast->problems;
    int64_t listed = lists_all ? problems->job_count : min_size(problems->job_count, MOST_LISTED);
    for (int64_t i = 0; i < listed; i++)
        list_job(forecast, i);
    if (listed < problems->job_count)
        report_info("and %s, which --all lists", strbuf_count(problems->job_count - listed, "more job").text);
    report_info("%s", "");
    for (int kind = 0; kinds[kind] && listed < problems->job_count; kind++)
        report_total(problems, &kinds[kind]->schema);
    report_total(problems, NULL);
    report_memory(forecast);
}
