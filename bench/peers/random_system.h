// A random system [A | b] in column-major order, and the check of its solution.
#pragma once

#include "bench/peers/timing.h"
#include "core/kernels/accuracy.h"

struct random_system {
    int64_t order;
    enum dtype type;
};

static inline struct random_system system_from_arguments(int argc, char **argv) {
    require(argc == 5 && strcmp(argv[1], argv[2]) == 0, "usage: PEER ORDER ORDER f32|f64 1");
    return (struct random_system){strtoll(argv[1], NULL, 10),
                                  strcmp(argv[3], "f32") == 0 ? DTYPE_F32 : DTYPE_F64};
}

static inline size_t system_column_bytes(struct random_system system) {
    return (size_t)(system.order * dtype_size(system.type));
}

static inline double system_entry(struct random_system system, int64_t row, int64_t col) {
    double value = draw_real(1, col * system.order + row);
    return system.type == DTYPE_F32 ? (double)(float)value : value;
}

static inline void system_fill(struct random_system system, int64_t first_col, int64_t cols, void *data) {
#pragma omp parallel for
    for (int64_t j = 0; j < cols; j++)
        for (int64_t i = 0; i < system.order; i++)
            store_real(data, system.type, j * system.order + i, system_entry(system, i, first_col + j));
}

static inline void system_check(struct random_system system, const void *x) {
    int64_t n = system.order;
    double x_norm = 0;
    for (int64_t j = 0; j < n; j++)
        x_norm = max_or_nan(x_norm, fabs(load_real(x, system.type, j)));
    bool solved = isfinite(x_norm);
#pragma omp parallel for reduction(&& : solved)
    for (int64_t i = 0; i < n; i++) {
        double residual = system_entry(system, i, n);
        double norm = 0;
        for (int64_t j = 0; j < n; j++) {
            double a = system_entry(system, i, j);
            residual -= a * load_real(x, system.type, j);
            norm += fabs(a);
        }
        solved = solved && fabs(residual) <= promised_error(system.type, n) * (norm * x_norm + 1);
    }
    require(solved, "the residual is too large");
}
