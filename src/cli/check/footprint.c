#include "cli/check/footprint.h"

#include "io/h5/file_order.h"
#include "runtime/task.h"

#include <string.h>

// Allowances for the program with MPI and CUDA, and for what the allocator keeps back. Loading cuBLAS takes
// most of the difference, even in a run on CPUs.
#define CPU_PROGRAM_BYTES (96 * MIB)
#define GPU_PROGRAM_BYTES (448 * MIB)
#define THREAD_BYTES (2 * MIB)
#define JOB_BYTES (6 * KIB)
#define CUDA_DEVICE_BYTES GIB // for the context, and for the kernels' scratch

// What one job needs, besides its tasks' buffers.
struct need {
    struct task_layout task; // its largest
    int64_t in_flight;       // tasks
    struct working_set work;
    int64_t least_host, least_backend; // without which a problem is too_large
};

// Reading and writing each transpose one array at a time.
static int64_t transposing_bytes(const struct job *job, const struct job_array *arrays, int count,
                                 int64_t problems) {
    int64_t most = 0;
    for (const struct job_array *array = arrays; array < arrays + count; array++)
        if (is_transposed(job, array))
            most = max_size(most, size_mul(array->batched ? problems : 1, array_bytes(array)));
    return most;
}

static struct working_set working_set_of(const struct job *job, int64_t count,
                                         const struct cluster *cluster) {
    const struct checker *checker = kind_of(job)->checker;
    if (!checker || !checker->working_set)
        return (struct working_set){0};
    return checker->working_set((struct workload){job, count, cluster->threads, cluster->on_gpu});
}

static struct need need_in_batches(const struct job *job, const struct job_plan *plan,
                                   const struct cluster *cluster) {
    struct task_order order = {
        .job = *job, .count = min_size(plan->chunk, job->count), .is_piece = plan->pieces > 1};
    if (order.is_piece)
        order.piece = kind_of(job)->piece(job, 0);
    struct need need = {task_layout_of(&order), .work = working_set_of(job, order.count, cluster)};
    int64_t in_ring = ring_bytes(cluster->host_memory) / max_size(need.task.bytes, 1);
    need.in_flight = min_size(plan->tasks, clamp_size(in_ring, cluster->ranks, ring_tasks(cluster->ranks)));
    int64_t transposing = size_add(transposing_bytes(job, job->inputs, MAX_INPUTS, order.count),
                                   transposing_bytes(job, job->outputs, MAX_OUTPUTS, order.count));
    int64_t carries = order.is_piece ? min_size(MOST_CARRY_BYTES, array_bytes(&job->inputs[0]) / 2) : 0;
    need.work.host = size_add(need.work.host, size_add(transposing, order.piece.runs > 1 ? carries : 0));
    if (cluster->on_gpu)
        need.work.backend = size_add(need.work.backend, size_add(need.task.bytes, need.task.shared_bytes));
    need.least_host = order.is_piece ? 0 : size_add(job_input_bytes(job), job_output_bytes(job));
    need.least_backend =
        order.is_piece ? 0 : size_add(need.least_host, working_set_of(job, 1, cluster).backend);
    return need;
}

static struct need need_when_streamed(const struct job *job, int ranks) {
    int64_t matrices = kind_of(job)->spanning_bytes(job, ranks);
    int64_t resident = 0;
    for (int input = 0; input < MAX_INPUTS; input++)
        resident =
            size_add(resident, input_is_shared(job, input) ? array_bytes(&job->inputs[input]) / ranks : 0);
    int64_t tiles = (STAGING_BUFFERS + 1) * min_size(matrices, STAGING_BYTES);
    return (struct need){.work = {size_add(matrices, resident), size_add(elimination_host_bytes(job), tiles)},
                         .least_backend = matrices};
}

static struct need need_of(const struct job *job, const struct job_plan *plan,
                           const struct cluster *cluster) {
    if (job->count == 0)
        return (struct need){0};
    if (plan->placement == PLACE_IN_BATCHES)
        return need_in_batches(job, plan, cluster);
    return need_when_streamed(job, plan->placement == PLACE_ON_ROOT ? 1 : cluster->ranks);
}

// The largest buffers that tasks would have, in descending order.
struct ranking {
    int64_t *bytes;
    int places;
};

