#pragma once

#include "jobs/bench/trial.h"

// The verifier of the kind `rref`.
void rref_check(struct trial *trial);
