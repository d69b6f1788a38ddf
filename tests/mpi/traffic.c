// Runs under mpirun. The forward pass's collectives and bytes are those that bench/scaling.md counts.
#include "comm/mpi/world.h"
#include "cpu/cpu.h"
#include "linalg/elimination.h"
#include "util/draws.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { PANELS = 12, ORDER = PANELS * CPU_PANEL, PRIME = 1000003 };

struct traffic {
    int64_t collectives, bytes;
    int64_t sent; // from point to point, by this rank
};

static struct traffic expected_traffic(const struct comm *world, int64_t entry_bytes) {
    const int64_t width = CPU_PANEL;
    struct traffic all = {1, 8, 0}; // at the end, the ranks agree that none has a fault
    for (int64_t right = ORDER - width; right >= 0; right -= width) {
        int64_t ballots = world->size * (width + 1) * 8;
        int64_t winners = (2 * width + 1) * 8;
        int64_t factors = width * width * entry_bytes;
        int slices = (right > 0) + (right > width) + (right - width >= SLICED_PANELS * width);
        all.collectives += 3 + slices;
        all.bytes += ballots + winners + factors + width * right * entry_bytes;
        all.sent += world->rank == ROOT ? 0 : width * width * entry_bytes;
    }
    return all;
}

static void fill(const struct elimination *e) {
    for (int64_t i = 0; i < e->a.rows; i++) {
        for (int64_t j = 0; j < ORDER; j++) {
            uint64_t entry = draw_below(1, e->row_at[i] * ORDER + j, PRIME);
            if (dtype_is_real(e->a.type))
                store_real(matrix_row(e->a, i), e->a.type, j, (double)entry / PRIME - 0.5);
            else
                store_integer(matrix_row(e->a, i), e->a.type, j, entry);
        }
    }
}

static bool traffic_is_as_counted(struct backend *backend, struct comm *world, struct field field) {
    struct process_group group = {backend, world, &(struct block_io){0}};
    struct elimination e = elimination_start(&group, field, ORDER, ORDER, ORDER, 0);
    if (!group_agree(&group))
        return false;
    fill(&e);
    world->collectives = world->collective_bytes = world->bytes_sent = 0;
    bool complete = elimination_forward(&e) && e.rank == ORDER && e.panel_count == PANELS;
    struct traffic found = {world->collectives, world->collective_bytes, world->bytes_sent};
    struct traffic expected = expected_traffic(world, dtype_size(field.type));
    backend_release(backend, NULL);
    // In the last panels a rank has fewer rows left than it may nominate.
    bool right = complete && found.collectives == expected.collectives && found.bytes == expected.bytes &&
                 found.sent <= expected.sent && found.sent >= expected.sent / 2;
    if (!right)
        fprintf(stderr,
                "rank %d, type %d: %" PRId64 " collectives of %" PRId64 " bytes, and %" PRId64
                " bytes sent; expected %" PRId64 ", %" PRId64 " and up to %" PRId64 "\n",
                world->rank, field.type, found.collectives, found.bytes, found.sent, expected.collectives,
                expected.bytes, expected.sent);
    return comm_first_rank(world, !right) < 0;
}

int main(void) {
    struct comm world = comm_start();
    struct backend backend = {.threads = 1, .memory_limit = GIB, .host_memory_limit = GIB};
    cpu_backend_open(&backend);
    bool passed = traffic_is_as_counted(&backend, &world, real_field(DTYPE_F64)) &&
                  traffic_is_as_counted(&backend, &world, prime_field(DTYPE_U32, modulus_make(PRIME)));
    backend_close(&backend);
    comm_stop();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
