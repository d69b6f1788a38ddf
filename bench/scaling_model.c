// Prints the table of bench/scaling.md: what the cost model expects of made-up clusters. Nothing is timed.
#include "runtime/placement.h"
#include "tests/unit/made_up_jobs.h"

#include <stdio.h>

enum { MOST_GPUS = 64, GPUS_PER_NODE = 8 };

#define GPU_MEMORY (78 * GIB)

static void print_row(const char *name, struct job job, enum transport transport) {
    const struct kind *kind = kind_of(&job);
    struct cost_model cost_model = kind->cost_model(&job, true);
    printf("| %s | %s |", name, transport == TRANSPORT_NCCL ? "NCCL" : "MPI");
    for (int gpus = 1; gpus <= MOST_GPUS; gpus *= 2) {
        struct cluster cluster = {.ranks = gpus,
                                  .on_gpu = true,
                                  .devices = gpus,
                                  .transport = transport,
                                  .one_node = gpus <= GPUS_PER_NODE};
        if (spanning_bytes(&job, gpus) > GPU_MEMORY)
            printf(" – |");
        else
            printf(" %.3g |", (gpus == 1 ? seconds_whole : seconds_in_row_blocks)(cost_model, &cluster));
    }
    printf("\n");
}

int main(void) {
    printf("| Problem | Rows travel by | 1 GPU | 2 | 4 | 8 | 16 | 32 | 64 |\n");
    printf("|---|---|--:|--:|--:|--:|--:|--:|--:|\n");
    print_row("float64 solve, n = 16384", made_up_solves(16384, 1), TRANSPORT_NCCL);
    print_row("n = 32768", made_up_solves(32768, 1), TRANSPORT_NCCL);
    print_row("n = 65536", made_up_solves(65536, 1), TRANSPORT_NCCL);
    print_row("n = 65536", made_up_solves(65536, 1), TRANSPORT_MPI);
    print_row("n = 131072", made_up_solves(131072, 1), TRANSPORT_NCCL);
    print_row("n = 262144", made_up_solves(262144, 1), TRANSPORT_NCCL);
    print_row("rank mod 2^31 − 1, n = 65536", made_up_sweep(65536, 1), TRANSPORT_NCCL);
    print_row("n = 262144", made_up_sweep(262144, 1), TRANSPORT_NCCL);
    return 0;
}
