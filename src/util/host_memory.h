// The host memory that this process may take, from the hardware, Slurm and its control groups.
#pragma once

#include "util/sizes.h"

enum { MOST_CGROUPS = 16 };

// A control group with a limit, which kills a process that takes more than its room.
struct cgroup {
    uint64_t id; // the same for all processes in it
    int64_t room;
};

struct host_memory {
    int64_t on_node; // installed, or what Slurm has granted of it
    int cgroup_count;
    struct cgroup cgroups[MOST_CGROUPS]; // this process's, and those above it
};

// What processes hold by now is off the room. Cached files are not, since the kernel drops them on demand.
struct host_memory host_memory_find(void);

// For a process that shares with no other.
int64_t host_memory_alone(void);
