#include "cli/import/job.h"

#include "jobs/common/tools/tools.h"
#include "util/stop.h"

#include <string.h>

int import_input(const struct schema *schema, const char *name) {
    for (int i = 0; schema->inputs[i].name; i++)
        if (name ? strcmp(schema->inputs[i].name, name) == 0 : schema->inputs[i].parameter)
            return i;
    return -1;
}

struct job_record import_record(const struct import_file *file, char *job_path) {
    const struct import_setup *setup = file->setup;
    struct job_record record = setup->record;
    record.file = file->path;
    record.path = job_path;
    record.job.count = 1;
    if (setup->parameter_count == 0)
        return record;
    int input = import_input(record.schema, NULL);
    struct source *source = &record.sources[input];
    *source = (struct source){.present = true,
                              .type = record.schema->inputs[input].parameter_limit > INT64_MAX ? DTYPE_U64
                                                                                               : DTYPE_I64,
                              .axes = setup->parameter_count > 1,
                              .shape = {setup->parameter_count}};
    for (int64_t i = 0; i < setup->parameter_count; i++)
        source->largest = setup->parameters[i] > source->largest ? setup->parameters[i] : source->largest;
    return record;
}

static bool has_room(const struct import_file *file, const struct job_record *record) {
    struct import_target *target = file->target;
    int64_t bytes = 0;
    for (int i = 0; i < MAX_INPUTS; i++)
        bytes = size_add(bytes, source_bytes(&record->sources[i]));
    if (target->is_broken || problem_writer_has_room(target->writer, bytes))
        return true;
    target->is_broken = true;
    return report_error("%s: takes %s, since a problem file stores every zero", file->path,
                        strbuf_bytes(bytes).text);
}

// It shows how the first files were understood.
static void describe_job(const struct import_file *file, const struct job_record *record) {
    enum { MOST_DESCRIBED = 20 };
    struct strbuf inputs = {""};
    for (int i = 0; i < MAX_INPUTS; i++) {
        const struct source *source = &record->sources[i];
        if (source->present)
            strbuf_append(&inputs, ", %s%s%s", record->schema->inputs[i].name, source->axes ? " " : "",
                          source->axes ? strbuf_shape(source->axes, source->shape).text : "");
    }
    if (file->target->outcome->jobs < MOST_DESCRIBED)
        report_info("%s (%s) -> %s: %s%s", file->path, format_choices[file->format], record->path,
                    record->schema->kind, inputs.text);
    else if (file->target->outcome->jobs == MOST_DESCRIBED)
        report_info("...");
}

bool import_begin_job(const struct import_file *file, struct job_record *record,
                      struct problem_dataset datasets[MAX_INPUTS]) {
    struct import_target *target = file->target;
    struct problem_writer *writer = target->writer;
    if (!file->kind->validate(record))
        return file->is_kind_assumed &&
               report_error("%s: was taken for %s; --kind names another", file->path, record->schema->kind);
    if (!has_room(file, record))
        return false;
    if (!target->is_sound)
        return true;
    describe_job(file, record);
    const char *slash = strrchr(file->path, '/');
    bool is_written = problem_writer_begin_job(writer, record) &&
                      problem_writer_text(writer, "user_file", slash ? slash + 1 : file->path);
    for (int i = 0; is_written && i < MAX_INPUTS; i++) {
        const struct source *source = &record->sources[i];
        const struct input_field *field = &record->schema->inputs[i];
        if (source->present)
            is_written = problem_writer_dataset(writer, field->name, source->type, source->axes,
                                                source->shape, &datasets[i]) &&
                         (!field->parameter ||
                          problem_writer_run(writer, &datasets[i], 0, file->setup->parameter_count,
                                             file->setup->parameters));
    }
    target->is_broken = !is_written;
    target->outcome->jobs++;
    target->outcome->problems += record->job.count;
    return is_written;
}

// A new dataset is all zeros, so the stretches of a sparse matrix without entries need no writing.
static bool write_matrix(struct import_target *target, const struct problem_dataset *dataset,
                         const struct parsed_matrix *matrix) {
    enum { STRETCH = 4096 };
    union number numbers[STRETCH];
    int64_t elements = matrix->rows * matrix->cols;
    for (int64_t first = 0; (first = parsed_matrix_skip_zeros(matrix, first)) < elements; first += STRETCH) {
        int64_t count = min_size(STRETCH, elements - first);
        parsed_matrix_fill(matrix, first, count, numbers);
        target->is_broken = !problem_writer_run(target->writer, dataset, first, count, numbers);
        if (target->is_broken || stop_is_requested())
            return false;
    }
    return true;
}

static struct source source_of(const struct parsed_matrix *matrix) {
    return (struct source){
        .present = true, .type = matrix->store.type, .axes = 2, .shape = {matrix->rows, matrix->cols}};
}

bool import_matrices(const struct import_file *file, const struct parsed_matrix *first,
                     const struct parsed_matrix *second) {
    const struct importer *importer = tools_of(file->kind)->importer;
    struct job_record record = import_record(file, file->job_path);
    int first_input = import_input(record.schema, importer->input);
    int second_input = second ? import_input(record.schema, importer->second_input) : -1;
    record.sources[first_input] = source_of(first);
    if (second)
        record.sources[second_input] = source_of(second);
    importer->shape(&record.sources[first_input],
                    second ? &record.sources[second_input] : &(struct source){0}, &record);
    struct problem_dataset datasets[MAX_INPUTS];
    if (!import_begin_job(file, &record, datasets))
        return false;
    return !file->target->is_sound ||
           (write_matrix(file->target, &datasets[first_input], first) &&
            (!second || write_matrix(file->target, &datasets[second_input], second)));
}
