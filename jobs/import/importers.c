#include "base/modular.h"
#include "jobs/import/importer.h"
#include "jobs/shapes.h"

#include <string.h>

static void flatten_if_line(struct source *source) {
    if (!source->present || (source->shape[0] != 1 && source->shape[1] != 1))
        return;
    source->shape[0] = source_elements(source);
    source->axes = 1;
}

void import_shape_vectors(struct source *first, struct source *second, const struct job_record *record) {
    (void)record;
    flatten_if_line(first);
    flatten_if_line(second);
}

static enum rhs rhs_of(const struct job_record *record) {
    int option = 0;
    while (strcmp(record->schema->options[option].name, "rhs") != 0)
        option++;
    return (enum rhs)record->job.options[option];
}

// The matrix has no batch axis, so sides that keep two axes are one matrix, unless rhs says otherwise.
static void shape_system(struct source *a, struct source *b, const struct job_record *record) {
    bool is_row_of_sides = a->shape[0] == 1 && b->shape[1] != 1;
    if (rhs_of(record) != RHS_MATRIX && !is_row_of_sides)
        flatten_if_line(b);
}

static const char *unless_prime(uint64_t value) {
    return is_prime(value) ? NULL : "a prime; primes:FROM:COUNT lists some";
}

static const char *unless_modulus(uint64_t value) {
    return value >= 2 ? NULL : "a modulus of at least 2";
}

const struct importer solve_importer = {.summary = "a square matrix; --b has right-hand sides",
                                        .default_for = CONTENT_MATRIX,
                                        .input = "a",
                                        .second_input = "b",
                                        .need = NEED_FINITE,
                                        .shape = shape_system};

const struct importer rref_importer = {.summary = "a matrix of integers; --b has right-hand sides",
                                       .default_for = CONTENT_EXACT_MATRIX,
                                       .input = "a",
                                       .second_input = "b",
                                       .need = NEED_INTEGER,
                                       .shape = shape_system,
                                       .parameter_fault = unless_prime};

const struct importer scan_importer = {.summary = "one row or column of numbers, or a matrix",
                                       .input = "x",
                                       .need = NEED_ANY,
                                       .takes_vectors = true,
                                       .shape = import_shape_vectors};

const struct importer polymul_importer = {.summary =
                                              "coefficients, lowest degree first; --b has the other factor",
                                          .input = "a",
                                          .second_input = "b",
                                          .need = NEED_INTEGER,
                                          .takes_vectors = true,
                                          .shape = import_shape_vectors,
                                          .parameter_fault = unless_modulus};

const struct importer knapsack_importer = {.summary = "published instances, or columns of values and weights",
                                           .default_for = CONTENT_ITEMS,
                                           .values_input = "values",
                                           .weights_input = "weights"};
