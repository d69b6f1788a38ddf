#include "cli/check/check.h"
#include "core/options.h"

#include "io/result/file.h"
#include "runtime/task.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_LISTED = 40, LINE_WIDTH = 100 };

// Allowances for the program with MPI and CUDA, and for what the allocator keeps back. Loading cuBLAS takes
// most of the difference, even in a run on CPUs.
#define CPU_PROGRAM_BYTES (96 * MIB)
#define GPU_PROGRAM_BYTES (448 * MIB)
#define THREAD_BYTES (2 * MIB)
#define JOB_BYTES (6 * KIB)
#define CUDA_DEVICE_BYTES GIB // for the context, and for the kernels' scratch

int64_t job_result_bytes(const struct job_record *record) {
    const int64_t header = 2 * KIB;
    const struct job *job = &record->job;
    int64_t each = size_add(job_output_bytes(job), RECORD_BYTES);
    for (int input = 0; input < MAX_INPUTS; input++)
        each =
            size_add(each, record->schema->inputs[input].parameter && record->sources[input].varies ? 8 : 0);
    return size_add(size_mul(job->count, each), header);
}

static int64_t job_all_input_bytes(const struct job_record *record) {
    int64_t bytes = 0;
    for (int input = 0; input < MAX_INPUTS; input++)
        bytes = size_add(bytes, size_mul(grid_slab_count(&record->grid, record->sources[input].varies),
                                         array_bytes(&record->job.inputs[input])));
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
        [DTYPE_F32] = "float32", [DTYPE_F64] = "float64",   [DTYPE_I32] = "int32",
        [DTYPE_U32] = "uint32",  [DTYPE_I64] = "int64",     [DTYPE_U64] = "uint64",
        [DTYPE_U8] = "uint8",    [DTYPE_C64] = "complex64", [DTYPE_C128] = "complex128"};
    const struct source *first = &record->sources[0];
    int64_t shape[MAX_AXES];
    array_shape(array, record->job.column_major, shape);
    int axes = array->tensor ? first->axes : array->axes;
    for (int axis = 0; array->tensor && axis < axes; axis++)
        shape[axis] = first->shape[record->job.column_major ? axes - 1 - axis : axis];
    return strbuf_format(
        "%s %s%s%s%s", name, axes ? strbuf_shape(axes, shape).text : "", axes ? " " : "",
        array->type >= DTYPE_WORDS
            ? strbuf_format("integers of %s", strbuf_count(dtype_size(array->type), "byte").text).text
            : types[array->type],
        record->job.count > 1 && !array->batched ? " shared" : "");
}

static struct strbuf describe_option(const struct option_field *field, int64_t value) {
    return strbuf_format("%s = %s", field->name, option_spell(field, value).text);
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
        if (option_is_recorded(record, i))
            row_add(&row, describe_option(&schema->options[i], job->options[i]));
    row_end(&row, "");
    row.label = "outputs";
    for (int i = 0; i < MAX_OUTPUTS; i++)
        if (job->outputs[i].present)
            row_add(&row, describe_array(record, schema->outputs[i].name, &job->outputs[i]));
    row_end(&row, "");
}

// Reading and writing each transpose one array at a time.
static int64_t transposing_bytes(const struct job *job, const struct job_array *arrays, int count,
                                 int64_t problems) {
    int64_t most = 0;
    for (const struct job_array *array = arrays; array < arrays + count; array++)
        if (is_transposed(job, array))
            most = max_size(most, size_mul(array->batched ? problems : 1, array_bytes(array)));
    return most;
}

// What rank 0 takes to work on the job, besides the buffers of tasks. `task` gets the largest of those.
static struct memory_use work_of(const struct job *job, const struct job_plan *plan,
                                 const struct cluster *cluster, struct task_layout *task) {
    struct memory_use work = plan->least.work;
    if (plan->placement != PLACE_IN_BATCHES) {
        int ranks = plan->placement == PLACE_ON_ROOT ? 1 : cluster->ranks;
        for (int input = 0; input < MAX_INPUTS; input++)
            if (input_is_shared(job, input)) // it stays in the back end
                work.backend = size_add(work.backend, array_bytes(&job->inputs[input]) / ranks);
        return work;
    }
    struct task_order order = {
        .job = *job, .count = min_size(plan->chunk, job->count), .is_piece = plan->pieces > 1};
    if (order.is_piece)
        order.piece = kind_of(job)->piece(job, 0);
    *task = task_layout_of(&order);
    if (work.backend == SIZE_OVERFLOW) // it is refused at once
        work.backend = 0;
    else
        work = memory_use_of((struct workload){job, order.count, 1, cluster->threads, cluster->on_gpu});
    int64_t transposing = size_add(transposing_bytes(job, job->inputs, MAX_INPUTS, order.count),
                                   transposing_bytes(job, job->outputs, MAX_OUTPUTS, order.count));
    int64_t carries = order.piece.runs > 1 ? min_size(MOST_CARRY_BYTES, array_bytes(&job->inputs[0]) / 2) : 0;
    work.host = size_add(work.host, size_add(transposing, carries));
    work.backend = size_add(work.backend, cluster->on_gpu ? size_add(task->bytes, task->shared_bytes) : 0);
    return work;
}

// An upper estimate for rank 0, which needs the most.
struct peak {
    int64_t host, gpu;
    int64_t buffers; // the part of the host's that is the ring of chunks
    bool is_open_ended;
};

