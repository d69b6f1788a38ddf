// Every benchmark row, shrunken, must be verified, and must fail once a result is damaged.
#include "cli/bench/case.h"
#include "tests/unit/harness.h"

#include <inttypes.h>
#include <string.h>

enum { SHRINK = 1000000 };

static void expect(struct test *t, struct bench_case *bench, enum bench_status result, const char *after) {
    bench_case_verify(bench);
    test_context(t, "%s after %s: %s", bench->problems.row.name, after, bench->outcome.reason.text);
    CHECK(t, bench->outcome.result == result);
    bench->outcome = (struct bench_outcome){BENCH_PASSED};
}

// The change is small, and keeps a residue a residue.
static void expect_change_to_fail(struct test *t, struct bench_case *bench, int output, int64_t index) {
    enum dtype element = bench->job->outputs[output].type;
    enum dtype type = dtype_of_part(element);
    int64_t size = dtype_is_text(type) ? 1 : dtype_size(type);
    int64_t offset = dtype_is_text(type) ? (int64_t)strlen("-0x") : dtype_size(element) - size;
    char *place = bench->call.outputs[output].data + index * dtype_size(element) + offset;
    uint64_t bits = 0;
    backend_transfer_bytes(t->backend, &bits, place, size);
    uint64_t changed = bits == 0 ? 1 : bits - 1;
    if (dtype_is_real(type)) {
        union {
            uint64_t bits;
            float narrow;
            double wide;
        } real = {bits};
        if (type == DTYPE_F32)
            real.narrow += bench->problems.known[output].fill ? 0x1p-23F : 100;
        else
            real.wide += 1e-4;
        changed = real.bits;
    }
    backend_transfer_bytes(t->backend, place, &changed, size);
    const char *name = schema_of(bench->job)->outputs[output].name;
    expect(t, bench, BENCH_FAILED, strbuf_format("a change to %s[%" PRId64 "]", name, index).text);
    backend_transfer_bytes(t->backend, place, &bits, size);
}

static void damage_outputs(struct test *t, struct bench_case *bench) {
    for (int output = 0; output < MAX_OUTPUTS; output++) {
        const struct job_array *array = &bench->job->outputs[output];
        bool is_estimate = dtype_is_real(dtype_of_part(array->type)) && array->axes == 0;
        if (!array->present || is_estimate ||
            strcmp(schema_of(bench->job)->outputs[output].name, "pivot_rows") == 0)
            continue;
        expect_change_to_fail(t, bench, output, 0);
        if (array->cols > 1)
            expect_change_to_fail(t, bench, output, array->cols - 1);
        expect_change_to_fail(t, bench, output, bench->call.outputs[output].shape[0] - 1);
    }
}

static void check_row(struct test *t, int kind, struct bench_row row) {
    struct comm alone = comm_alone();
    struct bench_case bench;
    double seconds = 0;
    bool has_run = bench_case_open(&bench, t->backend, &alone, kind, row) && bench_case_run(&bench, &seconds);
    test_context(t, "%s: %s", row.name, bench.outcome.reason.text);
    CHECK(t, has_run);
    damage_outputs(t, &bench);
    expect(t, &bench, BENCH_PASSED, "a run");
    bench.statuses.status_codes[row.count - 1] = STATUS_SINGULAR;
    expect(t, &bench, BENCH_FAILED, "a change of status");
    bench.statuses.status_codes[row.count - 1] = STATUS_OK;
    bench_case_spoil(&bench);
    expect(t, &bench, BENCH_FAILED, "spoiling");
    bench_case_close(&bench);
}

static void check_lack_of_memory(struct test *t, int kind, struct bench_row row) {
    struct comm alone = comm_alone();
    struct bench_case bench;
    test_context(t, "%s", row.name);
    CHECK(t, !bench_case_open(&bench, t->backend, &alone, kind, row));
    CHECK(t, bench.outcome.result == BENCH_SKIPPED);
    bench_case_close(&bench);
}

// These have more than a tile of one output, and so take the paths of full-sized rows.
static void check_long_row(struct test *t, int kind, struct bench_row row) {
    const int64_t length = VERIFY_TILE_ELEMENTS + 1000;
    if (strcmp(row.name, "profile-1e8") == 0) {
        row.rows = 150;
        row.cols = length;
    } else if (strcmp(row.name, "poly-2^26-by-256") == 0) {
        row.rows = length;
    } else {
        return;
    }
    check_row(t, kind, row);
}

void test_bench_rows(struct test *t) {
    for (int kind = 0; kinds[kind]; kind++) {
        const struct bench_table *table = tools_of(kinds[kind])->bench;
        for (const struct bench_row *row = table->rows; row->name; row++) {
            if (row->lists == LIST_HUGE)
                check_lack_of_memory(t, kind, *row);
            else
                check_row(t, kind, bench_row_shrunk(table, *row, SHRINK));
            check_long_row(t, kind, *row);
        }
    }
}
