/* Where the usual distributions keep the kubelet. */
#pragma once

#include "agent/settings.h"
#include "common/kube/session.h"

/* Sets the kubelet's unit and process by the service that this node has, where the config has not. */
void layout_fill_in(AgentSettings *settings);

/* The config's kubeconfig, or else the kubelet's. */
KubeSource kubelet_sign_in(const AgentSettings *settings);

/* On k3s and RKE2 a kubelet reaches the API through its own service, so its kubeconfig stops working with it.
 */
bool layout_has_own_proxy(const AgentSettings *settings);
