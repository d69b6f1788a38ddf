// Which device, how many threads and how much memory each rank gets, as functions of what all ranks have.
#pragma once

#include "cuda/gpu.h"
#include "util/host_memory.h"
#include "util/report.h"

#include <sched.h>

enum transport { TRANSPORT_AUTO, TRANSPORT_NCCL, TRANSPORT_MPI };

enum { MOST_VISIBLE_GPUS = 64 };

// What one rank has. Every rank knows this of every other.
struct rank_resources {
    // As the rank finds them.
    char host[64];
    cpu_set_t cores;
    int node;
    int node_cores, usable_cores;
    int asked_threads;    // by OMP_NUM_THREADS, or 0
    int64_t memory_limit; // by --memory-limit, or 0
    int visible_gpus;
    struct gpu_uuid uuids[MOST_VISIBLE_GPUS]; // by ordinal

    // From resources_choose_gpus.
    int ordinal;

    // From opening that GPU, which takes host memory too.
    struct gpu_info gpu;
    struct fault why_no_gpu;
    bool has_gpu;
    struct host_memory memory;

    // From resources_share_nodes.
    int64_t host_memory; // its share of the node's, and of its control groups'
    int threads;
    int gpu_sharers; // the ranks on its GPU, this one included

    // On rank 0, from the plan: host memory for the chunks of inputs.
    int64_t cache_bytes;
};

// Spreads one node's ranks over its GPUs as evenly as what each of them sees allows.
void resources_choose_gpus(struct rank_resources *resources, int ranks, int node);

void resources_share_nodes(struct rank_resources *resources, int ranks);

// Or -1, and only then does the run use GPUs.
int resources_first_without_gpu(const struct rank_resources *resources, int ranks);

int resources_distinct_gpus(const struct rank_resources *resources, int ranks);
int resources_distinct_cores(const struct rank_resources *resources, int ranks);

// What the rank may allocate on the host, and on its back end.
int64_t rank_host_limit(const struct rank_resources *info);
int64_t rank_memory_limit(const struct rank_resources *info, bool on_gpu);

// What carries blocks between the ranks' back ends.
struct route {
    enum transport transport; // never auto
    struct strbuf reason;
};

// Where NCCL is asked for but is out of the question, the route is MPI, and its reason says why.
struct route resources_route(const struct rank_resources *resources, int ranks, enum transport choice,
                             bool has_nccl);
