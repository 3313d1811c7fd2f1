/* Runs the core of a request chain against answers from a table. */
#pragma once

#include "common/kube/chain.h"
#include "tests/unit/support.h"

/* `answers` has the reply for each "METHOD PATH", or for a list "PATH?SELECTOR" or else "PATH": an array of
 * objects, one object, or a Status with its `code`. Any other read gets 404, and any other write succeeds.
 * Returns the writes, as an object with the body for each "METHOD PATH". */
cJSON *run_scripted(ChainSpec chain, const cJSON *answers);

/* As the API server applies a strategic merge patch to a pod's labels, annotations and owner references. */
void apply_pod_patch(cJSON *pod, const cJSON *patch);
