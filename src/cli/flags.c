#include "cli/commands.h"
#include "util/spelling.h"

#include <stdio.h>
#include <string.h>

const char *const device_choices[] = {
    [DEVICE_AUTO] = "auto", [DEVICE_GPU] = "gpu", [DEVICE_CPU] = "cpu", NULL};
const char *const transport_choices[] = {
    [TRANSPORT_AUTO] = "auto", [TRANSPORT_NCCL] = "nccl", [TRANSPORT_MPI] = "mpi", NULL};

enum exit_code refuse_usage(const struct invocation *invocation, const char *mistake) {
    report_error("%s; see quintet %s --help", mistake, invocation->argv[0]);
    return EXIT_REFUSED;
}

// Whether the word is the start of a long flag's name, but not all of it.
static bool is_abbreviation(const char *word, const struct option *flag) {
    return strncmp(word, "--", 2) == 0 && strcspn(word + 2, "=") != strlen(flag->name);
}

int next_flag(const struct invocation *invocation, const char *short_flags, const struct option *flags) {
    int index = -1;
    opterr = 0;
    int flag = getopt_long(invocation->argc, invocation->argv, strbuf_format(":%s", short_flags).text, flags,
                           &index);
    if (flag == -1)
        return flag;
    bool value_apart = index >= 0 && optarg == invocation->argv[optind - 1];
    const char *word = invocation->argv[optind - 1 - value_apart];
    if (flag == ':') {
        refuse_usage(invocation, strbuf_format("%s needs a value", word).text);
        return '?';
    }
    // A script that abbreviated a flag would break when a later release adds a similar one.
    if (flag == '?' || (index >= 0 && is_abbreviation(word, &flags[index]))) {
        bool is_short = flag == '?' && optopt != 0 && strncmp(word, "--", 2) != 0;
        refuse_usage(invocation, (is_short ? strbuf_format("unknown flag -%c", optopt)
                                           : strbuf_format("unknown flag %s", word))
                                     .text);
        return '?';
    }
    return flag;
}

int flag_choice(const char *flag, const char *text, const char *const *choices) {
    int choice = choice_index(choices, text);
    if (choice < 0)
        report_error("%s is \"%s\"; it must be %s", flag, text, strbuf_choices(choices).text);
    return choice;
}

char *quote_command_line(int argc, char **argv) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./=:,+";
    char *line = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&line, &length);
    for (int i = 0; i < argc && stream; i++) {
        const char *quote = argv[i][0] && !argv[i][strspn(argv[i], plain)] ? "" : "'";
        fprintf(stream, "%s%s", i ? " " : "", quote);
        for (const char *letter = argv[i]; *letter; letter++)
            fputs(*letter == '\'' ? "'\\''" : (char[]){*letter, '\0'}, stream);
        fputs(quote, stream);
    }
    if (stream)
        fclose(stream);
    return line;
}
