// One file at a time is read, checked and added to the draft.
#include "cli/import/import.h"
#include "util/report.h"
#include "util/spelling.h"
#include "util/stop.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct loaded_text {
    struct file_bytes file;
    struct text text;
    bool is_sound;
};

// A flag that is given, and that the kind has no use for; or NULL.
static const char *stray_flag(const struct import_request *request, const struct kind *kind) {
    const struct flag *flags = flags_of(&import_command, kind);
    for (int i = 0; i < request->kept.count; i++)
        if (!flag_named(flags, request->kept.flags[i].name.text))
            return request->kept.flags[i].name.text;
    if (request->coefficients && !tools_of(kind)->importer->coefficients_input)
        return "--coefficients";
    return request->second_files.count > 0 && !tools_of(kind)->importer->second_input ? "--b" : NULL;
}

static bool parameters_suit(const struct number_list *list, const struct kind *kind) {
    const char *(*fault_of)(uint64_t) = tools_of(kind)->importer->parameter_fault;
    for (int64_t i = 0; i < list->count; i++) {
        const struct input_field *field = &kind->schema.inputs[input_named(&kind->schema, NULL)];
        const char *needed = fault_of ? fault_of(list->values[i]) : NULL;
        if (needed || list->values[i] > field->parameter_limit)
            return report_error(
                "--%s has %" PRIu64 ", but %s needs %s", field->name, list->values[i], kind->schema.kind,
                needed ? needed : strbuf_format("at most %" PRIu64, field->parameter_limit).text);
    }
    return true;
}

static bool apply_flags(const struct import_request *request, const struct kind *kind,
                        struct job_record *record) {
    const char *stray = stray_flag(request, kind);
    if (stray)
        return report_error("%s is not a flag of %s; see quintet import --help", stray, kind->schema.kind);
    const char *second = tools_of(kind)->importer->second_input;
    bool is_sound =
        !second || request->second_files.count > 0 ||
        kind->schema.inputs[input_named(&kind->schema, second)].optional ||
        report_error("%s needs its input %s from a second file, as --b FILE", kind->schema.kind, second);
    is_sound &= parameters_suit(&request->parameters, kind);
    return kept_flags_apply(&request->kept, record) && is_sound;
}

// NULL if the flags are wrong for the kind, which is reported the first time.
static const struct job_record *record_for(const struct import_request *request, struct import_target *target,
                                           const struct kind *kind) {
    int index = choice_index(kind_names(), kind->schema.kind);
    struct import_setup *setup = &target->setups[index];
    if (!setup->record.schema) {
        setup->record = (struct job_record){.schema = &kind->schema, .job.kind = index};
        setup->is_sound = apply_flags(request, kind, &setup->record);
    }
    return setup->is_sound ? &setup->record : NULL;
}

static bool can_take(const struct kind *kind, enum text_format format) {
    return format == FORMAT_TABLE ||
           (format == FORMAT_ITEM_LISTS) == (tools_of(kind)->importer->values_input != NULL);
}

// The format's usual kind, unless the flags belong to another that can take it.
static const struct kind *choose_kind(const struct import_request *request, enum text_format format) {
    enum import_content content = format == FORMAT_SMS || format == FORMAT_ALIST || format == FORMAT_BITS
                                      ? CONTENT_EXACT_MATRIX
                                  : format == FORMAT_ITEM_LISTS ? CONTENT_ITEMS
                                                                : CONTENT_MATRIX;
    const struct kind *const *usual = kinds;
    while (tools_of(*usual)->importer->default_for != content)
        usual++;
    if (request->kind || !stray_flag(request, *usual))
        return request->kind ? request->kind : *usual;
    for (const struct kind *const *kind = kinds; *kind; kind++)
        if (can_take(*kind, format) && !stray_flag(request, *kind))
            return *kind;
    return *usual;
}

static void load(const struct import_request *request, const char *out, const char *path, bool is_second,
                 struct loaded_text *loaded) {
    struct file_bytes *file = &loaded->file;
    loaded->is_sound = false;
    if (!file_load(file, path, request->encoding != NULL))
        return;
    const struct foreign_format *format = foreign_format_of(file);
    struct handover handover = {out, choose_kind(request, FORMAT_TABLE), &request->parameters, is_second};
    loaded->is_sound = (!format || refuse_foreign(&handover, file, format)) &&
                       (!request->encoding || file_decode(file, request->encoding)) &&
                       text_start(&loaded->text, path, file->bytes, file->size);
}

// Returns false. Such bytes often do no harm, in a header or a comment.
static bool doubt_encoding(const struct file_bytes *file) {
    return !file_is_utf8(file) &&
           report_error("%s: is not UTF-8; if that is the cause, give its --encoding, such as cp1252",
                        file->path);
}

