// One JSON object for the file, with a line for each job. docs/commands.md gives its shape.
#include "util/json.h"

#include "cli/show/show.h"

#include <inttypes.h>
#include <math.h>

// An object or a list that is being written.
struct members {
    FILE *out;
    int64_t count;
};

static struct members begin(FILE *out, char bracket) {
    fputc(bracket, out);
    return (struct members){out};
}

// A list's members have no names.
static FILE *member(struct members *members, const char *name) {
    fputs(members->count++ > 0 ? ", " : "", members->out);
    if (name) {
        json_write_text(members->out, name);
        fputs(": ", members->out);
    }
    return members->out;
}

static void put(struct members *members, const char *name, struct value value) {
    FILE *out = member(members, name);
    if (value_is_complex(value)) {
        struct members parts = begin(out, '{');
        put(&parts, "real", value_part(value, false));
        put(&parts, "imag", value_part(value, true));
        fputc('}', out);
    } else if (value.type == VALUE_TEXT || value.type == VALUE_BIG) { // many parsers refuse a long number
        json_write_text(out, value.text);
    } else if (value_is_real(value) && !isfinite(value.real)) {
        json_write_text(out, isnan(value.real) ? "NaN" : value.real > 0 ? "Infinity" : "-Infinity");
    } else {
        fputs(value.type == VALUE_BLANK ? "null" : numeral_exact(value).text, out);
    }
}

static void put_null(struct members *members, const char *name) {
    put(members, name, (struct value){VALUE_BLANK});
}

static void put_counts(struct members *parent, const struct file_view *view,
                       const struct status_counts *counts) {
    put(parent, "problems", value_of_integer(counts->problems));
    if (!view->has_results) {
        put_null(parent, "statuses");
        return;
    }
    struct members by_status = begin(member(parent, "statuses"), '{');
    for (int status = 0; status < FINAL_STATUSES; status++)
        put(&by_status, status_name(status), value_of_integer(counts->by_status[status]));
    put(&by_status, status_name(STATUS_PENDING),
        value_of_integer(counts->problems - status_counts_finished(counts)));
    fputc('}', by_status.out);
}

static void write_notes(FILE *out, const struct job_view *job, bool options) {
    struct members notes = begin(out, '{');
    for (int i = 0; i < job->note_count; i++) {
        const struct note *note = &job->notes[i];
        if (note->is_option != options)
            continue;
        if (!note->is_list) {
            put(&notes, note->name, note->values[0]);
            continue;
        }
        struct members list = begin(member(&notes, note->name), '[');
        for (int k = 0; k < note->count; k++)
            put(&list, NULL, note->values[k]);
        fputc(']', out);
    }
    fputc('}', out);
}

static void write_shapes(FILE *out, const struct job_view *job) {
    struct members shapes = begin(out, '{');
    for (const struct view_field *field = job->fields; field < job->fields + job->field_count; field++) {
        if (field->role == FIELD_LABEL)
            continue;
        struct members shape = begin(member(&shapes, field->name), '[');
        for (int axis = 0; axis < field->axes; axis++)
            put(&shape, NULL, value_of_integer(field->shape[axis]));
        fputc(']', out);
    }
    fputc('}', out);
}

static void write_ranges(FILE *out, const struct job_view *job, const struct job_figures *figures) {
    struct members ranges = begin(out, '{');
    for (int i = 0; i < job->field_count; i++) {
        if (job->fields[i].axes > 0 || job->fields[i].role == FIELD_LABEL)
            continue;
        struct members range = begin(member(&ranges, job->fields[i].name), '{');
        put(&range, "min", figures->least[i]);
        put(&range, "max", figures->most[i]);
        fputc('}', out);
    }
    fputc('}', out);
}

static void write_seconds(FILE *out, struct job_seconds seconds) {
    struct members times = begin(out, '{');
    put(&times, "read", (struct value){VALUE_F64, .real = seconds.read});
    put(&times, "move", (struct value){VALUE_F64, .real = seconds.move});
    put(&times, "compute", (struct value){VALUE_F64, .real = seconds.compute});
    put(&times, "write", (struct value){VALUE_F64, .real = seconds.write});
    fputc('}', out);
}

static void put_failure(struct showing *showing, const struct failure *failure, void *list) {
    struct members entry = begin(member(list, NULL), '{');
    put(&entry, "index", value_of_integer(failure->problems.first));
    put(&entry, "count", value_of_integer(failure->problems.count));
    put(&entry, "status", value_of_text(status_name(failure->status)));
    put(&entry, "cause", value_of_text(failure->cause));
    fputc('}', showing->out);
}

