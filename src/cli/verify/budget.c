#include "cli/verify/verification.h"

#include "jobs/common/tools/tools.h"

#include <math.h>

enum { CLASSES = 64 };

// About half a second of one core, and as long again as the other tests take.
static const double FIXED_STEPS = 0x1p29;
static const double STEPS_PER_FILE_BYTE = 0.25;

static double steps_of(const struct job *job) {
    const struct verifier *verifier = job_tools(job)->verifier;
    return verifier->recomputing_steps ? verifier->recomputing_steps(job) + 1 : 0;
}

static int class_of(double steps) {
    return (int)fmin(log2(steps + 1), CLASSES - 1);
}

struct recompute_budget recompute_budget_plan(const struct problem_file *problems,
                                              enum recomputing recomputing) {
    double steps[CLASSES] = {0};
    double budget = FIXED_STEPS;
    for (const struct job_record *record = problems->jobs; record < problems->jobs + problems->job_count;
         record++) {
        const struct job *job = &record->job;
        double count = record->left_out ? 0 : (double)record->held.count;
        steps[class_of(steps_of(job))] += count * steps_of(job);
        budget += count * STEPS_PER_FILE_BYTE * (double)size_add(job_input_bytes(job), job_output_bytes(job));
    }
    int last = 0;
    while (last < CLASSES - 1 && steps[last] <= budget)
        budget -= steps[last++];
    // A sample that is expected to hold less than one problem would only be a lottery for a long wait.
    return (struct recompute_budget){recomputing, last, exp2(last + 1) <= budget ? budget / steps[last] : 0};
}

struct job_budget job_budget_of(const struct recompute_budget *budget, const struct job *job) {
    if (budget->recomputing != RECOMPUTE_AUTO)
        return (struct job_budget){INFINITY, budget->recomputing == RECOMPUTE_ALWAYS};
    double steps = steps_of(job);
    int cost_class = class_of(steps);
    return (struct job_budget){steps, cost_class == budget->last_class ? budget->share_of_last
                                                                       : cost_class < budget->last_class};
}
