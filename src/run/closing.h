// The end of a run, on rank 0: the last commit, the summary and the exit code.
#pragma once

#include "run/books.h"
#include "run/run.h"

enum exit_code close_books(struct books *books, const struct comm *world,
                           const struct run_settings *settings);