static void write_array(struct showing *showing, const struct view_field *field, int axis,
                        int64_t *position) {
    struct members list = begin(showing->out, '[');
    for (int64_t i = 0; i < field->shape[axis] && !showing->write_error; i++) {
        if (axis + 1 == field->axes) {
            put(&list, NULL, view_array_value(&showing->view, (*position)++));
        } else {
            member(&list, NULL);
            write_array(showing, field, axis + 1, position);
        }
    }
    fputc(']', showing->out);
}

static bool put_result(struct showing *showing, const struct view_block *block, int64_t row, void *list) {
    const struct job_view *job = &showing->view.job;
    struct members result = begin(member(list, NULL), '{');
    put(&result, "index", value_of_integer(block->first + row));
    put(&result, "status", value_of_text(status_name(block->status_codes[row])));
    for (int i = 0; i < job->field_count; i++) {
        const struct view_field *field = &job->fields[i];
        if (field->axes == 0) {
            put(&result, field->name, block->scalars[i][row]);
        } else if (shows_array(showing, field) && !status_is_answer(block->status_codes[row])) {
            put_null(&result, field->name);
        } else if (shows_array(showing, field)) {
            if (!view_read_array(&showing->view, i, block->first + row))
                return false;
            member(&result, field->name);
            write_array(showing, field, 0, &(int64_t){0});
        }
    }
    fputc('}', showing->out);
    return true;
}

static bool put_outcome(struct showing *showing, struct members *job, const struct status_counts *counts) {
    if (showing->view.has_results)
        write_seconds(member(job, "seconds"), showing->view.job.seconds);
    else
        put_null(job, "seconds");
    struct members failures = begin(member(job, "failures"), '[');
    if (figures_failures(counts) > 0 && !each_failure(showing, put_failure, &failures))
        return false;
    fputc(']', showing->out);
    if (!shows_problems(showing)) {
        put_null(job, "results");
        return true;
    }
    struct members results = begin(member(job, "results"), '[');
    if (!each_problem(showing, put_result, &results))
        return false;
    fputc(']', showing->out);
    return true;
}

struct job_list {
    int64_t count;
    struct status_counts total;
};

static bool put_job(struct showing *showing, void *context) {
    struct job_list *list = context;
    const struct job_view *job = &showing->view.job;
    struct job_figures figures;
    if (!view_describe_job(&showing->view) || !view_read_seconds(&showing->view) ||
        !figures_gather(showing, &figures))
        return false;
    figures_add(&list->total, &figures.counts);
    fputs(list->count++ > 0 ? ",\n  " : "\n  ", showing->out);
    struct members object = begin(showing->out, '{');
    put(&object, "path", value_of_text(job->path));
    put(&object, "kind", value_of_text(job->schema->kind));
    put(&object, "batched", (struct value){VALUE_BOOLEAN, .integer = job->batched});
    struct members batch_shape = begin(member(&object, "batch_shape"), '[');
    for (int axis = 0; axis < job->grid->axes; axis++)
        put(&batch_shape, NULL, value_of_integer(job->grid->shape[axis]));
    fputc(']', showing->out);
    put_counts(&object, &showing->view, &figures.counts);
    write_notes(member(&object, "options"), job, true);
    write_notes(member(&object, "attributes"), job, false);
    write_shapes(member(&object, "shapes"), job);
    write_ranges(member(&object, "ranges"), job, &figures);
    if (!put_outcome(showing, &object, &figures.counts))
        return false;
    fputc('}', showing->out);
    return true;
}

static void put_origin(struct members *file, const struct file_view *view) {
    put(file, "file", value_of_text(view->path));
    put(file, "type", value_of_text(view->has_results ? "result" : "problem"));
    put(file, "quintet_version", value_of_text(view->provenance.version));
    put(file, "command_line", value_of_text(view->provenance.command_line));
    put(file, "devices", value_of_text(view->provenance.devices));
    put(file, "ranks",
        view->has_results ? value_of_integer(view->provenance.ranks) : (struct value){VALUE_BLANK});
    if (view->shard.count > 0)
        fprintf(member(file, "shard"), "{\"index\": %" PRId64 ", \"count\": %" PRId64 "}", view->shard.index,
                view->shard.count);
    else
        put_null(file, "shard");
}

bool show_json(struct showing *showing) {
    struct members file = begin(showing->out, '{');
    struct job_list list = {0};
    put_origin(&file, &showing->view);
    fputc('[', member(&file, "jobs"));
    if (!each_job(showing, put_job, &list))
        return false;
    fputs("\n]", showing->out);
    put_counts(&file, &showing->view, &list.total);
    fputs("}\n", showing->out);
    return true;
}
