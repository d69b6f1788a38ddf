// All that comes before the work, and can refuse the run.
#pragma once

#include "run/books.h"
#include "run/run.h"

// Collective. The result file comes last, so that a refusal leaves nothing written. The books are rank 0's.
bool open_books(struct comm *world, struct devices *devices, const struct run_settings *settings,
                struct books *books);

// Whether or not that worked, and once the result file is closed.
void put_books_away(struct books *books);
