// One small job of each kind, through libquintet. With the argument `gpu`, a GPU solves them.
//
//     cc five_kinds.c $(pkg-config --cflags --libs quintet) -o five_kinds
#include <inttypes.h>
#include <quintet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(quintet_code code) {
    if (code == QUINTET_SUCCESS)
        return;
    fprintf(stderr, "five_kinds: %s\n", quintet_message());
    exit(EXIT_FAILURE);
}

static quintet_job *run(quintet_context *context, const char *kind, const quintet_array *inputs,
                        const quintet_option *options) {
    quintet_job *job;
    check(quintet_prepare(context, kind, inputs, options, &job));
    check(quintet_run(job));
    return job;
}

// A batch of two systems with the same right-hand side. The second is singular, which is an answer too.
static void solve(quintet_context *context) {
    double a[2][2][2] = {{{2, 1}, {1, 3}}, {{1, 2}, {2, 4}}};
    double b[2] = {3, 4};
    quintet_array inputs[] = {{"a", a, QUINTET_FLOAT64, 3, (int64_t[]){2, 2, 2}},
                              {"b", b, QUINTET_FLOAT64, 1, (int64_t[]){2}},
                              {0}};
    quintet_job *job = run(context, "solve", inputs, NULL);
    const double *x = quintet_output(job, "x")->data;
    for (int64_t i = 0; i < quintet_count(job); i++) {
        int status = quintet_statuses(job)[i];
        if (status == QUINTET_OK)
            printf("solve: x = %g, %g\n", x[2 * i], x[2 * i + 1]);
        else
            printf("solve: %s\n", quintet_status_name(status));
    }
    quintet_free(job);
}

// One matrix modulo two primes.
static void rref(quintet_context *context) {
    int32_t a[2][2] = {{1, 2}, {3, 4}};
    int32_t primes[2] = {2, 5};
    quintet_array inputs[] = {{"a", a, QUINTET_INT32, 2, (int64_t[]){2, 2}},
                              {"modulus", primes, QUINTET_INT32, 1, (int64_t[]){2}},
                              {0}};
    quintet_job *job = run(context, "rref", inputs, (quintet_option[]){{"outputs", "none"}, {0}});
    const int64_t *rank = quintet_output(job, "rank")->data;
    printf("rref: rank = %" PRId64 ", %" PRId64 "\n", rank[0], rank[1]);
    quintet_free(job);
}

// Every second element of an array, into the caller's own memory.
static void scan(quintet_context *context) {
    double x[6] = {1, 0, 2, 0, 3, 0};
    double y[3] = {0};
    quintet_array inputs[] = {{"x", x, QUINTET_FLOAT64, 1, (int64_t[]){3}, (int64_t[]){2}}, {0}};
    quintet_job *job;
    check(quintet_prepare(context, "scan", inputs, (quintet_option[]){{"op", "prod"}, {0}}, &job));
    check(quintet_set_output(job, &(quintet_array){"y", y, QUINTET_FLOAT64, 1, (int64_t[]){3}}));
    check(quintet_run(job));
    printf("scan: y = %g, %g, %g\n", y[0], y[1], y[2]);
    quintet_free(job);
}

// (1 + 4t)^2 modulo 7. Residues are 32-bit, since the modulus allows it.
static void polymul(quintet_context *context) {
    int64_t a[2] = {1, 4};
    int64_t modulus = 7;
    quintet_array inputs[] = {{"a", a, QUINTET_INT64, 1, (int64_t[]){2}},
                              {"b", a, QUINTET_INT64, 1, (int64_t[]){2}},
                              {"modulus", &modulus, QUINTET_INT64},
                              {0}};
    quintet_job *job = run(context, "polymul", inputs, NULL);
    const uint32_t *c = quintet_output(job, "c")->data;
    printf("polymul: c = %" PRIu32 ", %" PRIu32 ", %" PRIu32 "\n", c[0], c[1], c[2]);
    quintet_free(job);
}

static void knapsack(quintet_context *context) {
    int64_t weights[3] = {3, 4, 5};
    int64_t values[3] = {30, 50, 60};
    int64_t capacity = 8;
    quintet_array inputs[] = {{"weights", weights, QUINTET_INT64, 1, (int64_t[]){3}},
                              {"values", values, QUINTET_INT64, 1, (int64_t[]){3}},
                              {"capacity", &capacity, QUINTET_INT64},
                              {0}};
    quintet_job *job = run(context, "knapsack", inputs, NULL);
    printf("knapsack: value = %" PRId64 "\n", *(const int64_t *)quintet_output(job, "value")->data);
    quintet_free(job);
}

int main(int argc, char **argv) {
    quintet_settings settings = {argc > 1 && strcmp(argv[1], "gpu") == 0 ? QUINTET_GPU : QUINTET_CPU};
    quintet_context *context;
    check(quintet_open(&settings, &context));
    solve(context);
    rref(context);
    scan(context);
    polymul(context);
    knapsack(context);
    quintet_close(context);
    return EXIT_SUCCESS;
}