// Of a run of these jobs alone.
static struct peak peak_of(const struct forecast *forecast, int64_t first, int64_t count) {
    const struct cluster *cluster = &forecast->cluster;
    int64_t ring = ring_bytes(cluster->host_memory);
    struct peak peak = {0};
    int64_t all_tasks = 0, largest_task = 0, shared = 0, batch_work = 0, streamed_work = 0, beside_limit = 0,
            cache = 0;
    for (int64_t i = first; i < first + count; i++) {
        const struct job_record *record = &forecast->problems->jobs[i];
        const struct job_plan *plan = &forecast->plans[i];
        struct task_layout task = {0};
        struct memory_use work =
            record->job.count ? work_of(&record->job, plan, cluster, &task) : (struct memory_use){0};
        int64_t in_ring =
            clamp_size(ring / max_size(task.bytes, 1), cluster->ranks, ring_tasks(cluster->ranks));
        all_tasks = size_add(
            all_tasks, size_add(size_mul(min_size(plan->tasks, in_ring), task.bytes), task.shared_bytes));
        largest_task = max_size(largest_task, size_add(task.bytes, task.shared_bytes));
        shared = max_size(shared, task.shared_bytes);
        int64_t *most = plan->placement == PLACE_IN_BATCHES ? &batch_work : &streamed_work;
        *most = max_size(*most, size_add(work.host, cluster->on_gpu ? 0 : work.backend));
        beside_limit = max_size(beside_limit, work.host);
        cache =
            max_size(cache, min_size(job_cache_need(record).wanted, forecast->problems->most_cache_bytes));
        peak.gpu = max_size(peak.gpu, size_add(min_size(work.backend, cluster->memory), CUDA_DEVICE_BYTES));
        peak.is_open_ended |= work.is_open_ended;
    }
    // The ring may be full while as much again lies in buffers that are larger than their tasks. And one task
    // for each rank goes out whatever its size.
    int64_t pool = min_size(min_size(all_tasks, size_mul(ring_tasks(cluster->ranks), largest_task)),
                            max_size(size_add(2 * ring, shared), size_mul(cluster->ranks, largest_task)));
    // The buffers are gone by the time that problems stream.
    int64_t data = min_size(max_size(size_add(pool, batch_work), streamed_work),
                            size_add(cluster->host_memory, beside_limit));
    int64_t program = (cluster->on_gpu ? GPU_PROGRAM_BYTES : CPU_PROGRAM_BYTES) +
                      cluster->threads * THREAD_BYTES + count * JOB_BYTES;
    peak.buffers = min_size(min_size(pool, ring), max_size(data - streamed_work, 0));
    peak.host = size_add(data, size_add(cache, program));
    peak.gpu = cluster->on_gpu ? peak.gpu : 0;
    return peak;
}

static struct strbuf describe_memory(struct peak peak) {
    struct strbuf text = strbuf_bytes(peak.host);
    if (peak.gpu > 0)
        strbuf_append(&text, " on the host and %s on the GPU", strbuf_bytes(peak.gpu).text);
    return text;
}

static void list_job(const struct forecast *forecast, int64_t index) {
    const struct job_record *record = &forecast->problems->jobs[index];
    struct peak peak = peak_of(forecast, index, 1);
    report_info("%s: %s, %s, order %s", record->path, record->schema->kind,
                strbuf_count(record->job.count, "problem").text, record->job.column_major ? "F" : "C");
    list_fields(record);
    report_info("  size     %s of inputs, %s of results", strbuf_bytes(job_all_input_bytes(record)).text,
                strbuf_bytes(job_result_bytes(record)).text);
    report_info("  run      in %s; memory per rank %s%s",
                plan_describe_division(&forecast->plans[index], forecast->cluster.ranks).text,
                describe_memory(peak).text, peak.is_open_ended ? ", and more for hard problems" : "");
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
        input_bytes = size_add(input_bytes, job_all_input_bytes(record));
        result_bytes = size_add(result_bytes, job_result_bytes(record));
    }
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
        struct peak peak = peak_of(forecast, i, 1);
        int64_t bytes = size_add(peak.host, peak.gpu);
        hungriest = bytes > most ? i : hungriest;
        most = max_size(most, bytes);
    }
    return forecast->problems->jobs[hungriest].path;
}

static void report_memory(const struct forecast *forecast) {
    const struct cluster *cluster = &forecast->cluster;
    struct peak peak = peak_of(forecast, 0, forecast->problems->job_count);
    report_info("assuming: %s on %s, with %s and %s each", strbuf_count(cluster->ranks, "rank").text,
                cluster->on_gpu ? "GPUs" : "CPUs", strbuf_count(cluster->threads, "thread").text,
                forecast->memory_limit ? strbuf_bytes(forecast->memory_limit).text : "enough memory");
    report_info("memory per rank: up to %s", describe_memory(peak).text);
    report_info("  on the host, %s of buffers and a working set of %s", strbuf_bytes(peak.buffers).text,
                strbuf_bytes(peak.host - peak.buffers).text);
    if (forecast->problems->job_count > 1)
        report_info("  the job that takes most is %s", hungriest_job(forecast));
    if (peak.is_open_ended)
        report_info("  a hard search or proof takes more, which only the rank's memory or "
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
