// One harness for both back ends. Each suite tests a kernel against a plain reference, on seeded inputs
// that lean towards corners.
#pragma once

#include "core/backend.h"
#include "core/cutoffs.h"
#include "linalg/field.h"

#include <stdlib.h>

struct test {
    struct backend *backend;
    uint64_t random_state;
    int rounds_divisor; // runs under slow tools take fewer rounds
    bool is_complex;    // which sort of floating types to test
    char context[200];  // describes the case in hand, for a failure's message
    int64_t checks;
};

void test_context(struct test *t, const char *format, ...) PRINTF_LIKE(2);
_Noreturn void test_fail(const struct test *t, const char *file, int line, const char *condition);

#define CHECK(t, condition)                                                                                  \
    ((t)->checks++, (condition) ? (void)0 : test_fail((t), __FILE__, __LINE__, #condition))

// Calls `body` with the rounds' numbers, and frees what each allocates.
void test_rounds(struct test *t, int rounds, void (*body)(struct test *t, int round));

// The same with real types, and then with complex ones.
void test_floating_rounds(struct test *t, int rounds, void (*body)(struct test *t, int round));

// Zeroed; freed with the round.
void *test_alloc(struct test *t, int64_t count, int64_t size);

uint64_t random_word(struct test *t);
int64_t random_below(struct test *t, int64_t limit);
bool random_flag(struct test *t);
double random_real(struct test *t); // in (-1, 1)

// From 0 to `most`; often tiny, or next to a power of two.
int64_t random_size(struct test *t, int64_t most);

// Often 0, 1, m - 1, about m/2, or at the edge of a signed byte.
uint64_t random_residue(struct test *t, uint64_t m);

// Round after round, every type and width of odd prime.
struct field test_prime_field(int round);

// The same matrix on the host and on the back end, with guard bytes around it and between its rows.
struct pair {
    struct matrix host, device;
    char *host_all, *device_all;
    int64_t bytes;
};

struct pair pair_matrix(struct test *t, enum dtype type, int64_t rows, int64_t cols);
struct pair pair_dense(struct test *t, enum dtype type, int64_t rows, int64_t cols);

// Fills with parts in (-1, 1), residues or, with a modulus of 0, any integers; then uploads.
void pair_randomize(struct test *t, const struct pair *pair, uint64_t modulus);
void pair_upload(struct test *t, const struct pair *pair);

// Also checks the guards, and that the back end has no fault.
void pair_download(struct test *t, const struct pair *pair);

// A dense copy in host memory.
struct matrix snapshot(struct test *t, struct matrix host);

static inline double real_at(struct matrix m, int64_t i, int64_t j) {
    return load_real(m.data, m.type, i * m.stride + j);
}

static inline uint64_t integer_at(struct matrix m, int64_t i, int64_t j) {
    return load_integer(m.data, m.type, i * m.stride + j);
}

static inline void set_real(struct matrix m, int64_t i, int64_t j, double value) {
    store_real(m.data, m.type, i * m.stride + j, value);
}

static inline void set_integer(struct matrix m, int64_t i, int64_t j, uint64_t value) {
    store_integer(m.data, m.type, i * m.stride + j, value);
}

// References that use nothing but the compiler's 128-bit arithmetic.
static inline uint64_t plain_multiply_add(uint64_t a, uint64_t b, uint64_t c, uint64_t m) {
    if (m < 2)
        abort();
    return (uint64_t)(((uint128)a * b + c) % m);
}

static inline uint64_t plain_residue(struct matrix from, int64_t i, int64_t j, uint64_t m) {
    if (m < 2)
        abort();
    uint64_t bits = integer_at(from, i, j);
    int128 value = dtype_is_signed_integer(from.type) ? (int128)(int64_t)bits : (int128)bits;
    return (uint64_t)((value % m + m) % m);
}

// Gauss-Jordan in place, pivoting on the first free row that will do. Returns the product of the pivots.
uint64_t plain_rref(struct test *t, struct matrix m, int64_t cols, uint64_t p, int64_t *row_of_col);

void test_modular(struct test *t);
void test_elementwise(struct test *t);
void test_products(struct test *t);
void test_panel(struct test *t);
void test_small(struct test *t);
void test_small_rref(struct test *t);
void test_bits(struct test *t);
void test_scan(struct test *t);
void test_poly(struct test *t);
void test_knapsack_rows(struct test *t);
void test_knapsack(struct test *t);
void test_deadline(struct test *t);
void test_resources(struct test *t);
void test_placement(struct test *t);
void test_shared_inputs(struct test *t);
void test_job_cache(struct test *t);
void test_executor(struct test *t);
void test_bench_rows(struct test *t);