static void ranking_add(struct ranking ranking, int64_t bytes, int64_t copies) {
    int place = ranking.places;
    while (place > 0 && ranking.bytes[place - 1] < bytes)
        place--;
    for (int i = ranking.places - 1; i >= place; i--)
        ranking.bytes[i] = i - place < copies ? bytes : ranking.bytes[i - copies];
}

static int64_t ranking_sum(struct ranking ranking, int places) {
    int64_t sum = 0;
    for (int i = 0; i < places; i++)
        sum = size_add(sum, ranking.bytes[i]);
    return sum;
}

// The ring may be full while as much again lies in buffers that are larger than their tasks. And one task for
// each rank goes out whatever its size.
static int64_t pool_bytes(struct ranking ranking, int64_t shared_bytes, const struct cluster *cluster) {
    int64_t most = max_size(size_add(2 * ring_bytes(cluster->host_memory), shared_bytes),
                            ranking_sum(ranking, cluster->ranks));
    return min_size(ranking_sum(ranking, ranking.places), most);
}

struct footprint footprint_of(const struct job_record *records, const struct job_plan *plans, int64_t count,
                              const struct cluster *cluster, int64_t cache_limit) {
    int64_t largest[ring_tasks(cluster->ranks)];
    struct ranking ranking = {memset(largest, 0, sizeof largest), ring_tasks(cluster->ranks)};
    struct footprint footprint = {0};
    int64_t batch_work = 0, streamed_work = 0, shared_bytes = 0, cache = 0, beside_limit = 0;
    for (int64_t i = 0; i < count; i++) {
        struct need need = need_of(&records[i].job, &plans[i], cluster);
        ranking_add(ranking, size_add(need.task.bytes, need.task.shared_bytes), min_size(need.in_flight, 1));
        ranking_add(ranking, need.task.bytes, max_size(need.in_flight - 1, 0));
        shared_bytes = max_size(shared_bytes, need.task.shared_bytes);
        int64_t *work = plans[i].placement == PLACE_IN_BATCHES ? &batch_work : &streamed_work;
        *work = max_size(*work, size_add(need.work.host, cluster->on_gpu ? 0 : need.work.backend));
        beside_limit = max_size(beside_limit, need.work.host);
        cache = max_size(cache, min_size(job_cache_need(&records[i]).wanted, cache_limit));
        footprint.gpu = max_size(footprint.gpu, min_size(need.work.backend, cluster->memory));
        footprint.is_open_ended |= need.work.is_open_ended;
    }
    int64_t pool = pool_bytes(ranking, shared_bytes, cluster);
    int64_t data = min_size(max_size(size_add(pool, batch_work), streamed_work),
                            size_add(cluster->host_memory, beside_limit));
    int64_t program = (cluster->on_gpu || gpu_is_built_in() ? GPU_PROGRAM_BYTES : CPU_PROGRAM_BYTES) +
                      cluster->threads * THREAD_BYTES;
    // The buffers are gone by the time that problems stream.
    footprint.buffers =
        min_size(min_size(pool, ring_bytes(cluster->host_memory)), max_size(data - streamed_work, 0));
    footprint.working_set = size_add(data - footprint.buffers, size_add(cache, program + count * JOB_BYTES));
    footprint.gpu = cluster->on_gpu ? size_add(footprint.gpu, CUDA_DEVICE_BYTES) : 0;
    return footprint;
}

void footprint_warn_of_size(const struct job_record *record, const struct job_plan *plan,
                            const struct cluster *cluster) {
    struct need need = need_of(&record->job, plan, cluster);
    if (need.work.is_too_large)
        job_warning(record, NULL, "would be too_large with any memory, since it is past a limit of %s",
                    record->schema->kind);
    else if (need.least_host > cluster->host_memory)
        job_warning(record, NULL,
                    "would be too_large: a problem's inputs and outputs take %s, and a rank has %s",
                    strbuf_bytes(need.least_host).text, strbuf_bytes(cluster->host_memory).text);
    else if (need.least_backend > cluster->memory)
        job_warning(record, NULL, "may be too_large: a problem takes up to %s on a rank, which has %s",
                    strbuf_bytes(need.least_backend).text, strbuf_bytes(cluster->memory).text);
}
