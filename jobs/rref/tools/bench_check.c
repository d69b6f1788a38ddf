// R is the reduced form of A if it has that shape, has A's rank, and A = A[:, pivots]·R. The last is tested
// on random vectors v: taking R·v off v's pivot entries must leave a null vector of A.
#include "jobs/rref/tools/bench_matrices.h"

#include "jobs/common/tools/tools.h"
#include "linalg/rref.h"
#include "util/draws.h"

#include <inttypes.h>
#include <omp.h>

enum { CONFIDENCE_BITS = 24 }; // a wrong form passes with a chance of at most 2^-24

struct check {
    const struct bench_case *bench;
    int64_t problem; // among this rank's
    struct modulus prime;
    int64_t rank;
    const int64_t *pivots;
    struct matrix probes, null_vectors; // uint64, a vector to a row
    struct matrix lines;                // one of A per thread
};

static uint64_t dot(const struct check *check, const void *line, const uint64_t *vector) {
    struct product_sum sum = {0};
    enum dtype type = check->lines.type;
    for (int64_t j = 0; j < check->lines.cols; j++)
        product_sum_add(&sum, load_integer(line, type, j), vector[j]);
    return product_sum_reduce(sum, check->prime);
}

static bool pivots_ascend(const struct check *check) {
    const struct bench_row *row = &check->bench->row;
    bool ascend = true;
    for (int64_t i = 0; i < min_size(row->rows, row->cols); i++)
        ascend &= i < check->rank
                      ? check->pivots[i] > (i > 0 ? check->pivots[i - 1] : -1) && check->pivots[i] < row->cols
                      : check->pivots[i] == -1;
    return ascend;
}

static bool has_echelon_shape(const struct check *check, int64_t i, const void *line) {
    enum dtype type = check->lines.type;
    int64_t zeros = i < check->rank ? check->pivots[i] : check->lines.cols;
    bool shaped = true;
    for (int64_t j = 0; j < zeros; j++)
        shaped &= load_integer(line, type, j) == 0;
    for (int64_t j = zeros; j < check->lines.cols; j++)
        shaped &= load_integer(line, type, j) < check->prime.value;
    for (int64_t k = i; k < check->rank; k++)
        shaped &= load_integer(line, type, check->pivots[k]) == (k == i);
    return shaped;
}

// Makes the null vectors, and returns whether R has the right shape.
static bool read_form(const struct check *check) {
    const struct bench_case *bench = check->bench;
    int64_t rows = bench->row.rows;
    bool shaped = true;
    matrix_copy(check->null_vectors, check->probes);
    for (int64_t first = 0; first < rows;) {
        struct matrix host =
            bench_case_output_lines(bench, RREF_RREF, check->problem * rows + first, rows - first);
#pragma omp parallel for num_threads(bench->backend->threads) reduction(&& : shaped)
        for (int64_t i = first; i < first + host.rows; i++) {
            const void *line = matrix_row(host, i - first);
            shaped = shaped && has_echelon_shape(check, i, line);
            for (int64_t k = 0; k < check->probes.rows && i < check->rank; k++) {
                uint64_t *entry = (uint64_t *)matrix_row(check->null_vectors, k) + check->pivots[i];
                *entry = mod_sub(*entry, dot(check, line, matrix_row(check->probes, k)), check->prime);
            }
        }
        first += host.rows;
    }
    return shaped;
}

static bool null_vectors_vanish(const struct check *check) {
    const struct bench_case *bench = check->bench;
    bool vanish = true;
#pragma omp parallel for num_threads(bench->backend->threads) schedule(static, 8) reduction(&& : vanish)
    for (int64_t i = 0; i < bench->row.rows; i++) {
        void *line = matrix_row(check->lines, omp_get_thread_num());
        residue_matrix_line(&bench->row, (bench->first + check->problem) * bench->row.rows + i, line);
        for (int64_t k = 0; k < check->null_vectors.rows; k++)
            vanish = vanish && dot(check, line, matrix_row(check->null_vectors, k)) == 0;
    }
    return vanish;
}

// What is wrong with the problem's results, or NULL.
static const char *flaw_of(const struct check *check) {
    const struct bench_case *bench = check->bench;
    const struct matrix *outputs = bench->outputs;
    if (bench->status_codes[check->problem] != STATUS_OK)
        return "its status is not ok";
    if (((const int64_t *)outputs[RREF_RANK].data)[check->problem] != check->rank)
        return "its rank is wrong";
    if (!pivots_ascend(check))
        return "its pivot columns do not ascend";
    if (bench->row.variant == PATTERN_FACTORED &&
        load_integer(outputs[RREF_DET].data, outputs[RREF_DET].type, check->problem) !=
            residue_matrix_det(&bench->row, bench->first + check->problem))
        return "its determinant is wrong";
    if (!bench->job.outputs[RREF_RREF].present)
        return NULL;
    if (!read_form(check))
        return "its form is not a reduced echelon form";
    return null_vectors_vanish(check) ? NULL : "its form does not span the matrix's rows";
}

static struct matrix host_matrix(struct backend *backend, enum dtype type, int64_t rows, int64_t cols) {
    return matrix_dense(backend_host_alloc(backend, size_mul(rows, cols), dtype_size(type)), type, rows,
                        cols);
}

void rref_check(struct bench_case *bench) {
    const struct bench_row *row = &bench->row;
    struct backend *backend = bench->backend;
    int64_t vectors = ceil_div(CONFIDENCE_BITS, max_size(bit_length(row->modulus) - 1, 1));
    struct check check = {
        .bench = bench, .prime = modulus_make(row->modulus), .rank = residue_matrix_rank(row)};
    check.probes = host_matrix(backend, DTYPE_U64, vectors, row->cols);
    check.null_vectors = host_matrix(backend, DTYPE_U64, vectors, row->cols);
    check.lines = host_matrix(backend, row->type, backend->threads, row->cols);
    if (backend_failed(backend))
        return;
    for (int64_t i = 0; i < vectors * row->cols; i++)
        store_integer(check.probes.data, DTYPE_U64, i, draw_below(row->modulus, i, row->modulus));
    for (; check.problem < bench->count; check.problem++) {
        check.pivots =
            matrix_row(bench->outputs[RREF_PIVOT_COLS], check.problem * min_size(row->rows, row->cols));
        const char *flaw = flaw_of(&check);
        if (flaw)
            bench_case_fail(bench,
                            strbuf_format("problem %" PRId64 ": %s", bench->first + check.problem, flaw));
    }
}
