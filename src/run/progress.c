#include "run/progress.h"

#include "base/clock.h"
#include "base/report.h"
#include "run/terminal.h"

#include <inttypes.h>
#include <math.h>

enum { BAR_CELLS = 16, BAR_LINE_COLUMNS = 79 };
static const double FIRST_LINE_SECONDS = 5;
static const double MOST_SECONDS_BETWEEN_LINES = 300;

void progress_start(struct progress *progress) {
    progress->on_terminal = output_reaches_terminal();
    progress->finished_at_start = progress->finished;
    progress->started_at = clock_seconds();
    progress->next_line_after = FIRST_LINE_SECONDS;
}

static struct phrase describe(const struct progress *progress, double share, double elapsed) {
    int64_t finished = progress->finished;
    double rate = (double)(finished - progress->finished_at_start) / elapsed;
    struct phrase text = phrase_format("%2d%%, %" PRId64 " of %s", (int)(100 * share), finished,
                                       phrase_count(progress->problems, "problem").text);
    if (rate > 0)
        phrase_append(&text, rate >= 100 ? ", %.0f/s" : ", %.3g/s", rate);
    if (share > 0)
        phrase_append(&text, ", %s left", phrase_duration(elapsed * (1 - share) / share).text);
    else
        phrase_append(&text, ", after %s", phrase_duration(elapsed).text);
    return text;
}

void progress_show(void *context) {
    struct progress *progress = context;
    double elapsed = clock_seconds() - progress->started_at;
    double share = progress->weight > 0 ? fmin(progress->weight_done / progress->weight, 1) : 1;
    if (progress->on_terminal) {
        struct phrase line = {"["};
        for (int cell = 1; cell <= BAR_CELLS; cell++)
            phrase_append(&line, "%c", cell <= share * BAR_CELLS ? '#' : '.');
        phrase_append(&line, "] %s", describe(progress, share, elapsed).text);
        line.text[BAR_LINE_COLUMNS] = '\0';
        report_passing(line.text);
    } else if (elapsed >= progress->next_line_after) {
        report_info("progress: %s", describe(progress, share, elapsed).text);
        progress->next_line_after = elapsed + fmin(elapsed, MOST_SECONDS_BETWEEN_LINES);
    }
}

void progress_end(void) {
    report_passing("");
}
