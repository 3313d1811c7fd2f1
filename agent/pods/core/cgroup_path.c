#include "agent/pods/core/cgroup_path.h"

#include "common/base/text.h"

#define HEX "0123456789abcdef"

static bool take_uid(const char *text, const char *suffix, CgroupPlace *out)
{
    size_t length = strspn(text, HEX "-_");
    if ((length != 32 && length != 36) || !streq(text + length, suffix))
        return false;
    FORMAT(out->pod, "%.*s", (int)length, text);
    for (char *c = out->pod; (c = strchr(c, '_'));)
        *c = '-';
    return true;
}

static void take_container(const char *name, CgroupPlace *out)
{
    const char *dash = strrchr(name, '-'), *id = dash ? dash + 1 : name;
    size_t length = strspn(id, HEX);
    out->monitor = after_prefix(name, "crio-conmon-");
    if (length == CONTAINER_ID_SIZE - 1 && !out->monitor && (!id[length] || streq(id + length, ".scope")))
        FORMAT(out->container, "%.*s", (int)length, id);
}

static bool take_pod(const char *parent, const char *name, CgroupPlace *out)
{
    /* An agent pod has a cgroup namespace of its own under v2, and sees the pods beside it as ../podUID. */
    static const char *const classes[] = {"kubepods", "burstable", "besteffort", ".."};
    const char *slice = strstr(name, "kubepods-"), *pod = slice ? strstr(slice, "-pod") : NULL;
    if (pod)
        return take_uid(pod + strlen("-pod"), ".slice", out);
    return after_prefix(name, "pod") && LOOKUP(classes, parent, -1) >= 0 &&
           take_uid(name + strlen("pod"), "", out);
}

/* containerd with SystemdCgroup = false takes the kubelet's SLICE:cri-containerd:ID for a folder's name. */
static bool take_stray(char *name, CgroupPlace *out)
{
    char *id = strrchr(name, ':');
    if (!id)
        return false;
    *strchr(name, ':') = '\0';
    take_container(id + 1, out);
    return out->stray = *out->container && take_pod("", name, out);
}

bool place_of_cgroup(const char *path, CgroupPlace *out)
{
    autofree char *copy = xstrdup(path);
    const char *parent = "";
    for (char *rest = copy, *name; (name = strsep(&rest, "/")); parent = name) {
        CgroupPlace place = {.monitor = false};
        if (!take_pod(parent, name, &place) && !take_stray(name, &place))
            continue;
        if (rest && !place.stray)
            take_container(strsep(&rest, "/"), &place);
        *out = place;
        return true;
    }
    return false;
}
