// How `gen` and `import` make the inputs of `solve`.
//
// A matrix of given condition number or rank is U·S·V, where U and V are products of about
// log2(n) passes of plane rotations. So each row is made by itself, from O(n) numbers. If the matrix is
// complex, so is the diagonal of S.
#include "jobs/solve/tools/inputs.h"

#include "jobs/common/tools/generator_parts.h"
#include "jobs/solve/fields.h"

#include "jobs/common/tools/tools.h"
#include <inttypes.h>
#include <string.h>

enum { ORDER, COND, RANK, SIDES, TYPE, TERMS };
enum { STREAM_ANGLES = FIRST_SPARE_STREAM, STREAM_PLACES, STREAM_SIGNS, STREAM_PHASES };

static const char *const type_choices[] = {"float32", "float64", "complex64", "complex128", NULL};

// Two more than it takes for one entry to reach all.
static int pass_count(int64_t order) {
    return ceil_log2(order) + 2;
}

// U has the first half, and V the second. Each pass starts one angle further on.
static int64_t angle_count(int64_t order) {
    return 2 * (order / 2 + pass_count(order));
}

struct factors {
    int64_t order;
    double *row, *spare, *singular_values, *cosines, *sines;
};

static struct factors factors_of(const struct gen_instance *instance) {
    int64_t n = spec_size(instance->spec, ORDER);
    double *at = instance->scratch;
    return (struct factors){n, at, at + n, at + 2 * n, at + 3 * n, at + 3 * n + angle_count(n)};
}

static double whole_power(double base, int64_t exponent) {
    double power = 1;
    for (; exponent; exponent >>= 1, base *= base)
        power *= exponent & 1 ? base : 1;
    return power;
}

// Of a number from 0 to 1, by bisection, since pow() differs between machines.
static double whole_root(double power, int64_t exponent) {
    double low = 0;
    double high = 1;
    for (int step = 0; step < 128; step++) {
        double middle = (low + high) / 2;
        *(whole_power(middle, exponent) < power ? &low : &high) = middle;
    }
    return high;
}

static void prepare(const struct gen_instance *instance) {
    const struct gen_spec *spec = instance->spec;
    struct factors factors = factors_of(instance);
    uint64_t angles = instance_seed(instance, STREAM_ANGLES);
    for (int64_t i = 0, count = angle_count(factors.order); i < count; i++) {
        // From 30° to 60° off an axis, which spreads an entry evenly.
        double half_tangent = 0.4225 + 0.155 * draw_real(angles, i);
        double square = half_tangent * half_tangent;
        uint64_t signs = draw_word(angles, i); // draw_real leaves the low bits unused
        factors.cosines[i] = (signs & 1 ? 1 - square : square - 1) / (1 + square);
        factors.sines[i] = (signs & 2 ? 2 : -2) * half_tangent / (1 + square);
    }
    int64_t rank = spec_size(spec, RANK);
    double value = 1;
    for (int64_t i = 0; i < factors.order; i++, value *= spec->derived) {
        if (i >= rank)
            value = 0;
        else if (i == rank - 1 && i > 0)
            value = 1 / (double)spec->values[COND];
        int64_t place = draw_index(instance_seed(instance, STREAM_PLACES), i, i + 1); // a shuffle
        factors.singular_values[i] = place < i ? factors.singular_values[place] : 0;
        factors.singular_values[place] =
            draw_word(instance_seed(instance, STREAM_SIGNS), i) & 1 ? value : -value;
    }
}

// Rotates entry k of the first half with entry k of the second, and puts the two side by side.
static void rotate_pairs(double *restrict to, const double *restrict from, int64_t half,
                         const double *restrict cosines, const double *restrict sines, struct range pairs) {
    for (int64_t k = pairs.first; k < pairs.first + pairs.count; k++) {
        to[2 * k] = cosines[k] * from[k] + sines[k] * from[half + k];
        to[2 * k + 1] = cosines[k] * from[half + k] - sines[k] * from[k];
    }
}

// Multiplies the row by U or V. It is zero outside `filled`, and so is all of the spare if that is not the
// whole row. An odd entry out moves from the end to the front.
static void rotate_row(struct factors *factors, int64_t first_angle, struct range filled) {
    int64_t half = factors->order / 2;
    int64_t odd = factors->order % 2;
    for (int pass = 0, passes = pass_count(factors->order); pass < passes; pass++) {
        double *from = factors->row;
        double *to = factors->spare;
        int64_t start = filled.first < half ? filled.first : filled.first - half;
        bool is_sparse = start + filled.count <= half;
        struct range pairs = is_sparse ? (struct range){start, filled.count} : (struct range){0, half};
        rotate_pairs(to + odd, from, half, factors->cosines + first_angle + pass,
                     factors->sines + first_angle + pass, pairs);
        if (odd)
            to[0] = from[factors->order - 1];
        if (is_sparse)
            memset(from + filled.first, 0, (size_t)filled.count * sizeof *from);
        filled =
            is_sparse ? (struct range){odd + 2 * start, 2 * pairs.count} : (struct range){0, factors->order};
        factors->row = to;
        factors->spare = from;
    }
}

// A part of the number of modulus 1 by which a singular value is multiplied.
static double phase_part(const struct gen_instance *instance, int64_t index, int part) {
    double half_tangent = draw_real(instance_seed(instance, STREAM_PHASES), index);
    double square = half_tangent * half_tangent;
    return (part == 0 ? 1 - square : 2 * half_tangent) / (1 + square);
}

