// Checking a case's results on the host. The inputs are made again, and outputs on a GPU come through their
// windows. Small problems are verified side by side; a large one goes by tiles, and has all the threads.
#include "cli/bench/case.h"

#include "util/draws.h"

#include <inttypes.h>
#include <math.h>

#define LARGEST_SMALL_BYTES (4 * MIB)

// Bytes of this rank's share of an output, in host memory until the next call. They must fit its window.
static const char *output_on_host(const struct bench_case *bench, int output, struct range bytes) {
    const struct array *array = &bench->call.outputs[output];
    if (!array->on_gpu)
        return array->data + bytes.first;
    backend_transfer_bytes(bench->backend, bench->pinned[output], array->data + bytes.first, bytes.count);
    return bench->pinned[output];
}

static void fail(struct bench_case *bench, int64_t index, int array, const char *flaw) {
    const struct schema *schema = schema_of(bench->job);
    struct strbuf reason = strbuf_format("problem %" PRId64 ": ", bench->statuses.first + index);
    if (array != NO_ARRAY)
        strbuf_append(&reason, "%s: ",
                      array < MAX_INPUTS ? schema->inputs[array].name
                                         : schema->outputs[array - MAX_INPUTS].name);
    strbuf_append(&reason, "%s", flaw);
    bench_case_give_up(bench, BENCH_FAILED, reason);
}

static bool is_sound(const struct bench_case *bench) {
    return bench->outcome.result == BENCH_PASSED && !backend_failed(bench->backend);
}

static void check_statuses(struct bench_case *bench) {
    for (int64_t index = 0; index < bench->statuses.count && is_sound(bench); index++) {
        enum status status = bench->statuses.status_codes[index];
        if (status != STATUS_OK && status != bench->problems.allowed_status)
            fail(bench, index, NO_ARRAY, strbuf_format("the status is %s", status_name(status)).text);
    }
}

// Or INT64_MAX. Reals go by value, since a zero may have either sign.
static int64_t first_difference(const void *a, const void *b, enum dtype type, int64_t count, int threads) {
    int64_t first = INT64_MAX;
#pragma omp parallel for num_threads(threads) reduction(min : first)
    for (int64_t i = 0; i < count; i++)
        if (dtype_is_real(type) ? load_real(a, type, i) != load_real(b, type, i)
                                : load_integer(a, type, i) != load_integer(b, type, i))
            first = min_size(first, i);
    return first;
}

static void check_known(struct bench_case *bench, int output) {
    const struct job_array *array = &bench->job->outputs[output];
    int threads = bench->backend->threads;
    int64_t size = dtype_size(array->type);
    int64_t each = array_elements(array);
    int64_t total = each * bench->statuses.count;
    int64_t step = min_size(total, VERIFY_TILE_ELEMENTS / array->cols * array->cols);
    void *known = backend_host_scratch(bench->backend, step, size);
    for (int64_t done = 0; done < total && is_sound(bench); done += step) {
        struct range elements = {bench->statuses.first * each + done, min_size(step, total - done)};
        bench_case_generate(bench, output_array(output), elements, known, threads);
        const char *found = output_on_host(bench, output, (struct range){done * size, elements.count * size});
        int64_t wrong = first_difference(found, known, array->type, elements.count, threads);
        if (wrong != INT64_MAX && is_sound(bench))
            fail(bench, (done + wrong) / each, output_array(output),
                 strbuf_format("element %" PRId64 " is not the known answer", (done + wrong) % each).text);
    }
}

// Problems whose outputs are on the host together.
struct chunk {
    struct bench_case *bench;
    struct verify_context common;
    struct range indices;             // among this rank's
    const char *outputs[MAX_OUTPUTS]; // NULL for one that is too large for its window
};

struct reading {
    const struct bench_case *bench;
    int64_t index;
};

static bool read_tile(struct verify_context *ctx, int array, struct tile tile, void *data) {
    const struct reading *reading = ctx->context;
    const struct bench_case *bench = reading->bench;
    const struct job_array *shape = array_of(ctx->job, array);
    if (array >= MAX_INPUTS) {
        char *own = bench->call.outputs[array - MAX_INPUTS].data + reading->index * array_bytes(shape);
        backend_transfer(bench->backend, matrix_dense(data, shape->type, tile.rows, tile.cols),
                         matrix_tile(matrix_dense(own, shape->type, shape->rows, shape->cols), tile));
        return !backend_failed(bench->backend) ||
               verify_refute(ctx, array, "cannot be read: %s", bench->backend->fault.text);
    }
    if (tile.cols != shape->cols)
        return verify_abandon(ctx, strbuf_format("inputs are made only in whole rows"));
    int64_t problem = shape->batched ? bench->statuses.first + reading->index : 0;
    struct range elements = {(problem * shape->rows + tile.row) * tile.cols, tile.rows * tile.cols};
    bench_case_generate(bench, array, elements, data, ctx->threads);
    return true;
}

