#include "cli/commands.h"
#include "cli/gen/sweep_lists.h"
#include "cli/number_list.h"
#include "cli/option_flags.h"
#include "runtime/progress.h"
#include "util/clock.h"
#include "util/spelling.h"
#include "util/stop.h"

#include "jobs/common/tools/tools.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "usage: quintet gen KIND [flags] -o FILE\n"
    "\n"
    "Writes random problems, the same on every machine. Every combination of the values\n"
    "in the flags' lists gets --count problems.\n"
    "\n"
    "  quintet gen solve --n 100,1000 --cond 1e2:1e12:x100 --count 10 -o systems.h5\n"
    "  quintet gen rref --n 64 --rank 60 --modulus primes:2:100 -o ranks.h5\n"
    "\n"
    "  -o, --output FILE   the problem file\n"
    "  --count N           problems per combination (default 1)\n"
    "  --seed LIST         (default 1)\n"
    "  --batch WHICH       with a list of moduli or capacities: count makes a job for each\n"
    "                      of them, and list a job for each problem; auto (default) goes by size\n"
    "  --force             replace FILE if it exists\n"
    "  --quiet             print only warnings and errors\n"
    "\n"
    "A LIST has numbers, as 512, 1e6 or 2^61-1, and the ranges FIRST:LAST[:STEP],\n"
    "FIRST:LAST:xFACTOR and primes:FROM:COUNT, separated by commas. Words, and the values\n"
    "of options, can be listed with commas too; \"all\" stands for every word.\n"
    "\n"
    "exit codes:\n"
    "  0  FILE is written\n"
    "  1  stopped by a signal; nothing was written\n"
    "  2  bad usage, or FILE cannot be written; nothing was written\n";

static void print_kinds(void) {
    for (const struct kind *const *kind = kinds; *kind; kind++) {
        printf("\n%s: %s\n", (*kind)->schema.kind, tools_of(*kind)->generator->summary);
        for (const struct parameter *parameter = tools_of(*kind)->generator->parameters; parameter->name;
             parameter++) {
            struct strbuf text = parameter->choices ? strbuf_choices(parameter->choices)
                                                    : strbuf_format("%s", parameter->help);
            if (parameter->fallback)
                strbuf_append(&text, " (default %s)", parameter->fallback);
            if (parameter->is_required)
                strbuf_append(&text, " (required)");
            print_flag_help(strbuf_format("--%s LIST", parameter->name).text, text.text);
        }
        option_flags_print(&(*kind)->schema);
    }
}

// A flag that makes a list has the code FLAG_LISTS plus its place in the table.
enum { FLAG_FORCE = 256, FLAG_QUIET, FLAG_COUNT, FLAG_BATCH, FLAG_LISTS };

struct request {
    struct option_flags flags;
    const char *lists[MOST_FLAGS]; // the text of each flag of the table that is a parameter's
    const char *path, *count, *batch;
    bool replace;
};

static const char *const batch_choices[] = {
    [BATCH_AUTO] = "auto", [BATCH_COUNT] = "count", [BATCH_LIST] = "list", NULL};
static const struct parameter seed_parameter = {"seed", .most = UINT64_MAX, .fallback = "1"};

static int place_of(const struct option *table, const char *name) {
    int place = 0;
    while (table[place].name && strcmp(table[place].name, name) != 0)
        place++;
    return place;
}

static void add_list_flag(struct option *table, const struct parameter *parameter) {
    int place = place_of(table, parameter->name);
    table[place] = (struct option){parameter->name, required_argument, NULL, FLAG_LISTS + place};
}

// Those of all kinds, since the kind may come after them.
static bool read_flags(const struct invocation *invocation, struct request *request) {
    struct option own[MOST_FLAGS] = {{"output", required_argument, NULL, 'o'},
                                     {"force", no_argument, NULL, FLAG_FORCE},
                                     {"quiet", no_argument, NULL, FLAG_QUIET},
                                     {"count", required_argument, NULL, FLAG_COUNT},
                                     {"batch", required_argument, NULL, FLAG_BATCH}};
    add_list_flag(own, &seed_parameter);
    for (const struct kind *const *kind = kinds; *kind; kind++)
        for (const struct parameter *parameter = tools_of(*kind)->generator->parameters; parameter->name;
             parameter++)
            add_list_flag(own, parameter);
    option_flags_start(&request->flags, own);
    for (int flag; (flag = next_flag(invocation, "o:", request->flags.table)) != -1;) {
        if (flag == '?')
            return false;
        if (flag == 'o')
            request->path = optarg;
        if (flag == FLAG_COUNT)
            request->count = optarg;
        if (flag == FLAG_BATCH)
            request->batch = optarg;
        if (flag == FLAG_QUIET)
            report_set_verbosity(VERBOSITY_QUIET);
        request->replace |= flag == FLAG_FORCE;
        if (option_flags_take(&request->flags, flag) || flag < FLAG_LISTS)
            continue;
        if (request->lists[flag - FLAG_LISTS])
            return report_error("--%s is given twice; separate its values with commas",
                                own[flag - FLAG_LISTS].name);
        request->lists[flag - FLAG_LISTS] = optarg;
    }
    return true;
}

