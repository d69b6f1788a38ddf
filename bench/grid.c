// usage: grid cpu|gpu scan|polymul|rref [LOG_ELEMENTS]
//
// Looks for slow shapes. Times and verifies, as `quintet bench` does, a grid of scans, products or
// eliminations that each have about 2^LOG_ELEMENTS elements, and prints a Markdown table.
#include "cli/bench/case.h"
#include "cli/bench/peak.h"
#include "cpu/cpu.h"
#include "cuda/gpu.h"

#include <inttypes.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct backend backend;
static struct comm alone;

static int kind_named(const char *name) {
    int kind = 0;
    while (strcmp(kinds[kind]->schema.kind, name) != 0)
        kind++;
    return kind;
}

// The median of 3 runs after a warm-up.
static double seconds_of(const char *kind_name, struct bench_row row) {
    int kind = kind_named(kind_name);
    struct bench_case bench;
    double t[4] = {0};
    bool good = bench_case_open(&bench, &backend, &alone, kind, row);
    for (int run = 0; run < COUNT_OF(t); run++)
        good = good && bench_case_run(&bench, &t[run]);
    if (!good || !bench_case_verify(&bench)) {
        printf("\n%" PRId64 " of %" PRId64 " x %" PRId64 " x %" PRId64 ": %s\n", row.count, row.rows,
               row.cols, row.inner, bench.outcome.reason.text);
        exit(EXIT_FAILURE);
    }
    bench_case_close(&bench);
    return fmax(fmin(t[1], t[2]), fmin(fmax(t[1], t[2]), t[3]));
}

static double scan_share(struct bench_row row, double copy_rate) {
    double bytes = 2 * (double)(row.rows * row.cols * row.inner * dtype_size(row.type));
    return 100 * bytes / seconds_of("scan", row) / copy_rate;
}

// Its cells take the four modes in turn.
static void scan_grid(enum dtype type, const char *name, int64_t elements, double copy_rate) {
    const int64_t inners[] = {1, 3, 16, 33, 127, 257, 4099, 1000003};
    const int64_t lengths[] = {2, 7, 35, 127, 2049, 100003, 0}; // 0 is as long as it can be
    struct bench_row worst = {0};
    double least = INFINITY;
    printf("\n| %s, %% of copy; length \\ inner |", name);
    for (int i = 0; i < COUNT_OF(inners); i++)
        printf(" %" PRId64 " |", inners[i]);
    printf("\n|---|--:|--:|--:|--:|--:|--:|--:|--:|\n");
    for (int l = 0; l < COUNT_OF(lengths); l++) {
        printf("| %s |", lengths[l] ? strbuf_format("%" PRId64, lengths[l]).text : "one slab");
        for (int i = 0; i < COUNT_OF(inners); i++) {
            int64_t length = lengths[l] ? lengths[l] : elements / inners[i];
            struct bench_row row = {
                name,   LIST_BOTH, 1,           elements / inners[i] / max_size(length, 1),
                length, type,      (i + l) % 4, .inner = inners[i]};
            double share = row.rows * length > 0 ? scan_share(row, copy_rate) : (double)NAN;
            printf(" %s |", isnan(share) ? "" : strbuf_format("%.0f", share).text);
            worst = share < least ? row : worst;
            least = fmin(least, share);
        }
        printf("\n");
    }
    printf("\nWorst: %.1f%% at (%" PRId64 ", %" PRId64 ", %" PRId64 ")\n", least, worst.rows, worst.cols,
           worst.inner);
}

// 2049 × 1023 × 127 in every order, along every axis. Axes on one side of the scanned one act as one.
static void scan_permutations(int64_t elements, double copy_rate) {
    int64_t sizes[] = {max_size(elements / 1024 / 128, 1) + 1, 1023, 127};
    printf("\n| float32, %% of copy | inclusive | exclusive | reverse | both |\n|---|--:|--:|--:|--:|\n");
    for (int shape = 0; shape < 12; shape++) {
        int64_t one = sizes[(shape / 4 + 1) % 3];
        int64_t other = sizes[(shape / 4 + 2) % 3];
        int64_t outer = (shape & 1 ? one : 1) * (shape & 2 ? other : 1);
        struct bench_row row = {
            "scan", LIST_BOTH, 1, outer, sizes[shape / 4], DTYPE_F32, .inner = one * other / outer};
        printf("| (%" PRId64 ", %" PRId64 ", %" PRId64 ") |", row.rows, row.cols, row.inner);
        for (; row.variant < 4; row.variant++)
            printf(" %.0f |", scan_share(row, copy_rate));
        printf("\n");
    }
}

static void product_row(int64_t a_length, int64_t b_length, int64_t elements) {
    const uint64_t moduli[] = {998244353, 1000000007, 1152921504606584833, UINT64_MAX};
    int64_t count = max_size(elements / (a_length + b_length), 1);
    printf("| %" PRId64 " × %" PRId64 " |", a_length, b_length);
    for (int i = 0; i < COUNT_OF(moduli); i++) {
        struct bench_row row = {"polymul", LIST_BOTH, count,
                                a_length,  b_length,  moduli[i] >> 32 ? DTYPE_U64 : DTYPE_U32,
                                0,         moduli[i]};
        printf(" %.1f |", 1e12 * seconds_of("polymul", row) / (double)(count * (a_length + b_length - 1)));
    }
    printf("\n");
}

