// How this process was started, and so whether MPI can join it to others.
#pragma once

#include <stdbool.h>

struct launch {
    bool uses_mpi;
    int tasks; // that the launcher has started; 1 where that is left to MPI to know
    int task;  // this one's number among them
    // The tasks are copies of one command, and so are of no use unless they are joined. Otherwise a script
    // in each has put its own command together.
    bool are_copies;
};

// Call before MPI starts.
struct launch launch_find(void);
