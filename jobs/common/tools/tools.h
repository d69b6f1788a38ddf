// What a kind supplies for the program's other commands. The library has none of it.
#pragma once

#include "jobs/common/kind.h"
#include "jobs/common/tools/bench_table.h"
#include "jobs/common/tools/generator.h"
#include "jobs/common/tools/importer.h"
#include "jobs/common/tools/verifier.h"

struct kind_tools {
    const struct verifier *verifier;
    const struct generator *generator;
    const struct importer *importer;
    const struct bench_table *bench;
};

const struct kind_tools *tools_of(const struct kind *kind);

static inline const struct kind_tools *job_tools(const struct job *job) {
    return tools_of(kinds[job->kind]);
}
