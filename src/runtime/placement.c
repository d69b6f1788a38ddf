#include "runtime/placement.h"

#include "jobs/common/fold.h"

#include <math.h>

const char *const distribution_choices[] = {
    [DISTRIBUTE_AUTO] = "auto", [DISTRIBUTE_ALWAYS] = "always", [DISTRIBUTE_NEVER] = "never", NULL};

struct cluster cluster_of(const struct rank_resources *resources, int ranks, enum transport transport) {
    struct cluster cluster = {.ranks = ranks,
                              .on_gpu = resources_first_without_gpu(resources, ranks) < 0,
                              .threads = resources[0].threads,
                              .memory = SIZE_OVERFLOW,
                              .host_memory = SIZE_OVERFLOW,
                              .transport = transport,
                              .one_node = true};
    for (const struct rank_resources *info = resources; info < resources + ranks; info++) {
        cluster.threads = (int)min_size(cluster.threads, info->threads);
        cluster.memory = min_size(cluster.memory, rank_memory_limit(info, cluster.on_gpu));
        cluster.host_memory = min_size(cluster.host_memory, rank_host_limit(info));
        cluster.one_node &= info->node == resources[0].node;
    }
    cluster.devices =
        cluster.on_gpu
            ? resources_distinct_gpus(resources, ranks)
            : (int)clamp_size(resources_distinct_cores(resources, ranks) / cluster.threads, 1, ranks);
    return cluster;
}

static double arithmetic_seconds(double flops, const struct cluster *cluster) {
    return flops / (cluster->on_gpu ? GPU_FLOPS : CPU_THREAD_FLOPS * cluster->threads);
}

static double pivoting_seconds(struct cost_model cost_model, const struct cluster *cluster) {
    return cost_model.pivots * (cluster->on_gpu ? GPU_COLUMN_SECONDS : CPU_COLUMN_SECONDS);
}

static double exchange_seconds(struct cost_model cost_model, const struct cluster *cluster) {
    double collectives = cost_model.panels * COLLECTIVES_PER_PANEL;
    double bytes = cost_model.pivot_row_bytes + cluster->ranks * cost_model.nominee_bytes;
    if (cluster->transport != TRANSPORT_NCCL)
        return bytes / MPI_BYTES_PER_SECOND + collectives * MPI_COLLECTIVE_SECONDS;
    double bandwidth = cluster->one_node ? NCCL_NODE_BYTES_PER_SECOND : NCCL_NETWORK_BYTES_PER_SECOND;
    return bytes / bandwidth + collectives * NCCL_COLLECTIVE_SECONDS;
}

double seconds_whole(struct cost_model cost_model, const struct cluster *cluster) {
    return arithmetic_seconds(cost_model.flops, cluster) + pivoting_seconds(cost_model, cluster);
}

// The tournament eliminates every panel twice: on each rank, and then among the nominees.
double seconds_in_row_blocks(struct cost_model cost_model, const struct cluster *cluster) {
    return arithmetic_seconds(cost_model.flops / cluster->devices + cost_model.repeated_flops, cluster) +
           2 * pivoting_seconds(cost_model, cluster) + exchange_seconds(cost_model, cluster);
}

static int64_t problem_bytes(const struct job *job) {
    return size_add(job_input_bytes(job), job_output_bytes(job));
}

int64_t own_bytes(const struct job *job) {
    int64_t bytes = size_add(job_output_bytes(job), 1);
    for (int input = 0; input < MAX_INPUTS; input++)
        if (job->inputs[input].batched || job->count == 1)
            bytes = size_add(bytes, array_bytes(&job->inputs[input]));
    return bytes;
}

static int64_t eliminations(const struct job *job) {
    return ceil_div(job->count, job_fold(job));
}

static bool is_large(const struct job *job) {
    return kind_of(job)->run_collective && problem_bytes(job) > CHUNK_BYTES;
}

void backlog_add(struct backlog *backlog, const struct job *job, const struct cluster *cluster) {
    if (!is_large(job)) {
        backlog->other_operations += (double)job->count * kind_of(job)->cost(job);
        return;
    }
    backlog->problems = size_add(backlog->problems, eliminations(job));
    backlog->seconds +=
        (double)eliminations(job) * seconds_whole(kind_of(job)->cost_model(job, cluster->on_gpu), cluster);
}

// The backlog counts as so many problems like this job's.
static bool row_blocks_are_faster(const struct job *job, const struct cluster *cluster,
                                  const struct backlog *backlog) {
    struct cost_model cost_model = kind_of(job)->cost_model(job, cluster->on_gpu);
    double each = seconds_whole(cost_model, cluster);
    if (each <= 0)
        return false;
    double alike = backlog->seconds / each;
    double rounds = fmax((double)ceil_div(eliminations(job), cluster->devices), alike / cluster->devices);
    double start = cluster->transport == TRANSPORT_NCCL ? NCCL_START_SECONDS : 0;
    return start + alike * seconds_in_row_blocks(cost_model, cluster) < rounds * each;
}

struct least_memory least_memory(const struct job *job, const struct cluster *cluster,
                                 enum placement placement) {
    int ranks = placement == PLACE_IN_ROW_BLOCKS ? cluster->ranks : 1;
    return (struct least_memory){
        placement == PLACE_IN_BATCHES ? problem_bytes(job) : 0,
        memory_use_of((struct workload){job, 1, ranks, cluster->threads, cluster->on_gpu})};
}

static bool fits_one_rank(const struct job *job, const struct cluster *cluster, enum placement placement) {
    struct least_memory least = least_memory(job, cluster, placement);
    return size_add(least.work.backend, least.arrays) <= cluster->memory &&
           least.arrays <= cluster->host_memory;
}

// While a problem streams to rank 0, the other ranks are idle. That costs little if they have little to do.
static bool is_alone(const struct job *job, const struct cluster *cluster, const struct backlog *backlog) {
    bool has_company = backlog->other_operations > kind_of(job)->cost(job) / 4;
    return backlog->problems == 1 && !(has_company && fits_one_rank(job, cluster, PLACE_IN_BATCHES));
}

enum placement place_job(const struct job *job, const struct cluster *cluster, const struct backlog *backlog,
                         enum distribution distribution) {
    if (!kind_of(job)->run_collective)
        return PLACE_IN_BATCHES;
    // A matrix of one row block would land on one rank anyway.
    bool divisible = job->inputs[0].rows > ROW_BLOCK;
    if (distribution == DISTRIBUTE_ALWAYS && (job->count == 1 || divisible))
        return PLACE_IN_ROW_BLOCKS;
    // Streaming goes to the files for each problem by itself.
    bool suits_batches = job->count >= MANY_PROBLEMS && own_bytes(job) <= CHUNK_BYTES / GPU_IN_FLIGHT &&
                         fits_one_rank(job, cluster, PLACE_IN_BATCHES);
    bool streams =
        is_large(job) && !suits_batches && (cluster->ranks == 1 || is_alone(job, cluster, backlog));
    enum placement whole = streams ? PLACE_ON_ROOT : PLACE_IN_BATCHES;
    if (distribution != DISTRIBUTE_AUTO)
        return whole;
    if (!fits_one_rank(job, cluster, whole) && (divisible || is_large(job)))
        return PLACE_IN_ROW_BLOCKS;
    return is_large(job) && row_blocks_are_faster(job, cluster, backlog) ? PLACE_IN_ROW_BLOCKS : whole;
}
