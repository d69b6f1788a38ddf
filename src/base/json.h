#pragma once

#include <stdio.h>

// With its quotes. A byte that is not part of valid UTF-8 is taken as Latin-1.
void json_write_text(FILE *stream, const char *text);
