// What the program tells of its commands: help, the man page's and the manual's parts, and completions.
#include "cli/commands.h"
#include "util/spelling.h"

#include <string.h>

static const char overview[] =
    "usage: [mpirun -n N | srun] quintet COMMAND [arguments]\n"
    "\n"
    "Solves linear systems, eliminations over GF(p), scans, polynomial products and\n"
    "knapsacks from HDF5 files, on GPUs or CPUs.\n"
    "\n";

static const struct flag program_flags[] = {
    {"--version", NULL, "show the version"},
    {"--help", NULL, "show this; after a command, show that command's flags"},
    {""}};

// "-o, --output OUT"
static struct strbuf flag_term(const struct flag *flag) {
    return strbuf_format("%s%s%s%s%s", flag->short_name ? flag->short_name : "", flag->short_name ? ", " : "",
                         flag->name, flag->value ? " " : "", flag->value ? flag->value : "");
}

// The text starts at that column, on as many lines as it needs.
static void print_entry(FILE *stream, const char *term, int column, const char *text) {
    enum { LINE_WIDTH = 90 };
    for (; *text; term = "") {
        size_t length = strcspn(text, "\n");
        size_t room = (size_t)(LINE_WIDTH - column);
        const char *space = length > room ? memrchr(text, ' ', room + 1) : NULL;
        length = space ? (size_t)(space - text) : length;
        fprintf(stream, "  %-*s %.*s\n", column - 3, term, (int)length, text);
        text += length + (text[length] != '\0');
    }
}

static void print_flags(FILE *stream, const struct flag *flags, int column) {
    for (const struct flag *flag = flags; flag->help[0]; flag++)
        if (flag->name[0])
            print_entry(stream, flag_term(flag).text, column, flag->help);
        else
            fprintf(stream, "\n%s\n", flag->help);
}

void print_help(FILE *stream, const struct command *command) {
    enum { CODE_COLUMN = 6, COMMAND_COLUMN = 14, FLAG_COLUMN = 22 };
    if (!command) {
        fputs(overview, stream);
        for (int i = 0; commands[i]; i++)
            print_entry(stream, commands[i]->name, COMMAND_COLUMN, commands[i]->summary);
        print_flags(stream, program_flags, COMMAND_COLUMN);
        return;
    }
    fprintf(stream, "usage: %s\n\n%s\n\n", command->usage, command->about);
    for (int i = 0; command->examples[i]; i++)
        fprintf(stream, "  %s\n%s", command->examples[i], command->examples[i + 1] ? "" : "\n");
    print_flags(stream, flags_of(command, NULL), FLAG_COLUMN);
    if (command->notes)
        fprintf(stream, "\n%s\n", command->notes);
    for (int i = 0; command->exits[i].meaning; i++) {
        fputs(i == 0 ? "\nexit codes:\n" : "", stream);
        print_entry(stream, strbuf_format("%2d ", command->exits[i].code).text, CODE_COLUMN,
                    command->exits[i].meaning);
    }
}

// What stands for a character of the text in some markup.
typedef const char *const escapes[128];

static void print_marked_up(const char *before, const char *text, escapes escaped, const char *after) {
    fputs(before, stdout);
    for (const unsigned char *letter = (const unsigned char *)text; *letter; letter++)
        fputs(*letter < 128 && escaped[*letter] ? escaped[*letter] : (char[]){(char)*letter, '\0'}, stdout);
    fputs(after, stdout);
}

#define ROFF_ESCAPES ['\\'] = "\\e", ['-'] = "\\-", ['\''] = "\\(aq", ['^'] = "\\(ha", ['~'] = "\\(ti"
static escapes roff_filled = {ROFF_ESCAPES, ['\n'] = "\n\\&"};
static escapes roff_lines = {ROFF_ESCAPES, ['\n'] = "\n.br\n\\&"};

static void print_roff_entry(const char *term, const char *text) {
    print_marked_up(".TP\n\\fB", term, roff_lines, "\\fR\n");
    print_marked_up("\\&", text, roff_lines, "\n");
}

// It hangs if it is too long.
static void print_roff_command_line(const char *line) {
    print_marked_up(".in +4n\n.ti -4n\n\\fB", line, roff_lines, "\\fR\n.in\n");
}

