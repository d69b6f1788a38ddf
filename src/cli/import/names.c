#include "cli/import/import.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct naming {
    const char *file;
    char *place; // the file's path from the root folder
    char **name;
};

// An extension is a letter, and then letters or digits; so "eps_0.1_s_200" has none.
static size_t without_extension(const char *name, size_t length) {
    size_t start = length;
    while (start > 0 && isalnum((unsigned char)name[start - 1]))
        start--;
    bool has_one = start < length && start > strspn(name, ".") && name[start - 1] == '.' &&
                   isalpha((unsigned char)name[start]);
    return has_one ? start - 1 : length;
}

// Of a path that starts with a slash.
static char *stem_of(const char *path) {
    const char *name = strrchr(path, '/') + 1;
    size_t length = without_extension(name, strlen(name));
    if (strcasecmp(name + length, ".gz") == 0)
        length = without_extension(name, length);
    return strndup(path, (size_t)(name - path) + length);
}

// The file itself may be a link, whose own name is the one that the user knows.
static char *place_of(const char *file) {
    const char *slash = strrchr(file, '/');
    char folder[PATH_MAX], resolved[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", slash ? (int)(slash + 1 - file) : 0, file);
    char *place = NULL;
    return asprintf(&place, "%s/%s", realpath(folder, resolved) ? resolved : folder,
                    slash ? slash + 1 : file) < 0
               ? NULL
               : place;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*((const struct naming *)a)->name, *((const struct naming *)b)->name);
}

// Where the part that tells the places apart starts, at a slash.
static size_t common_folder_length(const struct naming *equals, int count) {
    const char *first = equals->place;
    size_t length = strlen(first);
    for (int i = 1; i < count; i++)
        while (strncmp(first, equals[i].place, length) != 0)
            length--;
    const char *slash = memrchr(first, '/', length);
    return slash ? (size_t)(slash - first) : 0;
}

enum remedy { ADD_FOLDERS, ADD_EXTENSIONS, REFUSE };

static bool lack_memory(void) {
    return report_error("there is not enough memory for the files' names");
}

static bool tell_apart(struct naming *equals, int count, enum remedy remedy) {
    if (remedy == REFUSE)
        return report_error("%s and %s would both be the job %s; give each file once, or rename one",
                            equals[0].file, equals[1].file, *equals->name);
    size_t common = common_folder_length(equals, count);
    for (struct naming *naming = equals; naming < equals + count; naming++) {
        char *name = *naming->name;
        int folders = (int)(strrchr(name, '/') - name);
        if (remedy == ADD_FOLDERS)
            *naming->name = stem_of(naming->place + common);
        else if (asprintf(naming->name, "%.*s%s", folders, name, strrchr(naming->place, '/')) < 0)
            *naming->name = NULL;
        free(name);
        if (!*naming->name)
            return lack_memory();
    }
    return true;
}

static bool make_distinct(struct naming *namings, int count) {
    for (enum remedy remedy = ADD_FOLDERS; remedy <= REFUSE; remedy++) {
        qsort(namings, (size_t)count, sizeof *namings, compare_names);
        for (int first = 0, end = 0; first < count; first = end) {
            while (end < count && compare_names(&namings[first], &namings[end]) == 0)
                end++;
            if (end - first > 1 && !tell_apart(namings + first, end - first, remedy))
                return false;
        }
    }
    return true;
}

char **import_names_make(char *const *files, int count) {
    char **names = calloc((size_t)count, sizeof *names);
    struct naming *namings = calloc((size_t)count, sizeof *namings);
    bool is_made = names && namings;
    for (int i = 0; is_made && i < count; i++) {
        namings[i] = (struct naming){files[i], place_of(files[i]), &names[i]};
        names[i] = namings[i].place ? stem_of(strrchr(namings[i].place, '/')) : NULL;
        is_made = names[i] != NULL;
    }
    is_made = is_made ? make_distinct(namings, count) : lack_memory();
    for (int i = 0; namings && i < count; i++)
        free(namings[i].place);
    free(namings);
    if (!is_made)
        import_names_free(names, count);
    return is_made ? names : NULL;
}

void import_names_free(char **names, int count) {
    for (int i = 0; names && i < count; i++)
        free(names[i]);
    free(names);
}
