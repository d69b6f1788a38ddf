// Made-up nodes, for the tests of what is decided from the ranks' seats.
#pragma once

#include "run/seats.h"

enum { MOST_SEATS = 8 };

#define NODE_MEMORY (840 * GIB)
#define GPU_MEMORY (80 * GIB)

// Each rank sees `gpus` of its node's cards from `first_gpu` on, and `cores` cores from `first_core` on.
struct made_up_rank {
    int node, first_gpu, gpus, first_core, cores;
};

// Takes the steps of devices_open. A card's UUID is its number on its node.
static inline void seat_ranks(struct seat *seats, const struct made_up_rank *made_up, int ranks) {
    for (int rank = 0; rank < ranks; rank++) {
        seats[rank] = (struct seat){.node = made_up[rank].node,
                                    .usable_cores = made_up[rank].cores,
                                    .node_memory = NODE_MEMORY,
                                    .visible_gpus = made_up[rank].gpus};
        for (int core = 0; core < made_up[rank].cores; core++)
            CPU_SET((size_t)(made_up[rank].first_core + core), &seats[rank].cores);
    }
    seats_share_nodes(seats, ranks);
    for (int rank = 0; rank < ranks; rank++) {
        struct gpu_info gpu = {.free_bytes = GPU_MEMORY};
        gpu.uuid[15] = (unsigned char)(made_up[rank].first_gpu + seats[rank].ordinal);
        seats[rank].gpu = gpu;
        seats[rank].has_gpu = made_up[rank].gpus > 0;
    }
    seats_share_gpus(seats, ranks);
}

// Unbound ranks on one node of 48 cores.
static inline void seat_on_one_node(struct seat *seats, int ranks, int gpus) {
    struct made_up_rank made_up[MOST_SEATS];
    for (int rank = 0; rank < MOST_SEATS; rank++)
        made_up[rank] = (struct made_up_rank){.gpus = gpus, .cores = 48};
    seat_ranks(seats, made_up, ranks);
}
