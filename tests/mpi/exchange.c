// usage: mpirun -n 3 exchange cpu|mpi|nccl
// The group's exchanges and their counts, in every stream: on CPUs, or on GPUs with that transport.
#include "comm/mpi/world.h"
#include "linalg/process_group.h"
#include "runtime/devices.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RANKS = 3, EXIT_SKIPPED = 77 };

static const struct shape {
    int64_t rows_of_rank[RANKS], cols;
} shapes[] = {{{2, 0, 5}, 3}, {{0, 0, 0}, 4},        {{1, 1, 1}, 0},
              {{0, 9, 0}, 1}, {{300, 1, 211}, 5000}, {{TILE_ELEMENTS - 2, 5, 3}, 1}};

enum exchange { GATHER, BROADCAST, SEND, EXCHANGES };

static uint32_t entry(int rank, int64_t index) {
    return (uint32_t)(index * RANKS + rank);
}

// The rank whose entries `rank` should have in this row afterwards.
static int source_of(enum exchange exchange, const struct shape *shape, int rank, int64_t row) {
    if (exchange == BROADCAST)
        return 1;
    if (exchange == SEND)
        return rank == ROOT ? 2 : rank;
    int owner = 0;
    while (owner < RANKS - 1 && row >= shape->rows_of_rank[owner])
        row -= shape->rows_of_rank[owner++];
    return owner;
}

static void carry_out(const struct process_group *group, enum exchange exchange, const struct shape *shape,
                      struct matrix m) {
    if (exchange == GATHER)
        group_gather_rows(group, m, shape->rows_of_rank);
    else if (exchange == BROADCAST)
        group_broadcast(group, 1, m);
    else if (group->comm->rank == 2)
        group_send(group, ROOT, m);
    else if (group_is_root(group))
        group_receive(group, 2, m);
}

// Rank 0 sends nothing in a broadcast or to itself, so its fault spoils only its own block.
static bool works(const struct process_group *group, enum exchange exchange, const struct shape *shape,
                  bool faulty) {
    struct backend *backend = group->backend;
    struct comm *comm = group->comm;
    int64_t rows = shape->rows_of_rank[0] + shape->rows_of_rank[1] + shape->rows_of_rank[2];
    struct matrix m = backend_matrix(backend, DTYPE_U32, rows, shape->cols);
    uint32_t *host = backend_host_alloc(backend, rows * m.cols, sizeof *host);
    if (!group_agree(group))
        return false;
    for (int64_t i = 0; i < rows * m.cols; i++)
        host[i] = entry(comm->rank, i);
    backend_transfer_bytes(backend, m.data, host, matrix_bytes(m));
    if (faulty && group_is_root(group))
        backend_fail(backend, STATUS_FAILED, "on purpose");
    struct comm before = *comm;
    carry_out(group, exchange, shape, m);
    int64_t shared = exchange == SEND ? 0 : matrix_bytes(m);
    int64_t sent = exchange == SEND && comm->rank == 2 ? matrix_bytes(m) : 0;
    bool right = comm->collectives - before.collectives == (shared > 0) &&
                 comm->collective_bytes - before.collective_bytes == shared &&
                 comm->bytes_sent - before.bytes_sent == sent;
    backend_transfer_bytes(backend, host, m.data, matrix_bytes(m));
    for (int64_t i = 0; i < rows * m.cols && !(faulty && (exchange == GATHER || group_is_root(group))); i++)
        right &= host[i] == entry(source_of(exchange, shape, comm->rank, i / m.cols), i);
    right &= group_agree(group) != faulty;
    backend_take_fault(backend);
    backend_release(backend, NULL);
    return right;
}

