#include "io/text/omissions.h"

#include "util/report.h"
#include "util/sizes.h"

#include <inttypes.h>
#include <stdio.h>

void tally_add(struct tally *tally, int64_t place) {
    tally->first = tally->count++ ? min_size(tally->first, place) : place;
    tally->last = max_size(tally->last, place);
}

static struct strbuf tally_describe(struct tally tally, const char *noun) {
    if (tally.count == 1)
        return strbuf_format("%s %" PRId64, noun, tally.first);
    if (tally.count == 2 || tally.count == tally.last - tally.first + 1)
        return strbuf_format("%ss %" PRId64 " %s %" PRId64, noun, tally.first,
                             tally.count == 2 ? "and" : "to", tally.last);
    return strbuf_format("%" PRId64 " of %ss %" PRId64 " to %" PRId64, tally.count, noun, tally.first,
                         tally.last);
}

void omissions_report(const struct omissions *omissions, const char *path) {
    static const char *const reasons[OMISSIONS] = {"skipped", "title", "size",  "header",
                                                   "comment", "empty", "total", "footer",
                                                   "labels",  "empty", "total", "not used"};
    char list[OMISSIONS * sizeof(struct strbuf)];
    int length = 0;
    for (int i = 0; i < OMISSIONS; i++)
        if (omissions->of[i].count > 0)
            length += snprintf(list + length, sizeof list - (size_t)length, "%s%s (%s)", length ? ", " : "",
                               tally_describe(omissions->of[i], i < OMIT_LABELS ? "line" : "column").text,
                               reasons[i]);
    if (length > 0)
        report_info("  left out of %s: %s", path, list);
}
