// Making jobs of what a text file holds.
#include "cli/import/import.h"
#include "util/stop.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

// The kind's options, and its parameter if the flags give that.
static struct job_record import_record(const struct import_file *file, char *job_path) {
    const struct number_list *parameters = file->parameters;
    struct job_record record = *file->record;
    record.file = file->path;
    record.path = job_path;
    record.job.count = 1;
    if (parameters->count == 0)
        return record;
    int input = input_named(record.schema, NULL);
    struct source *source = &record.sources[input];
    *source = (struct source){.present = true,
                              .type = record.schema->inputs[input].parameter_limit > INT64_MAX ? DTYPE_U64
                                                                                               : DTYPE_I64,
                              .axes = parameters->count > 1,
                              .shape = {parameters->count}};
    for (int64_t i = 0; i < parameters->count; i++)
        source->largest = parameters->values[i] > source->largest ? parameters->values[i] : source->largest;
    return record;
}

static bool has_room(const struct import_file *file, const struct job_record *record) {
    struct import_target *target = file->target;
    int64_t bytes = 0;
    for (int i = 0; i < MAX_INPUTS; i++)
        bytes = size_add(bytes, source_bytes(&record->sources[i]));
    if (target->is_broken || problem_writer_has_room(target->file->writer, bytes))
        return true;
    target->is_broken = true;
    return report_error("%s: takes %s, since a problem file stores every zero", file->path,
                        strbuf_bytes(bytes).text);
}

// It shows how the first files were understood.
static void describe_job(const struct import_file *file, const struct job_record *record) {
    struct strbuf inputs = {""};
    for (int i = 0; i < MAX_INPUTS; i++) {
        const struct source *source = &record->sources[i];
        if (source->present)
            strbuf_append(&inputs, ", %s%s%s", record->schema->inputs[i].name, source->axes ? " " : "",
                          source->axes ? strbuf_shape(source->axes, source->shape).text : "");
    }
    if (file->target->file->jobs < MOST_DESCRIBED)
        report_info("%s (%s) -> %s: %s%s", file->path, format_choices[file->format], record->path,
                    record->schema->kind, inputs.text);
    else if (file->target->file->jobs == MOST_DESCRIBED)
        report_info("...");
}

// Validates the record as a run will. If the target is sound, it then makes the job's group, a dataset for
// each source, and the parameters that the flags give.
static bool import_begin_job(const struct import_file *file, struct job_record *record,
                             struct problem_dataset datasets[MAX_INPUTS]) {
    struct import_target *target = file->target;
    struct problem_writer *writer = target->file->writer;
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
            is_written =
                problem_writer_dataset(writer, field->name, source->type, source->axes, source->shape,
                                       &datasets[i]) &&
                (!field->parameter || problem_writer_run(writer, &datasets[i], 0, file->parameters->count,
                                                         file->parameters->values));
    }
    target->is_broken = !is_written;
    target->file->jobs++;
    target->file->problems += record->job.count;
    return is_written;
}

static bool write_big(struct import_target *target, const struct problem_dataset *dataset,
                      const struct parsed_matrix *matrix) {
    enum { STRETCH = 4096 };
    union number places[STRETCH];
    int64_t size = dtype_size(dataset->type);
    int64_t step = clamp_size(MIB / size, 1, STRETCH);
    char *texts = malloc((size_t)(step * size));
    bool is_written = texts || report_error("there is not enough memory for the numbers' text");
    for (int64_t first = 0, elements = matrix->rows * matrix->cols; is_written && first < elements;
         first += step) {
        int64_t count = min_size(step, elements - first);
        parsed_matrix_fill(matrix, first, count, places);
        for (int64_t i = 0; i < count; i++)
            big_format(texts + i * size, dataset->type, matrix->store.bigs[places[i].integer]);
        target->is_broken = !problem_writer_run(target->file->writer, dataset, first, count, texts);
        is_written = !target->is_broken && !stop_is_requested();
    }
    free(texts);
    return is_written;
}

// A new dataset is all zeros, so the stretches of a sparse matrix without entries need no writing.
static bool write_matrix(struct import_target *target, const struct problem_dataset *dataset, int64_t offset,
                         const struct parsed_matrix *matrix) {
    if (dtype_is_text(dataset->type))
        return write_big(target, dataset, matrix);
    enum { STRETCH = 4096 };
    union number numbers[2 * STRETCH];
    bool widens = dtype_is_complex(dataset->type) && !matrix->is_complex;
    int64_t elements = matrix->rows * matrix->cols;
    for (int64_t first = 0; (first = parsed_matrix_skip_zeros(matrix, first)) < elements; first += STRETCH) {
        int64_t count = min_size(STRETCH, elements - first);
        parsed_matrix_fill(matrix, first, count, numbers);
        for (int64_t i = count - 1; widens && i >= 0; i--) {
            numbers[2 * i] = numbers[i];
            numbers[2 * i + 1].real = 0;
        }
        target->is_broken =
            !problem_writer_run(target->file->writer, dataset, offset + first, count, numbers);
        if (target->is_broken || stop_is_requested())
            return false;
    }
    return true;
}