// Leaves the real or the imaginary parts of the row in `factors`.
static void make_row(const struct gen_instance *instance, struct factors *factors, int64_t row, int part) {
    bool is_complex = dtype_is_complex(instance->spec->arrays[SOLVE_A].type);
    int64_t n = factors->order;
    memset(instance->scratch, 0, (size_t)(2 * n) * sizeof(double));
    factors->row[row] = 1;
    rotate_row(factors, 0, (struct range){row, 1});
    for (int64_t j = 0; j < n; j++)
        factors->row[j] *= factors->singular_values[j] * (is_complex ? phase_part(instance, j, part) : 1);
    rotate_row(factors, angle_count(n) / 2, (struct range){0, n});
}

static void fill_conditioned(const struct gen_instance *instance, int64_t first, int64_t count,
                             void *values) {
    enum dtype type = instance->spec->arrays[SOLVE_A].type;
    struct factors factors = factors_of(instance);
    int64_t n = factors.order;
    int parts = dtype_parts(type);
    for (int64_t done = 0; done < count; done += n) {
        for (int part = 0; part < parts; part++) {
            make_row(instance, &factors, (first + done) / n, part);
            for (int64_t j = 0; j < n; j++)
                store_real(values, dtype_of_part(type), (done + j) * parts + part, factors.row[j]);
        }
    }
}

static bool plan_conditioned(struct gen_spec *spec, struct array_spec *a) {
    spec_default(spec, RANK, spec->values[ORDER]);
    spec_default(spec, COND, 1);
    int64_t order = spec_size(spec, ORDER);
    int64_t rank = spec_size(spec, RANK);
    double cond = (double)spec->values[COND];
    if (rank > order)
        return report_error("--rank %" PRId64 " is more than --n %" PRId64 " allows", rank, order);
    if (rank < 2 && cond > 1)
        return report_error("a matrix of rank %" PRId64 " cannot have --cond %g; that needs rank 2 or more",
                            rank, cond);
    if (cond > (dtype_of_part(a->type) == DTYPE_F32 ? 1e7 : 1e15))
        spec->caveat = "rounding the entries changes a condition number past 1e15, or past 1e7 in float32";
    spec->derived = whole_root(1 / cond, max_size(rank - 1, 1)); // from one singular value to the next
    a->fill = fill_conditioned;
    a->prepare = prepare;
    a->scratch_bytes = size_mul(size_add(size_mul(5, order), 4 * (int64_t)pass_count(order)), sizeof(double));
    return true;
}

// Replaces `a` by terms that all problems share, and coefficients for each.
static bool plan_family(struct gen_spec *spec, struct array_spec *a) {
    if (spec->has[COND] || spec->has[RANK])
        return report_error("--terms makes sums of uniform matrices, which cannot have a given %s",
                            spec->has[COND] ? "--cond" : "--rank");
    int64_t order = spec_size(spec, ORDER);
    int64_t terms = spec_size(spec, TERMS);
    spec->arrays[SOLVE_TERMS] = (struct array_spec){a->fill, a->type, {3, {terms, order, order}}};
    spec->arrays[SOLVE_COEFFICIENTS] = (struct array_spec){a->fill, a->type, {1, {terms}}};
    spec->is_shared[SOLVE_TERMS] = true;
    *a = (struct array_spec){0};
    return true;
}

static bool plan(struct gen_spec *spec) {
    int64_t order = spec_size(spec, ORDER);
    struct array_spec *a = &spec->arrays[SOLVE_A];
    *a = (struct array_spec){fill_uniform_reals, solve_types[spec->values[TYPE]], {2, {order, order}}};
    if (!spec_add_sides(spec, SOLVE_A, SOLVE_B, spec_size(spec, SIDES)))
        return false;
    if (spec->has[TERMS])
        return plan_family(spec, a);
    return !(spec->has[COND] || spec->has[RANK]) || plan_conditioned(spec, a);
}

const struct generator solve_generator = {
    "dense systems; without --cond or --rank, real and imaginary parts are uniform in [-1,1)",
    {[ORDER] = LENGTH_PARAMETER("n", "the order", .is_required = true),
     [COND] = {"cond", "the condition number in the 2-norm", PARAMETER_MAGNITUDE, .least = 1,
               .most = UINT64_MAX},
     [RANK] = LENGTH_PARAMETER("rank", "how many singular values are not zero", .attribute = "given_rank"),
     [SIDES] = LENGTH_PARAMETER("nrhs", "right-hand sides; with 0 the inverse is found",
                                .effect = KEEPS_DRAWS, .fallback = "1"),
     [TYPE] = {"dtype", "", PARAMETER_CHOICE, KEEPS_DRAWS, .most = 1, .choices = type_choices,
               .fallback = "float64"},
     [TERMS] =
         LENGTH_PARAMETER("terms", "make a family: so many shared terms, and coefficients for each problem",
                          .least = 1, .attribute = "term_count")},
    .plan = plan};

const struct importer solve_importer = {.summary = "a square matrix; --b has right-hand sides",
                                        .default_for = CONTENT_MATRIX,
                                        .input = "a",
                                        .second_input = "b",
                                        .need = NEED_FINITE,
                                        .takes_complex = true,
                                        .is_square = true,
                                        .shape = import_shape_system,
                                        .terms_input = "terms",
                                        .coefficients_input = "coefficients"};
