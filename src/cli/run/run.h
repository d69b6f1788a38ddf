// `quintet run`, from opening the devices to the exit code.
#pragma once

#include "runtime/settings.h"

// Collective. Every rank returns the same code. After a stop it may end the process with that code instead.
enum exit_code run_file(struct comm *world, const struct run_settings *settings);
