/* Whether one node has space for a pod beside the pods that it has: resources, host ports, and their
 * anti-affinity. */
#pragma once

#include "controller/model/core/facts.h"

typedef struct {
    const cJSON *pod; /* borrowed, with its facts */
    const PodFacts *facts;
    cJSON *spare; /* for each resource that the pod asks for, how much would be left */
    char lack[128];
} NodeSpace;

void node_space_begin(NodeSpace *space, const cJSON *pod, const PodFacts *facts, const cJSON *node);
void node_space_note_pod(NodeSpace *space, const cJSON *other);
void node_space_reserve(NodeSpace *space, const PodFacts *other); /* its CPU and memory */

/* Why the pod does not fit, such as "too little cpu", or NULL if it does. */
const char *node_space_lack(NodeSpace *space);
void node_space_free(NodeSpace *space);
