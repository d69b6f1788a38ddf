#include "jobs/registry.h"

#include "jobs/common/tools/tools.h"

#define DECLARE(name)                                                                                        \
    extern const struct verifier name##_verifier;                                                            \
    extern const struct generator name##_generator;                                                          \
    extern const struct importer name##_importer;                                                            \
    extern const struct bench_table name##_bench;
#define LIST(name) {&name##_verifier, &name##_generator, &name##_importer, &name##_bench},

EACH_KIND(DECLARE)

static const struct kind_tools tools[] = {EACH_KIND(LIST)};

const struct kind_tools *tools_of(const struct kind *kind) {
    int index = 0;
    while (kinds[index] != kind)
        index++;
    return &tools[index];
}
