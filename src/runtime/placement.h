// Whether a job's problems go whole to the ranks or in row blocks over all of them: the cost model.
#pragma once

#include "jobs/common/kind.h"
#include "runtime/resources.h"

enum distribution { DISTRIBUTE_AUTO, DISTRIBUTE_ALWAYS, DISTRIBUTE_NEVER };
extern const char *const distribution_choices[];

enum placement {
    PLACE_IN_BATCHES,   // whole, by way of host memory, on whichever rank has room
    PLACE_ON_ROOT,      // whole, streamed from the file to rank 0's device
    PLACE_IN_ROW_BLOCKS // streamed to all ranks, if there are several
};

// The ranks, as planning sees them: each is taken to be like the weakest.
struct cluster {
    int ranks;
    bool on_gpu;
    int devices; // ranks that can compute at once: distinct GPUs, or sets of cores
    int threads;
    int64_t memory, host_memory;
    enum transport transport;
    bool one_node;
};

struct cluster cluster_of(const struct rank_resources *resources, int ranks, enum transport transport);

// Estimates for one problem.
// Of one problem's inputs and outputs, without those that it shares.
int64_t own_bytes(const struct job *job);

double seconds_whole(struct cost_model cost_model, const struct cluster *cluster);
double seconds_in_row_blocks(struct cost_model cost_model, const struct cluster *cluster);

// What one problem must find at a rank, or be too_large.
struct least_memory {
    int64_t arrays; // its inputs and outputs, if they are held whole: on the host, and in the back end
    struct memory_use work;
};

struct least_memory least_memory(const struct job *job, const struct cluster *cluster,
                                 enum placement placement);

// The file's large problems, which can keep the ranks busy side by side.
struct backlog {
    int64_t problems;
    double seconds;          // whole, one after another
    double other_operations; // of all problems that are not large
};

void backlog_add(struct backlog *backlog, const struct job *job, const struct cluster *cluster);

// `backlog` has all of the file's jobs, this one included.
enum placement place_job(const struct job *job, const struct cluster *cluster, const struct backlog *backlog,
                         enum distribution distribution);
