// Between callers' arrays and the dense ones of a batch. An array that is fit as it lies is used in place.
// Copies come from the back end's stack, and a failure is its fault.
#pragma once

#include "api/executor.h"

// Copies a whole array to the host, dense and of the given type, with little or none of the back end's
// memory.
void stage_fetch(struct backend *backend, void *to, enum dtype type, const struct array *array);

// These are about the problems of `part`, which are some of the call's.

// Rejects the problems whose numbers the kind cannot take.
void stage_input(struct backend *backend, const struct call *call, struct batch *part, int input);

// A kind may expose a NaN or Inf by itself, which saves a pass over the input. stage_input then leaves the
// search to this, for when some problem is not `ok`.
void stage_check_late(struct backend *backend, const struct call *call, struct batch *part, int input);

void stage_output(struct backend *backend, const struct call *call, struct batch *part, int output);
void stage_deliver(struct backend *backend, const struct call *call, const struct batch *part, int output);

// The outputs of all the call's problems that have no answer.
void stage_blanks(struct backend *backend, const struct call *call);

// Elements of an array, dense and of the given type: on the host, or else on the array's own side.
void *stage_copy(struct backend *backend, const struct array *array, enum dtype type, struct range elements,
                 bool to_host);
