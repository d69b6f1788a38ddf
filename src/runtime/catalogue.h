// The registry of kinds, in the form in which io/ takes it.
#pragma once

#include "io/problem/file.h"

extern const struct catalogue kind_catalogue;
