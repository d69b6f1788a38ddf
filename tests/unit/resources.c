// What each rank gets, on made-up nodes.
#include "tests/unit/harness.h"
#include "tests/unit/layouts.h"

#include <string.h>

static enum transport automatic(const struct rank_resources *resources, int ranks) {
    return resources_route(resources, ranks, TRANSPORT_AUTO, true).transport;
}

static void one_node_of_four_gpus(struct test *t) {
    for (int ranks = 1; ranks <= MOST_RANKS; ranks++) {
        test_context(t, "%d ranks on 4 GPUs", ranks);
        struct rank_resources resources[MOST_RANKS];
        resources_on_one_node(resources, ranks, 4);
        for (int rank = 0; rank < ranks; rank++) {
            int sharers = rank % 4 + 4 < ranks ? 2 : 1;
            CHECK(t, resources[rank].ordinal == rank % 4 && resources[rank].gpu_sharers == sharers);
            CHECK(t, resources[rank].threads == 48 / ranks &&
                         resources[rank].host_memory == NODE_MEMORY / ranks);
            int64_t on_card = sharers * rank_memory_limit(&resources[rank], true);
            CHECK(t, on_card < GPU_MEMORY && on_card > GPU_MEMORY / 10 * 9);
            CHECK(t, rank_memory_limit(&resources[rank], false) < resources[rank].host_memory);
        }
        CHECK(t, resources_first_without_gpu(resources, ranks) == -1);
        CHECK(t, resources_distinct_gpus(resources, ranks) == min_size(ranks, 4));
        CHECK(t, automatic(resources, ranks) == (ranks <= 4 ? TRANSPORT_NCCL : TRANSPORT_MPI));
    }
}

struct expected {
    int ordinal, gpu_sharers, threads, on_node;
};

static const struct layout {
    const char *name;
    int ranks;
    struct made_up_rank made_up[MOST_RANKS];
    struct expected expected[MOST_RANKS];
    int without_gpu, gpus, cores;
    enum transport transport;
} layouts[] = {
    {"Slurm, a card and four cores each",
     3,
     {{0, 0, 1, 0, 4}, {0, 1, 1, 4, 4}, {0, 2, 1, 8, 4}},
     {{0, 1, 4, 3}, {0, 1, 4, 3}, {0, 1, 4, 3}},
     .without_gpu = -1,
     .gpus = 3,
     .cores = 12,
     .transport = TRANSPORT_NCCL},
    {"Slurm, two tasks on one card",
     3,
     {{0, 0, 1, 0, 4}, {0, 1, 1, 4, 4}, {0, 1, 1, 8, 4}},
     {{0, 1, 4, 3}, {0, 2, 4, 3}, {0, 2, 4, 3}},
     .without_gpu = -1,
     .gpus = 2,
     .cores = 12,
     .transport = TRANSPORT_MPI},
    {"two ranks to a socket of two cards, interleaved",
     4,
     {{0, 0, 2, 0, 8}, {0, 2, 2, 8, 8}, {0, 0, 2, 0, 8}, {0, 2, 2, 8, 8}},
     {{0, 1, 4, 4}, {0, 1, 4, 4}, {1, 1, 4, 4}, {1, 1, 4, 4}},
     .without_gpu = -1,
     .gpus = 4,
     .cores = 16,
     .transport = TRANSPORT_NCCL},
    {"two nodes, ranks interleaved",
     4,
     {{0, 0, 2, 0, 8}, {1, 0, 2, 0, 8}, {0, 0, 2, 0, 8}, {1, 0, 2, 0, 8}},
     {{0, 1, 4, 2}, {0, 1, 4, 2}, {1, 1, 4, 2}, {1, 1, 4, 2}},
     .without_gpu = -1,
     .gpus = 4,
     .cores = 16,
     .transport = TRANSPORT_NCCL},
    {"unequal nodes",
     5,
     {{0, 0, 4, 0, 30}, {0, 0, 4, 0, 30}, {0, 0, 4, 0, 30}, {3, 0, 1, 0, 4}, {3, 0, 1, 0, 4}},
     {{0, 1, 10, 3}, {1, 1, 10, 3}, {2, 1, 10, 3}, {0, 2, 2, 2}, {0, 2, 2, 2}},
     .without_gpu = -1,
     .gpus = 4,
     .cores = 34,
     .transport = TRANSPORT_MPI},
    {"a rank without a GPU",
     3,
     {{0, 0, 1, 0, 2}, {0, 0, 0, 2, 2}, {2, 0, 1, 0, 2}},
     {{0, 1, 2, 2}, {0, 0, 2, 2}, {0, 1, 2, 1}},
     .without_gpu = 1,
     .gpus = 2,
     .cores = 6,
     .transport = TRANSPORT_MPI},
    {"masks that overlap in a chain, and one apart",
     4,
     {{0, 0, 0, 0, 6}, {0, 0, 0, 4, 6}, {0, 0, 0, 8, 6}, {0, 0, 0, 20, 6}},
     {{0, 0, 3, 4}, {0, 0, 2, 4}, {0, 0, 3, 4}, {0, 0, 6, 4}},
     .without_gpu = 0,
     .gpus = 0,
     .cores = 20,
     .transport = TRANSPORT_MPI},
    {"more ranks than cores",
     3,
     {{0, 0, 0, 0, 2}, {0, 0, 0, 0, 2}, {0, 0, 0, 0, 2}},
     {{0, 0, 1, 3}, {0, 0, 1, 3}, {0, 0, 1, 3}},
     .without_gpu = 0,
     .gpus = 0,
     .cores = 2,
     .transport = TRANSPORT_MPI},
};

