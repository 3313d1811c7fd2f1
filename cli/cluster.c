#include "cli/cluster.h"

#include "common/base/text.h"
#include "common/io/log.h"
#include "common/kube/list.h"

KubeSource cluster_source(const Options *options)
{
    return (KubeSource){.path = options->flag[FLAG_KUBECONFIG],
                        .context = options->flag[FLAG_CONTEXT],
                        .impersonation = options->impersonation.data,
                        .timeout = options->request_timeout,
                        .interactive = true};
}

ExitCode connect_to_cluster(const Options *options, Kube **out)
{
    KubeSource source = cluster_source(options);
    Error error;
    return kube_new(&source, out, &error) < 0 ? fail_with(EXIT_USAGE, "%s", error.text) : EXIT_FINE;
}

ExitCode node_name_of(const char *text, const char **out)
{
    static const char *const kinds[] = {"node/", "nodes/", "no/"};
    *out = text;
    for (size_t i = 0; text && i < COUNT(kinds); i++)
        if (after_prefix(text, kinds[i]))
            *out = after_prefix(text, kinds[i]);
    return !text || is_object_name(*out) ? EXIT_FINE
                                         : fail_with(EXIT_USAGE, "\"%s\" is not the name of a node", text);
}

static void weigh_name(void *nearest, const cJSON *object)
{
    nearest_weigh(nearest, json_text(object, "metadata.name"));
}

ExitCode fail_as_unknown(Kube *kube, const char *path, const char *kind, const char *name)
{
    Nearest nearest = {name};
    KubeReply reply;
    (void)kube_list(kube, &(KubeQuery){.path = path, .metadata_only = true, .page_size = 1000}, weigh_name,
                    &nearest, &reply);
    return fail_with(EXIT_BAD_NEWS, "there is no %s named %s%s%s", kind, name,
                     *nearest.name ? "; the nearest is " : "", nearest.name);
}

ExitCode fail_on_node(Kube *kube, const char *name, const KubeReply *reply)
{
    return reply->status == 404 ? fail_as_unknown(kube, "/api/v1/nodes", "node", name)
                                : fail_with(EXIT_COULD_NOT_ASK, "%s", reply->error.text);
}

void tell_scope(const Options *options, const Kube *kube)
{
    if (options->flag[FLAG_NAMESPACE])
        log_warning("-n %s is ignored: this is about the whole cluster at %s", options->flag[FLAG_NAMESPACE],
                    kube_config(kube)->server);
    else if (!options->json)
        log_info("the cluster is %s", kube_config(kube)->server);
}
