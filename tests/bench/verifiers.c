// Every benchmark row, shrunken, must pass its verifier, and must fail it once a result is damaged.
#include "cpu/cpu.h"
#include "jobs/common/tools/bench_case.h"

#include "jobs/common/tools/tools.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SHRINK = 1000000 };

static int checks, failures;

static void expect(struct bench_case *bench, bool passes, const char *after) {
    checks++;
    if (bench_case_verify(bench) != passes) {
        printf("%s %s after %s: %s\n", bench->row.name, passes ? "failed" : "passed", after,
               bench->outcome.reason.text);
        failures++;
    }
    bench->outcome = (struct bench_outcome){BENCH_PASSED};
}

// The change is small, and keeps a residue a residue.
static void expect_change_to_fail(struct bench_case *bench, int output, int64_t index, const char *name) {
    struct matrix m = bench->outputs[output];
    size_t size = (size_t)dtype_size(m.type);
    char *place = (char *)m.data + (size_t)index * size;
    uint64_t bits = 0;
    memcpy(&bits, place, size);
    if (m.type == DTYPE_U8)
        *place = (char)!bits;
    else if (dtype_is_real(m.type))
        store_real(m.data, m.type, index,
                   load_real(m.data, m.type, index) + (m.type == DTYPE_F32 ? 100 : 1e-4));
    else
        store_integer(m.data, m.type, index, bits == 0 ? 1 : bits - 1);
    expect(bench, false, strbuf_format("a change to %s[%lld]", name, (long long)index).text);
    memcpy(place, &bits, size);
}

static void damage_outputs(struct bench_case *bench) {
    for (int output = 0; output < MAX_OUTPUTS; output++) {
        struct matrix m = bench->outputs[output];
        const char *name = kind_of(&bench->job)->schema.outputs[output].name;
        bool is_estimate = dtype_is_real(m.type) && bench->job.outputs[output].axes == 0;
        if (matrix_is_empty(m) || is_estimate || strcmp(name, "pivot_rows") == 0)
            continue;
        expect_change_to_fail(bench, output, 0, name);
        expect_change_to_fail(bench, output, m.cols - 1, name);
        expect_change_to_fail(bench, output, m.rows * m.cols - 1, name);
    }
}

static void test_row(struct backend *backend, int kind, const struct bench_row *row) {
    struct comm alone = comm_alone();
    struct bench_case bench;
    double seconds = 0;
    if (bench_case_open(&bench, backend, &alone, kind,
                        bench_row_shrunk(tools_of(kinds[kind])->bench, *row, SHRINK)) &&
        bench_case_run(&bench, &seconds)) {
        damage_outputs(&bench);
        expect(&bench, true, "a run");
        bench.status_codes[bench.count - 1] = STATUS_SINGULAR;
        expect(&bench, false, "a change of status");
        bench.status_codes[bench.count - 1] = STATUS_OK;
        bench_case_spoil(&bench);
        expect(&bench, false, "spoiling");
    } else {
        printf("%s did not run: %s\n", row->name, bench.outcome.reason.text);
        failures++;
    }
    bench_case_close(&bench);
}

static void test_lack_of_memory(struct backend *backend, int kind, const struct bench_row *row) {
    struct comm alone = comm_alone();
    struct bench_case bench;
    checks++;
    if (bench_case_open(&bench, backend, &alone, kind, *row) || bench.outcome.result != BENCH_SKIPPED) {
        printf("%s was not skipped\n", row->name);
        failures++;
    }
    bench_case_close(&bench);
}

int main(void) {
    struct backend backend = {.threads = 2, .memory_limit = GIB, .host_memory_limit = GIB};
    cpu_backend_open(&backend);
    for (int kind = 0; kinds[kind]; kind++)
        for (const struct bench_row *row = tools_of(kinds[kind])->bench->rows; row->name; row++)
            (row->lists == LIST_HUGE ? test_lack_of_memory : test_row)(&backend, kind, row);
    backend_close(&backend);
    printf("%d checks, %d failed\n", checks, failures);
    return checks > 0 && failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
