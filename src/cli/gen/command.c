#include "cli/gen/gen.h"
#include "util/clock.h"
#include "util/spelling.h"

#include <inttypes.h>
#include <stdlib.h>

static struct new_file file;
static struct kept_flags kept;
static const char *count_text, *batch_text; // parsed with the lists, so that all mistakes show at once

static const char *const batch_choices[] = {
    [BATCH_AUTO] = "auto", [BATCH_COUNT] = "count", [BATCH_LIST] = "list", [BATCH_GRID] = "grid", NULL};
static const struct parameter seed_parameter = {"seed", .most = UINT64_MAX, .fallback = "1"};

static const struct flag flags[] = {
    OUTPUT_FLAG("FILE", "the problem file", &file.path),
    {"--count", "N", "problems per combination (default 1)", flag_text, &count_text},
    {"--seed", "LIST", "(default 1)", flag_keep_list, &kept},
    {"--batch", "WHICH",
     "with a list of moduli or capacities: count makes a job for each of them, list a job for each "
     "problem, and grid one job; auto (default) is count or list, by size",
     flag_text, &batch_text, batch_choices},
    {"--force", NULL, "replace FILE if it exists", flag_switch, &file.replace},
    QUIET_FLAG,
    {""}};

static struct flag *add_kind_flags(const struct kind *kind, struct flag *rows) {
    const struct generator *generator = tools_of(kind)->generator;
    rows = add_kind_heading(rows, kind, generator->summary);
    for (const struct parameter *parameter = generator->parameters; parameter->name; parameter++) {
        struct strbuf help =
            parameter->choices ? strbuf_choices(parameter->choices) : strbuf_format("%s", parameter->help);
        if (parameter->choices && parameter->most)
            strbuf_append(&help, "; all stops at %s", parameter->choices[parameter->most]);
        if (parameter->fallback)
            strbuf_append(&help, " (default %s)", parameter->fallback);
        if (parameter->is_required)
            strbuf_append(&help, input_named(&kind->schema, parameter->name) >= 0
                                     ? " (required, unless --ring is integers)"
                                     : " (required)");
        rows = add_named_flag(rows, parameter->name, help,
                              (struct flag){"", "LIST", "", flag_keep_list, &kept, parameter->choices});
    }
    return add_option_flags(rows, kind, &kept);
}

static const struct kind *find_kind(const struct invocation *invocation) {
    struct strbuf names = strbuf_choices(kind_names());
    const char *name = invocation->operand_count > 0 ? invocation->operands[0] : "";
    int found = choice_index(kind_names(), name);
    if (found >= 0 && invocation->operand_count == 1)
        return kinds[found];
    struct strbuf mistake = found >= 0
                                ? strbuf_format("\"%s\" belongs to no flag; a list has commas, and no spaces",
                                                invocation->operands[1])
                            : name[0] ? strbuf_format("\"%.60s\" is no kind; gen makes %s", name, names.text)
                                      : strbuf_format("gen needs a kind: %s", names.text);
    refuse_usage(invocation, mistake.text);
    return NULL;
}

static bool read_parameter(const struct parameter *parameter, struct sweep *sweep, struct sweep_list *list) {
    const char *given = kept_flags_take(&kept, parameter->name);
    const char *text = given ? given : parameter->fallback;
    list->is_given = given != NULL;
    if (text)
        return parse_parameter_list(parameter, text, sweep, list);
    return !parameter->is_required || kept_flags_waive(&kept, &sweep->kind->schema, parameter->name) ||
           report_error("gen %s needs %s", sweep->kind->schema.kind, flag_name_of(parameter->name).text);
}

