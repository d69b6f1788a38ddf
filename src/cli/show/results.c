// A small job's results for people: a table of its scalars, and then each problem's arrays.
#include "cli/show/show.h"

#include <inttypes.h>
#include <string.h>

enum { DIGITS = 8, LINE_WIDTH = 100, INDENT = 4 };

struct widths {
    int index, status, fields[MOST_FIELDS];
};

static void widen(int *width, const char *text) {
    *width = (int)max_size(*width, (int64_t)strlen(text));
}

static bool is_in_table(const struct view_field *field) {
    return field->axes == 0 && !field->is_shared;
}

static void print_cell(FILE *out, int width, struct value value) {
    if (value.type != VALUE_TEXT) {
        fprintf(out, "  %*s", width, NUMERAL(value, DIGITS));
        return;
    }
    fprintf(out, "  %*s", width - (int)strlen(value.text), "");
    print_text(out, value.text);
}

static bool measure_row(struct showing *showing, const struct view_block *block, int64_t row, void *context) {
    struct widths *widths = context;
    widen(&widths->status, status_name(block->status_codes[row]));
    for (int i = 0; i < showing->view.job.field_count; i++)
        if (is_in_table(&showing->view.job.fields[i]))
            widen(&widths->fields[i], block->scalars[i][row].type == VALUE_TEXT
                                          ? block->scalars[i][row].text
                                          : NUMERAL(block->scalars[i][row], DIGITS));
    return true;
}

static bool print_row(struct showing *showing, const struct view_block *block, int64_t row, void *context) {
    const struct widths *widths = context;
    fprintf(showing->out, "  %*" PRId64 "  %*s", widths->index, block->first + row, widths->status,
            status_name(block->status_codes[row]));
    for (int i = 0; i < showing->view.job.field_count; i++)
        if (is_in_table(&showing->view.job.fields[i]))
            print_cell(showing->out, widths->fields[i], block->scalars[i][row]);
    fputc('\n', showing->out);
    return true;
}

static bool print_table(struct showing *showing) {
    const struct job_view *job = &showing->view.job;
    struct widths widths = {sizeof "index" - 1, sizeof "status" - 1};
    widen(&widths.index, numeral_exact(value_of_integer(job->count - 1)).text);
    if (!each_problem(showing, measure_row, &widths))
        return false;
    fprintf(showing->out, "\n  %*s  %*s", widths.index, "index", widths.status, "status");
    for (int i = 0; i < job->field_count; i++) {
        widen(&widths.fields[i], job->fields[i].name);
        if (is_in_table(&job->fields[i]))
            print_cell(showing->out, widths.fields[i], value_of_text(job->fields[i].name));
    }
    fputc('\n', showing->out);
    return each_problem(showing, print_row, &widths);
}

// "[1, 0, :, :]", for the matrix that starts at that position of an array of more axes.
static void print_slab_indices(FILE *out, const struct view_field *field, int64_t position) {
    int64_t stride = field->elements;
    fprintf(out, "%*s[", INDENT, "");
    for (int axis = 0; axis < field->axes - 2; axis++) {
        stride /= field->shape[axis];
        fprintf(out, "%" PRId64 ", ", position / stride % field->shape[axis]);
    }
    fputs(":, :]\n", out);
}

// A vector is folded into lines; a matrix's rows never are.
static void print_array(struct showing *showing, const struct view_field *field) {
    FILE *out = showing->out;
    int width = 0;
    for (int64_t i = 0; i < field->elements; i++)
        widen(&width, NUMERAL(view_array_value(&showing->view, i), DIGITS));
    int64_t line =
        field->axes == 1 ? max_size((LINE_WIDTH - INDENT) / (width + 2), 1) : field->shape[field->axes - 1];
    bool is_beside_name = field->axes == 1 && field->elements <= line;
    fprintf(out, "  %s%s", field->name,
            field->elements == 0 ? " is empty\n"
            : is_beside_name     ? " ="
                                 : " =\n");
    for (int64_t i = 0; i < field->elements && !showing->write_error; i++) {
        if (field->axes > 2 && i % (line * field->shape[field->axes - 2]) == 0)
            print_slab_indices(out, field, i);
        int gap = i % line > 0 ? 2 : is_beside_name ? 1 : INDENT;
        fprintf(out, "%*s%s", gap + width, NUMERAL(view_array_value(&showing->view, i), DIGITS),
                (i + 1) % line == 0 || i + 1 == field->elements ? "\n" : "");
    }
}

// As `import` reads them.
static void print_bits(struct showing *showing, const struct view_field *field) {
    fprintf(showing->out, "  %s =\n", field->name);
    for (int64_t i = 0; i < field->shape[0] && !showing->write_error; i++) {
        fprintf(showing->out, "%*s", INDENT, "");
        for (int64_t j = 0; j < field->bit_cols; j++) {
            struct value byte = view_array_value(&showing->view, i * field->shape[1] + j / 8);
            fputc(byte.type == VALUE_BLANK ? '-' : byte.natural >> (7 - j % 8) & 1 ? '1' : '0', showing->out);
        }
        fputc('\n', showing->out);
    }
}

static bool print_arrays(struct showing *showing, const struct view_block *block, int64_t row,
                         void *context) {
    const struct job_view *job = &showing->view.job;
    (void)context;
    if (!status_is_answer(block->status_codes[row]))
        return true;
    fputc('\n', showing->out);
    if (job->batched)
        fprintf(showing->out, "  problem %" PRId64 "\n", block->first + row);
    for (int i = 0; i < job->field_count; i++) {
        if (!shows_array(showing, &job->fields[i]))
            continue;
        if (!view_read_array(&showing->view, i, block->first + row))
            return false;
        (job->fields[i].bit_cols > 0 && job->fields[i].elements > 0 ? print_bits
                                                                    : print_array)(showing, &job->fields[i]);
    }
    return true;
}

bool print_results(struct showing *showing) {
    const struct job_view *job = &showing->view.job;
    bool has_arrays = false;
    for (int i = 0; i < job->field_count; i++)
        has_arrays |= shows_array(showing, &job->fields[i]);
    // The ranges of a single problem are its values.
    return (!shows_problems(showing) || job->count == 1 || print_table(showing)) &&
           (!has_arrays || each_problem(showing, print_arrays, NULL));
}
