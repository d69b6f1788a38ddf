// How `gen` and `import` make the inputs of `polymul`.
//
// Polynomials with integer coefficients, which do not depend on the modulus.
#include "jobs/common/tools/generator_parts.h"
#include "jobs/common/tools/tools.h"
#include "jobs/polymul/fields.h"

enum { BOTH_LENGTHS, A_LENGTH, B_LENGTH, RANGE, BITS, MODULUS };

static bool plan(struct gen_spec *spec) {
    if (!spec_default_pair(spec, BOTH_LENGTHS))
        return report_error("gen polymul needs --n, or --la and --lb");
    for (int factor = 0; factor < 2; factor++)
        spec->arrays[factor] =
            uniform_integers(spec, RANGE, (struct extents){1, {spec_size(spec, A_LENGTH + factor)}});
    return spec_has_one_size(spec, RANGE);
}

const struct generator polymul_generator = {
    "pairs of polynomials, the same for every modulus",
    {[BOTH_LENGTHS] = LENGTH_PARAMETER("n", "coefficients of each factor", .effect = KEEPS_DRAWS),
     [A_LENGTH] = LENGTH_PARAMETER("la", "coefficients of a, in place of --n"),
     [B_LENGTH] = LENGTH_PARAMETER("lb", "coefficients of b, in place of --n"),
     [RANGE] = RANGE_OF_ENTRIES,
     [BITS] = BITS_OF_ENTRIES,
     [MODULUS] = {"modulus", "prime or not", PARAMETER_COUNT, KEEPS_ARRAYS, 2, UINT64_MAX,
                  .is_required = true}},
    .plan = plan};

static const char *unless_modulus(uint64_t value) {
    return value >= 2 ? NULL : "a modulus of at least 2";
}

const struct importer polymul_importer = {.summary =
                                              "coefficients, lowest degree first; --b has the other factor",
                                          .input = "a",
                                          .second_input = "b",
                                          .need = NEED_INTEGER,
                                          .takes_vectors = true,
                                          .shape = import_shape_vectors,
                                          .parameter_fault = unless_modulus};
