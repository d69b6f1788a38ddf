#include "runtime/run_state.h"

#include "util/clock.h"
#include "util/json.h"
#include "util/timeline.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SPANS_PER_MESSAGE = 1024 };

static const char OPENING[] = "{\"traceEvents\":[";

static bool refuse(const char *path) {
    return report_error("%s: the trace cannot be written: %s", path, strerror(errno));
}

static bool is_own_trace(const char *path) {
    struct strbuf wanted = strbuf_format("%s\n{\"ph\":\"M\",\"name\":\"process_name\"", OPENING);
    struct strbuf found = {""};
    FILE *stream = fopen(path, "r");
    if (!stream)
        return false;
    size_t length = fread(found.text, 1, strlen(wanted.text), stream);
    fclose(stream);
    return length > 0 && strcmp(found.text, wanted.text) == 0;
}

// A requeued job repeats its flags with --resume, and must not trip over the trace of its last start.
static bool may_write(const struct run_settings *settings) {
    const char *path = settings->trace_path;
    struct stat found;
    bool has_content = stat(path, &found) == 0 && S_ISREG(found.st_mode) && found.st_size > 0;
    return !has_content || settings->force || (settings->resume && is_own_trace(path)) ||
           report_error("%s: already exists; add --force to replace it with the trace", path);
}

bool trace_file_check(const struct run_settings *settings, const struct output_lock *output_lock) {
    const char *path = settings->trace_path;
    bool existed = access(path, F_OK) == 0;
    int descriptor = open(path, O_WRONLY | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return refuse(path);
    close(descriptor);
    struct guard trace = {0};
    guard_add(&trace, path, "the trace");
    bool clashes = guard_find(&trace, output_lock->target) || guard_find(&trace, output_lock->lock);
    char created[PATH_MAX];
    if (!existed && realpath(path, created))
        unlink(created);
    return clashes ? report_error("%s: is the result file; the trace needs a file of its own", path)
                   : may_write(settings);
}

// What a rank says before it sends its spans.
struct announcement {
    int64_t count, dropped;
    double now; // by its clock, just after a barrier
};

struct scribe {
    FILE *stream; // NULL if it could not be opened; the other ranks' spans must still be taken
    const struct problem_file *problems;
    int rank;
    double zero; // on that rank's clock
};

static void write_names(const struct scribe *scribe, const char *host) {
    FILE *stream = scribe->stream;
    fprintf(stream, "%s\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"tid\":0,\"args\":{\"name\":",
            scribe->rank ? "," : "", scribe->rank);
    json_write_text(stream, strbuf_format("rank %d on %s", scribe->rank, host).text);
    fputs("}}", stream);
    for (int track = TRACK_MAIN; track < TRACKS; track++)
        if (scribe->rank == 0 || track == TRACK_MAIN || track == TRACK_WORKER)
            fprintf(
                stream,
                ",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":%d,\"tid\":%d,\"args\":{\"name\":\"%s\"}}",
                scribe->rank, (scribe->rank + 1) * 10 + track, track_names[track]);
}

static void write_spans(const struct scribe *scribe, const struct span *spans, int64_t count) {
    FILE *stream = scribe->stream;
    for (const struct span *span = spans; stream && span < spans + count; span++) {
        fprintf(stream, ",\n{\"ph\":\"X\",\"name\":\"%s\",\"pid\":%d,\"tid\":%d,\"ts\":%.3f,\"dur\":%.3f",
                phase_names[span->phase], scribe->rank, (scribe->rank + 1) * 10 + (int)span->track,
                1e6 * (span->start - scribe->zero), 1e6 * (span->end - span->start));
        if (span->subject.count > 0) {
            fputs(",\"args\":{\"job\":", stream);
            json_write_text(stream, scribe->problems->jobs[span->subject.job].path);
            fprintf(stream, ",\"first\":%" PRId64 ",\"problems\":%" PRId64 "}", span->subject.first,
                    span->subject.count);
        }
        fputc('}', stream);
    }
}

static void send_spans(struct comm *world, struct announcement own, const struct span *spans) {
    comm_send(world, 0, TAG_DATA, &own, sizeof own);
    for (int64_t first = 0; first < own.count; first += SPANS_PER_MESSAGE)
        comm_send(world, 0, TAG_DATA, spans + first,
                  min_size(SPANS_PER_MESSAGE, own.count - first) * (int64_t)sizeof *spans);
}

static void relay_spans(struct comm *world, const struct scribe *scribe, int64_t count) {
    struct span spans[SPANS_PER_MESSAGE];
    for (int64_t left = count; left > 0; left -= SPANS_PER_MESSAGE) {
        comm_receive(world, scribe->rank, TAG_DATA, spans,
                     min_size(SPANS_PER_MESSAGE, left) * (int64_t)sizeof *spans);
        write_spans(scribe, spans, min_size(SPANS_PER_MESSAGE, left));
    }
}

static bool write_all(const struct run_settings *settings, struct comm *world, const struct devices *devices,
                      struct scribe scribe, struct announcement own, const struct span *spans) {
    double start = scribe.zero;
    int64_t dropped = 0;
    const char *path = settings->trace_path;
    bool is_free = may_write(settings); // a file may have appeared during the run
    scribe.stream = is_free ? fopen(path, "w") : NULL;
    if (scribe.stream)
        fputs(OPENING, scribe.stream);
    else if (is_free)
        refuse(path);
    for (; scribe.rank < world->size; scribe.rank++) {
        struct announcement theirs = own;
        if (scribe.rank > 0)
            comm_receive(world, scribe.rank, TAG_DATA, &theirs, sizeof theirs);
        const struct rank_resources *info = &devices->resources[scribe.rank];
        scribe.zero = info->node == devices->resources[0].node ? start : start + theirs.now - own.now;
        dropped += theirs.dropped;
        if (scribe.stream)
            write_names(&scribe, info->host);
        if (scribe.rank > 0)
            relay_spans(world, &scribe, theirs.count);
        else
            write_spans(&scribe, spans, own.count);
    }
    if (!scribe.stream)
        return false;
    if (dropped > 0)
        report_warning("%s: leaves out %s; each rank keeps its first %" PRId64, path,
                       strbuf_count(dropped, "event").text, MOST_SPANS);
    bool written = fputs("\n]}\n", scribe.stream) >= 0 && !ferror(scribe.stream);
    return (fclose(scribe.stream) == 0 && written) || refuse(path);
}

bool trace_file_write(const struct run_settings *settings, struct comm *world, const struct devices *devices,
                      const struct problem_file *problems) {
    struct timeline timeline = timeline_take();
    comm_rest(world);
    comm_first_rank(world, false); // a barrier that does not sleep, so that all ranks leave it together
    struct announcement own = {timeline.count, timeline.dropped, clock_seconds()};
    bool written = true;
    if (world->rank == 0)
        written =
            write_all(settings, world, devices,
                      (struct scribe){.problems = problems, .zero = settings->start}, own, timeline.spans);
    else
        send_spans(world, own, timeline.spans);
    free(timeline.spans);
    return written;
}
