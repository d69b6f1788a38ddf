// The values of flags that are numbers with a form of their own. Each reports a text that is not of that
// form.
#pragma once

#include "io/result/file.h"

// "90s", "30m", "1.5h", "2d", "H:MM:SS" or "D-HH:MM:SS"
bool parse_duration(const char *flag, const char *text, double *seconds);

// "512M", "1.5G", "2GiB", in powers of 1024; or bytes.
bool parse_bytes(const char *flag, const char *text, int64_t *bytes);

// "I/N"
bool parse_shard(const char *flag, const char *text, struct shard *shard);
