// Opening each rank's device, and the transport between them.
#pragma once

#include "comm/mpi/world.h"
#include "runtime/resources.h"

enum device_choice { DEVICE_AUTO, DEVICE_GPU, DEVICE_CPU };

struct devices {
    struct backend backend;
    struct rank_resources *resources;
    int ranks;
    struct strbuf reason; // for the choice between GPU and CPU
    struct route route;   // as devices_connect left it
    struct comm *linked;  // the ranks, while NCCL joins them
};

// Collective. All ranks use GPUs, or none does. On failure it has reported why, and there is nothing to
// close.
bool devices_open(struct devices *devices, struct comm *world, enum device_choice choice);
void devices_close(struct devices *devices);

// Gives the back end the memory limits of this rank's resources, after those have changed.
void devices_apply_limits(struct devices *devices, int rank);

// The transport that devices_connect would try.
struct route devices_route(const struct devices *devices, enum transport choice);

// Collective. Settles devices->route, and starts NCCL for `world` if that is the transport and `needed` says
// that some problem spans ranks. Where NCCL cannot work, auto warns and takes MPI, and a forced choice
// reports why and returns false.
bool devices_connect(struct devices *devices, struct comm *world, enum transport choice, bool needed);

// Collective. Back to MPI. devices_close does this too.
void devices_disconnect(struct devices *devices);

// Says which transport devices_connect chose, and why.
void devices_report_transport(const struct devices *devices);

// "NVIDIA H100 80GB HBM3" or "CPU"
const char *rank_device_name(const struct devices *devices, int rank);

// "2 x NVIDIA H100 80GB HBM3", counting ranks.
struct strbuf devices_summary(const struct devices *devices);

// Says what was chosen and why, and warns of a layout that wastes the hardware.
void devices_report(const struct devices *devices);
