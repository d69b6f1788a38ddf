#include "io/problem/walk.h"
#include "io/h5/watch.h"
#include "io/problem/source.h"
#include "util/report.h"
#include "util/stop.h"

#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool identify(hid_t group, const char *name, struct identity *identity, bool *is_group) {
    H5O_info_t info = {0};
    *identity = (struct identity){0};
    bool found = H5Oget_info_by_name2(group, name, &info, H5O_INFO_BASIC, H5P_DEFAULT) >= 0;
    memcpy(identity->place, &info.addr, sizeof info.addr);
    identity->file = info.fileno;
    *is_group = found && info.type == H5O_TYPE_GROUP;
    return found;
}

int compare_identities(const void *a, const void *b) {
    return memcmp(a, b, sizeof(struct identity));
}

// A linked file gets a new number whenever it is opened, so its groups are known by its inode instead.
bool visits_count(struct visits *visits, struct identity identity, const char *file) {
    struct stat found;
    identity.file = file[0] && stat(file, &found) == 0 ? found.st_ino : 0;
    struct identity *kept = malloc(sizeof *kept);
    struct identity **known =
        kept ? tsearch(memcpy(kept, &identity, sizeof identity), &visits->seen, compare_identities) : NULL;
    bool is_new = known && *known == kept;
    if (!is_new)
        free(kept);
    visits->distinct += is_new;
    visits->returns += !is_new;
    return visits->returns <= FREE_RETURNS + RETURNS_PER_GROUP * visits->distinct;
}

void visits_forget(struct visits *visits) {
    tdestroy(visits->seen, free);
}

enum { DEEPEST = 256 };
#ifndef MOST_GROUPS // the tests' copy of the program has a limit that takes less long to reach
#define MOST_GROUPS (1 << 22)
#endif

// A file that proves to have this many groups is first counted to its end. Visiting all that the limit allows
// would take minutes and gigabytes, only to refuse it.
enum { GROUPS_BEFORE_COUNTING = 1 << 17 };

struct walk {
    const struct walker *walker;
    bool only_counts;
    struct plain_file plain;
    struct visits visits;
    int64_t groups;
};

struct listing {
    struct walk *walk;
    const struct level *level;
};

static bool is_own_ancestor(const struct level *level) {
    for (const struct level *above = level->parent; above; above = above->parent)
        if (compare_identities(&above->identity, &level->identity) == 0)
            return true;
    return false;
}

static bool may_visit(struct walk *walk, const struct level *level, hid_t group) {
    const char *file_path = walk->walker->file_path;
    char holder[PATH_MAX];
    holder[0] = '\0';
    if (level->identity.file != walk->plain.number)
        H5Fget_name(group, holder, sizeof holder);
    if (holder[0])
        watch_file(walk->walker->guard->watch, holder);
    const struct guarded *guarded = guard_find(walk->walker->guard, holder);
    if (guarded)
        return report_error("%s:%s: lies in %s, which %s would replace", file_path, level->path,
                            guarded->path, guarded->content);
    return visits_count(&walk->visits, level->identity, holder) ||
           report_error("%s:%s: links lead back to the same %s too often; the limit is %d times, and %d more "
                        "per group",
                        file_path, level->path, strbuf_count(walk->visits.distinct, "group").text,
                        FREE_RETURNS, RETURNS_PER_GROUP);
}

static bool walk_from_root(struct walk *walk);
static herr_t follow_link(hid_t group, const char *name, const H5L_info_t *info, void *context);

static bool count_all(const struct walker *walker) {
    stage_begin("counting", "group", 0);
    bool is_within = walk_from_root(&(struct walk){walker, .only_counts = true});
    stage_begin("validating", "group", 0);
    return is_within;
}

static bool is_within_limits(struct walk *walk, const struct level *level) {
    if (level->depth > DEEPEST || ++walk->groups > MOST_GROUPS)
        return report_error("%s:%s: is past the limit of %d groups, nested at most %d deep; a group counts "
                            "once for each path to it",
                            walk->walker->file_path, level->path, MOST_GROUPS, DEEPEST);
    stage_reach(walk->groups);
    return walk->only_counts || walk->groups != GROUPS_BEFORE_COUNTING || count_all(walk->walker);
}

static bool list_links(struct walk *walk, const struct level *level, hid_t group) {
    herr_t outcome =
        H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, follow_link, &(struct listing){walk, level});
    if (outcome < 0)
        report_error("%s:%s: cannot be listed: %s", walk->walker->file_path, level->path, hdf_cause().text);
    return outcome == 0;
}

// The visitor may have found that all its links are to datasets.
static bool may_hold_groups(const struct names *names) {
    if (!names->all)
        return true;
    bool may = false;
    for (int64_t i = 0; i < names->count; i++)
        may |= !names->all[i].is_attribute && !names->all[i].is_plain;
    return may;
}

static bool enter_group(struct walk *walk, struct level *level, hid_t group) {
    if (stop_is_overdue() || !may_visit(walk, level, group))
        return false;
    if (is_own_ancestor(level))
        return true;
    struct names names = {0};
    level->names = &names;
    level->plain = level->identity.file == walk->plain.number ? walk->plain : (struct plain_file){-1};
    bool going = is_within_limits(walk, level) &&
                 (walk->only_counts || walk->walker->visit(walk->walker->context, level, group)) &&
                 (!may_hold_groups(&names) || list_links(walk, level, group));
    free(level->order);
    names_free(&names);
    level->names = NULL;
    return going;
}

static herr_t follow_link(hid_t group, const char *name, const H5L_info_t *info, void *context) {
    const struct listing *listing = context;
    const struct level *parent = listing->level;
    const struct walker *walker = listing->walk->walker;
    const char *file = walker->file_path;
    char *path;
    if (item_open_plain(&(struct item){0}, parent->plain, link_address(info)))
        return 0;
    if (asprintf(&path, "%s/%s", parent->parent ? parent->path : "", name) < 0)
        return -1;
    bool going = true;
    struct level level = {.parent = parent,
                          .path = path,
                          .depth = parent->depth + 1,
                          .is_linked = parent->is_linked || info->type != H5L_TYPE_HARD};
    bool is_group;
    bool found = identify(group, name, &level.identity, &is_group);
    if (!found && info->type == H5L_TYPE_HARD) {
        going = report_error("%s:%s: %s", file, path, hdf_unreadable().text);
    } else if (!found && !listing->walk->only_counts && walker->visit_broken_link) {
        walker->visit_broken_link(walker->context, parent, name, link_failure(group, name));
    } else if (is_group) {
        hid_t child = H5Gopen2(group, name, H5P_DEFAULT);
        going = child >= 0 ? enter_group(listing->walk, &level, child)
                           : report_error("%s:%s: %s", file, path, hdf_unreadable().text);
        H5Gclose(child);
    }
    free(path);
    return going ? 0 : 1;
}

static bool walk_from_root(struct walk *walk) {
    hid_t root = H5Gopen2(walk->walker->file, "/", H5P_DEFAULT);
    struct level top = {.path = "/"};
    bool walked = identify(root, ".", &top.identity, &(bool){0}) ||
                  report_error("%s:/: %s", walk->walker->file_path, hdf_unreadable().text);
    walk->plain = plain_file_of(walk->walker->file);
    walked = walked && enter_group(walk, &top, root);
    visits_forget(&walk->visits);
    H5Gclose(root);
    return walked;
}

bool walk_groups(const struct walker *walker) {
    stage_begin("validating", "group", 0);
    return walk_from_root(&(struct walk){walker});
}
