// Connecting the ranks' devices.
#include "runtime/devices.h"

// The other ranks' NCCL kernels would wait for this rank's for ever.
static void abort_on_lost_device(const struct fault *fault) {
    comm_abort(strbuf_format("its GPU is lost, and NCCL cannot go on without it: %s", fault->text).text);
}

struct route devices_route(const struct devices *devices, enum transport choice) {
    return resources_route(devices->resources, devices->ranks, choice, nccl_is_built_in());
}

static bool start_nccl(struct devices *devices, struct comm *world, struct strbuf *why) {
    int64_t taken = 0;
    if (!nccl_connect(world, &taken, why))
        return false;
    devices->linked = world;
    devices->backend.on_device_lost = abort_on_lost_device;
    struct rank_resources info = devices->resources[world->rank];
    info.gpu.free_bytes = max_size(info.gpu.free_bytes - taken, 0);
    comm_gather_all(world, &info, devices->resources, sizeof info);
    devices_apply_limits(devices, world->rank);
    return true;
}

bool devices_connect(struct devices *devices, struct comm *world, enum transport choice, bool needed) {
    devices_disconnect(devices);
    struct route *route = &devices->route;
    *route = devices_route(devices, choice);
    struct strbuf why;
    if (route->transport == TRANSPORT_NCCL && needed && world->size > 1 &&
        !start_nccl(devices, world, &why)) {
        *route = (struct route){TRANSPORT_MPI, why};
        if (choice == TRANSPORT_AUTO)
            report_warning("using MPI, which is slower, because %s", why.text);
    }
    if (choice == TRANSPORT_NCCL && route->transport != TRANSPORT_NCCL)
        return report_error("--transport nccl, but %s", route->reason.text);
    if (!needed || world->size == 1)
        *route = (struct route){TRANSPORT_MPI, strbuf_format("no problem spans ranks")};
    return true;
}

void devices_disconnect(struct devices *devices) {
    if (!devices->linked)
        return;
    nccl_disconnect(devices->linked);
    devices->linked = NULL;
    devices->backend.on_device_lost = NULL;
}

void devices_report_transport(const struct devices *devices) {
    report_info("transport: %s, because %s", devices->linked ? "nccl" : "mpi", devices->route.reason.text);
}
