#include "agent/host/layout.h"

#include "agent/host/proc.h"
#include "common/base/text.h"

#include <sys/stat.h>

static const struct {
    const char *unit, *process;
} LAYOUTS[] = {
    {DEFAULT_KUBELET_UNIT, DEFAULT_KUBELET_PROCESS},
    {"k3s.service", "k3s-server"}, /* k3s has the kubelet inside its own process */
    {"k3s-agent.service", "k3s-agent"},
    {"rke2-server.service", "kubelet"},
    {"rke2-agent.service", "kubelet"},
};

/* systemd has a link in one place for each unit that runs, and in the other for each that will at the next
 * boot. */
static int find_layout(void)
{
    static const char *const places[] = {"/run/systemd/units/invocation:",
                                         "/etc/systemd/system/multi-user.target.wants/"};
    for (size_t place = 0; place < COUNT(places); place++)
        for (size_t i = 0; i < COUNT(LAYOUTS); i++) {
            autofree char *link = xformat(HOST_ROOT "%s%s", places[place], LAYOUTS[i].unit);
            if (lstat(link, &(struct stat){0}) == 0)
                return (int)i;
        }
    return 0;
}

void layout_fill_in(AgentSettings *settings)
{
    int layout = find_layout();
    if (streq(settings->unit, DEFAULT_KUBELET_UNIT))
        COPY(settings->unit, LAYOUTS[layout].unit);
    if (streq(settings->process, DEFAULT_KUBELET_PROCESS) && streq(settings->unit, LAYOUTS[layout].unit))
        COPY(settings->process, LAYOUTS[layout].process);
}

KubeSource kubelet_sign_in(const AgentSettings *settings)
{
    /* RHCOS, EKS, GKE and AKS have the first. On RHCOS, kubeadm's path holds the kubelet's settings. */
    return (KubeSource){.path = *settings->kubeconfig ? settings->kubeconfig : NULL,
                        .defaults = {"/var/lib/kubelet/kubeconfig", "/etc/kubernetes/kubelet.conf",
                                     "/var/lib/rancher/k3s/agent/kubelet.kubeconfig",
                                     "/var/lib/rancher/rke2/agent/kubelet.kubeconfig"}};
}

bool layout_has_own_proxy(const AgentSettings *settings)
{
    return after_prefix(settings->unit, "k3s") || after_prefix(settings->unit, "rke2");
}
