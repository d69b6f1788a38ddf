#include "run/seats.h"

#include <string.h>

static bool share_cores(const struct seat *a, const struct seat *b) {
    cpu_set_t common;
    CPU_AND(&common, &a->cores, &b->cores);
    return CPU_COUNT(&common) > 0;
}

// Under Slurm every task may see only "GPU 0", so sharing shows in the UUIDs and not in the ordinals.
static bool share_gpu(const struct seat *a, const struct seat *b) {
    return a->has_gpu && b->has_gpu && a->node == b->node &&
           memcmp(a->gpu.uuid, b->gpu.uuid, sizeof a->gpu.uuid) == 0;
}

void seats_share_nodes(struct seat *seats, int ranks) {
    for (struct seat *seat = seats; seat < seats + ranks; seat++) {
        int position = 0;
        int on_node = 1;
        int on_same_cores = 1;
        for (const struct seat *other = seats; other < seats + ranks; other++) {
            if (other == seat || other->node != seat->node)
                continue;
            position += other < seat;
            on_node++;
            on_same_cores += share_cores(seat, other);
        }
        seat->ordinal = seat->visible_gpus > 0 ? position % seat->visible_gpus : 0;
        seat->host_memory = seat->node_memory / on_node;
        seat->threads =
            seat->asked_threads ? seat->asked_threads : (int)max_size(1, seat->usable_cores / on_same_cores);
    }
}

void seats_share_gpus(struct seat *seats, int ranks) {
    for (struct seat *seat = seats; seat < seats + ranks; seat++) {
        seat->gpu_sharers = 0;
        for (const struct seat *other = seats; other < seats + ranks; other++)
            seat->gpu_sharers += share_gpu(seat, other);
    }
}

int seats_first_without_gpu(const struct seat *seats, int ranks) {
    for (int rank = 0; rank < ranks; rank++)
        if (!seats[rank].has_gpu)
            return rank;
    return -1;
}

int seats_distinct_gpus(const struct seat *seats, int ranks) {
    int gpus = 0;
    for (const struct seat *seat = seats; seat < seats + ranks; seat++) {
        bool is_new = seat->has_gpu;
        for (const struct seat *earlier = seats; earlier < seat && is_new; earlier++)
            is_new = !share_gpu(seat, earlier);
        gpus += is_new;
    }
    return gpus;
}

int seats_distinct_cores(const struct seat *seats, int ranks) {
    int cores = 0;
    for (const struct seat *seat = seats; seat < seats + ranks; seat++) {
        cpu_set_t used;
        CPU_ZERO(&used);
        for (const struct seat *earlier = seats; earlier < seat; earlier++)
            if (earlier->node == seat->node)
                CPU_OR(&used, &used, &earlier->cores);
        int before = CPU_COUNT(&used);
        CPU_OR(&used, &used, &seat->cores);
        cores += CPU_COUNT(&used) - before;
    }
    return cores;
}

static int64_t within_limit(const struct seat *seat, int64_t bytes) {
    return seat->memory_limit > 0 ? min_size(bytes, seat->memory_limit) : bytes;
}

int64_t seat_host_limit(const struct seat *seat) {
    return within_limit(seat, seat->host_memory / 10 * 9) - seat->cache_bytes;
}

int64_t seat_memory_limit(const struct seat *seat, bool on_gpu) {
    return on_gpu ? within_limit(seat, seat->gpu.free_bytes / seat->gpu_sharers / 100 * 97)
                  : seat_host_limit(seat);
}

struct route seats_route(const struct seat *seats, int ranks, enum transport choice, bool has_nccl) {
    struct route asked = {choice, phrase_format("--transport asks for it")};
    if (choice == TRANSPORT_MPI)
        return asked;
    if (seats_first_without_gpu(seats, ranks) >= 0)
        return (struct route){TRANSPORT_MPI, phrase_format("the ranks run on CPUs")};
    if (!has_nccl)
        return (struct route){TRANSPORT_MPI, phrase_format("this quintet was built without NCCL")};
    if (choice == TRANSPORT_NCCL)
        return asked;
    for (int rank = 0; rank < ranks; rank++)
        if (seats[rank].gpu_sharers > 1)
            return (struct route){TRANSPORT_MPI, phrase_format("rank %d shares its GPU", rank)};
    return (struct route){TRANSPORT_NCCL, phrase_format("every rank has its own GPU")};
}
