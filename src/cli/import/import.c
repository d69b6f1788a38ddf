// One file at a time is read, checked and added to the draft.
#include "cli/import/job.h"
#include "cli/import/names.h"
#include "util/stage.h"
#include "util/stop.h"

#include "jobs/common/tools/tools.h"
#include <stdlib.h>

struct loaded_text {
    char *bytes;
    struct text text;
    bool is_sound;
};

static void load(struct loaded_text *loaded, const char *path) {
    int64_t size;
    loaded->is_sound =
        text_load(path, &loaded->bytes, &size) && text_start(&loaded->text, path, loaded->bytes, size);
}

static bool can_take(const struct kind *kind, enum text_format format) {
    return format == FORMAT_TABLE ||
           (format == FORMAT_ITEM_LISTS) == (tools_of(kind)->importer->values_input != NULL);
}

// The format's usual kind, unless the flags belong to another that can take it.
static const struct kind *choose_kind(const struct import_request *request, enum text_format format) {
    enum import_content content = format == FORMAT_SMS          ? CONTENT_EXACT_MATRIX
                                  : format == FORMAT_ITEM_LISTS ? CONTENT_ITEMS
                                                                : CONTENT_MATRIX;
    const struct kind *const *usual = kinds;
    while (tools_of(*usual)->importer->default_for != content)
        usual++;
    if (request->kind || request->fits(request->flags, *usual))
        return request->kind ? request->kind : *usual;
    for (const struct kind *const *kind = kinds; *kind; kind++)
        if (can_take(*kind, format) && request->fits(request->flags, *kind))
            return *kind;
    return *usual;
}

static enum format_hint hint_of(const struct import_request *request) {
    if (!request->kind && !request->has_parameters &&
        request->fits(request->flags, choose_kind(request, FORMAT_ITEM_LISTS)))
        return HINT_NONE;
    if (!tools_of(choose_kind(request, FORMAT_TABLE))->importer->values_input)
        return HINT_MATRIX;
    return request->has_parameters ? HINT_CAPACITY_IS_GIVEN : HINT_ITEMS;
}

static bool has_parameter(const struct import_file *file, bool is_in_file) {
    const struct schema *schema = &file->kind->schema;
    int input = import_input(schema, NULL);
    return input < 0 || is_in_file || file->setup->parameter_count > 0 ||
           report_error("%s: has no %s, which %s needs; give --%s", file->path, schema->inputs[input].name,
                        schema->kind, schema->inputs[input].name);
}

static bool import_as_items(const struct import_request *request, const struct import_file *file,
                            struct text *text) {
    struct items items = items_start();
    bool is_imported = read_items(text, file->format, &request->settings, &items) &&
                       has_parameter(file, items.has_capacities) && import_items(file, &items);
    items_free(&items);
    return is_imported;
}

// The fault of a second file that all share is reported once.
static bool read_second(const struct import_request *request, const struct import_file *file,
                        struct loaded_text *second, struct parsed_matrix *matrix) {
    struct text_settings settings = request->settings;
    settings.format = FORMAT_AUTO;
    settings.columns = NULL;
    struct text text = second->text;
    second->is_sound =
        second->is_sound &&
        read_matrix(&text, find_format(text, &settings, HINT_MATRIX), &settings,
                    (struct matrix_request){tools_of(file->kind)->importer->need, true}, matrix);
    return second->is_sound;
}

static bool import_as_matrices(const struct import_request *request, const struct import_file *file,
                               struct text *text, struct loaded_text *second) {
    const struct importer *importer = tools_of(file->kind)->importer;
    struct parsed_matrix matrices[2] = {0};
    bool is_imported =
        read_matrix(text, file->format, &request->settings,
                    (struct matrix_request){importer->need, importer->takes_vectors}, &matrices[0]);
    is_imported &= !second || read_second(request, file, second, &matrices[1]);
    is_imported = is_imported && has_parameter(file, false) &&
                  import_matrices(file, &matrices[0], second ? &matrices[1] : NULL);
    parsed_matrix_free(&matrices[0]);
    parsed_matrix_free(&matrices[1]);
    return is_imported;
}

static bool import_text(const struct import_request *request, struct import_file *file, struct text *text,
                        struct loaded_text *second) {
    file->format = find_format(*text, &request->settings, hint_of(request));
    file->kind = choose_kind(request, file->format);
    file->is_kind_assumed = !request->kind;
    file->setup = request->set_up(request->flags, file->kind);
    if (!file->setup)
        return false;
    return tools_of(file->kind)->importer->values_input ? import_as_items(request, file, text)
                                                        : import_as_matrices(request, file, text, second);
}

static void import_each(const struct import_request *request, struct import_target *target, char **names) {
    struct loaded_text second = {0};
    for (int i = 0; i < request->file_count && !stop_is_requested(); i++) {
        struct import_file file = {target, request->inputs[i], names[i]};
        struct loaded_text first = {0};
        load(&first, file.path);
        if (i < request->second_count) {
            free(second.bytes);
            load(&second, request->inputs[request->file_count + i]);
        }
        if (!first.is_sound ||
            !import_text(request, &file, &first.text, request->second_count ? &second : NULL))
            target->is_sound = false;
        free(first.bytes);
        stage_reach(i + 1);
    }
    free(second.bytes);
}

bool import_files(const struct import_request *request, struct import_outcome *outcome) {
    *outcome = (struct import_outcome){0};
    char **names = import_names_make(request->inputs, request->file_count);
    struct import_target target = {.is_sound = true, .outcome = outcome};
    if (names)
        target.writer = problem_writer_open(request->path, request->replace, request->inputs,
                                            request->file_count + request->second_count);
    bool is_written = false;
    if (target.writer) {
        stage_begin("importing", "file", request->file_count);
        import_each(request, &target, names);
        if (stop_is_requested())
            report_error("stopped by %s; %s was not written", stop_describe().text, request->path);
        else if (!target.is_sound && outcome->jobs > 0)
            report_error("%s was not written", request->path);
        is_written =
            target.is_sound && !stop_is_requested() && problem_writer_publish(target.writer, &outcome->bytes);
        stage_end();
    }
    problem_writer_close(target.writer);
    import_names_free(names, request->file_count);
    return is_written;
}
