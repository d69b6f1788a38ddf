#include "cli/commands.h"

static enum exit_code refuse(const struct invocation *invocation) {
    return refuse_usage(invocation, "import is not built yet");
}

const struct command_entry import_command = {"import", "not built yet", "", refuse};
