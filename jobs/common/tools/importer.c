#include "jobs/common/tools/importer.h"
#include "jobs/common/shapes.h"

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
void import_shape_system(struct source *a, struct source *b, const struct job_record *record) {
    bool is_row_of_sides = a->shape[0] == 1 && b->shape[1] != 1;
    if (rhs_of(record) != RHS_MATRIX && !is_row_of_sides)
        flatten_if_line(b);
}

// Beside a batch of matrices, sides that keep two axes need a third to stay one matrix.
void import_shape_family(struct source *terms, struct source *coefficients, struct source *b,
                         const struct job_record *record) {
    if (source_elements(coefficients) == terms->shape[0])
        flatten_if_line(coefficients);
    import_shape_system(&(struct source){.shape = {terms->shape[1]}}, b, record);
    if (coefficients->axes == 2 && b->axes == 2 && rhs_of(record) == RHS_AUTO)
        *b = (struct source){
            .present = true, .type = b->type, .axes = 3, .shape = {1, b->shape[0], b->shape[1]}};
}
