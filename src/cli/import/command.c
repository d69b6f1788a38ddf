#include "cli/commands.h"
#include "cli/import/flags.h"
#include "runtime/progress.h"
#include "util/clock.h"
#include "util/spelling.h"
#include "util/stop.h"

#include "jobs/common/tools/tools.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "usage: quintet import FILE... -o OUT [flags]\n"
    "\n"
    "Makes a problem file of text files, plain or gzipped: Matrix Market, SMS, knapsack\n"
    "instances and tables of numbers. Each becomes a job, named by its stem.\n"
    "\n"
    "  quintet import west0479.mtx --b rhs.csv -o system.h5\n"
    "  quintet import *.sms --modulus 2,3,primes:65521:10 --outputs none -o ranks.h5\n"
    "  quintet import items.csv --capacity 100:1000:100 -o packs.h5\n"
    "\n"
    "  -o, --output OUT    the problem file\n"
    "  --kind KIND         one of those below (default: by the format and the flags)\n"
    "  --format FORMAT     mtx, sms, knapsack or table (default: by the content)\n"
    "  --b FILE            the second input; once for all FILEs, or once for each\n"
    "  --sum-duplicates    add up entries that a sparse matrix gives more than once\n"
    "  --delimiter WORD    a table's: comma, semicolon, tab or space (default: by the content)\n"
    "  --decimal WORD      the decimal mark: point (default) or comma\n"
    "  --skip-lines N      pass over the first N lines of each table\n"
    "  --columns LIST      take these columns of a table, by name or by number from 1\n"
    "  --force             replace OUT if it exists\n"
    "  --quiet             print only warnings and errors\n"
    "\n"
    "A LIST of moduli or capacities makes a batch. It has numbers, as 512, 1e6 or 2^61-1, and\n"
    "the ranges FIRST:LAST[:STEP], FIRST:LAST:xFACTOR and primes:FROM:COUNT, separated by commas.\n"
    "\n"
    "exit codes:\n"
    "  0  OUT is written\n"
    "  1  stopped by a signal; nothing was written\n"
    "  2  bad usage, a malformed FILE, or OUT cannot be written; nothing was written\n";

static void print_importers(void) {
    for (const struct kind *const *kind = kinds; *kind; kind++) {
        const struct schema *schema = &(*kind)->schema;
        printf("\n%s: %s\n", schema->kind, tools_of(*kind)->importer->summary);
        for (const struct input_field *input = schema->inputs; input->name; input++)
            if (input->parameter)
                print_flag_help(strbuf_format("--%s LIST", input->name).text,
                                tools_of(*kind)->importer->values_input ? "in place of the file's own"
                                                                        : "(required)");
        option_flags_print(schema);
    }
}

enum {
    FLAG_KIND = 256,
    FLAG_FORMAT,
    FLAG_SECOND,
    FLAG_SUM_DUPLICATES,
    FLAG_DELIMITER,
    FLAG_DECIMAL,
    FLAG_SKIP_LINES,
    FLAG_COLUMNS,
    FLAG_FORCE,
    FLAG_QUIET
};

static const struct option own_flags[] = {{"output", required_argument, NULL, 'o'},
                                          {"kind", required_argument, NULL, FLAG_KIND},
                                          {"format", required_argument, NULL, FLAG_FORMAT},
                                          {"b", required_argument, NULL, FLAG_SECOND},
                                          {"sum-duplicates", no_argument, NULL, FLAG_SUM_DUPLICATES},
                                          {"delimiter", required_argument, NULL, FLAG_DELIMITER},
                                          {"decimal", required_argument, NULL, FLAG_DECIMAL},
                                          {"skip-lines", required_argument, NULL, FLAG_SKIP_LINES},
                                          {"columns", required_argument, NULL, FLAG_COLUMNS},
                                          {"force", no_argument, NULL, FLAG_FORCE},
                                          {"quiet", no_argument, NULL, FLAG_QUIET},
                                          {0}};

static const struct kind *kind_named(const char *name) {
    const char *names[MOST_KINDS + 1] = {0};
    for (int i = 0; kinds[i]; i++)
        names[i] = kinds[i]->schema.kind;
    int choice = flag_choice("--kind", name, names);
    return choice < 0 ? NULL : kinds[choice];
}

// A mark may be given as itself, in place of its name.
static int mark_choice(const char *flag, const char *const *names, const char *const *marks) {
    int choice = choice_index(marks, optarg);
    return choice >= 0 ? choice : flag_choice(flag, optarg, names);
}

