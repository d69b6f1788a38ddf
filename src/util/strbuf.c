#include "util/strbuf.h"

#include "util/sizes.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct strbuf strbuf_format(const char *format, ...) {
    struct strbuf strbuf;
    va_list values;
    va_start(values, format);
    vsnprintf(strbuf.text, sizeof strbuf.text, format, values);
    va_end(values);
    return strbuf;
}

void strbuf_append(struct strbuf *strbuf, const char *format, ...) {
    size_t used = strlen(strbuf->text);
    va_list values;
    va_start(values, format);
    vsnprintf(strbuf->text + used, sizeof strbuf->text - used, format, values);
    va_end(values);
}

struct strbuf strbuf_bytes(int64_t bytes) {
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (bytes == SIZE_OVERFLOW)
        return strbuf_format("more than 8 EiB");
    if (bytes < KIB)
        return strbuf_count(bytes, "byte");
    int unit = 0;
    while (bytes >> (10 * unit) >= MIB)
        unit++;
    return strbuf_format("%.1f %s", (double)bytes / (double)(KIB << (10 * unit)), units[unit]);
}

struct strbuf strbuf_duration(double seconds) {
    int64_t whole = (int64_t)(seconds < 1e9 ? seconds + 0.5 : 1e9);
    if (whole < 60)
        return strbuf_format("%" PRId64 " s", whole);
    return strbuf_format("%" PRId64 ":%02d:%02d", whole / 3600, (int)(whole / 60 % 60), (int)(whole % 60));
}

struct strbuf strbuf_count(int64_t count, const char *noun) {
    return strbuf_format("%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

struct strbuf strbuf_shape(int axes, const int64_t *shape) {
    struct strbuf strbuf = {"("};
    for (int i = 0; i < axes; i++)
        strbuf_append(&strbuf, "%s%" PRId64, i ? ", " : "", shape[i]);
    strbuf_append(&strbuf, ")");
    return strbuf;
}
