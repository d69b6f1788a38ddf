// Marks for the inputs and options of a job that could not be read. Each has had its message. Validation goes
// on to find the job's other faults, and passes over the rules that depend on these.
#pragma once

#include "base/job.h"

enum { UNKNOWN = -1 };

static inline struct source unknown_source(void) {
    return (struct source){.present = true, .axes = UNKNOWN};
}

static inline bool source_is_unknown(const struct source *source) {
    return source->axes == UNKNOWN;
}

static inline void option_mark_unknown(struct job_record *record, int option) {
    record->option_given[option] = false;
    record->job.options[option] = UNKNOWN;
}

// Only until the kind fills in its default.
static inline bool option_is_unknown(const struct job_record *record, int option) {
    return !record->option_given[option] && record->job.options[option] == UNKNOWN;
}
