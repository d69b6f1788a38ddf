#include "util/timeline.h"

#include "util/clock.h"

#include <pthread.h>
#include <stdlib.h>

const char *const track_names[TRACKS] = {"", "main", "reader", "worker", "writer", "committer"};
const char *const phase_names[PHASES] = {"start",   "validate", "digest", "lay out", "read",  "send",
                                         "receive", "exchange", "copy",   "compute", "write", "commit"};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct timeline kept;
static void (*push_mark)(const char *name);
static void (*pop_mark)(void);
static _Thread_local struct span own; // the thread's track and subject

void timeline_record(void) {
    kept.spans = malloc(MOST_SPANS * sizeof *kept.spans); // only the pages in use take memory
}

void timeline_mark_with(void (*push)(const char *name), void (*pop)(void)) {
    push_mark = push;
    pop_mark = pop;
}

void timeline_join(enum track track) {
    own.track = track;
}

void timeline_set_subject(struct subject subject) {
    own.subject = subject;
}

struct span span_begin(enum phase phase) {
    if (own.track != TRACK_NONE && push_mark)
        push_mark(phase_names[phase]);
    return (struct span){phase, own.track, own.subject, clock_seconds()};
}

struct span span_begin_transfer(enum phase phase, int64_t bytes) {
    return bytes >= LEAST_SPAN_BYTES ? span_begin(phase) : (struct span){.start = clock_seconds()};
}

double span_end(struct span span) {
    span.end = clock_seconds();
    if (span.track == TRACK_NONE)
        return span.end - span.start;
    if (pop_mark)
        pop_mark();
    pthread_mutex_lock(&lock);
    if (kept.spans && kept.count < MOST_SPANS)
        kept.spans[kept.count++] = span;
    else
        kept.dropped++;
    pthread_mutex_unlock(&lock);
    return span.end - span.start;
}

struct timeline timeline_take(void) {
    pthread_mutex_lock(&lock);
    struct timeline taken = kept;
    kept = (struct timeline){0};
    pthread_mutex_unlock(&lock);
    return taken;
}
