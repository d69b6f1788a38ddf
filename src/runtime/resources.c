#include "runtime/resources.h"

#include "core/cutoffs.h"

#include <string.h>

static bool share_cores(const struct rank_resources *a, const struct rank_resources *b) {
    cpu_set_t common;
    CPU_AND(&common, &a->cores, &b->cores);
    return CPU_COUNT(&common) > 0;
}

// Under Slurm every task may see only "GPU 0", so sharing shows in the UUIDs and not in the ordinals.
static bool sits_on(const struct rank_resources *info, const struct gpu_uuid *gpu) {
    return memcmp(&info->uuids[info->ordinal], gpu, sizeof *gpu) == 0;
}

static bool share_gpu(const struct rank_resources *a, const struct rank_resources *b) {
    return a->has_gpu && b->has_gpu && a->node == b->node && sits_on(a, &b->uuids[b->ordinal]);
}

// The ranks of a node that have a GPU so far.
struct matching {
    struct rank_resources **resources;
    bool *is_asked; // to move, in this search
    int count;
};

static int load_of(const struct matching *matching, const struct gpu_uuid *gpu) {
    int load = 0;
    for (int i = 0; i < matching->count; i++)
        load += sits_on(matching->resources[i], gpu);
    return load;
}

// Follows an augmenting path: the rank takes a GPU that has fewer than `most` ranks, or else the place of a
// rank that can move.
static bool find_gpu(struct matching *matching, struct rank_resources *info, int most) {
    for (int ordinal = 0; ordinal < info->visible_gpus; ordinal++) {
        if (load_of(matching, &info->uuids[ordinal]) < most) {
            info->ordinal = ordinal;
            return true;
        }
    }
    for (int ordinal = 0; ordinal < info->visible_gpus; ordinal++) {
        for (int i = 0; i < matching->count; i++) {
            if (matching->is_asked[i] || !sits_on(matching->resources[i], &info->uuids[ordinal]))
                continue;
            matching->is_asked[i] = true;
            if (find_gpu(matching, matching->resources[i], most)) {
                info->ordinal = ordinal;
                return true;
            }
        }
    }
    return false;
}

void resources_choose_gpus(struct rank_resources *resources, int ranks, int node) {
    struct rank_resources *placed[ranks];
    bool is_asked[ranks];
    struct matching matching = {placed, is_asked};
    for (struct rank_resources *info = resources; info < resources + ranks; info++) {
        if (info->node != node || info->visible_gpus == 0)
            continue;
        int most = 0;
        do
            memset(is_asked, 0, sizeof is_asked);
        while (!find_gpu(&matching, info, ++most));
        placed[matching.count++] = info;
    }
}

static bool is_in_cgroup(const struct rank_resources *info, const struct cgroup *cgroup) {
    for (int i = 0; i < info->memory.cgroup_count; i++)
        if (info->memory.cgroups[i].id == cgroup->id)
            return true;
    return false;
}

static int64_t share_of_cgroup(const struct rank_resources *resources, int ranks,
                               const struct rank_resources *info, const struct cgroup *cgroup) {
    int members = 1;
    for (const struct rank_resources *other = resources; other < resources + ranks; other++)
        if (other != info && other->node == info->node && is_in_cgroup(other, cgroup))
            members++;
    return cgroup->room / members;
}

void resources_share_nodes(struct rank_resources *resources, int ranks) {
    for (struct rank_resources *info = resources; info < resources + ranks; info++) {
        int on_node = 1;
        int on_same_cores = 1;
        info->gpu_sharers = info->has_gpu;
        for (const struct rank_resources *other = resources; other < resources + ranks; other++) {
            if (other == info || other->node != info->node)
                continue;
            on_node++;
            on_same_cores += share_cores(info, other);
            info->gpu_sharers += share_gpu(info, other);
        }
        info->threads =
            info->asked_threads ? info->asked_threads : (int)max_size(1, info->usable_cores / on_same_cores);
        int64_t bytes = info->memory.on_node / on_node;
        for (int i = 0; i < info->memory.cgroup_count; i++)
            bytes = min_size(bytes, share_of_cgroup(resources, ranks, info, &info->memory.cgroups[i]));
        info->host_memory = max_size(bytes, MIB);
    }
}

int resources_first_without_gpu(const struct rank_resources *resources, int ranks) {
    for (int rank = 0; rank < ranks; rank++)
        if (!resources[rank].has_gpu)
            return rank;
    return -1;
}

int resources_distinct_gpus(const struct rank_resources *resources, int ranks) {
    int gpus = 0;
    for (const struct rank_resources *info = resources; info < resources + ranks; info++) {
        bool is_new = info->has_gpu;
        for (const struct rank_resources *earlier = resources; earlier < info && is_new; earlier++)
            is_new = !share_gpu(info, earlier);
        gpus += is_new;
    }
    return gpus;
}

int resources_distinct_cores(const struct rank_resources *resources, int ranks) {
    int cores = 0;
    for (const struct rank_resources *info = resources; info < resources + ranks; info++) {
        cpu_set_t used;
        CPU_ZERO(&used);
        for (const struct rank_resources *earlier = resources; earlier < info; earlier++)
            if (earlier->node == info->node)
                CPU_OR(&used, &used, &earlier->cores);
        int before = CPU_COUNT(&used);
        CPU_OR(&used, &used, &info->cores);
        cores += CPU_COUNT(&used) - before;
    }
    return cores;
}

static int64_t within_limit(const struct rank_resources *info, int64_t bytes) {
    return info->memory_limit > 0 ? min_size(bytes, info->memory_limit) : bytes;
}

// A tenth is left for what the limit does not count. In a small share the tiles that stream take more.
int64_t rank_host_limit(const struct rank_resources *info) {
    int64_t uncounted = min_size((STAGING_BUFFERS + 2) * STAGING_BYTES, info->host_memory / 4 * 3);
    return within_limit(info, min_size(info->host_memory / 10 * 9, info->host_memory - uncounted)) -
           info->cache_bytes;
}

int64_t rank_memory_limit(const struct rank_resources *info, bool on_gpu) {
    return on_gpu ? within_limit(info, info->gpu.free_bytes / info->gpu_sharers / 100 * 97)
                  : rank_host_limit(info);
}

struct route resources_route(const struct rank_resources *resources, int ranks, enum transport choice,
                             bool has_nccl) {
    struct route asked = {choice, strbuf_format("--transport asks for it")};
    if (choice == TRANSPORT_MPI)
        return asked;
    if (resources_first_without_gpu(resources, ranks) >= 0)
        return (struct route){TRANSPORT_MPI, strbuf_format("the ranks run on CPUs")};
    if (!has_nccl)
        return (struct route){TRANSPORT_MPI, strbuf_format("this quintet was built without NCCL")};
    if (choice == TRANSPORT_NCCL)
        return asked;
    for (int rank = 0; rank < ranks; rank++)
        if (resources[rank].gpu_sharers > 1)
            return (struct route){TRANSPORT_MPI, strbuf_format("rank %d shares its GPU", rank)};
    return (struct route){TRANSPORT_NCCL, strbuf_format("every rank has its own GPU")};
}