static const struct kind *find_kind(const struct invocation *invocation) {
    struct strbuf names = {""};
    const char *name = optind < invocation->argc ? invocation->argv[optind] : "";
    const struct kind *found = NULL;
    for (const struct kind *const *kind = kinds; *kind; kind++) {
        found = strcasecmp(name, (*kind)->schema.kind) == 0 ? *kind : found;
        strbuf_append(&names, "%s%s", kind == kinds ? "" : kind[1] ? ", " : " or ", (*kind)->schema.kind);
    }
    if (found && optind + 1 == invocation->argc)
        return found;
    struct strbuf mistake = found
                                ? strbuf_format("\"%s\" belongs to no flag; a list has commas, and no spaces",
                                                invocation->argv[optind + 1])
                            : name[0] ? strbuf_format("\"%.60s\" is no kind; gen makes %s", name, names.text)
                                      : strbuf_format("gen needs a kind: %s", names.text);
    refuse_usage(invocation, mistake.text);
    return NULL;
}

// Takes the parameter's text out of the request.
static bool read_parameter(struct request *request, const struct parameter *parameter, struct sweep *sweep,
                           struct sweep_list *list) {
    const char **given = &request->lists[place_of(request->flags.table, parameter->name)];
    const char *text = *given ? *given : parameter->fallback;
    list->is_given = *given != NULL;
    *given = NULL;
    if (text)
        return parse_parameter_list(parameter, text, sweep, list);
    return !parameter->is_required ||
           report_error("gen %s needs --%s", sweep->kind->schema.kind, parameter->name);
}

static bool read_sweep(struct request *request, struct sweep *sweep) {
    const uint64_t most_problems = (uint64_t)1 << 32; // a run's limit on values of a modulus or capacity
    const struct schema *schema = sweep->record.schema = &sweep->kind->schema;
    const struct parameter *parameters = tools_of(sweep->kind)->generator->parameters;
    uint64_t count = 0;
    bool valid = !request->count || parse_number("--count", request->count, 1, most_problems, &count);
    sweep->count = (int64_t)count;
    int batch = request->batch ? flag_choice("--batch", request->batch, batch_choices) : BATCH_AUTO;
    valid &= batch >= 0;
    sweep->batch = (enum sweep_batch)batch;
    valid &= read_parameter(request, &seed_parameter, sweep, &sweep->lists[SWEEP_SEED]);
    for (int i = 0; parameters[i].name; i++)
        valid &= read_parameter(request, &parameters[i], sweep, &sweep->lists[SWEEP_PARAMETERS + i]);
    for (int place = 0; place < MOST_FLAGS; place++)
        if (request->lists[place])
            valid = report_error("--%s is not a flag of gen %s; see quintet gen --help",
                                 request->flags.table[place].name, schema->kind);
    for (int i = 0; schema->options[i].name; i++) {
        const char *text = option_flags_withdraw(&request->flags, &schema->options[i]);
        valid &= !text || parse_option_list(&schema->options[i], text, &sweep->lists[SWEEP_OPTIONS + i]);
    }
    return option_flags_apply(&request->flags, &sweep->record) && valid;
}

static enum exit_code generate_and_report(const struct request *request, const struct sweep *sweep,
                                          double start) {
    struct generation_outcome outcome;
    struct reporter reporter;
    stop_on_signals();
    reporter_follow_stages(&reporter);
    bool is_written = generate(sweep, request->path, request->replace, &outcome);
    reporter_stop(&reporter);
    if (!is_written)
        return stop_is_requested() ? EXIT_INCOMPLETE : EXIT_REFUSED;
    struct strbuf jobs = strbuf_count(outcome.jobs, "job");
    if (outcome.jobs > 1 && outcome.problems > outcome.jobs)
        strbuf_append(&jobs, " of %" PRId64, outcome.problems / outcome.jobs);
    struct strbuf noun = strbuf_format("%s problem", sweep->kind->schema.kind);
    report_info("%s: %s in %s; %s written in %.2f s", request->path,
                strbuf_count(outcome.problems, noun.text).text, jobs.text, strbuf_bytes(outcome.bytes).text,
                clock_seconds() - start);
    return EXIT_ANSWERED;
}

static enum exit_code gen(const struct invocation *invocation) {
    struct request request = {0};
    if (!read_flags(invocation, &request))
        return EXIT_REFUSED;
    struct sweep sweep = {.kind = find_kind(invocation)};
    if (!sweep.kind)
        return EXIT_REFUSED;
    if (!request.path || !request.path[0])
        return refuse_usage(invocation, "gen needs a file to write, as -o FILE");
    enum exit_code code = read_sweep(&request, &sweep)
                              ? generate_and_report(&request, &sweep, invocation->start)
                              : EXIT_REFUSED;
    for (int list = 0; list < SWEEP_LISTS; list++)
        free(sweep.lists[list].values);
    free(sweep.shapes);
    return code;
}

const struct command_entry gen_command = {"gen",
                                          "write seeded problems, and sweeps of them",
                                          help,
                                          gen,
                                          .stops_on_signals = true,
                                          .print_more_help = print_kinds};
