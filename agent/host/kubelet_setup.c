#include "agent/host/kubelet_setup.h"

#include "agent/host/oci_bundle.h"
#include "agent/host/proc.h"
#include "common/base/text.h"
#include "common/io/file.h"

#include <glob.h>
#include <unistd.h>

#define DEFAULT_ENDPOINT "unix:///run/containerd/containerd.sock"
/* RKE2 uses it too. */
#define K3S_FOLDER "/run/k3s/"

const char *command_line_flag(const Buf *command_line, const char *flag)
{
    const char *value = "", *end = buf_text(command_line) + command_line->length;
    for (const char *word = buf_text(command_line); word < end; word += strlen(word) + 1) {
        const char *rest = after_prefix(word, flag);
        if (rest && (*rest == '=' || (!*rest && rest + 1 < end)))
            value = rest + 1;
    }
    return value;
}

/* An agent pod sees the kubelet's files only through /proc. */
static char *as_kubelet_sees(int pid, const char *path)
{
    autofree char *through_proc = xformat("/proc/%d/%s/%s", pid, *path == '/' ? "root" : "cwd", path);
    return access(through_proc, F_OK) == 0 ? TAKE(through_proc) : xstrdup(path);
}

/* Returns false if it cannot be read. */
static bool read_endpoint(const char *path, char endpoint[NAME_SIZE])
{
    autojson cJSON *config = NULL;
    Error error;
    if (yaml_load(path, &config, &error) < 0)
        return false;
    if (*json_text(config, "containerRuntimeEndpoint"))
        copy_text(endpoint, NAME_SIZE, json_text(config, "containerRuntimeEndpoint"));
    return true;
}

/* Drop-ins override the config file, in the order of their names. Returns false if any of it cannot be read.
 */
static bool read_config(int pid, const Buf *flags, char endpoint[NAME_SIZE])
{
    const char *file = command_line_flag(flags, "--config"),
               *folder = command_line_flag(flags, "--config-dir");
    autofree char *path = as_kubelet_sees(pid, file), *drop_ins = as_kubelet_sees(pid, folder),
                  *pattern = xformat("%s/*.conf", drop_ins);
    bool whole = !*file || read_endpoint(path, endpoint);
    AUTO(globfree) glob_t found = {0};
    if (*folder && glob(pattern, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            whole &= read_endpoint(found.gl_pathv[i], endpoint);
    return whole && (*file || found.gl_pathc);
}

void kubelet_setup_read(int pid, KubeletSetup *out)
{
    autobuf Buf flags = {0};
    char configured[NAME_SIZE] = DEFAULT_ENDPOINT;
    (void)proc_read(pid, "cmdline", &flags);
    const char *folder = command_line_flag(&flags, "--root-dir"),
               *endpoint = command_line_flag(&flags, "--container-runtime-endpoint");
    if (!*endpoint)
        endpoint = read_config(pid, &flags, configured) ? configured : bundle_owner_socket();
    if (!*endpoint && access(HOST_ROOT K3S_FOLDER "containerd/containerd.sock", F_OK) == 0)
        endpoint = K3S_FOLDER "containerd/containerd.sock";
    if (after_prefix(endpoint, "unix://"))
        endpoint += strlen("unix://");
    autofree char *socket = xformat("%s%s", after_prefix(endpoint, K3S_FOLDER) ? HOST_ROOT : "", endpoint);
    COPY(out->runtime_socket, *socket == '/' && strlen(socket) < SOCKET_PATH_SIZE ? socket : "");
    COPY(out->folder, *folder == '/' ? folder : DEFAULT_KUBELET_FOLDER);
    for (size_t end = strlen(out->folder); end > 1 && out->folder[end - 1] == '/'; end--)
        out->folder[end - 1] = '\0';
}