static enum format_hint hint_of(const struct import_request *request) {
    if (!request->kind && request->parameters.count == 0 && request->second_files.count == 0 &&
        !stray_flag(request, choose_kind(request, FORMAT_ITEM_LISTS)))
        return HINT_NONE;
    if (!tools_of(choose_kind(request, FORMAT_TABLE))->importer->values_input)
        return HINT_MATRIX;
    return request->parameters.count > 0 ? HINT_CAPACITY_IS_GIVEN : HINT_ITEMS;
}

static bool has_parameter(const struct import_request *request, const struct import_file *file,
                          bool is_in_file) {
    const struct schema *schema = &file->kind->schema;
    int input = input_named(schema, NULL);
    return input < 0 || is_in_file || file->parameters->count > 0 ||
           kept_flags_waive(&request->kept, schema, schema->inputs[input].name) ||
           report_error("%s: has no %s, which %s needs; give --%s%s", file->path, schema->inputs[input].name,
                        schema->kind, schema->inputs[input].name,
                        schema->inputs[input].waiver ? ", or --ring integers" : "");
}

static void describe_omissions(const struct import_file *file, const struct omissions *omissions,
                               const char *path) {
    if (file->target->is_sound && file->target->file->jobs <= MOST_DESCRIBED)
        omissions_report(omissions, path);
}

// The fault of a second file that all share is reported once.
static bool read_second(const struct import_request *request, const struct import_file *file,
                        struct loaded_text *second, int64_t rows, struct parsed_matrix *matrix) {
    const struct importer *importer = tools_of(file->kind)->importer;
    struct matrix_request wanted = {importer->need, true,
                                    .rows = importer->shape == import_shape_system ? rows : 0,
                                    .may_be_complex = importer->takes_complex};
    struct text_settings settings = request->settings;
    settings.format = request->second_format;
    settings.is_second = true;
    settings.columns = NULL;
    struct text text = second->text;
    second->is_sound = second->is_sound && (read_matrix(&text, find_format(text, &settings, HINT_MATRIX),
                                                        &settings, wanted, matrix) ||
                                            doubt_encoding(&second->file));
    return second->is_sound;
}

static bool import_as_items(const struct import_request *request, const struct import_file *file,
                            struct text *text, struct loaded_text *second) {
    struct parsed_matrix counts = {0};
    struct items items = items_start();
    bool is_imported = read_items(text, file->format, &request->settings, &items) &&
                       has_parameter(request, file, items.has_capacities) &&
                       (!second || read_second(request, file, second, 0, &counts)) &&
                       import_items(file, &items, second ? &counts : NULL);
    if (is_imported)
        describe_omissions(file, &items.omissions, file->path);
    if (is_imported && second)
        describe_omissions(file, &counts.omissions, second->text.path);
    parsed_matrix_free(&counts);
    items_free(&items);
    return is_imported;
}

static bool import_as_matrices(const struct import_request *request, const struct import_file *file,
                               struct text *text, struct loaded_text *second) {
    const struct importer *importer = tools_of(file->kind)->importer;
    struct parsed_matrix matrices[2] = {0};
    bool is_imported =
        read_matrix(text, file->format, &request->settings,
                    (struct matrix_request){importer->need, importer->takes_vectors, importer->is_square,
                                            .may_be_items = hint_of(request) == HINT_NONE,
                                            .may_be_complex = importer->takes_complex},
                    &matrices[0]);
    is_imported &=
        !second || read_second(request, file, second, is_imported ? matrices[0].rows : 0, &matrices[1]);
    is_imported = is_imported && has_parameter(request, file, false) &&
                  import_matrices(file, &matrices[0], second ? &matrices[1] : NULL);
    for (int i = 0; is_imported && i <= (second != NULL); i++)
        describe_omissions(file, &matrices[i].omissions, (i == 0 ? text : &second->text)->path);
    parsed_matrix_free(&matrices[0]);
    parsed_matrix_free(&matrices[1]);
    return is_imported;
}

static bool import_text(const struct import_request *request, struct import_file *file, struct text *text,
                        struct loaded_text *second) {
    file->format = find_format(*text, &request->settings, hint_of(request));
    file->kind = choose_kind(request, file->format);
    file->is_kind_assumed = !request->kind;
    file->record = record_for(request, file->target, file->kind);
    if (!file->record)
        return false;
    return tools_of(file->kind)->importer->values_input ? import_as_items(request, file, text, second)
                                                        : import_as_matrices(request, file, text, second);
}

static void import_each(const struct import_request *request, struct import_target *target, char **names) {
    struct loaded_text second = {0};
    for (int i = 0; i < request->file_count && !stop_is_requested(); i++) {
        struct import_file file = {target, &request->parameters, request->files[i], names[i]};
        struct loaded_text first = {0};
        load(request, target->file->path, file.path, false, &first);
        if (i < request->second_files.count) {
            free(second.file.bytes);
            load(request, target->file->path, request->second_files.items[i], true, &second);
        }
        if (!first.is_sound ||
            (!import_text(request, &file, &first.text, request->second_files.count ? &second : NULL) &&
             !doubt_encoding(&first.file)))
            target->is_sound = false;
        free(first.file.bytes);
        stage_reach(i + 1);
    }
    free(second.file.bytes);
}

