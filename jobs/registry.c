#include "jobs/registry.h"

#include "jobs/common/kind.h"

#define DECLARE(name) extern const struct kind name##_kind;
#define LIST(name) &name##_kind,

EACH_KIND(DECLARE)

const struct kind *const kinds[] = {EACH_KIND(LIST) NULL};
