// The names in a group of a problem file. A setting is the kind or an option, and may be spelt in any letter
// case, as an attribute or a dataset.
#pragma once

#include "io/h5/plain.h"
#include "io/problem/file.h"

struct level;

struct name {
    char *text;
    bool is_attribute; // otherwise a link, to anything or to nothing
    bool may_lead_out; // to another file, as a soft or external link
    bool is_reported;
    bool is_plain;   // it has been opened as such a dataset
    int64_t address; // of a hard link
};

struct names {
    hid_t group;
    struct name *all;
    int64_t count;
    struct plain_file plain; // by which those addresses are read
    bool is_strict;          // other spellings than the manual's are labels
    bool is_sifted;          // only those are left that matter to the jobs below the group
};

// Reports a failure, at the record's place. They must be freed whatever this returns.
bool names_list(struct names *names, hid_t group, struct plain_file plain, const struct job_record *place);
void names_free(struct names *names);

// The spelling of the setting that follows `previous`, or the first if that is NULL; NULL after the last.
const struct name *names_next(const struct names *names, const char *setting, const struct name *previous);

// False unless it is an attribute, or a dataset that can be read without opening another file.
bool name_open(const struct names *names, const struct name *name, struct item *item);

// Of exactly that spelling, or NULL.
struct name *names_find(const struct names *names, const char *text, bool is_attribute);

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

// Telling a group's kind, and spotting the groups that were meant to have one.

// The text that makes the group a job, or NULL; the caller frees it. That is any text in the attribute
// `kind`. Other spellings and datasets may well be labels, so they count only if they name a kind, nearly at
// least, and the group has an input of that kind.
char *kind_declared(const struct catalogue *catalogue, const struct names *names);

// Gives the record the kind of that name, or reports that there is none. If the name is only misspelt, the
// record still gets the kind that was meant, so that the job's other faults can be found.
bool kind_find(const struct catalogue *catalogue, struct job_record *record, const struct names *names,
               const char *name);

// For a group that is no job: whether it holds the inputs of one.
bool kind_is_lacking(const struct catalogue *catalogue, hid_t group);

// For such a group. It objects to a misspelt `kind`, and warns of other ways to name one that do not count.
bool kind_check_near_miss(const struct catalogue *catalogue, const struct job_record *place,
                          const struct names *names);

// Names that quintet does not read. Most are labels, but one that was meant to change the problem is refused:
// dropping it would give the answer to another.

// For a job whose inputs and options have been read. It looks in the job's group and in those around it,
// objects to each such name, and warns of ignored datasets.
bool strays_check(const struct catalogue *catalogue, const struct job_record *record,
                  const struct level *level);
