#include "io/problem/names.h"

#include "io/problem/options.h"
#include "io/problem/source.h"
#include "util/spelling.h"

#include <stdlib.h>
#include <string.h>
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
        if (!has && !input_may_be_absent(input, group))
            return 0;
        found += has;
    }
    return found;
}

// The kinds that use the most of what the group holds.
struct fit {
    const struct schema *first; // or NULL
    struct strbuf names;        // "rref or polymul"
};

static struct fit fit_by_inputs(const struct catalogue *catalogue, hid_t group) {
    struct fit fit = {0};
    for (int kind = 0, most = 0; catalogue->schema(kind); kind++) {
        const struct schema *schema = catalogue->schema(kind);
        int found = inputs_found(schema, group);
        if (found > most)
            fit = (struct fit){schema, strbuf_format("%s", schema->kind)};
        else if (found == most && most > 0)
            strbuf_append(&fit.names, " or %s", schema->kind);
        most = found > most ? found : most;
    }
    return fit;
}

// Or -1.
static int kind_resembled(const struct catalogue *catalogue, const char *name) {
    struct guess guess = {name};
    for (int kind = 0; catalogue->schema(kind); kind++)
        guess_offer_loosely(&guess, catalogue->schema(kind)->kind, NULL);
    return kind_named(catalogue, guess.meant);
}

static bool has_input_of(const struct schema *schema, const struct names *names) {
    for (const struct input_field *input = schema->inputs; input->name; input++)
        if (names_next(names, input->name, NULL))
            return true;
    return false;
}

char *kind_declared(const struct catalogue *catalogue, const struct names *names) {
    char *text = text_of(names->group, "kind", true);
    for (const struct name *name = NULL;
         !text && !names->is_strict && (name = names_next(names, "kind", name));) {
        text = name_text(names, name);
        int kind = text ? kind_resembled(catalogue, text) : -1;
        if (kind >= 0 && has_input_of(catalogue->schema(kind), names))
            break;
        free(text);
        text = NULL;
    }
    return text;
}

bool kind_find(const struct catalogue *catalogue, struct job_record *record, const struct names *names,
               const char *name) {
    int meant = kind_resembled(catalogue, name);
    if (meant >= 0) {
        record->job.kind = meant;
        record->schema = catalogue->schema(meant);
    }
    if (kind_named(catalogue, name) >= 0) {
        const struct name *rival = names_find_rival(names, "kind", name);
        return !rival || job_objection(record, rival->text, "disagrees with the kind \"%s\"; keep one. %s",
                                       name, label_hint(rival->text).text);
    }
    struct strbuf known = {""};
    for (int kind = 0; catalogue->schema(kind); kind++)
        strbuf_append(&known, "%s%s", kind ? ", " : "", catalogue->schema(kind)->kind);
    struct fit fit = fit_by_inputs(catalogue, names->group);
    struct guess guess = {.meant = meant >= 0 ? record->schema->kind : fit.first ? fit.names.text : NULL};
    return job_error(record, "kind", "is \"%s\"; it must be one of %s%s", name, known.text,
                     guess_hint(&guess).text);
}

bool kind_is_lacking(const struct catalogue *catalogue, hid_t group) {
    return fit_by_inputs(catalogue, group).first != NULL;
}

// Frees the text.
static bool names_a_kind(const struct catalogue *catalogue, char *text) {
    bool is_kind = kind_named(catalogue, text) >= 0;
    free(text);
    return is_kind;
}

static bool is_on_input(const struct catalogue *catalogue, hid_t group, const char *input) {
    struct item item;
    bool is_there =
        item_open(&item, group, input, false) && names_a_kind(catalogue, text_of(item.id, "kind", true));
    item_close(&item);
    return is_there;
}

bool kind_check_near_miss(const struct catalogue *catalogue, const struct job_record *place,
                          const struct names *names) {
    struct fit fit = fit_by_inputs(catalogue, names->group);
    if (!fit.first)
        return true;
    const char *mistake = is_on_input(catalogue, names->group, first_input_name(fit.first, names->group))
                              ? "is on an input"
                              : NULL;
    bool valid = true;
    for (const struct name *name = names->all; name < names->all + names->count; name++) {
        struct guess slip = {name->text};
        guess_offer(&slip, "kind", NULL);
        if (strcmp(name->text, "kind") == 0)
            mistake = name_is_read(fit.first, names->group, "kind", false) ? "is a dataset that names none"
                                                                           : "is not text";
        else if (slip.meant && slip.edits > 0 && names_a_kind(catalogue, name_text(names, name)))
            valid &= job_objection(place, name->text, "does not make its group a job; did you mean kind? %s",
                                   label_hint(name->text).text);
        else if (list_find("type job problem task method", name->text) &&
                 names_a_kind(catalogue, name_text(names, name)))
            job_warning(place, name->text,
                        "does not make its group a job, so that is not run; did you mean kind?");
    }
    if (mistake)
        job_warning(place, NULL,
                    "is not run, because its kind %s; give the group a string attribute kind, such as %s",
                    mistake, fit.names.text);
    return valid;
}