static void product_grid(int log_elements) {
    int64_t elements = (int64_t)1 << log_elements;
    printf("\n| ps per coefficient; lengths \\ modulus | 998244353 | 10^9 + 7 | 2^60 − 2^18 + 1 | 2^64 − 1 "
           "|\n|---|--:|--:|--:|--:|\n");
    for (int log = 2; log <= log_elements + 1; log += log < 12 || log > 20 ? 1 : 2)
        product_row((int64_t)1 << log, (int64_t)1 << log, elements);
    for (int log = 4; log < log_elements; log += 7)
        product_row(((int64_t)1 << log) + 1, ((int64_t)1 << log) + 1, elements);
    for (int log = 0; log < log_elements - 2; log += log < 4 ? 1 : 4)
        product_row(elements, (int64_t)1 << log, elements);
}

struct cell {
    struct bench_row row;
    double seconds, share;
};

static int by_share(const void *left, const void *right) {
    const struct cell *a = left;
    const struct cell *b = right;
    return (a->share > b->share) - (a->share < b->share);
}

// Against whichever ceiling leaves it less room.
static struct cell rref_cell(struct bench_row row, const double *peaks) {
    struct bench_work work = tools_of(kinds[kind_named("rref")])->bench->work(&row, backend.is_gpu);
    double entry_bytes = row.variant == BENCH_PACKED ? 0.125 : (double)dtype_size(row.type);
    double bytes =
        2 * (double)(row.rows * row.cols) * entry_bytes + 16 * (double)min_size(row.rows, row.cols);
    double least = fmax(bytes / peaks[PEAK_COPY], work.operations * work.products / peaks[work.peak]);
    double seconds = seconds_of("rref", row);
    return (struct cell){row, seconds, 100 * least * (double)row.count / seconds};
}

// Each is far enough from square to have full rank.
static void rref_grid(int64_t elements, int64_t shrink, double copy_rate) {
    const int64_t shapes[][2] = {{4, 40},    {16, 56},     {33, 73},     {64, 128},  {129, 169}, {256, 512},
                                 {513, 553}, {1024, 1064}, {2049, 2089}, {1000, 40}, {16, 4096}};
    const uint64_t primes[] = {2, 2, 3, 65521, INT32_MAX, ((uint64_t)1 << 61) - 1};
    double peaks[PEAKS] = {copy_rate};
    enum peak of_residues = backend.is_gpu ? PEAK_INT8 : PEAK_F64;
    peaks[of_residues] = peak_measure(&backend, &alone, of_residues, shrink);
    peaks[PEAK_BITS] = peak_measure(&backend, &alone, PEAK_BITS, shrink);
    struct cell cells[COUNT_OF(shapes) * COUNT_OF(primes)];
    size_t count = 0;
    printf("\n| ms (%% of the ceiling) | 2, packed | 2 | 3 | 65521 | 2^31 − 1 | 2^61 − 1 "
           "|\n|---|--:|--:|--:|--:|--:|--:|\n");
    for (int s = 0; s < COUNT_OF(shapes); s++) {
        int64_t problems = elements / shapes[s][0] / shapes[s][1];
        if (problems == 0)
            continue;
        printf("| %" PRId64 " of %" PRId64 " × %" PRId64 " |", problems, shapes[s][0], shapes[s][1]);
        for (int i = 0; i < COUNT_OF(primes); i++, count++) {
            cells[count] = rref_cell((struct bench_row){"rref", LIST_BOTH, problems, shapes[s][0],
                                                        shapes[s][1], primes[i] >> 32 ? DTYPE_U64 : DTYPE_U32,
                                                        i == 0 ? BENCH_PACKED : BENCH_DENSE, primes[i]},
                                     peaks);
            printf(" %.3g (%.2g) |", 1e3 * cells[count].seconds, cells[count].share);
        }
        printf("\n");
    }
    qsort(cells, count, sizeof *cells, by_share);
    printf("\nThe worst three:\n");
    for (const struct cell *cell = cells; cell < cells + min_size((int64_t)count, 3); cell++)
        printf("%.2g%% for %" PRId64 " of %" PRId64 " × %" PRId64 " modulo %" PRIu64 "%s\n", cell->share,
               cell->row.count, cell->row.rows, cell->row.cols, cell->row.modulus,
               cell->row.variant == BENCH_PACKED ? ", packed" : "");
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fprintf(stderr, "usage: grid cpu|gpu scan|polymul|rref [LOG_ELEMENTS]\n");
        return EXIT_FAILURE;
    }
    struct gpu_info gpu = {"CPU"};
    struct fault why;
    if (strcmp(argv[1], "gpu") != 0) {
        cpu_backend_open(&backend);
    } else if (!gpu_backend_open(&backend, 0, &gpu, &why)) {
        fprintf(stderr, "%s\n", why.text);
        return EXIT_FAILURE;
    }
    backend.threads = omp_get_max_threads();
    backend.memory_limit = backend.host_memory_limit = 32 * GIB;
    alone = comm_alone();
    setvbuf(stdout, NULL, _IOLBF, 0);
    bool scans = strcmp(argv[2], "scan") == 0;
    int log_elements = (int)clamp_size(argc > 3 ? strtol(argv[3], NULL, 10) : scans ? 28 : 25, 8, 30);
    int64_t shrink = (int64_t)1 << max_size(12 - log_elements / 2, 0);
    double copy_rate = peak_measure(&backend, &alone, PEAK_COPY, shrink);
    printf("%s; copy at %.0f GB/s\n", gpu.name, copy_rate / 1e9);
    if (scans) {
        int64_t elements = (int64_t)1 << log_elements;
        scan_permutations(elements, copy_rate);
        scan_grid(DTYPE_F32, "float32", elements, copy_rate);
        scan_grid(DTYPE_F64, "float64", elements, copy_rate);
        scan_grid(DTYPE_I64, "int64", elements, copy_rate);
    } else if (strcmp(argv[2], "rref") == 0) {
        rref_grid((int64_t)1 << log_elements, shrink, copy_rate);
    } else {
        product_grid(log_elements);
    }
    backend_close(&backend);
    return EXIT_SUCCESS;
}
