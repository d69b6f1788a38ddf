// How `gen` and `import` make the inputs of `scan`.
//
// Tensors. Those for products have entries that keep a long product away from zero.
#include "jobs/common/tools/generator_parts.h"
#include "jobs/scan/fields.h"

#include "jobs/common/tools/tools.h"
#include <inttypes.h>

enum { LENGTH, SHAPE, TYPE, RANGE, SEGMENT_LENGTH };

static const char *const type_choices[] = {[DTYPE_F32] = "float32",
                                           [DTYPE_F64] = "float64",
                                           [DTYPE_I32] = "int32",
                                           [DTYPE_U32] = "uint32",
                                           [DTYPE_I64] = "int64",
                                           [DTYPE_U64] = "uint64",
                                           NULL};

static bool is_product(const struct gen_spec *spec) {
    return spec->record.job.options[SCAN_OPERATION] == SCAN_PROD;
}

static void fill_reals(const struct gen_instance *instance, int64_t first, int64_t count, void *values) {
    const struct gen_spec *spec = instance->spec;
    enum dtype type = spec->arrays[SCAN_X].type;
    uint64_t seed = instance_seed(instance, SCAN_X);
    double centre = is_product(spec) ? 1 : 0;
    double radius = is_product(spec) ? 0x1p-12 : (double)spec->values[RANGE];
    for (int64_t i = 0; i < count; i++)
        store_real(values, type, i, centre + radius * draw_real(seed, first + i));
}

static void fill_integers(const struct gen_instance *instance, int64_t first, int64_t count, void *values) {
    const struct gen_spec *spec = instance->spec;
    enum dtype type = spec->arrays[SCAN_X].type;
    uint64_t seed = instance_seed(instance, SCAN_X);
    uint64_t highest = spec->values[RANGE];
    uint64_t below_zero = dtype_is_signed_integer(type) ? highest : 0;
    bool must_be_odd = is_product(spec);
    for (int64_t i = 0; i < count; i++) {
        int64_t value = (int64_t)(draw_below(seed, first + i, below_zero + highest + 1) - below_zero);
        if (must_be_odd && value % 2 == 0)
            value += value > 0 ? -1 : 1;
        store_integer(values, type, i, (uint64_t)value);
    }
}

static void fill_ids(const struct gen_instance *instance, int64_t first, int64_t count, void *values) {
    for (int64_t i = 0; i < count; i++)
        ((int64_t *)values)[i] = (first + i) / spec_size(instance->spec, SEGMENT_LENGTH);
}

static void plan_segments(struct gen_spec *spec) {
    const struct job_record *record = &spec->record;
    int64_t axis = record->option_given[SCAN_AXIS] ? record->job.options[SCAN_AXIS] : -1;
    axis += axis < 0 ? spec->extents.axes : 0;
    if (spec->has[SEGMENT_LENGTH] && axis >= 0 && axis < spec->extents.axes) // validation reports any other
        spec->arrays[SCAN_SEGMENTS] =
            (struct array_spec){fill_ids, DTYPE_I64, {1, {spec->extents.shape[axis]}}};
}

// Random integers soon overflow in a product, and so may those of a wide range in a sum.
static void allow_wrapping(struct gen_spec *spec, enum dtype type) {
    struct job_record *record = &spec->record;
    double largest_sum = (double)spec->values[RANGE];
    for (int axis = 0; axis < spec->extents.axes; axis++)
        largest_sum *= (double)spec->extents.shape[axis];
    if (scan_can_overflow(type, (enum scan_op)record->job.options[SCAN_OPERATION]) &&
        !record->option_given[SCAN_OVERFLOW] && (is_product(spec) || largest_sum >= 0x1p63)) {
        record->option_given[SCAN_OVERFLOW] = true;
        record->job.options[SCAN_OVERFLOW] = SCAN_OVERFLOW_WRAP;
    }
}

static bool plan(struct gen_spec *spec) {
    if (spec->has[LENGTH] == spec->has[SHAPE])
        return report_error("gen scan needs either --n or --shape");
    if (spec->has[LENGTH])
        spec->extents = (struct extents){1, {spec_size(spec, LENGTH)}};
    spec->has[SHAPE] = true;
    enum dtype type = (enum dtype)spec->values[TYPE];
    spec_default(spec, RANGE, dtype_is_real(type) ? 1 : 1000);
    uint64_t most = type == DTYPE_I32 ? INT32_MAX : type == DTYPE_U32 ? UINT32_MAX : INT64_MAX;
    if (spec->values[RANGE] > most)
        return report_error("--range %" PRIu64 " is more than %s holds, which is %" PRIu64,
                            spec->values[RANGE], type_choices[type], most);
    allow_wrapping(spec, type);
    plan_segments(spec);
    spec->arrays[SCAN_X] =
        (struct array_spec){dtype_is_real(type) ? fill_reals : fill_integers, type, spec->extents};
    return true;
}

const struct generator scan_generator = {
    "tensors of uniform entries, one per job",
    {[LENGTH] = LENGTH_PARAMETER("n", "the length of a vector", .effect = KEEPS_DRAWS),
     [SHAPE] = {"shape", "as 64x1000x3, in place of --n", PARAMETER_SHAPE},
     [TYPE] = {"dtype", "", PARAMETER_CHOICE, KEEPS_DRAWS, .choices = type_choices, .fallback = "float64"},
     [RANGE] = {"range", "the largest magnitude (default 1, or 1000 for integers)", .least = 1,
                .most = INT64_MAX},
     [SEGMENT_LENGTH] = {"stretch", "adds segments of this length along the axis", .effect = KEEPS_DRAWS,
                         .least = 1, .most = INT64_MAX}},
    .is_unbatched = true,
    .plan = plan};

const struct importer scan_importer = {.summary =
                                           "one row or column of numbers, or a matrix; --b has segments",
                                       .input = "x",
                                       .second_input = "segments",
                                       .need = NEED_ANY,
                                       .takes_vectors = true,
                                       .axis_option = "axis",
                                       .shape = import_shape_vectors};
