// Printing what a problem file or a result file holds.
#pragma once

#include "core/status.h"

enum show_format { SHOW_SUMMARY, SHOW_JSON, SHOW_CSV };

struct show_request {
    const char *path;
    enum show_format format;
    const char **patterns; // of --only
    int pattern_count;
    bool all;  // no limit on the jobs and failures listed
    bool full; // no limit on the size of the results printed
};

enum exit_code show_file(const struct show_request *request);
