// Knowing a group again, by whichever link it is reached.
#pragma once

#include "io/hdf.h"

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
