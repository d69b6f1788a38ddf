#include "cli/import/import.h"
#include "util/clock.h"
#include "util/spelling.h"

#include <string.h>

static struct new_file file;
static struct import_request request;

static const char *const delimiter_choices[] = {"auto", "comma", "semicolon", "tab", "space", NULL};
static const char *const decimal_choices[] = {"point", "comma", NULL};

static bool flag_kind(const struct flag *flag, const char *text) {
    int choice = parse_choice(flag->name, text, kind_names());
    request.kind = choice < 0 ? NULL : kinds[choice];
    return choice >= 0;
}

// A mark may be given as itself, in place of its name.
static int parse_mark(const struct flag *flag, const char *text, const char *const *marks) {
    int choice = choice_index(marks, text);
    return choice >= 0 ? choice : parse_choice(flag->name, text, flag->choices);
}

static bool flag_delimiter(const struct flag *flag, const char *text) {
    int choice = parse_mark(flag, text, (const char *const[]){"auto", ",", ";", "\t", " ", NULL});
    request.settings.delimiter = (enum delimiter)choice;
    return choice >= 0;
}

static bool flag_decimal(const struct flag *flag, const char *text) {
    int choice = parse_mark(flag, text, (const char *const[]){".", ",", NULL});
    request.settings.decimal_mark = choice == 1 ? ',' : '.';
    return choice >= 0;
}

static bool flag_skip_lines(const struct flag *flag, const char *text) {
    uint64_t lines = 0;
    request.settings.skips_lines = parse_number(flag->name, text, 0, INT64_MAX, &lines);
    request.settings.skipped_lines = (int64_t)lines;
    return request.settings.skips_lines;
}

static bool flag_verdicts(const struct flag *flag, const char *text) {
    enum verdict verdict = strcmp(flag->name, "--keep") == 0 ? VERDICT_KEEP : VERDICT_DROP;
    for (;; text++) {
        int length = (int)strcspn(text, ",");
        int part = parse_choice(flag->name, strbuf_format("%.*s", length, text).text, flag->choices);
        if (part < 0)
            return false;
        if (request.settings.verdicts[part] && request.settings.verdicts[part] != verdict)
            return report_error("--keep and --drop both have %s; give it to one", part_choices[part]);
        request.settings.verdicts[part] = verdict;
        text += length;
        if (!*text)
            return true;
    }
}

static bool flag_encoding(const struct flag *flag, const char *text) {
    request.encoding = text;
    return encoding_is_known(text) ||
           report_error("%s is \"%s\"; it must be one that iconv -l lists, such as utf-16 or cp1252",
                        flag->name, text);
}

// One list serves all such flags, since no kind takes two.
static bool flag_capacities(const struct flag *flag, const char *text) {
    bool is_read = flag_keep_list(flag, text) && parse_decimal_list(flag->name, text, &request.parameters);
    request.settings.least_decimals = (int)request.parameters.decimals;
    return is_read;
}

static bool flag_moduli(const struct flag *flag, const char *text) {
    struct number_list *list = &request.parameters;
    if (!flag_keep_list(flag, text) || !parse_number_list(flag->name, text, 0, UINT64_MAX, list))
        return false;
    int64_t twos = 0;
    for (int64_t i = 0; i < list->count; i++)
        twos += list->values[i] == 2;
    request.settings.has_modulus_2 = twos > 0;
    request.settings.is_modulo_2_alone = twos > 0 && twos == list->count;
    return true;
}

