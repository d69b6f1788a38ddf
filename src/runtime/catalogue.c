#include "runtime/catalogue.h"

#include "jobs/common/kind.h"

static const struct schema *schema_of(int kind) {
    return kinds[kind] ? &kinds[kind]->schema : NULL;
}

static bool validate(struct job_record *record) {
    return kind_of(&record->job)->validate(record);
}

const struct catalogue kind_catalogue = {schema_of, validate};
