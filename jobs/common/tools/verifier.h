// How a kind's answers are checked for `quintet verify`. Verifiers trust no algorithm of the solvers.
#pragma once

#include "jobs/common/tools/verify_context.h"

enum assurance {
    PROVED,   // by a test that cannot miss
    PROBABLE, // by random tests, which miss with a chance below 2^-MISS_BITS
    UNPROVED, // and the status promises nothing firm about it
    UNCHECKED // promised, but not tested; the answer does not count as passed
};

enum { MAX_FINDINGS = 16 };

// Something that can be said of an answer in which no flaw was found.
struct verify_finding {
    enum assurance assurance;
    const char *text;
};

struct verifier {
    const struct verify_finding findings[MAX_FINDINGS];
    void (*verify)(struct verify_context *ctx);

    // Optional: works out once, in the context's scratch, what follows from the inputs that all of a job's
    // problems share. NULL if nothing does. Their checks find it in `shared`.
    const void *(*study_shared)(struct verify_context *ctx);

    // Optional: the floating-point operations, or as many as take as long, that a problem asks of the helper.
    double (*helper_flops)(const struct job *job);

    // Optional, for answers that have no certificate: the steps, of about a nanosecond, that it takes to work
    // one out again.
    double (*recomputing_steps)(const struct job *job);

    unsigned flagged_answers; // a bit for each status other than `ok` that the kind can give as an answer
};
