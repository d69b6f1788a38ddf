#include "runtime/devices.h"

#include "cpu/cpu.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct seat own_seat(const struct comm *world) {
    struct seat seat = {.node = comm_node(world),
                        .node_cores = (int)sysconf(_SC_NPROCESSORS_ONLN),
                        .usable_cores = omp_get_num_procs(),
                        .asked_threads = getenv("OMP_NUM_THREADS") ? omp_get_max_threads() : 0};
    gethostname(seat.host, sizeof seat.host - 1);
    sched_getaffinity(0, sizeof seat.cores, &seat.cores);
    return seat;
}

// Returns the first rank that has no GPU, or -1.
static int open_gpus(struct devices *devices, struct comm *world, enum device_choice choice) {
    struct seat seat = own_seat(world);
    seat.visible_gpus =
        choice == DEVICE_CPU ? 0 : (int)min_size(gpu_count(&seat.why_no_gpu), MOST_VISIBLE_GPUS);
    for (int ordinal = 0; ordinal < seat.visible_gpus; ordinal++)
        seat.uuids[ordinal] = gpu_identify(ordinal);
    comm_gather_all(world, &seat, devices->seats, sizeof seat);
    seats_choose_gpus(devices->seats, devices->ranks, seat.node);
    seat = devices->seats[world->rank];
    if (seat.visible_gpus > 0)
        seat.has_gpu = gpu_backend_open(&devices->backend, seat.ordinal, &seat.gpu, &seat.why_no_gpu);
    comm_first_rank(world, true); // until every rank holds the host memory that its GPU needs
    seat.memory = host_memory_find();
    comm_gather_all(world, &seat, devices->seats, sizeof seat);
    seats_share_nodes(devices->seats, devices->ranks);
    int lacking = seats_first_without_gpu(devices->seats, devices->ranks);
    if (lacking >= 0 && seat.has_gpu)
        backend_close(&devices->backend);
    return lacking;
}

bool devices_open(struct devices *devices, struct comm *world, enum device_choice choice) {
    *devices =
        (struct devices){.ranks = world->size, .seats = calloc((size_t)world->size, sizeof(struct seat))};
    if (comm_first_rank(world, !devices->seats) >= 0 || !devices->seats) {
        free(devices->seats);
        return report_error("out of memory for the list of ranks");
    }
    int lacking = open_gpus(devices, world, choice);
    if (choice == DEVICE_CPU || (choice == DEVICE_GPU && lacking < 0))
        devices->reason = phrase_format("--device asks for it");
    else if (lacking < 0)
        devices->reason = phrase_format("every rank has a GPU");
    else
        devices->reason =
            phrase_format("rank %d on %s has no usable GPU: %s", lacking, devices->seats[lacking].host,
                          devices->seats[lacking].why_no_gpu.text);
    if (lacking >= 0 && choice == DEVICE_GPU) {
        free(devices->seats);
        return report_error("--device gpu, but %s", devices->reason.text);
    }

    const struct seat *seat = &devices->seats[world->rank];
    struct backend *backend = &devices->backend;
    if (lacking >= 0) {
        *backend = (struct backend){0};
        cpu_backend_open(backend);
    }
    backend->threads = seat->threads;
    devices_apply_limits(devices, world->rank);
    return true;
}

void devices_apply_limits(struct devices *devices, int rank) {
    devices->backend.host_memory_limit = seat_host_limit(&devices->seats[rank]);
    devices->backend.memory_limit = seat_memory_limit(&devices->seats[rank], devices->backend.is_gpu);
}

void devices_close(struct devices *devices) {
    devices_disconnect(devices);
    backend_close(&devices->backend);
    free(devices->seats);
}

const char *seat_device_name(const struct devices *devices, int rank) {
    return devices->backend.is_gpu ? devices->seats[rank].gpu.name : "CPU";
}

struct phrase devices_summary(const struct devices *devices) {
    struct phrase summary = {""};
    for (int rank = 0; rank < devices->ranks; rank++) {
        int alike = 0;
        int first = -1;
        for (int other = devices->ranks - 1; other >= 0; other--) {
            if (strcmp(seat_device_name(devices, other), seat_device_name(devices, rank)) == 0) {
                alike++;
                first = other;
            }
        }
        if (first == rank)
            phrase_append(&summary, "%s%d x %s", rank ? ", " : "", alike, seat_device_name(devices, rank));
    }
    return summary;
}

void devices_report(const struct devices *devices) {
    const struct seat *first = &devices->seats[0];
    bool on_gpu = devices->backend.is_gpu;
    report_info("device: %s, because %s", on_gpu ? "gpu" : "cpu", devices->reason.text);
    for (const struct seat *seat = first; seat < first + devices->ranks && !on_gpu; seat++) {
        if (seat->has_gpu || seat->why_no_gpu.status != STATUS_OK) {
            report_warning("GPUs are left unused, because %s", devices->reason.text);
            break;
        }
    }
    report_info("ranks: %s; rank 0 has %s", devices_summary(devices).text,
                phrase_count(first->threads, "thread").text);
    if (on_gpu && first->gpu_sharers > 1)
        report_info("note: %d ranks share rank 0's GPU; one rank per GPU is faster", first->gpu_sharers);
    if (!on_gpu && first->threads > 1 && cpu_blas_takes_turns())
        report_info(
            "note: this OpenBLAS is a serial build, so threads take turns at matrix products; one for "
            "pthreads or OpenMP is faster");
    cpu_set_t used = first->cores;
    for (int rank = 1; rank < devices->ranks; rank++)
        if (devices->seats[rank].node == first->node)
            CPU_OR(&used, &used, &devices->seats[rank].cores);
    if (CPU_COUNT(&used) < first->node_cores)
        report_info("note: the ranks on %s are bound to %d of its %d CPUs; for more, use mpirun --bind-to "
                    "none or srun --cpus-per-task",
                    first->host, CPU_COUNT(&used), first->node_cores);
}
