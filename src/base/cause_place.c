#include "base/cause_place.h"

#include <inttypes.h>

struct phrase cause_place(const struct job_record *record, const struct cause *cause) {
    if (cause->input == NO_INPUT)
        return (struct phrase){""};
    const struct job_array *array = &record->job.inputs[cause->input];
    const struct source *source = &record->sources[cause->input];
    int64_t position = (array->batched ? cause->problem * array_elements(array) : 0) + cause->element;
    int64_t index[MAX_AXES];
    for (int axis = source->axes - 1; axis >= 0; axis--) {
        index[axis] = position % source->shape[axis];
        position /= source->shape[axis];
    }
    struct phrase place = phrase_format("%s", record->schema->inputs[cause->input].name);
    for (int axis = 0; axis < source->axes; axis++)
        phrase_append(&place, "%s%" PRId64 "%s", axis ? "," : "[", index[axis],
                      axis + 1 == source->axes ? "]" : "");
    return place;
}
