#include "util/strbuf.h"

#include "util/sizes.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct phrase phrase_format(const char *format, ...) {
    struct phrase phrase;
    va_list values;
    va_start(values, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, values);
    va_end(values);
    return phrase;
}

void phrase_append(struct phrase *phrase, const char *format, ...) {
    size_t used = strlen(phrase->text);
    va_list values;
    va_start(values, format);
    vsnprintf(phrase->text + used, sizeof phrase->text - used, format, values);
    va_end(values);
}

struct phrase phrase_bytes(int64_t bytes) {
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (bytes == SIZE_OVERFLOW)
        return phrase_format("more than 8 EiB");
    if (bytes < KIB)
        return phrase_count(bytes, "byte");
    int unit = 0;
    while (bytes >> (10 * unit) >= MIB)
        unit++;
    return phrase_format("%.1f %s", (double)bytes / (double)(KIB << (10 * unit)), units[unit]);
}

struct phrase phrase_duration(double seconds) {
    int64_t whole = (int64_t)(seconds < 1e9 ? seconds + 0.5 : 1e9);
    if (whole < 60)
        return phrase_format("%" PRId64 " s", whole);
    return phrase_format("%" PRId64 ":%02d:%02d", whole / 3600, (int)(whole / 60 % 60), (int)(whole % 60));
}

struct phrase phrase_count(int64_t count, const char *noun) {
    return phrase_format("%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

struct phrase phrase_shape(int axes, const int64_t *shape) {
    struct phrase phrase = {"("};
    for (int i = 0; i < axes; i++)
        phrase_append(&phrase, "%s%" PRId64, i ? ", " : "", shape[i]);
    phrase_append(&phrase, ")");
    return phrase;
}