// Reads one of a family's files. Its coefficients are a table, unless a banner says otherwise.
static bool read_for_family(const struct import_request *request, struct import_file *file, const char *path,
                            bool is_term, struct parsed_matrix *matrix) {
    const struct importer *importer = tools_of(file->kind)->importer;
    struct loaded_text loaded = {0};
    load(request, file->target->file->path, path, false, &loaded);
    struct text_settings settings = request->settings;
    if (is_term)
        settings.columns = NULL;
    else if (loaded.is_sound)
        file->format = settings.format = is_matrix_market(loaded.text) ? FORMAT_MATRIX_MARKET : FORMAT_TABLE;
    struct matrix_request wanted = {importer->need, !is_term && request->file_count == 1, is_term,
                                    .may_be_complex = importer->takes_complex};
    bool is_read =
        loaded.is_sound && (read_matrix(&loaded.text, find_format(loaded.text, &settings, HINT_MATRIX),
                                        &settings, wanted, matrix) ||
                            doubt_encoding(&loaded.file));
    if (is_read)
        describe_omissions(file, &matrix->omissions, path);
    free(loaded.file.bytes);
    return is_read;
}

static bool read_terms(const struct import_request *request, struct import_file *file,
                       struct parsed_matrix *terms) {
    bool are_read = true;
    for (int t = 0; t < request->file_count && !stop_is_requested(); t++) {
        are_read &= read_for_family(request, file, request->files[t], true, &terms[t]);
        if (are_read && (terms[t].rows != terms->rows || terms[t].cols != terms->cols))
            are_read = report_error("%s: is %" PRId64 " x %" PRId64 ", but %s is %" PRId64 " x %" PRId64
                                    "; all terms need one size",
                                    request->files[t], terms[t].rows, terms[t].cols, request->files[0],
                                    terms->rows, terms->cols);
        stage_reach(t + 1);
    }
    return are_read && !stop_is_requested();
}

static bool import_as_family(const struct import_request *request, struct import_target *target, char *name) {
    struct import_file file = {target, &request->parameters, request->coefficients, name,
                               .kind = choose_kind(request, FORMAT_TABLE)};
    file.record = record_for(request, target, file.kind);
    if (!file.record)
        return false;
    struct parsed_matrix *terms = calloc((size_t)request->file_count, sizeof *terms);
    if (!terms)
        return report_error("there is not enough memory for the list of files");
    struct parsed_matrix coefficients = {0};
    struct parsed_matrix sides = {0};
    struct loaded_text second = {0};
    bool is_read = read_terms(request, &file, terms);
    is_read &= read_for_family(request, &file, file.path, false, &coefficients);
    if (is_read && request->second_files.count > 0) {
        load(request, target->file->path, request->second_files.items[0], true, &second);
        is_read = read_second(request, &file, &second, terms->rows, &sides);
    }
    if (second.is_sound)
        describe_omissions(&file, &sides.omissions, second.text.path);
    bool is_imported = is_read && import_family(&file, terms, request->file_count, &coefficients,
                                                second.is_sound ? &sides : NULL);
    for (int t = 0; t < request->file_count; t++)
        parsed_matrix_free(&terms[t]);
    free(terms);
    parsed_matrix_free(&coefficients);
    parsed_matrix_free(&sides);
    free(second.file.bytes);
    return is_imported;
}

// The writer refuses to replace any of the inputs.
static bool open_file(const struct import_request *request, struct new_file *file) {
    int count = request->file_count + request->second_files.count;
    const char **inputs = calloc((size_t)count + 1, sizeof *inputs);
    if (!inputs)
        return report_error("there is not enough memory for the list of files");
    for (int i = 0; i < count; i++)
        inputs[i] = i < request->file_count ? request->files[i]
                                            : request->second_files.items[i - request->file_count];
    if (request->coefficients)
        inputs[count++] = request->coefficients;
    file->writer = problem_writer_open(file->path, file->replace, (char *const *)inputs, count);
    free(inputs);
    return file->writer != NULL;
}

bool import_files(const struct import_request *request, struct new_file *file) {
    struct import_target target = {file};
    if (request->kind && !record_for(request, &target, request->kind))
        return false;
    int jobs = request->coefficients ? 1 : request->file_count;
    char **names = import_names_make(request->coefficients ? &request->coefficients : request->files, jobs);
    target.is_sound = names && open_file(request, file);
    if (target.is_sound) {
        stage_begin("importing", "file", request->file_count);
        if (request->coefficients)
            target.is_sound = import_as_family(request, &target, names[0]);
        else
            import_each(request, &target, names);
    }
    if (!target.is_sound && file->jobs > 0 && !stop_is_requested())
        report_error("%s was not written", file->path);
    import_names_free(names, jobs);
    return target.is_sound;
}