static bool take_text_flag(struct text_settings *settings, int flag) {
    static const char *const delimiters[] = {"auto", "comma", "semicolon", "tab", "space", NULL};
    static const char *const delimiter_marks[] = {"auto", ",", ";", "\t", " ", NULL};
    static const char *const decimals[] = {"point", "comma", NULL};
    static const char *const decimal_marks[] = {".", ",", NULL};
    int choice = 0;
    uint64_t lines = 0;
    if (flag == FLAG_FORMAT)
        settings->format = (enum text_format)(choice = flag_choice("--format", optarg, format_choices));
    if (flag == FLAG_DELIMITER)
        settings->delimiter =
            (enum delimiter)(choice = mark_choice("--delimiter", delimiters, delimiter_marks));
    if (flag == FLAG_DECIMAL)
        settings->decimal_mark =
            (choice = mark_choice("--decimal", decimals, decimal_marks)) == 1 ? ',' : '.';
    if (flag == FLAG_COLUMNS)
        settings->columns = optarg;
    settings->sums_duplicates |= flag == FLAG_SUM_DUPLICATES;
    if (flag != FLAG_SKIP_LINES)
        return choice >= 0;
    settings->skips_lines = parse_number("--skip-lines", optarg, 0, INT64_MAX, &lines);
    settings->skipped_lines = (int64_t)lines;
    return settings->skips_lines;
}

static bool take_flag(struct import_request *request, struct import_flags *flags, int flag) {
    if (flag == '?' || option_flags_take(&flags->options, flag))
        return flag != '?';
    if (flag >= FIRST_PARAMETER_FLAG)
        return request->has_parameters = import_flags_take_parameter(flags, flag);
    if (flag == FLAG_KIND)
        return (request->kind = kind_named(optarg)) != NULL;
    if (flag == 'o')
        request->path = optarg;
    if (flag == FLAG_SECOND)
        request->inputs[request->second_count++] = optarg;
    if (flag == FLAG_QUIET)
        report_set_verbosity(VERBOSITY_QUIET);
    request->replace |= flag == FLAG_FORCE;
    return take_text_flag(&request->settings, flag);
}

static const char *usage_mistake(const struct import_request *request) {
    if (request->file_count == 0)
        return "import needs the files to read";
    if (!request->path || !request->path[0])
        return "import needs a file to write, as -o OUT";
    if (request->second_count > 1 && request->second_count != request->file_count)
        return "--b must be given once for all files, or once for each";
    return NULL;
}

static enum exit_code import_with(const struct invocation *invocation, struct import_request *request,
                                  struct import_flags *flags) {
    for (int flag; (flag = next_flag(invocation, "o:", flags->options.table)) != -1;)
        if (!take_flag(request, flags, flag))
            return EXIT_REFUSED;
    request->file_count = invocation->argc - optind;
    flags->has_second_files = request->second_count > 0;
    if (usage_mistake(request))
        return refuse_usage(invocation, usage_mistake(request));
    if (request->kind && !import_flags_set_up(flags, request->kind))
        return EXIT_REFUSED;
    memmove(request->inputs + request->file_count, request->inputs,
            (size_t)request->second_count * sizeof(char *));
    memcpy(request->inputs, invocation->argv + optind, (size_t)request->file_count * sizeof(char *));

    struct import_outcome outcome;
    struct reporter reporter;
    stop_on_signals();
    reporter_follow_stages(&reporter);
    bool is_written = import_files(request, &outcome);
    reporter_stop(&reporter);
    if (!is_written)
        return stop_is_requested() ? EXIT_INCOMPLETE : EXIT_REFUSED;
    report_info("%s: %s in %s, %s in %.2f s", request->path, strbuf_count(outcome.problems, "problem").text,
                strbuf_count(outcome.jobs, "job").text, strbuf_bytes(outcome.bytes).text,
                clock_seconds() - invocation->start);
    return EXIT_ANSWERED;
}

static enum exit_code import(const struct invocation *invocation) {
    struct import_flags flags;
    import_flags_start(&flags, own_flags);
    struct import_request request = {.inputs = calloc((size_t)invocation->argc, sizeof(char *)),
                                     .fits = import_flags_fit,
                                     .set_up = import_flags_set_up,
                                     .flags = &flags};
    enum exit_code code = EXIT_REFUSED;
    if (request.inputs)
        code = import_with(invocation, &request, &flags);
    else
        report_error("there is not enough memory for the list of files");
    free(request.inputs);
    import_flags_free(&flags);
    return code;
}

const struct command_entry import_command = {
    "import",
    "make a problem file of Matrix Market, SMS, knapsack or CSV files",
    help,
    import,
    .stops_on_signals = true,
    .print_more_help = print_importers};