// Likewise, with the lowest bit of each integer.
static bool write_packed(struct import_target *target, const struct problem_dataset *dataset,
                         const struct parsed_matrix *matrix) {
    enum { STRETCH = 512 };
    union number numbers[STRETCH];
    int64_t elements = matrix->rows * matrix->cols;
    for (int64_t first = 0, count; (first = parsed_matrix_skip_zeros(matrix, first)) < elements;
         first += count) {
        int64_t byte = first % matrix->cols / 8;
        int64_t row = first / matrix->cols;
        first = row * matrix->cols + 8 * byte;
        count = min_size(STRETCH, matrix->cols - 8 * byte);
        parsed_matrix_fill(matrix, first, count, numbers);
        uint8_t bytes[STRETCH / 8] = {0};
        for (int64_t j = 0; j < count && matrix->store.type == DTYPE_TEXT; j++)
            numbers[j].bits = (uint64_t)mpz_odd_p(matrix->store.bigs[numbers[j].integer]);
        for (int64_t j = 0; j < count; j++)
            bytes[j / 8] |= (uint8_t)((numbers[j].bits & 1) << (7 - j % 8));
        target->is_broken = !problem_writer_run(target->file->writer, dataset, row * dataset->cols + byte,
                                                ceil_div(count, 8), bytes);
        if (target->is_broken || stop_is_requested())
            return false;
    }
    return true;
}

// Moves the source to the packed input, whose number it returns.
static int pack_source(struct job_record *record, int input, const char *name) {
    int packed = input_named(record->schema, name);
    int option = 0;
    while (!record->schema->options[option].beside)
        option++;
    const int64_t *shape = record->sources[input].shape;
    record->job.options[option] = shape[1];
    record->option_given[option] = true;
    record->sources[packed] = (struct source){
        .present = true, .type = DTYPE_U8, .axes = 2, .shape = {shape[0], ceil_div(shape[1], 8)}};
    record->sources[input] = (struct source){0};
    return packed;
}

static struct source source_of(const struct parsed_matrix *matrix) {
    return (struct source){.present = true,
                           .type = matrix->is_complex ? DTYPE_C128 : number_store_type(&matrix->store),
                           .axes = 2,
                           .shape = {matrix->rows, matrix->cols}};
}

// Even a single row keeps its two axes, so that no column meets its neighbour.
static void work_down_columns(struct job_record *record, const char *axis_option, int input,
                              const struct parsed_matrix *matrix) {
    int option = 0;
    while (strcmp(record->schema->options[option].name, axis_option) != 0)
        option++;
    if (record->option_given[option])
        return;
    record->sources[input] = source_of(matrix);
    record->option_given[option] = true;
    record->job.options[option] = 0;
}

bool import_matrices(const struct import_file *file, const struct parsed_matrix *first,
                     const struct parsed_matrix *second) {
    const struct importer *importer = tools_of(file->kind)->importer;
    struct job_record record = import_record(file, file->job_path);
    int first_input = input_named(record.schema, importer->input);
    int second_input = second ? input_named(record.schema, importer->second_input) : -1;
    record.sources[first_input] = source_of(first);
    if (second)
        record.sources[second_input] = source_of(second);
    importer->shape(&record.sources[first_input],
                    second ? &record.sources[second_input] : &(struct source){0}, &record);
    if (importer->axis_option && first->has_header && first->cols > 1)
        work_down_columns(&record, importer->axis_option, first_input, first);
    bool packs = importer->packed_input && file->parameters->count == 1 && file->parameters->values[0] == 2;
    if (packs)
        first_input = pack_source(&record, first_input, importer->packed_input);
    struct problem_dataset datasets[MAX_INPUTS];
    if (!import_begin_job(file, &record, datasets))
        return false;
    return !file->target->is_sound ||
           ((packs ? write_packed(file->target, &datasets[first_input], first)
                   : write_matrix(file->target, &datasets[first_input], 0, first)) &&
            (!second || write_matrix(file->target, &datasets[second_input], 0, second)));
}

