// Runs under mpirun. Each rank in turn is allowed one allocation more than last time, until the elimination
// succeeds: wherever one rank fails, all must come back, and all with a fault.
#include "comm/mpi/world.h"
#include "cpu/cpu.h"
#include "linalg/rref.h"
#include "linalg/solve.h"

#include <stdio.h>
#include <stdlib.h>

enum { ORDER = 140 };
enum problem { REAL, MIXED, MODULAR, BINARY, PROBLEMS };

static const struct backend_ops *cpu_ops;
static int allocations_left;

static void *allocate_until_spent(struct backend *backend, int64_t bytes) {
    return allocations_left-- == 0 ? NULL : cpu_ops->allocate(backend, bytes);
}

static int64_t any_order(const struct backend *backend) {
    (void)backend;
    return 0;
}

// A diagonally dominant matrix with its rows reversed, of reals or integers as `context` says.
static bool read_entries(void *context, int input, struct tile tile, void *data) {
    for (int64_t i = 0; i < tile.rows * tile.cols; i++) {
        int64_t row = tile.row + i / tile.cols;
        int64_t col = tile.col + i % tile.cols;
        int64_t entry = row + col == ORDER - 1 ? 1000 : (row * col + input) % 5;
        if (*(enum problem *)context < MODULAR)
            ((double *)data)[i] = (double)entry;
        else
            ((int64_t *)data)[i] = 2 * entry + (row + col == ORDER - 1);
    }
    return true;
}

static bool drop_output(void *context, int output, struct tile tile, const void *data) {
    (void)context;
    (void)output;
    (void)tile;
    return data != NULL;
}

static bool solves(const struct process_group *group, enum problem sort) {
    if (sort < MODULAR) {
        struct solve_report report =
            elim_solve(group, (struct solve_problem){DTYPE_F64, ORDER, 2, true, sort == REAL, sort == MIXED});
        return report.rcond > 0.1 && (report.log_abs_det == 0) == (sort == MIXED);
    }
    struct rref_problem problem = {DTYPE_U32, DTYPE_I64, DTYPE_I64, ORDER, ORDER, 2, ORDER};
    for (int output = 0; output < RREF_UNPACKED_OUTPUTS; output++)
        problem.wanted[output] = true;
    uint8_t status = STATUS_OK;
    elim_rref(group, &problem, prime_field(DTYPE_U32, modulus_make(sort == BINARY ? 2 : 65521)),
              &(struct statuses){0, 1, &status});
    return status == STATUS_OK;
}

static bool fails_together(struct backend *backend, struct comm *world, int victim, enum problem sort) {
    struct block_io io = {read_entries, drop_output, &sort};
    for (int allowed = 0;; allowed++) {
        allocations_left = world->rank == victim ? allowed : INT32_MAX;
        bool solved = solves(&(struct process_group){backend, world, &io}, sort);
        enum status fault = backend_take_fault(backend).status;
        bool starved = comm_first_rank(world, allocations_left < 0) >= 0;
        bool right =
            backend->newest == NULL && (starved ? fault == STATUS_TOO_LARGE : fault == STATUS_OK && solved);
        if (comm_first_rank(world, !right) >= 0) {
            fprintf(stderr, "rank %d: status %d after rank %d failed its allocation %d\n", world->rank, fault,
                    victim, allowed);
            return false;
        }
        if (!starved)
            return allowed > 0;
    }
}

int main(void) {
    struct comm world = comm_start();
    struct backend backend = {.threads = 1, .memory_limit = GIB, .host_memory_limit = GIB};
    cpu_backend_open(&backend);
    cpu_ops = backend.ops;
    struct backend_ops starving = *cpu_ops;
    starving.allocate = allocate_until_spent;
    struct elim_kernels kernels = *cpu_ops->elim;
    kernels.mixed_order = any_order;
    starving.elim = &kernels;
    backend.ops = &starving;
    bool passed = true;
    for (int victim = 0; victim < world.size; victim++)
        for (enum problem sort = REAL; sort < PROBLEMS; sort++)
            passed = passed && fails_together(&backend, &world, victim, sort);
    backend_close(&backend);
    comm_stop();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
