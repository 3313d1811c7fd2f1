/* What the controller makes of the fence devices' statuses: the proof PoweredOff. */
#pragma once

#include "controller/model/core/cluster.h"

/* An answer counts for this long after its round began. */
#define ANSWER_COUNTS_FOR SECONDS(30)

/* From the watch of FenceDevices. */
void fencing_note_device(Cluster *cluster, const cJSON *object, Millis now);
void fencing_forget_device(Cluster *cluster, const char *name);

/* Once the nodes are judged, and before their pods' plans are drawn. */
void fencing_weigh(Cluster *cluster, Millis now);

/* `evidence` and `verdict` may be those of a fresh read. */
bool node_is_powered_off(const Node *node, const Evidence *evidence, const Verdict *verdict);

/* Whether its reading was made for the node's present order. */
bool plug_answers(const Node *node, const Plug *plug);

/* Whether a switch-off has ended in "off", and the other nodes have yet to show that they have survived it.
 */
bool switch_off_is_on_trial(const Cluster *cluster, const Node *node);

/* Whether each device that could give the proof has passed `lifeboat fence-test`. */
bool wiring_is_tested(const Cluster *cluster, const Node *node);
