// The cost model's choices. The cases lie far from its break-even points, so that tuning leaves them alone.
#include "runtime/placement.h"

#include "tests/unit/harness.h"
#include "tests/unit/layouts.h"
#include "tests/unit/made_up_jobs.h"

enum { SMALL = 1000, LARGE = 2500, VAST = 200000 };

// With memory for anything.
static struct cluster node_of(int ranks, int gpus, enum transport transport) {
    struct rank_resources resources[MOST_RANKS];
    resources_on_one_node(resources, ranks, gpus);
    struct cluster cluster = cluster_of(resources, ranks, transport);
    cluster.memory = cluster.host_memory = SIZE_OVERFLOW;
    return cluster;
}

static enum placement place_beside(struct job job, struct job other, struct cluster cluster,
                                   enum distribution distribution) {
    struct backlog backlog = {0};
    backlog_add(&backlog, &job, &cluster);
    backlog_add(&backlog, &other, &cluster);
    return place_job(&job, &cluster, &backlog, distribution);
}

static enum placement place(struct job job, struct cluster cluster) {
    return place_beside(job, made_up_solves(SMALL, 1), cluster, DISTRIBUTE_AUTO);
}

static void estimates(struct test *t) {
    test_context(t, "estimates");
    struct cluster two = node_of(2, 8, TRANSPORT_NCCL);
    struct cluster eight = node_of(8, 8, TRANSPORT_NCCL);
    struct cluster by_mpi = node_of(8, 8, TRANSPORT_MPI);
    struct cluster apart = eight;
    apart.one_node = false;
    struct cost_model arithmetic = {.flops = GPU_FLOPS};
    CHECK(t, seconds_whole(arithmetic, &eight) == 1 && seconds_in_row_blocks(arithmetic, &eight) == 0.125);
    struct cost_model pivoting = {.pivots = 1e4, .panels = 20};
    CHECK(t, seconds_in_row_blocks(pivoting, &eight) == seconds_in_row_blocks(pivoting, &two));
    CHECK(t, seconds_in_row_blocks(pivoting, &eight) > 2 * seconds_whole(pivoting, &eight));
    struct cost_model moving = {.pivot_row_bytes = MPI_BYTES_PER_SECOND};
    CHECK(t, seconds_whole(moving, &by_mpi) == 0 && seconds_in_row_blocks(moving, &by_mpi) == 1);
    CHECK(t, seconds_in_row_blocks(moving, &eight) < seconds_in_row_blocks(moving, &apart));
    struct cost_model nominating = {.nominee_bytes = MPI_BYTES_PER_SECOND};
    CHECK(t, seconds_whole(nominating, &by_mpi) == 0 && seconds_in_row_blocks(nominating, &by_mpi) == 8);
    struct cost_model repeating = {.repeated_flops = GPU_FLOPS};
    CHECK(t, seconds_whole(repeating, &eight) == 0 && seconds_in_row_blocks(repeating, &eight) == 1);
}

static void by_speed(struct test *t) {
    test_context(t, "speed");
    struct cluster four = node_of(4, 4, TRANSPORT_NCCL);
    CHECK(t, place(made_up_solves(SMALL, 1), four) == PLACE_IN_BATCHES);
    CHECK(t, place(made_up_solves(LARGE, 1), four) == PLACE_ON_ROOT);
    CHECK(t, place(made_up_solves(LARGE, 2), four) == PLACE_IN_BATCHES);
    CHECK(t, place(made_up_solves(VAST, 1), four) == PLACE_IN_ROW_BLOCKS);
    CHECK(t, place(made_up_solves(VAST, 4), four) == PLACE_IN_BATCHES);
    CHECK(t, place(made_up_solves(VAST, 5), four) == PLACE_IN_ROW_BLOCKS); // the fifth would run alone
    CHECK(t, place(made_up_sweep(VAST, 1), four) == PLACE_IN_ROW_BLOCKS);
    CHECK(t, place(made_up_sweep(VAST, 40), four) == PLACE_IN_BATCHES);
    CHECK(t, place(made_up_solves(VAST, 1), node_of(4, 1, TRANSPORT_MPI)) == PLACE_ON_ROOT);
    CHECK(t, place(made_up_solves(VAST, 1), node_of(4, 0, TRANSPORT_MPI)) == PLACE_IN_ROW_BLOCKS);
    CHECK(t, place(made_up_solves(LARGE, 9), node_of(1, 4, TRANSPORT_MPI)) == PLACE_ON_ROOT);

    struct job huge = made_up_solves(VAST, 1);
    struct job many = made_up_solves(LARGE, 50);
    struct job company = made_up_solves(SMALL, 100); // which runs beside the large one, not before it
    CHECK(t, place_beside(made_up_solves(LARGE, 1), company, four, DISTRIBUTE_AUTO) == PLACE_IN_BATCHES);
    CHECK(t, place_beside(huge, many, four, DISTRIBUTE_AUTO) == PLACE_IN_ROW_BLOCKS);
    CHECK(t, place_beside(many, huge, four, DISTRIBUTE_AUTO) == PLACE_IN_BATCHES);
    CHECK(t, place_beside(huge, made_up_solves(VAST, 3), four, DISTRIBUTE_AUTO) == PLACE_IN_BATCHES);
}

static void by_memory(struct test *t) {
    test_context(t, "memory");
    struct rank_resources resources[4];
    resources_on_one_node(resources, 4, 4);
    struct job job = made_up_solves(8000, 400);
    CHECK(t, place(job, cluster_of(resources, 4, TRANSPORT_MPI)) == PLACE_IN_BATCHES);
    resources[3].gpu.free_bytes = GIB / 2;
    CHECK(t, place(job, cluster_of(resources, 4, TRANSPORT_MPI)) == PLACE_IN_ROW_BLOCKS);
    CHECK(t, place(made_up_solves(8000, 1), cluster_of(resources, 4, TRANSPORT_MPI)) == PLACE_IN_ROW_BLOCKS);
    resources[3].gpu.free_bytes = GPU_MEMORY;
    resources[2].host_memory = GIB / 4;
    CHECK(t, place(job, cluster_of(resources, 4, TRANSPORT_MPI)) == PLACE_IN_ROW_BLOCKS);
}

static void by_flag(struct test *t) {
    test_context(t, "flags");
    struct cluster four = node_of(4, 4, TRANSPORT_NCCL);
    struct job none = made_up_solves(1, 0);
    CHECK(t, place_beside(made_up_solves(SMALL, 9), none, four, DISTRIBUTE_ALWAYS) == PLACE_IN_ROW_BLOCKS);
    CHECK(t, place_beside(made_up_solves(ROW_BLOCK, 9), none, four, DISTRIBUTE_ALWAYS) == PLACE_IN_BATCHES);
    CHECK(t, place_beside(made_up_job("scan", 1), none, four, DISTRIBUTE_ALWAYS) == PLACE_IN_BATCHES);
    CHECK(t, place_beside(made_up_solves(VAST, 1), none, four, DISTRIBUTE_NEVER) == PLACE_ON_ROOT);
    CHECK(t, place_beside(made_up_solves(VAST, 2), none, four, DISTRIBUTE_NEVER) == PLACE_IN_BATCHES);
}

void test_placement(struct test *t) {
    estimates(t);
    by_speed(t);
    by_memory(t);
    by_flag(t);
}
