// Instances of one size make one batch.
#include "cli/import/job.h"

#include "jobs/common/tools/tools.h"
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct item_job {
    const struct items *items;
    const struct instance *instances;
    int64_t count;
    bool is_batch;
};

// An attribute reaches the results, and each row of their table, so it suits only a lone instance.
static bool write_names(struct problem_writer *writer, const struct item_job *job) {
    char **names = calloc((size_t)job->count, sizeof *names);
    bool has_all = names != NULL;
    for (int64_t i = 0; has_all && i < job->count; i++) {
        names[i] = strndup(job->instances[i].name.start, (size_t)slice_length(job->instances[i].name));
        has_all = names[i] != NULL;
    }
    bool is_written = !has_all        ? report_error("there is not enough memory for the instances' names")
                      : job->is_batch ? problem_writer_texts(writer, "user_names", job->count, names)
                                      : problem_writer_text(writer, "user_name", names[0]);
    for (int64_t i = 0; names && i < job->count; i++)
        free(names[i]);
    free(names);
    return is_written;
}

static bool write_optima(struct problem_writer *writer, const struct item_job *job) {
    struct problem_dataset dataset;
    bool is_written =
        problem_writer_dataset(writer, "user_optimum", DTYPE_I64, job->is_batch, &job->count, &dataset);
    for (int64_t i = 0; is_written && i < job->count; i++)
        is_written = problem_writer_run(writer, &dataset, i, 1, &job->instances[i].optimum);
    return is_written;
}

static bool write_items(struct problem_writer *writer, const struct problem_dataset *dataset,
                        const struct number_store *store, const struct item_job *job) {
    int64_t length = job->instances->count;
    bool is_written = true;
    for (int64_t i = 0; is_written && length > 0 && i < job->count; i++)
        is_written =
            problem_writer_run(writer, dataset, i * length, length, store->numbers + job->instances[i].first);
    return is_written;
}

static bool import_item_job(const struct import_file *file, char *job_path, const struct item_job *job) {
    struct job_record record = import_record(file, job_path);
    int values = import_input(record.schema, tools_of(file->kind)->importer->values_input);
    int weights = import_input(record.schema, tools_of(file->kind)->importer->weights_input);
    int capacity = import_input(record.schema, NULL);
    bool keeps_capacities = file->setup->parameter_count == 0;
    struct source source = {.present = true, .type = DTYPE_I64, .axes = job->is_batch, .shape = {job->count}};
    for (int64_t i = 0; i < job->count; i++)
        source.largest = (uint64_t)max_size((int64_t)source.largest, job->instances[i].capacity);
    if (keeps_capacities)
        record.sources[capacity] = source;
    source.shape[source.axes++] = job->instances->count;
    record.sources[values] = record.sources[weights] = source;

    struct problem_dataset datasets[MAX_INPUTS];
    if (!import_begin_job(file, &record, datasets))
        return false;
    if (!file->target->is_sound)
        return true;
    struct problem_writer *writer = file->target->writer;
    bool is_written = write_items(writer, &datasets[values], &job->items->values, job) &&
                      write_items(writer, &datasets[weights], &job->items->weights, job);
    for (int64_t i = 0; is_written && keeps_capacities && i < job->count; i++)
        is_written = problem_writer_run(writer, &datasets[capacity], i, 1, &job->instances[i].capacity);
    if (is_written && job->items->is_named) // an optimum holds only for its own capacity
        is_written = write_names(writer, job) && (!keeps_capacities || write_optima(writer, job));
    file->target->is_broken = !is_written;
    return is_written;
}

// Names lie in the text, so they keep the file's order.
static int compare_instances(const void *left, const void *right) {
    const struct instance *a = left;
    const struct instance *b = right;
    int64_t difference = a->count != b->count ? a->count - b->count : a->name.start - b->name.start;
    return (difference > 0) - (difference < 0);
}

bool import_items(const struct import_file *file, struct items *items) {
    struct instance *instances = items->instances;
    if (items->count == 1)
        return import_item_job(file, file->job_path, &(struct item_job){items, instances, 1, false});
    bool sweeps_each = file->setup->parameter_count > 1; // a job has only one batch axis
    if (!sweeps_each)
        qsort(instances, (size_t)items->count, sizeof *instances, compare_instances);
    int digits = snprintf(NULL, 0, "%" PRId64, items->count - 1);
    bool is_imported = true;
    for (int64_t first = 0, end; is_imported && first < items->count; first = end) {
        end = first + 1;
        while (!sweeps_each && end < items->count && instances[end].count == instances[first].count)
            end++;
        struct strbuf part = sweeps_each ? strbuf_format("/%0*" PRId64, digits, first)
                                         : strbuf_format("/n=%" PRId64, instances[first].count);
        char path[PATH_MAX + sizeof part];
        snprintf(path, sizeof path, "%s%s", file->job_path, end - first < items->count ? part.text : "");
        is_imported = import_item_job(
            file, path, &(struct item_job){items, instances + first, end - first, !sweeps_each});
    }
    return is_imported;
}
