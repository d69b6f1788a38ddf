// Visiting every group of a problem file, by every path to it, within the limits on their number and depth.
#pragma once

#include "io/h5/hdf.h"
#include "io/h5/output_lock.h"
#include "io/problem/names.h"

// A few groups that link to each other can have more paths than any walk could follow.
enum { FREE_RETURNS = 1 << 15, RETURNS_PER_GROUP = 16 };

struct identity {
    unsigned long file;
    unsigned char place[16];
};

bool identify(hid_t group, const char *name, struct identity *identity, bool *is_group);
int compare_identities(const void *a, const void *b);

struct visits {
    void *seen; // a tree of identities
    int64_t distinct, returns;
};

// `file` is that of a group in a linked file, and otherwise empty. Returns whether the limit still holds.
bool visits_count(struct visits *visits, struct identity identity, const char *file);
void visits_forget(struct visits *visits);

// A group that is being visited, or that encloses the one that is.
struct level {
    const struct level *parent;
    const char *path;
    int depth;
    struct identity identity;
    struct plain_file plain;
    bool is_linked; // its path has a soft or external link
    // The visitor may set the rest, and the walk frees it.
    struct names *names;
    char *order;                 // the text of its `order`, if it has one
    struct strbuf order_rival;   // a spelling of that with another text
    const struct schema *schema; // if it is a job
    int64_t job;                 // one more than its index among the file's jobs, if it is a sound one
};

struct walker {
    hid_t file;
    const char *file_path;
    const struct guard *guard;
    bool (*visit)(void *context, struct level *level, hid_t group); // returns false to end the walk
    void *context;
    // Optional: for a soft or external link that leads nowhere.
    void (*visit_broken_link)(void *context, const struct level *parent, const char *name, struct strbuf why);
};

// Parents come first, and siblings by name. Returns whether it got to the end; if not, it or the visitor has
// said why, unless a stop is overdue.
bool walk_groups(const struct walker *walker);
