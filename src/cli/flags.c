#include "cli/commands.h"
#include "jobs/common/tools/generator.h"

#include <string.h>

const struct command *const commands[] = {&import_command,  &gen_command,  &check_command, &run_command,
                                          &verify_command,  &show_command, &merge_command, &bench_command,
                                          &devices_command, NULL};

const char *const device_choices[] = {
    [DEVICE_AUTO] = "auto", [DEVICE_GPU] = "gpu", [DEVICE_CPU] = "cpu", NULL};
const char *const transport_choices[] = {
    [TRANSPORT_AUTO] = "auto", [TRANSPORT_NCCL] = "nccl", [TRANSPORT_MPI] = "mpi", NULL};

bool wants_quiet;

const struct command *command_named(const char *name) {
    const struct command *const *command = commands;
    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}

const char *const *kind_names(void) {
    static const char *names[MOST_KINDS + 1];
    for (int i = 0; kinds[i]; i++)
        names[i] = kinds[i]->schema.kind;
    return names;
}

const struct flag *flags_of(const struct command *command, const struct kind *only) {
    enum { MOST_OWN_ROWS = 64, MOST_KIND_ROWS = MAX_PARAMETERS + MAX_OPTIONS + 2 };
    static struct flag table[MOST_OWN_ROWS + MOST_KINDS * MOST_KIND_ROWS];
    struct flag *end = table;
    for (const struct flag *flag = command->flags; flag->help[0]; flag++)
        *end++ = *flag;
    for (const struct kind *const *kind = kinds; command->add_kind_flags && *kind; kind++)
        if (!only || only == *kind)
            end = command->add_kind_flags(*kind, end);
    *end = (struct flag){0};
    return table;
}

// There are no abbreviations: a script that used one would break when a later release adds a similar flag.
const struct flag *flag_named(const struct flag *flags, const char *name) {
    for (const struct flag *flag = flags; name[0] && flag->help[0]; flag++)
        if (strcmp(flag->name, name) == 0 || (flag->short_name && strcmp(flag->short_name, name) == 0))
            return flag;
    return NULL;
}

enum exit_code refuse_usage(const struct invocation *invocation, const char *mistake) {
    report_error("%s; see quintet %s --help", mistake, invocation->command->name);
    return EXIT_REFUSED;
}

// Takes --name, --name=VALUE, --name VALUE, -oVALUE or -o VALUE. Returns how many words that is, or 0.
static int parse_flag(const struct invocation *invocation, const struct flag *flags, char **words, int left) {
    const char *word = words[0];
    bool is_long = word[1] == '-';
    int length = is_long ? (int)strcspn(word, "=") : 2;
    struct strbuf name = strbuf_format("%.*s", length, word);
    const char *attached = word[length] ? word + length + is_long : NULL;
    const struct flag *flag = flag_named(flags, name.text);
    if (!flag || (attached && !flag->value))
        refuse_usage(invocation, strbuf_format("unknown flag %s", is_long ? word : name.text).text);
    else if (attached || !flag->value)
        return flag->parse(flag, attached ? attached : "") ? 1 : 0;
    else if (left > 1)
        return flag->parse(flag, words[1]) ? 2 : 0;
    else
        refuse_usage(invocation, strbuf_format("%s needs a value", word).text);
    return 0;
}

bool parse_flags(struct invocation *invocation) {
    // Those of all kinds, since the kind may come after them.
    const struct flag *flags = flags_of(invocation->command, NULL);
    char **words = invocation->operands;
    int count = invocation->operand_count;
    invocation->operand_count = 0;
    bool flags_have_ended = false;
    for (int i = 0, taken; i < count; i += taken) {
        taken = 1;
        if (flags_have_ended || words[i][0] != '-' || !words[i][1])
            words[invocation->operand_count++] = words[i];
        else if (strcmp(words[i], "--") == 0)
            flags_have_ended = true;
        else
            taken = parse_flag(invocation, flags, words + i, count - i);
        if (taken == 0)
            return false;
    }
    if (wants_quiet && invocation->world->rank == 0)
        report_set_verbosity(VERBOSITY_QUIET);
    return true;
}
