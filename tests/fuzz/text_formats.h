#pragma once

#include <stddef.h>
#include <stdint.h>

// Aborts if the parsers mishandle the input.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