// Each rank in turn broadcasts the same block, in a stream of its own and with nothing to hold that stream
// back. All end with rank 0's entries only if each transfer runs after the one that was called before it.
static bool streams_keep_one_order(const struct process_group *group) {
    struct backend *backend = group->backend;
    struct matrix m = backend_matrix(backend, DTYPE_U32, 1, TILE_ELEMENTS);
    uint32_t *host = backend_host_alloc(backend, m.cols, sizeof *host);
    if (!group_agree(group))
        return false;
    for (int64_t i = 0; i < m.cols; i++)
        host[i] = entry(group->comm->rank, i);
    backend_transfer_bytes(backend, m.data, host, matrix_bytes(m));
    for (int rank = 0; rank < RANKS; rank++) {
        backend->stream = (enum stream)(rank % STREAMS);
        group_broadcast(group, rank, m);
    }
    for (int stream = STREAMS - 1; stream >= STREAM_MAIN; stream--) {
        backend->stream = (enum stream)stream;
        backend->ops->finish(backend);
    }
    backend_transfer_bytes(backend, host, m.data, matrix_bytes(m));
    bool right = true;
    for (int64_t i = 0; i < m.cols; i++)
        right &= host[i] == entry(ROOT, i);
    backend_release(backend, NULL);
    return comm_first_rank(group->comm, !right) < 0 || report_error("transfers in different streams overlap");
}

static bool all_work(const struct process_group *group) {
    for (int round = 0; round < STREAMS * EXCHANGES * COUNT_OF(shapes); round++) {
        group->backend->stream = (enum stream)(round % STREAMS);
        enum exchange exchange = (enum exchange)(round / STREAMS % EXCHANGES);
        int shape = round / STREAMS / EXCHANGES;
        bool right =
            works(group, exchange, &shapes[shape], group->backend->stream == STREAM_FEED && shape % 4 == 0);
        group->backend->ops->finish(group->backend);
        group->backend->stream = STREAM_MAIN;
        int wrong = comm_first_rank(group->comm, !right);
        if (wrong >= 0)
            return report_error("rank %d: exchange %d of shape %d in stream %d", wrong, exchange, shape,
                                round % STREAMS);
    }
    return streams_keep_one_order(group);
}

// The CPU back end can pose as a GPU, whose blocks are staged.
static bool all_work_staged(const struct process_group *group) {
    group->backend->is_gpu = true;
    bool passed = all_work(group);
    group->backend->is_gpu = false;
    return passed;
}

static bool refuses_a_missing_module(struct comm *world) {
    if (nccl_is_built_in())
        return true;
    struct strbuf why = {""};
    bool connects = nccl_connect(world, &(int64_t){0}, &why);
    return (!connects && strstr(why.text, "on rank 0: quintet-nccl-")) ||
           report_error("without NCCL's module, the reason is \"%s\"", why.text);
}

static int test(struct comm *world, const char *mode) {
    bool on_cpu = strcmp(mode, "cpu") == 0;
    bool by_nccl = strcmp(mode, "nccl") == 0;
    struct devices devices;
    if ((by_nccl && !nccl_is_built_in()) || !devices_open(&devices, world, on_cpu ? DEVICE_CPU : DEVICE_GPU))
        return EXIT_SKIPPED;
    struct process_group group = {&devices.backend, world};
    bool passed = devices_connect(&devices, world, by_nccl ? TRANSPORT_NCCL : TRANSPORT_MPI, true) &&
                  (world->blocks != &mpi_blocks) == by_nccl && all_work(&group) &&
                  (!on_cpu || (refuses_a_missing_module(world) && all_work_staged(&group)));
    devices_close(&devices);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv) {
    struct comm world = comm_start();
    report_set_verbosity(world.rank == ROOT ? VERBOSITY_NORMAL : VERBOSITY_SILENT);
    // NCCL accepts ranks on one GPU only if it takes them for different hosts.
    setenv("NCCL_HOSTID", strbuf_format("quintet-test-%d", world.rank).text, 1);
    setenv("NCCL_SOCKET_IFNAME", "lo", 1);
    setenv("NCCL_IB_DISABLE", "1", 1);
    int code = argc == 2 && world.size == RANKS ? test(&world, argv[1]) : EXIT_FAILURE;
    comm_stop();
    return code;
}