static const struct flag flags[] = {
    OUTPUT_FLAG("OUT", "the problem file", &file.path),
    {"--kind", "KIND", "one of those below (default: by the format and the flags)", flag_kind},
    {"--format", "FORMAT",
     "mtx, sms, alist, bits, triplets, knapsack, table or auto (default: by the content)", flag_choice,
     &request.settings.format, format_choices},
    {"--b", "FILE", "the second input; once for all FILEs, or once for each", flag_texts,
     &request.second_files},
    {"--b-format", "FORMAT", "its format, likewise", flag_choice, &request.second_format, format_choices},
    {"--encoding", "NAME", "of all files, such as utf-16 or cp1252 (default: UTF-8)", flag_encoding},
    {"--sum-duplicates", NULL, "add up entries that a sparse matrix gives more than once", flag_switch,
     &request.settings.sums_duplicates},
    {"--delimiter", "WORD", "a table's: comma, semicolon, tab, space or auto (default: by the content)",
     flag_delimiter, .choices = delimiter_choices},
    {"--decimal", "WORD", "the decimal mark: point or comma (default: by the content)", flag_decimal,
     .choices = decimal_choices},
    {"--skip-lines", "N", "pass over the first N lines of each table", flag_skip_lines},
    {"--columns", "LIST", "take these columns of a table, by name or by number from 1", flag_text,
     &request.settings.columns},
    {"--keep", "LIST", "if in doubt, these are data: header, index, total, comments, blanks", flag_verdicts,
     .choices = part_choices},
    {"--drop", "LIST", "if in doubt, these are not", flag_verdicts, .choices = part_choices},
    {"--force", NULL, "replace OUT if it exists", flag_switch, &file.replace},
    QUIET_FLAG,
    {""}};

static struct flag *add_kind_flags(const struct kind *kind, struct flag *rows) {
    const struct importer *importer = tools_of(kind)->importer;
    int parameter = input_named(&kind->schema, NULL);
    rows = add_kind_heading(rows, kind, importer->summary);
    if (parameter >= 0)
        rows = add_named_flag(rows, kind->schema.inputs[parameter].name,
                              strbuf_format(importer->values_input ? "in place of the file's own"
                                                                   : "(required, unless --ring is integers)"),
                              (struct flag){"", "LIST", "",
                                            importer->values_input ? flag_capacities : flag_moduli,
                                            &request.kept});
    if (importer->coefficients_input)
        rows = add_named_flag(
            rows, "coefficients",
            strbuf_format("make one family: the FILEs are its terms, and this has a row for each problem"),
            (struct flag){"", "FILE", "", flag_text, &request.coefficients});
    return add_option_flags(rows, kind, &request.kept);
}

static enum exit_code import(const struct invocation *invocation) {
    request.files = invocation->operands;
    request.file_count = invocation->operand_count;
    if (request.file_count == 0)
        return refuse_usage(invocation, "import needs the files to read");
    if (!file.path || !file.path[0])
        return refuse_usage(invocation, "import needs a file to write, as -o OUT");
    if (request.second_files.count > 1 && request.second_files.count != request.file_count)
        return refuse_usage(invocation, "--b must be given once for all files, or once for each");
    if (request.second_files.count > 1 && request.coefficients)
        return refuse_usage(invocation, "--coefficients makes one job, so --b must be given only once");
    new_file_start(&file);
    enum exit_code code = new_file_finish(&file, import_files(&request, &file));
    if (code == EXIT_ANSWERED)
        report_info("%s: %s in %s, %s in %.2f s", file.path, strbuf_count(file.problems, "problem").text,
                    strbuf_count(file.jobs, "job").text, strbuf_bytes(file.bytes).text,
                    clock_seconds() - invocation->start);
    return code;
}

const struct command import_command = {
    .name = "import",
    .summary = "make a problem file of Matrix Market, SMS, knapsack or CSV files",
    .usage = "quintet import FILE... -o OUT [flags]",
    .about = "Makes a problem file of text files, plain or gzipped: Matrix Market, SMS, alist, rows of\n"
             "bits, knapsack instances and tables of numbers. Each becomes a job, named by its stem.",
    .examples = {"quintet import west0479.mtx --b rhs.csv -o system.h5",
                 "quintet import *.sms --modulus 2,3,primes:65521:10 --outputs none -o ranks.h5",
                 "quintet import items.csv --capacity 100:1000:100 -o packs.h5"},
    .flags = flags,
    .add_kind_flags = add_kind_flags,
    .notes = "A LIST of moduli or capacities makes a batch. It has numbers, as 512, 1e6 or 2^61-1, and\n"
             "the ranges FIRST:LAST[:STEP], FIRST:LAST:xFACTOR and primes:FROM:COUNT, separated by commas.",
    .exits = {{EXIT_ANSWERED, "OUT is written"},
              {EXIT_INCOMPLETE, "stopped by a signal; nothing was written"},
              {EXIT_REFUSED, "bad usage, a malformed FILE, or OUT cannot be written; nothing was written"}},
    .run = import,
    .stops_on_signals = true};
