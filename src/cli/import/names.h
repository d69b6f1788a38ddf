// The names of imported jobs.
#pragma once

#include "util/portable.h"

// A job's path for each file: its stem, with folders and then the extension where stems are equal. NULL after
// reporting why not.
char **import_names_make(char *const *files, int count);
void import_names_free(char **names, int count);
