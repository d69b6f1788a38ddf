#include "runtime/resources.h"

#include "core/cutoffs.h"

#include <string.h>

static bool share_cores(const struct seat *a, const struct seat *b) {
    cpu_set_t common;
    CPU_AND(&common, &a->cores, &b->cores);
    return CPU_COUNT(&common) > 0;
}

// Under Slurm every task may see only "GPU 0", so sharing shows in the UUIDs and not in the ordinals.
static bool sits_on(const struct seat *seat, const struct gpu_uuid *gpu) {
    return memcmp(&seat->uuids[seat->ordinal], gpu, sizeof *gpu) == 0;
}

static bool share_gpu(const struct seat *a, const struct seat *b) {
    return a->has_gpu && b->has_gpu && a->node == b->node && sits_on(a, &b->uuids[b->ordinal]);
}

// The ranks of a node that have a GPU so far.
struct matching {
    struct seat **seats;
    bool *is_asked; // to move, in this search
    int count;
};

static int load_of(const struct matching *matching, const struct gpu_uuid *gpu) {
    int load = 0;
    for (int i = 0; i < matching->count; i++)
        load += sits_on(matching->seats[i], gpu);
    return load;
}

// Follows an augmenting path: the rank takes a GPU that has fewer than `most` ranks, or else the place of a
// rank that can move.
static bool find_gpu(struct matching *matching, struct seat *seat, int most) {
    for (int ordinal = 0; ordinal < seat->visible_gpus; ordinal++) {
        if (load_of(matching, &seat->uuids[ordinal]) < most) {
            seat->ordinal = ordinal;
            return true;
        }
    }
    for (int ordinal = 0; ordinal < seat->visible_gpus; ordinal++) {
        for (int i = 0; i < matching->count; i++) {
            if (matching->is_asked[i] || !sits_on(matching->seats[i], &seat->uuids[ordinal]))
                continue;
            matching->is_asked[i] = true;
            if (find_gpu(matching, matching->seats[i], most)) {
                seat->ordinal = ordinal;
                return true;
            }
        }
    }
    return false;
}

void seats_choose_gpus(struct seat *seats, int ranks, int node) {
    struct seat *seated[ranks];
    bool is_asked[ranks];
    struct matching matching = {seated, is_asked};
    for (struct seat *seat = seats; seat < seats + ranks; seat++) {
        if (seat->node != node || seat->visible_gpus == 0)
            continue;
        int most = 0;
        do
            memset(is_asked, 0, sizeof is_asked);
        while (!find_gpu(&matching, seat, ++most));
        seated[matching.count++] = seat;
    }
}

static bool is_in_cgroup(const struct seat *seat, const struct cgroup *cgroup) {
    for (int i = 0; i < seat->memory.cgroup_count; i++)
        if (seat->memory.cgroups[i].id == cgroup->id)
            return true;
    return false;
}

static int64_t share_of_cgroup(const struct seat *seats, int ranks, const struct seat *seat,
                               const struct cgroup *cgroup) {
    int members = 1;
    for (const struct seat *other = seats; other < seats + ranks; other++)
        if (other != seat && other->node == seat->node && is_in_cgroup(other, cgroup))
            members++;
    return cgroup->room / members;
}

void seats_share_nodes(struct seat *seats, int ranks) {
    for (struct seat *seat = seats; seat < seats + ranks; seat++) {
        int on_node = 1;
        int on_same_cores = 1;
        seat->gpu_sharers = seat->has_gpu;
        for (const struct seat *other = seats; other < seats + ranks; other++) {
            if (other == seat || other->node != seat->node)
                continue;
            on_node++;
            on_same_cores += share_cores(seat, other);
            seat->gpu_sharers += share_gpu(seat, other);
        }
        seat->threads =
            seat->asked_threads ? seat->asked_threads : (int)max_size(1, seat->usable_cores / on_same_cores);
        int64_t bytes = seat->memory.on_node / on_node;
        for (int i = 0; i < seat->memory.cgroup_count; i++)
            bytes = min_size(bytes, share_of_cgroup(seats, ranks, seat, &seat->memory.cgroups[i]));
        seat->host_memory = max_size(bytes, MIB);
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

// A tenth is left for what the limit does not count. In a small share the tiles that stream take more.
int64_t seat_host_limit(const struct seat *seat) {
    int64_t uncounted = min_size((STAGING_BUFFERS + 2) * STAGING_BYTES, seat->host_memory / 4 * 3);
    return within_limit(seat, min_size(seat->host_memory / 10 * 9, seat->host_memory - uncounted)) -
           seat->cache_bytes;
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