static void check_layout(struct test *t, const struct layout *layout) {
    struct rank_resources resources[MOST_RANKS];
    share_out_resources(resources, layout->made_up, layout->ranks);
    for (int rank = 0; rank < layout->ranks; rank++) {
        test_context(t, "%s: rank %d", layout->name, rank);
        const struct expected *expected = &layout->expected[rank];
        CHECK(t, resources[rank].ordinal == expected->ordinal);
        CHECK(t, resources[rank].gpu_sharers == expected->gpu_sharers);
        CHECK(t, resources[rank].threads == expected->threads);
        CHECK(t, resources[rank].host_memory * expected->on_node == NODE_MEMORY);
    }
    CHECK(t, resources_first_without_gpu(resources, layout->ranks) == layout->without_gpu);
    CHECK(t, resources_distinct_gpus(resources, layout->ranks) == layout->gpus);
    CHECK(t, resources_distinct_cores(resources, layout->ranks) == layout->cores);
    CHECK(t, automatic(resources, layout->ranks) == layout->transport);
}

enum { CARDS = 3, VIEWS = (1 << CARDS) - 1, MOST_MATCHED = 5 };

// The sum of the squares of the cards' loads is least where they are most even.
static int unevenness(const struct rank_resources *resources, int ranks) {
    int loads[CARDS] = {0};
    int sum = 0;
    for (int rank = 0; rank < ranks; rank++)
        sum += 2 * loads[resources[rank].uuids[resources[rank].ordinal].bytes[0]]++ + 1;
    return sum;
}

static int least_unevenness(struct rank_resources *resources, int ranks, int rank) {
    if (rank == ranks)
        return unevenness(resources, ranks);
    int64_t least = ranks * (int64_t)ranks;
    for (resources[rank].ordinal = 0; resources[rank].ordinal < resources[rank].visible_gpus;
         resources[rank].ordinal++)
        least = min_size(least, least_unevenness(resources, ranks, rank + 1));
    return (int)least;
}

// Each rank sees any set of the cards, and numbers them from another one on.
static void every_view_of_a_node(struct test *t) {
    for (int ranks = 1, cases = VIEWS; ranks <= MOST_MATCHED; ranks++, cases *= VIEWS) {
        for (int views = 0; views < cases; views++) {
            test_context(t, "%d ranks with views %d", ranks, views);
            struct rank_resources resources[MOST_MATCHED] = {0};
            for (int rank = 0, rest = views; rank < ranks; rank++, rest /= VIEWS)
                for (int card = rank; card < rank + CARDS; card++)
                    if ((rest % VIEWS + 1) >> card % CARDS & 1)
                        resources[rank].uuids[resources[rank].visible_gpus++].bytes[0] =
                            (unsigned char)(card % CARDS);
            resources_choose_gpus(resources, ranks, 0);
            for (int rank = 0; rank < ranks; rank++)
                CHECK(t, resources[rank].ordinal < resources[rank].visible_gpus);
            int chosen = unevenness(resources, ranks);
            CHECK(t, chosen == least_unevenness(resources, ranks, 0));
        }
    }
}

static void control_groups(struct test *t) {
    test_context(t, "three ranks in a job's group, one of them in a tighter one, and one on another node");
    struct rank_resources resources[4];
    share_out_resources(resources, (struct made_up_rank[]){{0}, {0}, {0}, {3}}, 4);
    for (int rank = 0; rank < 4; rank++)
        resources[rank].memory = (struct host_memory){NODE_MEMORY, 1, {{7, 30 * GIB}}};
    resources[1].memory = (struct host_memory){NODE_MEMORY, 2, {{8, 4 * GIB}, {7, 30 * GIB}}};
    resources_share_nodes(resources, 4);
    CHECK(t, resources[0].host_memory == 10 * GIB && resources[1].host_memory == 4 * GIB);
    CHECK(t, resources[2].host_memory == 10 * GIB && resources[3].host_memory == 30 * GIB);
}

static void choices_of_the_user(struct test *t) {
    test_context(t, "flags and OMP_NUM_THREADS");
    struct rank_resources resources[2];
    resources_on_one_node(resources, 2, 2);
    CHECK(t, resources_route(resources, 2, TRANSPORT_MPI, true).transport == TRANSPORT_MPI);
    struct route unbuilt = resources_route(resources, 2, TRANSPORT_NCCL, false);
    CHECK(t, unbuilt.transport == TRANSPORT_MPI && strstr(unbuilt.reason.text, "built without NCCL"));
    CHECK(t, resources_route(resources, 2, TRANSPORT_AUTO, false).transport == TRANSPORT_MPI);
    resources_on_one_node(resources, 2, 1);
    CHECK(t, resources_route(resources, 2, TRANSPORT_NCCL, true).transport == TRANSPORT_NCCL);
    resources_on_one_node(resources, 2, 0);
    CHECK(t, resources_route(resources, 2, TRANSPORT_NCCL, true).transport == TRANSPORT_MPI);
    resources[1].asked_threads = 5;
    resources_share_nodes(resources, 2);
    CHECK(t, resources[0].threads == 24 && resources[1].threads == 5);
}

void test_resources(struct test *t) {
    one_node_of_four_gpus(t);
    for (int i = 0; i < COUNT_OF(layouts); i++)
        check_layout(t, &layouts[i]);
    every_view_of_a_node(t);
    control_groups(t);
    choices_of_the_user(t);
}
