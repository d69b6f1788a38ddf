// For a format without a parser: the line of Python that hands its array to quintet.write.
#include "cli/import/import.h"
#include "util/json.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// It stays text in Python, and also between a shell's double quotes.
static void print_literal(FILE *line, const char *text) {
    fputc('\'', line);
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        int length = utf8_is_wide_control(at) ? 0 : utf8_sequence_length(at);
        if (length > 0)
            fwrite(at, 1, (size_t)length, line);
        else if (*at >= 0x80) // Python's spelling of a byte in a file's name
            fprintf(line, "\\udc%02x", *at);
        else
            fprintf(line, *at < ' ' || strchr("'\"\\$`!\x7F", *at) ? "\\x%02x" : "%c", *at);
        at += length > 0 ? length : 1;
    }
    fputc('\'', line);
}

static void print_parameter(FILE *line, const struct schema *schema, const struct number_list *list) {
    enum { MOST_SHOWN = 20 };
    int input = input_named(schema, NULL);
    if (input < 0)
        return;
    fprintf(line, ", %s=", schema->inputs[input].name);
    if (list->count == 0 || list->count > MOST_SHOWN || list->decimals > 0) {
        fputs("...", line);
        return;
    }
    for (int64_t i = 0; i < list->count; i++)
        fprintf(line, "%s%" PRIu64, i > 0 ? ", " : list->count > 1 ? "[" : "", list->values[i]);
    fputs(list->count > 1 ? "]" : "", line);
}

static void print_inputs(FILE *line, const struct importer *importer, bool is_second) {
    if (importer->values_input)
        fprintf(line, "%s=data[:, 0], %s=data[:, 1]", importer->values_input, importer->weights_input);
    else if (is_second && importer->second_input)
        fprintf(line, "%s=..., %s=data.squeeze()", importer->input, importer->second_input);
    else
        fprintf(line, "%s=data%s", importer->input, importer->takes_vectors ? ".squeeze()" : "");
}

bool refuse_foreign(const struct handover *handover, const struct file_bytes *file,
                    const struct foreign_format *format) {
    if (!format->expression)
        return report_error("%s: is %s; unpack it first", file->path, format->name);
    char *python = NULL;
    size_t size;
    FILE *line = open_memstream(&python, &size);
    if (line) {
        fprintf(line, "import %s%s, quintet; file = %sopen(", file->is_gzip ? "gzip, " : "", format->module,
                file->is_gzip ? "gzip." : "");
        print_literal(line, file->path);
        fprintf(line, ", 'rb'); data = %s; quintet.write(", format->expression);
        print_literal(line, handover->out);
        fprintf(line, ", job=dict(kind='%s', ", handover->kind->schema.kind);
        print_inputs(line, tools_of(handover->kind)->importer, handover->is_second);
        print_parameter(line, &handover->kind->schema, handover->parameters);
        fputs("))", line);
        fclose(line);
    }
    report_error("%s: is %s, which import does not read. Add any other inputs and options to this line of "
                 "Python, and run it%s%s:\n    %s",
                 file->path, format->name, format->advice ? " " : "", format->advice ? format->advice : "",
                 python ? python : "");
    free(python);
    return false;
}
