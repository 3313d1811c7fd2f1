#include "agent/host/oci_bundle.h"

#include "agent/host/proc.h"
#include "common/base/text.h"
#include "common/io/file.h"

#include <fcntl.h>
#include <glob.h>

#define MAX_BUNDLE ((size_t)2 << 20)

static const struct {
    const char *before, *after; /* the container's id */
    const char *socket;
} PLACES[] = {
    {"/run/containerd/io.containerd.runtime.v2.task/k8s.io/", "/config.json",
     "/run/containerd/containerd.sock"},
    {"/run/containers/storage/overlay-containers/", "/userdata/config.json", "/run/crio/crio.sock"},
    {HOST_ROOT "/run/k3s/containerd/io.containerd.runtime.v2.task/k8s.io/", "/config.json",
     "/run/k3s/containerd/containerd.sock"},
};

static const char *either(const cJSON *notes, const char *containerd_key, const char *crio_key)
{
    const cJSON *note = json_member(notes, containerd_key);
    return json_text(note ? note : json_member(notes, crio_key), "");
}

void bundle_parse(const cJSON *config, Bundle *out)
{
    const cJSON *notes = json_at(config, "annotations");
    out->sandbox = streq(
        either(notes, "io.kubernetes.cri.container-type", "io.kubernetes.cri-o.ContainerType"), "sandbox");
    out->stop_signal = signal_parse(json_text(json_member(notes, "org.opencontainers.image.stopSignal"), ""));
    ESCAPE(out->name,
           out->sandbox ? ""
                        : either(notes, "io.kubernetes.cri.container-name", "io.kubernetes.container.name"));
    ESCAPE(out->namespace,
           either(notes, "io.kubernetes.cri.sandbox-namespace", "io.kubernetes.pod.namespace"));
    ESCAPE(out->pod, either(notes, "io.kubernetes.cri.sandbox-name", "io.kubernetes.pod.name"));
}

bool bundle_read(const char *container_id, Bundle *out)
{
    for (size_t i = 0; i < COUNT(PLACES); i++) {
        autofree char *path = xformat("%s%s%s", PLACES[i].before, container_id, PLACES[i].after);
        autobuf Buf text = {0};
        autojson cJSON *config =
            file_read_at(AT_FDCWD, path, MAX_BUNDLE, &text) == 0 ? json_parse(text.data, text.length) : NULL;
        if (config) {
            bundle_parse(config, out);
            return true;
        }
    }
    return false;
}

const char *bundle_owner_socket(void)
{
    for (size_t i = 0; i < COUNT(PLACES); i++) {
        autofree char *pattern = xformat("%s*%s", PLACES[i].before, PLACES[i].after);
        AUTO(globfree) glob_t found = {0};
        if (glob(pattern, GLOB_NOSORT, NULL, &found) == 0)
            return PLACES[i].socket;
    }
    return "";
}