static void verify_problem(const struct chunk *chunk, int64_t index) {
    struct bench_case *bench = chunk->bench;
    const struct verifier *verifier = job_tools(bench->job)->verifier;
    struct verify_context ctx = chunk->common;
    ctx.context = &(struct reading){bench, index};
    ctx.seed = draw_word(1, bench->statuses.first + index);
    for (int output = 0; output < MAX_OUTPUTS; output++)
        if (chunk->outputs[output])
            ctx.whole[output_array(output)] =
                chunk->outputs[output] +
                (index - chunk->indices.first) * array_bytes(&ctx.job->outputs[output]);
    verifier->verify(&ctx);
    verify_end(&ctx);
    if (ctx.state == VERIFY_WRONG)
        fail(bench, index, ctx.flawed_array, ctx.flaw.text);
    if (ctx.state == VERIFY_ABANDONED)
        bench_case_give_up(bench, BENCH_SKIPPED, strbuf_format("not verified: %s", ctx.flaw.text));
    for (int i = 0; i < MAX_FINDINGS && bench->problems.recomputes; i++)
        if (ctx.findings >> i & 1 && verifier->findings[i].assurance == UNCHECKED)
            bench_case_give_up(bench, BENCH_SKIPPED,
                               strbuf_format("no memory to check %s", verifier->findings[i].text));
}

static void fetch_outputs(struct chunk *chunk) {
    const struct bench_case *bench = chunk->bench;
    for (int output = 0; output < MAX_OUTPUTS; output++) {
        int64_t each = array_bytes(&bench->job->outputs[output]);
        if (bench->call.outputs[output].on_gpu && each > BENCH_WINDOW_BYTES)
            chunk->common.buffers[output_array(output)] =
                (struct verify_buffer){bench->pinned[output], BENCH_WINDOW_BYTES};
        else if (bench->job->outputs[output].present)
            chunk->outputs[output] = output_on_host(
                bench, output, (struct range){chunk->indices.first * each, chunk->indices.count * each});
    }
}

// Makes the inputs that all problems share once, and has the verifier study them.
static void share_inputs(struct chunk *chunk, struct verify_context *study) {
    const struct verifier *verifier = job_tools(study->job)->verifier;
    study->threads = chunk->bench->backend->threads;
    study->context = &(struct reading){chunk->bench, 0};
    for (int input = 0; input < MAX_INPUTS; input++)
        if (study->job->inputs[input].present && input_is_shared(study->job, input))
            study->whole[input] = chunk->common.whole[input] = verify_view_all(study, input).data;
    const void *shared =
        study->job->count > 1 && verifier->study_shared ? verifier->study_shared(study) : NULL;
    chunk->common.shared = verify_is_sound(study) ? shared : NULL;
    chunk->common.memory = study->memory;
}

static void verify_problems(struct bench_case *bench, unsigned known_outputs) {
    const struct backend *backend = bench->backend;
    const struct job *job = bench->job;
    int64_t own_bytes = job_output_bytes(job);
    for (int input = 0; input < MAX_INPUTS; input++)
        own_bytes += input_is_shared(job, input) ? 0 : array_bytes(&job->inputs[input]);
    bool are_small = own_bytes <= LARGEST_SMALL_BYTES;
    int64_t step = are_small ? BENCH_WINDOW_BYTES / job_output_bytes(job) : 1;
    int at_once = (int)min_size(backend->threads, min_size(step, bench->statuses.count));
    struct chunk chunk = {bench,
                          {.job = job,
                           .status = STATUS_OK,
                           .threads = at_once > 1 ? 1 : backend->threads,
                           .memory = (backend->host_memory_limit - backend->host_memory_used) / at_once,
                           .recomputing = bench->problems.recomputes ? RECOMPUTE_AUTO : RECOMPUTE_NEVER,
                           .helper = at_once > 1 ? NULL : bench->backend,
                           .allowance = bench->problems.recomputes ? INFINITY : 0,
                           .known_outputs = known_outputs,
                           .read = read_tile,
                           .by_columns = (bool[MAX_ARRAYS]){false}}};
    struct verify_context study = chunk.common;
    share_inputs(&chunk, &study);
    for (int64_t first = 0; first < bench->statuses.count && is_sound(bench); first += step) {
        chunk.indices = (struct range){first, min_size(step, bench->statuses.count - first)};
        fetch_outputs(&chunk);
        if (!is_sound(bench))
            break;
        if (at_once == 1) { // within a parallel region, even of one thread, others are dear to start
            for (int64_t index = first; index < first + chunk.indices.count; index++)
                verify_problem(&chunk, index);
            continue;
        }
#pragma omp parallel for num_threads(at_once)
        for (int64_t index = first; index < first + chunk.indices.count; index++)
            verify_problem(&chunk, index);
    }
    verify_end(&study);
}

bool bench_case_verify(struct bench_case *bench) {
    struct allocation *mark = backend_mark(bench->backend);
    unsigned known = 0;
    bool is_all_known = true;
    check_statuses(bench);
    for (int output = 0; output < MAX_OUTPUTS; output++) {
        if (bench->problems.known[output].fill) {
            check_known(bench, output);
            known |= 1U << output;
        } else if (bench->job->outputs[output].present) {
            is_all_known = false;
        }
    }
    backend_release(bench->backend, mark);
    if (!is_all_known && bench->statuses.count > 0)
        verify_problems(bench, known);
    comm_rest(bench->comm);
    return bench_case_agree(bench);
}
