// Finding the problems that a run would reject for their values, in bounded memory.
#pragma once

#include "io/problem/file.h"

struct screening {
    int64_t invalid, unreadable; // problems
};

// Reads every input, those of faulty jobs too, and reports its faults. False if there is no memory for that.
bool screen_values(struct problem_file *problems, struct screening *found);
