#include "io/kind_names.h"

#include "base/spelling.h"
#include "io/options.h"

#include <stdlib.h>
#include <strings.h>

static int kind_named(const struct catalogue *catalogue, const char *name) {
    for (int kind = 0; name && catalogue->schema(kind); kind++)
        if (strcasecmp(catalogue->schema(kind)->kind, name) == 0)
            return kind;
    return -1;
}

// How many of the schema's inputs the group has; 0 if it lacks one that is required.
static int inputs_found(const struct schema *schema, hid_t group) {
    int found = 0;
    for (const struct input_field *input = schema->inputs; input->name; input++) {
        bool has = H5Lexists(group, input->name, H5P_DEFAULT) > 0 ||
                   (input->parameter && H5Aexists(group, input->name) > 0);
        if (!has && !input->optional)
            return 0;
        found += has;
    }
    return found;
}

// The kinds that use the most of what the group holds.
struct fit {
    const struct schema *first; // or NULL
    struct phrase names;        // "rref or polymul"
};

static struct fit fit_by_inputs(const struct catalogue *catalogue, hid_t group) {
    struct fit fit = {0};
    for (int kind = 0, most = 0; catalogue->schema(kind); kind++) {
        const struct schema *schema = catalogue->schema(kind);
        int found = inputs_found(schema, group);
        if (found > most)
            fit = (struct fit){schema, phrase_format("%s", schema->kind)};
        else if (found == most && most > 0)
            phrase_append(&fit.names, " or %s", schema->kind);
        most = found > most ? found : most;
    }
    return fit;
}

bool kind_find(const struct catalogue *catalogue, struct job_record *record, hid_t group, const char *name) {
    struct guess guess = {name};
    for (int kind = 0; catalogue->schema(kind); kind++)
        guess_offer_loosely(&guess, catalogue->schema(kind)->kind, NULL);
    if (guess.meant) {
        record->job.kind = kind_named(catalogue, guess.meant);
        record->schema = catalogue->schema(record->job.kind);
    }
    if (kind_named(catalogue, name) >= 0)
        return true;
    struct phrase known = {""};
    for (int kind = 0; catalogue->schema(kind); kind++)
        phrase_append(&known, "%s%s", kind ? ", " : "", catalogue->schema(kind)->kind);
    struct fit fit = fit_by_inputs(catalogue, group);
    if (!guess.meant && fit.first)
        guess.meant = fit.names.text;
    return job_error(record, "kind", "is \"%s\"; it must be one of %s%s", name, known.text,
                     guess_hint(&guess).text);
}

struct suspect {
    const struct catalogue *catalogue;
    const struct job_record *place;
};

static bool names_a_kind(const struct catalogue *catalogue, hid_t object, const char *attribute) {
    char *text = text_of(object, attribute, true);
    bool is_kind = kind_named(catalogue, text) >= 0;
    free(text);
    return is_kind;
}

static herr_t check_attribute(hid_t group, const char *name, const H5A_info_t *info, void *context) {
    const struct suspect *suspect = context;
    (void)info;
    struct guess guess = {name};
    guess_offer(&guess, "kind", "type job problem task method");
    if (guess.meant && names_a_kind(suspect->catalogue, group, name))
        job_warning(suspect->place, name, "does not make its group a job, so that is not run%s",
                    guess_hint(&guess).text);
    return 0;
}

bool kind_warn_of_near_miss(const struct catalogue *catalogue, const struct job_record *place, hid_t group) {
    struct fit fit = fit_by_inputs(catalogue, group);
    if (!fit.first)
        return false;
    const char *input = fit.first->inputs[0].name;
    struct item item;
    if (!item_open(&item, group, input, false))
        return false;
    bool is_on_input = names_a_kind(catalogue, item.id, "kind");
    item_close(&item);
    const char *mistake = NULL;
    if (H5Aexists(group, "kind") > 0)
        mistake = "is not text";
    else if (item_open(&item, group, "kind", false))
        mistake = "is a dataset";
    else if (is_on_input)
        mistake = "is on an input";
    item_close(&item);
    if (mistake)
        job_warning(place, NULL,
                    "is not run, because its kind %s; give the group a string attribute kind, such as %s",
                    mistake, fit.names.text);
    else
        H5Aiterate2(group, H5_INDEX_NAME, H5_ITER_INC, NULL, check_attribute,
                    &(struct suspect){catalogue, place});
    return true;
}
