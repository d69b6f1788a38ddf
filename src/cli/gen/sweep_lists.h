// The lists in the flags of `gen`. Each function reports a text that is not such a list, and drops repeats.
// The caller frees the values, after a failure too.
#pragma once

#include "cli/gen/generation.h"

// A list of shapes goes into sweep->shapes.
bool parse_parameter_list(const struct parameter *parameter, const char *text, struct sweep *sweep,
                          struct sweep_list *list);

bool parse_option_list(const struct option_field *option, const char *text, struct sweep_list *list);
