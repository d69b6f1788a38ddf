#pragma once

#include <stdbool.h>

// Whether a person is watching standard output, directly or through mpirun on this host.
bool output_reaches_terminal(void);
