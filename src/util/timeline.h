// What each of a rank's threads did, and when. It feeds --trace and a profiler's ranges.
#pragma once

#include "util/sizes.h"

enum track { TRACK_NONE, TRACK_MAIN, TRACK_READER, TRACK_WORKER, TRACK_WRITER, TRACK_COMMITTER, TRACKS };

enum phase {
    PHASE_START,
    PHASE_VALIDATE,
    PHASE_DIGEST,
    PHASE_LAY_OUT,
    PHASE_READ,
    PHASE_SEND,
    PHASE_RECEIVE,
    PHASE_EXCHANGE,
    PHASE_COPY,
    PHASE_COMPUTE,
    PHASE_WRITE,
    PHASE_COMMIT,
    PHASES
};

extern const char *const track_names[TRACKS], *const phase_names[PHASES];

#define MOST_SPANS MIB              // that a rank keeps
#define LEAST_SPAN_BYTES (16 * KIB) // smaller transfers would only crowd the timeline

// The problems that a thread is working on; none if `count` is 0.
struct subject {
    int64_t job, first, count;
};

// Holds no pointers, because it travels between ranks.
struct span {
    enum phase phase;
    enum track track;
    struct subject subject;
    double start, end;
};

// Call these before any other thread starts. Without the first, no span is kept.
void timeline_record(void);
void timeline_mark_with(void (*push)(const char *name), void (*pop)(void));

// For the calling thread. One that has no track leaves no spans.
void timeline_join(enum track track);
void timeline_set_subject(struct subject subject);

// A thread's spans nest. span_end returns the seconds.
struct span span_begin(enum phase phase);
struct span span_begin_transfer(enum phase phase, int64_t bytes);
double span_end(struct span span);

struct timeline {
    struct span *spans;
    int64_t count, dropped;
};

// Ends the recording. The caller frees the spans.
struct timeline timeline_take(void);
