// Messages to the user. Only rank 0 prints, so that each appears once.
#pragma once

#include "util/portable.h"
#include "util/strbuf.h"

enum verbosity { VERBOSITY_SILENT, VERBOSITY_QUIET, VERBOSITY_NORMAL };

// Call before any other thread starts.
void report_set_verbosity(enum verbosity level);

// Progress and summaries, on standard output; --quiet drops them.
void report_info(const char *format, ...) PRINTF_LIKE(1);
void report_warning(const char *format, ...) PRINTF_LIKE(1);

// Returns false, so that a failing function can end with `return report_error(...)`.
bool report_error(const char *format, ...) PRINTF_LIKE(1);

// A line that the next message, or the next such line, replaces. It is for terminals; "" removes it.
void report_passing(const char *line);

// How far this process is with a step other than solving. One thread moves it on, and any may look.

struct stage {
    const char *activity; // "laying out"; NULL between stages
    const char *unit;     // "job"; NULL for bytes
    int64_t done, total;  // a total of 0 is not known
    double started_at;
};

// The texts must outlive the stage. It replaces the one before.
void stage_begin(const char *activity, const char *unit, int64_t total);
void stage_reach(int64_t done);
void stage_end(void);

struct stage stage_now(void);
