// usage: unit cpu|gpu SUITE [SEED [ROUNDS_DIVISOR]]
#include "cpu/cpu.h"
#include "cuda/gpu.h"
#include "tests/unit/harness.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_SKIPPED = 77 };

static const struct {
    const char *name;
    void (*run)(struct test *t);
} suites[] = {{"modular", test_modular},     {"elementwise", test_elementwise},
              {"products", test_products},   {"panel", test_panel},
              {"small", test_small},         {"scan", test_scan},
              {"poly", test_poly},           {"knapsack_rows", test_knapsack_rows},
              {"knapsack", test_knapsack},   {"resources", test_resources},
              {"placement", test_placement}, {"shared_inputs", test_shared_inputs},
              {"job_cache", test_job_cache}, {"bench_rows", test_bench_rows},
              {"deadline", test_deadline},   {"executor", test_executor},
              {"bits", test_bits},           {"small_rref", test_small_rref}};

int main(int argc, char **argv) {
    if (argc < 3)
        return EXIT_FAILURE;
    struct backend backend = {0};
    struct gpu_info gpu = {"CPU"};
    struct fault why;
    if (strcmp(argv[1], "gpu") != 0) {
        cpu_backend_open(&backend);
    } else if (gpu_count(&why) == 0) {
        printf("no GPU: %s\n", why.text);
        return strstr(why.text, "cannot be loaded") ? EXIT_FAILURE : EXIT_SKIPPED;
    } else if (!gpu_backend_open(&backend, 0, &gpu, &why)) {
        printf("%s\n", why.text);
        return EXIT_FAILURE;
    }
    backend.threads = 3;
    backend.memory_limit = backend.host_memory_limit = 8 * GIB;
    struct test t = {.backend = &backend,
                     .random_state = argc > 3 ? strtoull(argv[3], NULL, 10) : 1,
                     .rounds_divisor = argc > 4 ? (int)strtol(argv[4], NULL, 10) : 1};
    for (int i = 0; i < COUNT_OF(suites); i++)
        if (strcmp(suites[i].name, argv[2]) == 0)
            suites[i].run(&t);
    printf("%s on %s: %" PRId64 " checks\n", argv[2], gpu.name, t.checks);
    backend_close(&backend);
    return t.checks > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
