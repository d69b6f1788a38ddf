// The names in a group of a problem file. A setting is the kind or an option, and may be spelt in any letter
// case, as an attribute or a dataset.
#pragma once

#include "io/h5/hdf.h"

struct name {
    char *text;
    bool is_attribute; // otherwise a link, to anything or to nothing
    bool may_lead_out; // to another file, as a soft or external link
    bool is_reported;
};

struct names {
    hid_t group;
    struct name *all;
    int64_t count;
    bool is_strict; // other spellings than the manual's are labels
    bool is_sifted; // only those are left that matter to the jobs below the group
};

// Reports a failure, at the record's place. They must be freed whatever this returns.
bool names_list(struct names *names, hid_t group, const struct job_record *place);
void names_free(struct names *names);

// The spelling of the setting that follows `previous`, or the first if that is NULL; NULL after the last.
const struct name *names_next(const struct names *names, const char *setting, const struct name *previous);

// False unless it is an attribute, or a dataset that can be read without opening another file.
bool name_open(const struct names *names, const struct name *name, struct item *item);

// Its text, or NULL. The caller frees it.
char *name_text(const struct names *names, const struct name *name);

// A spelling of the setting that holds another text than this, or NULL.
const struct name *names_find_rival(const struct names *names, const char *setting, const char *text);

bool name_is_users(const char *name);

// Whether quintet reads an attribute of exactly this name, as it spells it in the files that it writes.
bool name_is_setting(const struct schema *schema, const char *name);

// Whether quintet reads this attribute or link of a problem file's job, rather than leaving it to the user.
bool name_is_read(const struct schema *schema, hid_t group, const char *name, bool is_attribute);

// "If it is only a label, name it user_NAME"
struct strbuf label_hint(const char *name);
