// Made-up nodes, for the tests of what is decided from the ranks' resources.
#pragma once

#include "runtime/resources.h"

enum { MOST_RANKS = 8 };

#define NODE_MEMORY (840 * GIB)
#define GPU_MEMORY (80 * GIB)

// A node is named by its first rank. Each rank sees `gpus` of its node's cards from `first_gpu` on, and
// `cores` cores from `first_core` on.
struct made_up_rank {
    int node, first_gpu, gpus, first_core, cores;
};

// Takes the steps of devices_open. A card's UUID is its number on its node.
static inline void share_out_resources(struct rank_resources *resources, const struct made_up_rank *made_up,
                                       int ranks) {
    for (int rank = 0; rank < ranks; rank++) {
        resources[rank] = (struct rank_resources){.node = made_up[rank].node,
                                                  .usable_cores = made_up[rank].cores,
                                                  .memory = {NODE_MEMORY},
                                                  .has_gpu = made_up[rank].gpus > 0,
                                                  .gpu = {.free_bytes = GPU_MEMORY},
                                                  .visible_gpus = made_up[rank].gpus};
        for (int core = 0; core < made_up[rank].cores; core++)
            CPU_SET((size_t)(made_up[rank].first_core + core), &resources[rank].cores);
        for (int gpu = 0; gpu < made_up[rank].gpus; gpu++)
            resources[rank].uuids[gpu].bytes[15] = (unsigned char)(made_up[rank].first_gpu + gpu);
    }
    for (int rank = 0; rank < ranks; rank++)
        if (resources[rank].node == rank)
            resources_choose_gpus(resources, ranks, rank);
    resources_share_nodes(resources, ranks);
}

// Unbound ranks on one node of 48 cores.
static inline void resources_on_one_node(struct rank_resources *resources, int ranks, int gpus) {
    struct made_up_rank made_up[MOST_RANKS];
    for (int rank = 0; rank < MOST_RANKS; rank++)
        made_up[rank] = (struct made_up_rank){.gpus = gpus, .cores = 48};
    share_out_resources(resources, made_up, ranks);
}
