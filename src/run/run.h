// Solving every job of a problem file.
#pragma once

#include "run/devices.h"
#include "run/plan.h"

struct run_settings {
    const char *problem_path, *result_path;
    enum device_choice device;
    enum distribution distribution;
    enum transport transport;
    bool force;
    const char *command_line;
};

// Collective. Every rank returns the same code.
enum exit_code run_file(struct comm *world, const struct run_settings *settings);
