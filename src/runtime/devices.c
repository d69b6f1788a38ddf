#include "runtime/devices.h"

#include "cpu/cpu.h"
#include "util/stop.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct rank_resources own_resources(const struct comm *world) {
    struct rank_resources info = {.node = comm_node(world),
                                  .node_cores = (int)sysconf(_SC_NPROCESSORS_ONLN),
                                  .usable_cores = omp_get_num_procs(),
                                  .asked_threads = getenv("OMP_NUM_THREADS") ? omp_get_max_threads() : 0};
    gethostname(info.host, sizeof info.host - 1);
    sched_getaffinity(0, sizeof info.cores, &info.cores);
    return info;
}

// Returns the first rank that has no GPU, or -1.
static int open_gpus(struct devices *devices, struct comm *world, enum device_choice choice) {
    struct rank_resources info = own_resources(world);
    info.visible_gpus =
        choice == DEVICE_CPU ? 0 : (int)min_size(gpu_count(&info.why_no_gpu), MOST_VISIBLE_GPUS);
    for (int ordinal = 0; ordinal < info.visible_gpus; ordinal++)
        info.uuids[ordinal] = gpu_identify(ordinal);
    comm_gather_all(world, &info, devices->resources, sizeof info);
    resources_choose_gpus(devices->resources, devices->ranks, info.node);
    info = devices->resources[world->rank];
    if (info.visible_gpus > 0)
        info.has_gpu = gpu_backend_open(&devices->backend, info.ordinal, &info.gpu, &info.why_no_gpu);
    comm_first_rank(world, true); // until every rank holds the host memory that its GPU needs
    info.memory = host_memory_find();
    comm_gather_all(world, &info, devices->resources, sizeof info);
    resources_share_nodes(devices->resources, devices->ranks);
    int lacking = resources_first_without_gpu(devices->resources, devices->ranks);
    if (lacking >= 0 && info.has_gpu)
        backend_close(&devices->backend);
    return lacking;
}

bool devices_open(struct devices *devices, struct comm *world, enum device_choice choice) {
    *devices = (struct devices){.ranks = world->size,
                                .resources = calloc((size_t)world->size, sizeof(struct rank_resources))};
    if (comm_first_rank(world, !devices->resources) >= 0 || !devices->resources) {
        free(devices->resources);
        return report_error("out of memory for the list of ranks");
    }
    int lacking = open_gpus(devices, world, choice);
    if (choice == DEVICE_CPU || (choice == DEVICE_GPU && lacking < 0))
        devices->reason = strbuf_format("--device asks for it");
    else if (lacking < 0)
        devices->reason = strbuf_format("every rank has a GPU");
    else
        devices->reason =
            strbuf_format("rank %d on %s has no usable GPU: %s", lacking, devices->resources[lacking].host,
                          devices->resources[lacking].why_no_gpu.text);
    if (lacking >= 0 && choice == DEVICE_GPU) {
        free(devices->resources);
        return report_error("--device gpu, but %s", devices->reason.text);
    }

    const struct rank_resources *info = &devices->resources[world->rank];
    struct backend *backend = &devices->backend;
    if (lacking >= 0) {
        *backend = (struct backend){0};
        cpu_backend_open(backend);
    }
    backend->threads = info->threads;
    backend->deadline = stop_deadline();
    devices_apply_limits(devices, world->rank);
    return true;
}

void devices_apply_limits(struct devices *devices, int rank) {
    devices->backend.host_memory_limit = rank_host_limit(&devices->resources[rank]);
    devices->backend.memory_limit = rank_memory_limit(&devices->resources[rank], devices->backend.is_gpu);
}

void devices_close(struct devices *devices) {
    devices_disconnect(devices);
    backend_close(&devices->backend);
    free(devices->resources);
}

const char *rank_device_name(const struct devices *devices, int rank) {
    return devices->backend.is_gpu ? devices->resources[rank].gpu.name : "CPU";
}

struct strbuf devices_summary(const struct devices *devices) {
    struct strbuf summary = {""};
    for (int rank = 0; rank < devices->ranks; rank++) {
        int alike = 0;
        int first = -1;
        for (int other = devices->ranks - 1; other >= 0; other--) {
            if (strcmp(rank_device_name(devices, other), rank_device_name(devices, rank)) == 0) {
                alike++;
                first = other;
            }
        }
        if (first == rank)
            strbuf_append(&summary, "%s%d x %s", rank ? ", " : "", alike, rank_device_name(devices, rank));
    }
    return summary;
}

void devices_report(const struct devices *devices) {
    const struct rank_resources *first = &devices->resources[0];
    bool on_gpu = devices->backend.is_gpu;
    report_info("device: %s, because %s", on_gpu ? "gpu" : "cpu", devices->reason.text);
    for (const struct rank_resources *info = first; info < first + devices->ranks && !on_gpu; info++) {
        if (info->has_gpu || info->why_no_gpu.status != STATUS_OK) {
            report_warning("GPUs are left unused, because %s", devices->reason.text);
            break;
        }
    }
    report_info("ranks: %s; rank 0 has %s", devices_summary(devices).text,
                strbuf_count(first->threads, "thread").text);
    if (on_gpu && first->gpu_sharers > 1)
        report_info("note: %d ranks share rank 0's GPU; one rank per GPU is faster", first->gpu_sharers);
    if (!on_gpu && first->threads > 1 && cpu_blas_takes_turns())
        report_info(
            "note: this OpenBLAS is a serial build, so threads take turns at matrix products; one for "
            "pthreads or OpenMP is faster");
    cpu_set_t used = first->cores;
    for (int rank = 1; rank < devices->ranks; rank++)
        if (devices->resources[rank].node == first->node)
            CPU_OR(&used, &used, &devices->resources[rank].cores);
    if (CPU_COUNT(&used) < first->node_cores)
        report_info("note: the ranks on %s are bound to %d of its %d CPUs; for more, use mpirun --bind-to "
                    "none or srun --cpus-per-task",
                    first->host, CPU_COUNT(&used), first->node_cores);
}
