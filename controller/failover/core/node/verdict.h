/* When a node counts as lost. */
#pragma once

#include "controller/model/core/evidence.h"

/* For how long every probe must have failed before a node is unreachable. */
Millis probe_patience(const Rules *rules);

Verdict node_verdict(const Evidence *evidence, const Visibility *visibility, const Rules *rules, Millis now);
