// Checking a result file's answers against its problem file, on one rank.
#pragma once

#include "io/problem/file.h"
#include "jobs/common/tools/verify_context.h"
#include "runtime/resources.h"

struct verify_request {
    struct problem_file *problems; // the jobs that are left out are passed over
    const char *result_path;
    enum recomputing recomputing;
    const struct rank_resources *info;
    struct backend *helper;
    bool compares_digests; // a run has just done that itself
};

// What the jobs that are taken ask of the helper.
double verify_helper_flops(const struct problem_file *problems);

// Reports what was proved, what was not, and what is wrong. A stop gives EXIT_STOPPED, unless something is
// wrong.
enum exit_code verify_results(const struct verify_request *request);
