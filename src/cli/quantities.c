#include "cli/quantities.h"

#include "runtime/selection.h"
#include "util/spelling.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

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
bool parse_duration(const char *flag, const char *text, double *seconds) {
    static const char *const units[] = {"s", "m", "h", "d", NULL};
    static const double unit_seconds[] = {1, 60, 3600, 86400};
    const char *rest = text;
    double number = take_number(&rest, true);
    int unit = choice_index(units, rest);
    *seconds = unit >= 0 ? number * unit_seconds[unit] : clock_form_seconds(text);
    return *seconds > 0 ||
           report_error("%s is \"%s\"; it must be a time above zero, as 90s, 30m, 2h or H:MM:SS", flag, text);
}

bool parse_bytes(const char *flag, const char *text, int64_t *bytes) {
    static const char prefixes[] = "KMGT";
    const char *rest = text;
    double number = take_number(&rest, true);
    const char *prefix = *rest ? strchr(prefixes, toupper((unsigned char)*rest)) : NULL;
    if (prefix)
        number = ldexp(number, 10 * (int)(prefix - prefixes + 1));
    bool is_size = choice_index((const char *const[]){"", "B", prefix ? "iB" : NULL, NULL},
                                rest + (prefix != NULL)) >= 0;
    if (!is_size || !(number >= (double)(64 * KIB)))
        return report_error("%s is \"%s\"; it must be a size of 64K or more, as 512M or 1.5G", flag, text);
    *bytes = (int64_t)fmin(number, 0x1p62);
    return true;
}

bool parse_shard(const char *flag, const char *text, struct shard *shard) {
    const char *rest = text;
    double index = take_number(&rest, false);
    double count = take(&rest, '/') ? take_number(&rest, false) : (double)NAN;
    if (*rest || !(index < count && count <= (double)MOST_SHARDS))
        return report_error("%s is \"%s\"; it must be I/N, with I from 0 to N-1 and N at most %" PRId64, flag,
                            text, MOST_SHARDS);
    *shard = (struct shard){(int64_t)index, (int64_t)count};
    return true;
}