static void print_roff_section(const struct command *command) {
    printf(".SS quintet %s\n", command->name);
    print_roff_command_line(command->usage);
    print_marked_up(".PP\n", command->about, roff_filled, command->examples[0] ? "\n.PP\n" : "\n");
    for (int i = 0; command->examples[i]; i++)
        print_roff_command_line(command->examples[i]);
    for (const struct flag *flag = flags_of(command, NULL); flag->help[0]; flag++)
        if (flag->name[0])
            print_roff_entry(flag_term(flag).text, flag->help);
        else
            print_marked_up(".PP\n\\fI", flag->help, roff_filled, "\\fR\n");
    if (command->notes)
        print_marked_up(".PP\n", command->notes, roff_filled, "\n");
    for (int i = 0; command->exits[i].meaning; i++) {
        fputs(i == 0 ? ".PP\n\\fIexit codes:\\fR\n" : "", stdout);
        print_roff_entry(strbuf_format("%d", command->exits[i].code).text, command->exits[i].meaning);
    }
}

static void print_roff(void) {
    puts(".PD 0");
    for (int i = 0; commands[i]; i++)
        print_roff_entry(commands[i]->name, commands[i]->summary);
    puts(".PD");
    for (int i = 0; commands[i]; i++)
        print_roff_section(commands[i]);
}

static void print_markdown(const struct command *command) {
    static escapes cell = {['|'] = "\\|", ['*'] = "\\*", ['<'] = "\\<", ['\n'] = "<br>"};
    printf("<!-- flags of %s -->\n```\n%s\n```\n\n| Flag | |\n|---|---|\n", command->name, command->usage);
    for (const struct flag *flag = flags_of(command, NULL); flag->help[0]; flag++) {
        int title = (int)strcspn(flag->help, ":");
        if (flag->name[0])
            print_marked_up(strbuf_format("| `%s` | ", flag_term(flag).text).text, flag->help, cell, " |\n");
        else
            print_marked_up(strbuf_format("| **%.*s** |", title, flag->help).text,
                            flag->help + title + (flag->help[title] == ':'), cell, " |\n");
    }
    puts("<!-- end of flags -->");
}

bool print_reference(const char *format) {
    bool is_markdown = strcmp(format, "markdown") == 0;
    bool is_roff = strcmp(format, "roff") == 0;
    for (int i = 0; is_markdown && commands[i]; i++)
        print_markdown(commands[i]);
    if (is_roff)
        print_roff();
    return is_markdown || is_roff;
}

// The first `kept` letters of what is typed stay in front of the word.
static void offer(const char *word, const char *typed, int kept) {
    if (word[0] && strncmp(word, typed + kept, strlen(typed + kept)) == 0)
        printf("%.*s%s\n", kept, typed, word);
}

static void offer_each(const char *const *words, const char *typed, int kept) {
    for (; words && *words; words++)
        offer(*words, typed, kept);
}

static void offer_flags(const struct flag *flags, const char *typed) {
    for (const struct flag *flag = flags; flag->help[0]; flag++) {
        offer(flag->name, typed, 0);
        offer(flag->short_name ? flag->short_name : "", typed, 0);
    }
}

static bool offer_values(const struct flag *flags, const struct flag *first, const char *typed) {
    const char *comma = strcmp(first->value, "LIST") == 0 ? strrchr(typed, ',') : NULL;
    if (strcmp(first->value, "KIND") == 0)
        offer_each(kind_names(), typed, 0);
    for (const struct flag *flag = flags; flag->help[0]; flag++) // several kinds may have it
        if (strcmp(flag->name, first->name) == 0)
            offer_each(flag->choices, typed, comma ? (int)(comma + 1 - typed) : 0);
    return strcmp(first->value, "FILE") != 0 && strcmp(first->value, "OUT") != 0;
}

bool print_completions(char **words, int count) {
    const char *typed = words[count - 1];
    const struct command *command = command_named(words[0]);
    if (count == 1) {
        for (int i = 0; commands[i]; i++)
            offer(commands[i]->name, typed, 0);
        offer_flags(program_flags, typed);
    }
    if (count == 1 || !command)
        return true;
    const struct kind *kind = NULL;
    for (int i = 1; i < count - 1; i++) {
        int index = choice_index(kind_names(), words[i]);
        kind = index >= 0 ? kinds[index] : kind;
    }
    const struct flag *flags = flags_of(command, kind);
    // Bash splits --flag=value into three words.
    const struct flag *flag = flag_named(flags, words[count - (strcmp(words[count - 2], "=") == 0 ? 3 : 2)]);
    if (flag && flag->value)
        return offer_values(flags, flag, typed);
    if (typed[0] == '-') {
        offer_flags(flags, typed);
        offer("--help", typed, 0);
        return true;
    }
    if (command->operands == TAKES_KINDS || (command->operands == TAKES_ONE_KIND && !kind))
        offer_each(kind_names(), typed, 0);
    return command->operands != TAKES_FILES;
}
