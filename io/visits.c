#include "io/visits.h"

#include <search.h>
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
