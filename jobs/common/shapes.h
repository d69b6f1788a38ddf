// The rules for shapes, batches and wanted outputs that all kinds share. Each reports its own errors, and
// fails without a word on an input that is unknown. A kind calls them all, so that one pass finds every
// fault.
#pragma once

#include "core/job.h"

// The choices of the `rhs` option.
enum rhs { RHS_AUTO, RHS_VECTOR, RHS_MATRIX };
extern const char *const rhs_choices[];
#define RHS_FIELD                                                                                            \
    { "rhs", "rsh rhs_type", OPTION_CHOICE, rhs_choices }

// Of NumPy, SciPy and LAPACK, for the kinds that solve linear systems.
#define SYSTEM_KEYWORDS                                                                                      \
    "assume_a sym_pos lower upper uplo unit_diagonal l_and_u trans transpose transposed adjoint left=0 "     \
    "side=r|right "

// The type in which an input that must hold integers is delivered.
static inline enum dtype integer_type(const struct source *source) {
    return dtype_is_real(source->type) ? DTYPE_I64 : source->type;
}

// Residues are 32-bit if every modulus of the job allows it.
static inline enum dtype residue_type(const struct source *moduli) {
    return moduli->largest <= (uint64_t)1 << 32 ? DTYPE_U32 : DTYPE_U64;
}

// Takes an input as a scalar, vector, matrix or stack of matrices (0 to 3 axes) per problem, and joins its
// batch axes, if it has any, to the job's.
bool shape_input(struct job_record *record, int input, int axes, enum dtype type);

// The same for the right-hand sides `b`, if there are any. It comes once the inputs that make up the matrix
// have had their turn, and no others. `a` is the matrix, or the stack of its terms.
bool shape_sides(struct job_record *record, int a, int b, int rhs_option, enum dtype type);

// Whether both inputs have got a shape, so that they can be compared.
bool shapes_are_known(const struct job *job, int input, int other);

// Whether an optional output is named in `outputs` or, without that option, is a default one.
bool output_is_wanted(const struct job_record *record, int output, bool by_default);

// Refuses an output that is named but cannot exist, because the job lacks what it `needs`.
bool output_is_possible(const struct job_record *record, int output, bool possible, const char *needs);

void shape_scalar_output(struct job *job, int output, enum dtype type);
void shape_vector_output(struct job *job, int output, enum dtype type, int64_t length);
void shape_matrix_output(struct job *job, int output, enum dtype type, int64_t rows, int64_t cols);

// A vector or a matrix, as the input `b` is.
void shape_solution_output(struct job *job, int output, enum dtype type, int64_t rows, int b);
