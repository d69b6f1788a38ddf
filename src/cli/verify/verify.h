// Checking a result file's answers against its problem file, on one rank's cores.
#pragma once

#include "io/problem/file.h"
#include "runtime/resources.h"

enum recomputing { RECOMPUTE_AUTO, RECOMPUTE_ALWAYS, RECOMPUTE_NEVER };

struct verify_request {
    struct problem_file *problems; // the jobs that are left out are passed over
    const char *result_path;
    enum recomputing recomputing;
    const struct rank_resources *info;
    bool compares_digests; // a run has just done that itself
};

// Reports what was proved, what was not, and what is wrong. A stop gives EXIT_STOPPED, unless something is
// wrong.
enum exit_code verify_results(const struct verify_request *request);
