// Messages to the user. Only rank 0 prints, so that each appears once.
#pragma once

#include "base/portable.h"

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

// A short text that can be returned by value and used within one expression.
struct phrase {
    char text[256];
};

struct phrase phrase_format(const char *format, ...) PRINTF_LIKE(1);
void phrase_append(struct phrase *phrase, const char *format, ...) PRINTF_LIKE(2);

// "1.5 GiB"
struct phrase phrase_bytes(int64_t bytes);

// "45 s", "2:05:09"
struct phrase phrase_duration(double seconds);

// "3 ranks", "1 rank"
struct phrase phrase_count(int64_t count, const char *noun);

// "(2, 3)"
struct phrase phrase_shape(int axes, const int64_t *shape);