bool import_family(const struct import_file *file, const struct parsed_matrix *terms, int term_count,
                   const struct parsed_matrix *coefficients, const struct parsed_matrix *second) {
    const struct importer *importer = tools_of(file->kind)->importer;
    struct job_record record = import_record(file, file->job_path);
    int terms_input = input_named(record.schema, importer->terms_input);
    int coefficients_input = input_named(record.schema, importer->coefficients_input);
    int second_input = input_named(record.schema, importer->second_input);
    struct source *stack = &record.sources[terms_input];
    *stack = (struct source){
        .present = true, .type = DTYPE_F64, .axes = 3, .shape = {term_count, terms->rows, terms->cols}};
    for (int t = 0; t < term_count; t++)
        stack->type = terms[t].is_complex ? DTYPE_C128 : stack->type;
    record.sources[coefficients_input] = source_of(coefficients);
    if (second)
        record.sources[second_input] = source_of(second);
    import_shape_family(stack, &record.sources[coefficients_input], &record.sources[second_input], &record);
    struct problem_dataset datasets[MAX_INPUTS];
    bool is_written = import_begin_job(file, &record, datasets);
    for (int t = 0; is_written && t < term_count; t++)
        is_written =
            write_matrix(file->target, &datasets[terms_input], t * terms->rows * terms->cols, &terms[t]);
    return is_written && write_matrix(file->target, &datasets[coefficients_input], 0, coefficients) &&
           (!second || write_matrix(file->target, &datasets[second_input], 0, second));
}

// Instances of one size make one batch.
struct item_job {
    const struct items *items;
    const struct instance *instances;
    int64_t count;
    bool is_batch;
    const struct parsed_matrix *second; // which they share, or NULL
};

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
    int values = input_named(record.schema, tools_of(file->kind)->importer->values_input);
    int weights = input_named(record.schema, tools_of(file->kind)->importer->weights_input);
    int capacity = input_named(record.schema, NULL);
    bool keeps_capacities = file->parameters->count == 0;
    struct source source = {.present = true, .type = DTYPE_I64, .axes = job->is_batch, .shape = {job->count}};
    for (int64_t i = 0; i < job->count; i++)
        source.largest = (uint64_t)max_size((int64_t)source.largest, job->instances[i].capacity);
    if (keeps_capacities)
        record.sources[capacity] = source;
    source.shape[source.axes++] = job->instances->count;
    record.sources[values] = record.sources[weights] = source;
    record.sources[values].type = job->items->values.type;
    record.sources[values].magnitudes.has_fractions = job->items->values.type == DTYPE_F64;

    int second = input_named(record.schema, tools_of(file->kind)->importer->second_input);
    if (job->second) {
        record.sources[second] = source_of(job->second);
        import_shape_vectors(&record.sources[second], &(struct source){0}, &record);
    }
    if (job->second && (record.sources[second].axes > 1 || dtype_is_text(record.sources[second].type)))
        return job_error(&record, record.schema->inputs[second].name,
                         "must be one row or column of integers below 2^63");

    struct problem_dataset datasets[MAX_INPUTS];
    if (!import_begin_job(file, &record, datasets))
        return false;
    if (!file->target->is_sound)
        return true;
    struct problem_writer *writer = file->target->file->writer;
    bool is_written = write_items(writer, &datasets[values], &job->items->values, job) &&
                      write_items(writer, &datasets[weights], &job->items->weights, job) &&
                      (!job->second || write_matrix(file->target, &datasets[second], 0, job->second));
    for (int64_t i = 0; is_written && keeps_capacities && i < job->count; i++)
        is_written = problem_writer_run(writer, &datasets[capacity], i, 1, &job->instances[i].capacity);
    if (is_written && job->items->weight_scale > 1)
        is_written = problem_writer_integer(writer, "user_weight_scale", job->items->weight_scale);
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

static bool import_instances(const struct import_file *file, struct items *items,
                             const struct parsed_matrix *second) {
    struct instance *instances = items->instances;
    if (items->count == 1)
        return import_item_job(file, file->job_path, &(struct item_job){items, instances, 1, false, second});
    bool sweeps_each = file->parameters->count > 1;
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
            file, path, &(struct item_job){items, instances + first, end - first, !sweeps_each, second});
    }
    return is_imported;
}

// The capacities that the flags give are scaled as the file's weights were.
bool import_items(const struct import_file *file, struct items *items, const struct parsed_matrix *second) {
    struct number_list capacities = *file->parameters;
    uint64_t *scaled = calloc((size_t)capacities.count + 1, sizeof *scaled);
    bool is_imported = scaled || report_error("there is not enough memory for the capacities");
    uint64_t factor = (uint64_t)items->weight_scale;
    for (unsigned place = 0; place < capacities.decimals; place++)
        factor /= 10;
    for (int64_t i = 0; scaled && is_imported && i < capacities.count; i++) {
        uint128 product = (uint128)capacities.values[i] * factor;
        scaled[i] = (uint64_t)product;
        is_imported =
            product <= INT64_MAX || report_error("%s: has weights with decimals, and --capacity reaches 2^63 "
                                                 "when it is scaled like them; round them",
                                                 file->path);
    }
    capacities.values = scaled;
    struct import_file with_scaled = *file;
    with_scaled.parameters = &capacities;
    is_imported = scaled && is_imported && import_instances(&with_scaled, items, second);
    free(scaled);
    return is_imported;
}
