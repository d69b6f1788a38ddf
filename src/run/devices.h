// Which device, how many threads and how much memory each rank gets.
#pragma once

#include "base/report.h"
#include "comm/comm.h"
#include "cuda/gpu.h"

#include <sched.h>

enum device_choice { DEVICE_AUTO, DEVICE_GPU, DEVICE_CPU };

// What one rank has. Every rank knows this of every other.
struct seat {
    char host[64];
    int node;
    cpu_set_t cores;
    int node_cores;
    int threads;
    int64_t host_memory; // its share of the node's
    bool has_gpu;
    int ordinal;
    struct gpu_info gpu;
    int gpu_sharers; // ranks on that GPU, this one included
    struct fault why_no_gpu;
};

struct devices {
    struct backend backend;
    struct seat *seats;
    int ranks;
    struct phrase reason; // for the choice between GPU and CPU
};

// Collective. All ranks use GPUs, or none does. On failure it has reported why, and there is nothing to
// close.
bool devices_open(struct devices *devices, struct comm *world, enum device_choice choice);
void devices_close(struct devices *devices);

// "NVIDIA H100 80GB HBM3" or "CPU"
const char *seat_device_name(const struct devices *devices, int rank);

// "2 x NVIDIA H100 80GB HBM3", counting ranks.
struct phrase devices_summary(const struct devices *devices);

// Says what was chosen and why, and warns of a layout that wastes the hardware.
void devices_report(const struct devices *devices);
