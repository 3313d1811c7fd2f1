#include "agent/host/layout.h"

#include "agent/host/proc.h"
#include "common/base/text.h"

#include <sys/stat.h>

/* RHCOS, EKS, GKE and AKS have the first. On RHCOS, kubeadm's path holds the kubelet's settings. */
#define USUAL_KUBECONFIGS                                                                                    \
    {                                                                                                        \
        "/var/lib/kubelet/kubeconfig", "/etc/kubernetes/kubelet.conf"                                        \
    }
#define RANCHER_KUBECONFIG(name)                                                                             \
    {                                                                                                        \
        "/var/lib/rancher/" name "/agent/kubelet.kubeconfig"                                                 \
    }

typedef struct {
    const char *unit, *process, *kubeconfigs[2];
} Layout;

/* The first that a node has counts, so a k3s server with no kubelet of its own is not mistaken for a kubelet
 * beside it. */
static const Layout LAYOUTS[] = {
    {"kubelet.service", "kubelet", USUAL_KUBECONFIGS},
    {"k3s-agent.service", "k3s-agent",
     RANCHER_KUBECONFIG("k3s")}, /* k3s has the kubelet inside its own process */
    {"k3s.service", "k3s-server", RANCHER_KUBECONFIG("k3s")},
    {"rke2-agent.service", "kubelet", RANCHER_KUBECONFIG("rke2")},
    {"rke2-server.service", "kubelet", RANCHER_KUBECONFIG("rke2")},
};

/* systemd has a link in one place for each unit that runs, and in the other for each that will at the next
 * boot. */
static bool runs_or_is_enabled(const char *unit)
{
    autofree char *running = xformat(HOST_ROOT "/run/systemd/units/invocation:%s", unit),
                  *enabled = xformat(HOST_ROOT "/etc/systemd/system/multi-user.target.wants/%s", unit);
    return lstat(running, &(struct stat){0}) == 0 || lstat(enabled, &(struct stat){0}) == 0;
}

static const Layout *layout_of(const AgentSettings *settings)
{
    for (const Layout *layout = LAYOUTS; layout < LAYOUTS + COUNT(LAYOUTS); layout++)
        if (*settings->unit ? streq(settings->unit, layout->unit) : runs_or_is_enabled(layout->unit))
            return layout;
    /* A unit may have a name of its own, such as k3s-edge.service. Its first word tells the platform. */
    size_t word = strcspn(settings->unit, "-.");
    for (const Layout *layout = LAYOUTS; layout < LAYOUTS + COUNT(LAYOUTS); layout++)
        if (word == strcspn(layout->unit, "-.") && strncmp(settings->unit, layout->unit, word) == 0)
            return layout;
    return LAYOUTS;
}

void layout_fill_in(AgentSettings *settings)
{
    const Layout *layout = layout_of(settings);
    if (!*settings->unit)
        COPY(settings->unit, layout->unit);
    if (!*settings->process)
        COPY(settings->process, layout->process);
}

KubeSource kubelet_sign_in(const AgentSettings *settings)
{
    const Layout *layout = layout_of(settings);
    return (KubeSource){.path = *settings->kubeconfig ? settings->kubeconfig : NULL,
                        .defaults = {layout->kubeconfigs[0], layout->kubeconfigs[1]}};
}

bool layout_has_own_proxy(const AgentSettings *settings)
{
    return layout_of(settings) != LAYOUTS;
}
