// Every benchmark row, shrunken, must pass its verifier, and must fail it once a result is damaged.
#include "cpu/cpu.h"
#include "jobs/common/bench_case.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SHRINK = 1000000 };

static int checks, failures;

static void expect(struct trial *trial, bool passes, const char *after) {
    checks++;
    if (trial_verify(trial) != passes) {
        printf("%s %s after %s: %s\n", trial->row.name, passes ? "failed" : "passed", after,
               trial->outcome.reason.text);
        failures++;
    }
    trial->outcome = (struct trial_outcome){TRIAL_PASSED};
}

// The change is small, and keeps a residue a residue.
static void expect_change_to_fail(struct trial *trial, int output, int64_t index, const char *name) {
    struct matrix m = trial->outputs[output];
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
    expect(trial, false, phrase_format("a change to %s[%lld]", name, (long long)index).text);
    memcpy(place, &bits, size);
}

static void damage_outputs(struct trial *trial) {
    for (int output = 0; output < MAX_OUTPUTS; output++) {
        struct matrix m = trial->outputs[output];
        const char *name = kind_of(&trial->job)->schema.outputs[output].name;
        bool is_estimate = dtype_is_real(m.type) && trial->job.outputs[output].axes == 0;
        if (matrix_is_empty(m) || is_estimate || strcmp(name, "pivot_rows") == 0)
            continue;
        expect_change_to_fail(trial, output, 0, name);
        expect_change_to_fail(trial, output, m.cols - 1, name);
        expect_change_to_fail(trial, output, m.rows * m.cols - 1, name);
    }
}

static void test_row(struct backend *backend, int kind, const struct bench_row *row) {
    struct comm alone = comm_alone();
    struct trial trial;
    double seconds = 0;
    if (trial_open(&trial, backend, &alone, kind, bench_row_shrunk(kinds[kind]->bench, *row, SHRINK)) &&
        trial_run(&trial, &seconds)) {
        damage_outputs(&trial);
        expect(&trial, true, "a run");
        trial.statuses[trial.count - 1] = STATUS_SINGULAR;
        expect(&trial, false, "a change of status");
        trial.statuses[trial.count - 1] = STATUS_OK;
        trial_spoil(&trial);
        expect(&trial, false, "spoiling");
    } else {
        printf("%s did not run: %s\n", row->name, trial.outcome.reason.text);
        failures++;
    }
    trial_close(&trial);
}

static void test_lack_of_memory(struct backend *backend, int kind, const struct bench_row *row) {
    struct comm alone = comm_alone();
    struct trial trial;
    checks++;
    if (trial_open(&trial, backend, &alone, kind, *row) || trial.outcome.result != TRIAL_SKIPPED) {
        printf("%s was not skipped\n", row->name);
        failures++;
    }
    trial_close(&trial);
}

int main(void) {
    struct backend backend = {.threads = 2, .memory_limit = GIB, .host_memory_limit = GIB};
    cpu_backend_open(&backend);
    for (int kind = 0; kinds[kind]; kind++)
        for (const struct bench_row *row = kinds[kind]->bench->rows; row->name; row++)
            (row->lists == LIST_HUGE ? test_lack_of_memory : test_row)(&backend, kind, row);
    backend_close(&backend);
    printf("%d checks, %d failed\n", checks, failures);
    return checks > 0 && failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
