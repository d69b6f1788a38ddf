#include "cli/commands.h"
#include "io/result/file.h"
#include "runtime/selection.h"
#include "util/spelling.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bool flag_switch(const struct flag *flag, const char *text) {
    (void)text;
    *(bool *)flag->place = true;
    return true;
}

bool flag_text(const struct flag *flag, const char *text) {
    *(const char **)flag->place = text;
    return true;
}

bool flag_texts(const struct flag *flag, const char *text) {
    struct texts *texts = flag->place;
    const char **items = realloc(texts->items, (size_t)(texts->count + 1) * sizeof *items);
    if (!items)
        return report_error("there is not enough memory for the values of %s", flag->name);
    texts->items = items;
    items[texts->count++] = text;
    return true;
}

int parse_choice(const char *flag, const char *text, const char *const *choices) {
    int choice = choice_index(choices, text);
    if (choice < 0)
        report_error("%s is \"%s\"; it must be %s", flag, text, strbuf_choices(choices).text);
    return choice;
}

bool flag_choice(const struct flag *flag, const char *text) {
    int *choice = flag->place;
    *choice = parse_choice(flag->name, text, flag->choices);
    return *choice >= 0;
}

bool flag_count(const struct flag *flag, const char *text) {
    char *end;
    long number = strtol(text, &end, 10);
    if (*end || number < 1 || number > flag->most)
        return report_error("%s is \"%s\"; it must be a whole number from 1 to %d", flag->name, text,
                            flag->most);
    *(int *)flag->place = (int)number;
    return true;
}

// Moves on past some digits, and a fraction if allowed. NaN without any, which fails every comparison.
static double take_number(const char **text, bool may_have_fraction) {
    size_t length = strspn(*text, may_have_fraction ? "0123456789." : "0123456789");
    struct strbuf digits = strbuf_format("%.*s", (int)length, *text);
    char *end;
    double number = strtod(digits.text, &end);
    *text += length;
    return length > 0 && end == digits.text + length ? number : (double)NAN;
}

static bool take(const char **text, char letter) {
    bool is_there = **text == letter;
    *text += is_there;
    return is_there;
}

static double clock_form_seconds(const char *text) {
    double hours = take_number(&text, false);
    if (take(&text, '-'))
        hours = 24 * hours + take_number(&text, false);
    double minutes = take(&text, ':') ? take_number(&text, false) : (double)NAN;
    double seconds = take(&text, ':') ? take_number(&text, false) : (double)NAN;
    return minutes < 60 && seconds < 60 && !*text ? 3600 * hours + 60 * minutes + seconds : (double)NAN;
}

// A bare number is refused, because Slurm takes it as minutes and most other tools as seconds.
bool flag_duration(const struct flag *flag, const char *text) {
    static const char *const units[] = {"s", "m", "h", "d", NULL};
    static const double unit_seconds[] = {1, 60, 3600, 86400};
    const char *rest = text;
    double number = take_number(&rest, true);
    int unit = choice_index(units, rest);
    double *seconds = flag->place;
    *seconds = unit >= 0 ? number * unit_seconds[unit] : clock_form_seconds(text);
    return *seconds > 0 ||
           report_error("%s is \"%s\"; it must be a time above zero, as 90s, 30m, 2h or H:MM:SS", flag->name,
                        text);
}

bool flag_bytes(const struct flag *flag, const char *text) {
    static const char prefixes[] = "KMGT";
    const char *rest = text;
    double number = take_number(&rest, true);
    const char *prefix = *rest ? strchr(prefixes, toupper((unsigned char)*rest)) : NULL;
    if (prefix)
        number = ldexp(number, 10 * (int)(prefix - prefixes + 1));
    bool is_size = choice_index((const char *const[]){"", "B", prefix ? "iB" : NULL, NULL},
                                rest + (prefix != NULL)) >= 0;
    if (!is_size || !(number >= (double)(64 * KIB)))
        return report_error("%s is \"%s\"; it must be a size of 64K or more, as 512M or 1.5G", flag->name,
                            text);
    *(int64_t *)flag->place = (int64_t)fmin(number, 0x1p62);
    return true;
}

bool flag_shard(const struct flag *flag, const char *text) {
    const char *rest = text;
    double index = take_number(&rest, false);
    double count = take(&rest, '/') ? take_number(&rest, false) : (double)NAN;
    if (*rest || !(index < count && count <= (double)MOST_SHARDS))
        return report_error("%s is \"%s\"; it must be I/N, with I from 0 to N-1 and N at most %" PRId64,
                            flag->name, text, MOST_SHARDS);
    *(struct shard *)flag->place = (struct shard){(int64_t)index, (int64_t)count};
    return true;
}
