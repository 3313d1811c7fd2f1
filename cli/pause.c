/* lifeboat pause, lifeboat resume */
#include "cli/cluster.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "common/api/names.h"

static ExitCode set_paused(const Options *options, bool paused)
{
    AUTO(kube_free_pointer) Kube *kube = NULL;
    const char *node = options->operand_count ? options->operands[0] : NULL;
    if (node && !is_object_name(node))
        return fail_with(EXIT_USAGE, "\"%s\" is not the name of a node", node);
    ExitCode code = connect_to_cluster(options, &kube);
    if (code)
        return code;

    autofree char *path =
        node ? xformat("/api/v1/nodes/%s", node) : xstrdup("/api/v1/namespaces/" LIFEBOAT_NAMESPACE);
    autojson cJSON *patch = cJSON_CreateObject();
    cJSON_AddItemToObject(json_put_object(patch, "metadata.annotations"), PAUSED_ANNOTATION,
                          paused ? cJSON_CreateString("true") : cJSON_CreateNull());
    KubeReply reply;
    bool ok = kube_call(
        kube, &(KubeRequest){.method = "PATCH", .path = path, .body = patch, .content_type = MERGE_PATCH},
        &reply);
    cJSON_Delete(reply.body);
    if (!ok)
        return fail_with(reply.status == 404 && node ? EXIT_BAD_NEWS : EXIT_COULD_NOT_ASK, "%s",
                         reply.error.text);

    autojson cJSON *result = cJSON_CreateObject();
    json_put_nonempty(result, "node", node ? node : "");
    json_put_flag(result, "paused", paused);
    if (options->json)
        print_json(result);
    else if (node)
        print_line("%s node %s", paused ? "Paused Lifeboat for" : "Removed the pause of", node);
    else
        print_line(paused ? "Paused Lifeboat for all nodes"
                          : "Resumed Lifeboat. Nodes that were paused by name stay paused.");
    return EXIT_FINE;
}

static ExitCode run_pause(const Options *options)
{
    return set_paused(options, true);
}

static ExitCode run_resume(const Options *options)
{
    return set_paused(options, false);
}

const Command COMMAND_PAUSE = {
    .name = "pause",
    .operands = "[NODE]",
    .summary = "Stop tainting and deleting, on one node or on all",
    .details = "Sets the annotation " PAUSED_ANNOTATION " on the Node, or on Lifeboat's namespace.\n"
               "Released pods go back to their ReplicaSets. A node that comes back still loses its marks.\n",
    .examples = "lifeboat pause worker-1\nlifeboat pause\n",
    .flags = TAKES_CLUSTER | TAKES(OUTPUT),
    .max_operands = 1,
    .run = run_pause,
};

const Command COMMAND_RESUME = {
    .name = "resume",
    .operands = "[NODE]",
    .summary = "Undo a pause",
    .details = "A failover that was held goes ahead at once.\n",
    .examples = "lifeboat resume worker-1\nlifeboat resume\n",
    .flags = TAKES_CLUSTER | TAKES(OUTPUT),
    .max_operands = 1,
    .run = run_resume,
};