static bool read_sweep(struct sweep *sweep) {
    const uint64_t most_problems = (uint64_t)1 << 32; // a run's limit on values of a modulus or capacity
    const struct schema *schema = sweep->record.schema = &sweep->kind->schema;
    const struct parameter *parameters = tools_of(sweep->kind)->generator->parameters;
    uint64_t count = 0;
    bool valid = !count_text || parse_number("--count", count_text, 1, most_problems, &count);
    sweep->count = (int64_t)count;
    int batch = batch_text ? parse_choice("--batch", batch_text, batch_choices) : BATCH_AUTO;
    valid &= batch >= 0;
    sweep->batch = (enum sweep_batch)batch;
    valid &= read_parameter(&seed_parameter, sweep, &sweep->lists[SWEEP_SEED]);
    for (int i = 0; parameters[i].name; i++)
        valid &= read_parameter(&parameters[i], sweep, &sweep->lists[SWEEP_PARAMETERS + i]);
    for (int i = 0; schema->options[i].name; i++) {
        const char *text = schema->options[i].beside ? NULL : kept_flags_take(&kept, schema->options[i].name);
        valid &= !text || parse_option_list(&schema->options[i], text, &sweep->lists[SWEEP_OPTIONS + i]);
    }
    for (const struct kept_flag *flag = kept.flags; flag < kept.flags + kept.count; flag++)
        if (flag->text && flag->is_parameter)
            valid = report_error("%s is not a flag of gen %s; see quintet gen --help", flag->name.text,
                                 schema->kind);
    return kept_flags_apply(&kept, &sweep->record) && valid;
}

static enum exit_code generate_and_report(const struct sweep *sweep, double start) {
    new_file_start(&file);
    enum exit_code code = new_file_finish(&file, generate(sweep, &file));
    if (code != EXIT_ANSWERED)
        return code;
    struct strbuf jobs = strbuf_count(file.jobs, "job");
    if (file.jobs > 1 && file.problems > file.jobs)
        strbuf_append(&jobs, " of %" PRId64, file.problems / file.jobs);
    struct strbuf noun = strbuf_format("%s problem", sweep->kind->schema.kind);
    report_info("%s: %s in %s; %s written in %.2f s", file.path, strbuf_count(file.problems, noun.text).text,
                jobs.text, strbuf_bytes(file.bytes).text, clock_seconds() - start);
    return code;
}

static enum exit_code gen(const struct invocation *invocation) {
    struct sweep sweep = {.kind = find_kind(invocation)};
    if (!sweep.kind)
        return EXIT_REFUSED;
    if (!file.path || !file.path[0])
        return refuse_usage(invocation, "gen needs a file to write, as -o FILE");
    enum exit_code code = read_sweep(&sweep) ? generate_and_report(&sweep, invocation->start) : EXIT_REFUSED;
    for (int list = 0; list < SWEEP_LISTS; list++)
        free(sweep.lists[list].values);
    free(sweep.shapes);
    return code;
}

const struct command gen_command = {
    .name = "gen",
    .summary = "write seeded problems, and sweeps of them",
    .usage = "quintet gen KIND [flags] -o FILE",
    .about = "Writes random problems, the same on every machine. Every combination of the values\n"
             "in the flags' lists gets --count problems.",
    .examples = {"quintet gen solve --n 100,1000 --cond 1e2:1e12:x100 --count 10 -o systems.h5",
                 "quintet gen rref --n 64 --rank 60 --modulus primes:2:100 -o ranks.h5"},
    .flags = flags,
    .add_kind_flags = add_kind_flags,
    .operands = TAKES_ONE_KIND,
    .notes = "A LIST has numbers, as 512, 1e6 or 2^61-1, and the ranges FIRST:LAST[:STEP],\n"
             "FIRST:LAST:xFACTOR and primes:FROM:COUNT, separated by commas. Words, and the values\n"
             "of options, can be listed with commas too; \"all\" stands for every word.",
    .exits = {{EXIT_ANSWERED, "FILE is written"},
              {EXIT_INCOMPLETE, "stopped by a signal; nothing was written"},
              {EXIT_REFUSED, "bad usage, or FILE cannot be written; nothing was written"}},
    .run = gen,
    .stops_on_signals = true};
