#include "runtime/placement.h"

#include <math.h>

const char *const distribution_choices[] = {
    [DISTRIBUTE_AUTO] = "auto", [DISTRIBUTE_ALWAYS] = "always", [DISTRIBUTE_NEVER] = "never", NULL};

struct cluster cluster_of(const struct seat *seats, int ranks, enum transport transport) {
    struct cluster cluster = {.ranks = ranks,
                              .on_gpu = seats_first_without_gpu(seats, ranks) < 0,
                              .threads = seats[0].threads,
                              .memory = SIZE_OVERFLOW,
                              .host_memory = SIZE_OVERFLOW,
                              .transport = transport,
                              .one_node = true};
    for (const struct seat *seat = seats; seat < seats + ranks; seat++) {
        cluster.threads = (int)min_size(cluster.threads, seat->threads);
        cluster.memory = min_size(cluster.memory, seat_memory_limit(seat, cluster.on_gpu));
        cluster.host_memory = min_size(cluster.host_memory, seat_host_limit(seat));
        cluster.one_node &= seat->node == seats[0].node;
    }
    cluster.devices = cluster.on_gpu
                          ? seats_distinct_gpus(seats, ranks)
                          : (int)clamp_size(seats_distinct_cores(seats, ranks) / cluster.threads, 1, ranks);
    return cluster;
}

static double arithmetic_seconds(double flops, const struct cluster *cluster) {
    return flops / (cluster->on_gpu ? GPU_FLOPS : CPU_THREAD_FLOPS * cluster->threads);
}

static double pivoting_seconds(struct effort effort, const struct cluster *cluster) {
    return effort.pivots * (cluster->on_gpu ? GPU_COLUMN_SECONDS : CPU_COLUMN_SECONDS);
}

static double exchange_seconds(struct effort effort, const struct cluster *cluster) {
    double collectives = effort.panels * COLLECTIVES_PER_PANEL;
    double bytes = effort.pivot_row_bytes + cluster->ranks * effort.nominee_bytes;
    if (cluster->transport != TRANSPORT_NCCL)
        return bytes / MPI_BYTES_PER_SECOND + collectives * MPI_COLLECTIVE_SECONDS;
    double bandwidth = cluster->one_node ? NCCL_NODE_BYTES_PER_SECOND : NCCL_NETWORK_BYTES_PER_SECOND;
    return bytes / bandwidth + collectives * NCCL_COLLECTIVE_SECONDS;
}

double seconds_whole(struct effort effort, const struct cluster *cluster) {
    return arithmetic_seconds(effort.flops, cluster) + pivoting_seconds(effort, cluster);
}

// The tournament eliminates every panel twice: on each rank, and then among the nominees.
double seconds_in_row_blocks(struct effort effort, const struct cluster *cluster) {
    return arithmetic_seconds(effort.flops / cluster->devices + effort.repeated_flops, cluster) +
           2 * pivoting_seconds(effort, cluster) + exchange_seconds(effort, cluster);
}

static int64_t problem_bytes(const struct job *job) {
    return size_add(job_input_bytes(job), job_output_bytes(job));
}

static bool is_large(const struct job *job) {
    return kind_of(job)->run_collective && problem_bytes(job) > CHUNK_BYTES;
}

void backlog_add(struct backlog *backlog, const struct job *job, const struct cluster *cluster) {
    if (!is_large(job)) {
        backlog->other_operations += (double)job->count * kind_of(job)->cost(job);
        return;
    }
    backlog->problems = size_add(backlog->problems, job->count);
    backlog->seconds +=
        (double)job->count * seconds_whole(kind_of(job)->effort(job, cluster->on_gpu), cluster);
}

// The backlog counts as so many problems like this job's.
static bool row_blocks_are_faster(const struct job *job, const struct cluster *cluster,
                                  const struct backlog *backlog) {
    struct effort effort = kind_of(job)->effort(job, cluster->on_gpu);
    double each = seconds_whole(effort, cluster);
    if (each <= 0)
        return false;
    double alike = backlog->seconds / each;
    double rounds = fmax((double)ceil_div(job->count, cluster->devices), alike / cluster->devices);
    double start = cluster->transport == TRANSPORT_NCCL ? NCCL_START_SECONDS : 0;
    return start + alike * seconds_in_row_blocks(effort, cluster) < rounds * each;
}

static bool fits_one_rank(const struct job *job, const struct cluster *cluster, enum placement placement) {
    int64_t held_whole = placement == PLACE_IN_BATCHES ? problem_bytes(job) : 0;
    return size_add(kind_of(job)->spanning_bytes(job, 1), held_whole) <= cluster->memory &&
           held_whole <= cluster->host_memory;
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
    bool streams = is_large(job) && (cluster->ranks == 1 || is_alone(job, cluster, backlog));
    enum placement whole = streams ? PLACE_ON_ROOT : PLACE_IN_BATCHES;
    if (distribution != DISTRIBUTE_AUTO)
        return whole;
    if (!fits_one_rank(job, cluster, whole) && (divisible || is_large(job)))
        return PLACE_IN_ROW_BLOCKS;
    return is_large(job) && row_blocks_are_faster(job, cluster, backlog) ? PLACE_IN_ROW_BLOCKS : whole;
}
