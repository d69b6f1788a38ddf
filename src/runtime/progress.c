#include "runtime/progress.h"
#include "util/clock.h"
#include "util/report.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

// mpirun gives each rank a terminal of its own making, even if its own output goes to a log, which a bar
// would flood.
static bool output_reaches_terminal(void) {
    return isatty(STDOUT_FILENO) && !getenv("OMPI_COMM_WORLD_RANK");
}

enum { BAR_CELLS = 16, BAR_LINE_COLUMNS = 79 };
static const double TICK_SECONDS = 0.2;
static const double FIRST_LINE_SECONDS = 5;
static const double MOST_SECONDS_BETWEEN_LINES = 300;

static void show(struct reporter *reporter, double share, const char *text) {
    double elapsed = clock_seconds() - reporter->started_at;
    if (reporter->on_terminal) {
        struct strbuf line = {"["};
        for (int cell = 1; cell <= BAR_CELLS; cell++)
            strbuf_append(&line, "%c", cell <= share * BAR_CELLS ? '#' : '.');
        strbuf_append(&line, "] %s", text);
        line.text[BAR_LINE_COLUMNS] = '\0';
        report_passing(line.text);
    } else if (elapsed >= reporter->next_line_after) {
        report_info("progress: %s", text);
        reporter->next_line_after = elapsed + fmin(elapsed, MOST_SECONDS_BETWEEN_LINES);
    }
}

static void append_time(struct strbuf *text, double share, double elapsed) {
    if (share > 0)
        strbuf_append(text, ", %s left", strbuf_duration(elapsed * (1 - share) / share).text);
    else
        strbuf_append(text, ", after %s", strbuf_duration(elapsed).text);
}

static void show_solving(void *context) {
    struct reporter *reporter = context;
    const struct progress *progress = reporter->progress;
    double elapsed = clock_seconds() - reporter->started_at;
    double share = progress->weight > 0 ? fmin(progress->weight_done / progress->weight, 1) : 1;
    int64_t finished = progress->finished;
    double rate = (double)(finished - reporter->finished_at_start) / elapsed;
    struct strbuf text = strbuf_format("%2d%%, %" PRId64 " of %s", (int)(100 * share), finished,
                                       strbuf_count(progress->problems, "problem").text);
    if (rate > 0)
        strbuf_append(&text, rate >= 100 ? ", %.0f/s" : ", %.3g/s", rate);
    append_time(&text, share, elapsed);
    show(reporter, share, text.text);
}

static struct strbuf describe_amount(const struct stage *stage, int64_t amount) {
    return stage->unit ? strbuf_count(amount, stage->unit) : strbuf_bytes(amount);
}

static void show_stage(void *context) {
    struct stage stage = stage_now();
    if (!stage.activity)
        return;
    double share = stage.total > 0 ? fmin((double)stage.done / (double)stage.total, 1) : 0;
    struct strbuf text = strbuf_format("%s, ", stage.activity);
    if (stage.total > 0)
        strbuf_append(&text, "%d%% of %s", (int)(100 * share), describe_amount(&stage, stage.total).text);
    else
        strbuf_append(&text, "%s so far", describe_amount(&stage, stage.done).text);
    append_time(&text, share, clock_seconds() - stage.started_at);
    show(context, share, text.text);
}

static bool start(struct reporter *reporter, void (*tick)(void *context)) {
    reporter->on_terminal = output_reaches_terminal();
    reporter->started_at = clock_seconds();
    reporter->next_line_after = FIRST_LINE_SECONDS;
    return ticker_start(&reporter->ticker, TICK_SECONDS, tick, reporter);
}

bool reporter_follow_solving(struct reporter *reporter, const struct progress *progress) {
    *reporter = (struct reporter){.progress = progress, .finished_at_start = progress->finished};
    return start(reporter, show_solving);
}

bool reporter_follow_stages(struct reporter *reporter) {
    *reporter = (struct reporter){0};
    return start(reporter, show_stage);
}

void reporter_stop(struct reporter *reporter) {
    ticker_stop(&reporter->ticker);
    report_passing("");
}
