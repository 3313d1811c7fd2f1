/* floor KUBECONFIG: links the agent's libraries, makes one request, and prints its own /proc/self/status. */
#include "common/io/file.h"
#include "common/kube/client.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    AUTO(kube_free_pointer) Kube *kube = NULL;
    autobuf Buf status = {0};
    KubeReply reply;
    Error error;
    if (argc != 2 || kube_new(&(KubeSource){.path = argv[1]}, &kube, &error) < 0 ||
        !kube_call(kube, &(KubeRequest){.path = "/version"}, &reply) ||
        file_read("/proc/self/status", 1 << 16, &status, &error) < 0)
        return 1;
    return fputs(status.data, stdout) < 0;
}
