/* What the commands that ask a cluster share. */
#pragma once

#include "cli/command.h"

/* Finds the cluster as kubectl does. `options` must outlive the client. */
KubeSource cluster_source(const Options *options);

/* On failure it has said why. So have those below. */
ExitCode connect_to_cluster(const Options *options, Kube **out);

/* NAME, or kubectl's node/NAME. `out` is NULL if `text` is. */
ExitCode node_name_of(const char *text, const char **out);

/* Says that the collection at `path` has no such object, and which name is the nearest. */
ExitCode fail_as_unknown(Kube *kube, const char *path, const char *kind, const char *name);

/* For a request about that node which has failed. */
ExitCode fail_on_node(Kube *kube, const char *name, const KubeReply *reply);

/* For a command that changes the whole cluster: says which, and warns if -n was given. */
void tell_scope(const Options *options, const Kube *kube);
