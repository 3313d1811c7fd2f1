/* lifeboat pause, lifeboat resume */
#include "cli/cluster.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/pauses.h"
#include "common/api/names.h"
#include "common/kube/whoami.h"

#define LONGEST_PAUSE MINUTES(30 * 24 * 60)

/* Before Kubernetes 1.28 the API server does not tell, and the kubeconfig's name for the user has to do. */
static void find_own_name(Kube *kube, const Options *options, Pause *pause)
{
    autojson cJSON *question = whoami_question();
    KubeReply reply;
    (void)kube_call(kube, &(KubeRequest){"POST", WHOAMI_PATH, question}, &reply);
    const char *name = whoami_name(&reply),
               *known = options->flag[FLAG_AS] ? options->flag[FLAG_AS] : kube_config(kube)->user_name;
    ESCAPE(pause->by, *name || !known ? name : known);
    cJSON_Delete(reply.body);
}

static ExitCode read_terms(const Options *options, Pause *pause)
{
    const char *duration = options->flag[FLAG_FOR],
               *reason = options->flag[FLAG_REASON] ? options->flag[FLAG_REASON] : "";
    if (duration && (duration_parse(duration, &pause->left) < 0 || pause->left < SECONDS(1) ||
                     pause->left > LONGEST_PAUSE))
        return fail_with(EXIT_USAGE, "--for: \"%s\" is not a duration from 1s to 720h, such as 30m",
                         duration);
    ESCAPE(pause->reason, reason);
    pause->since = wall_clock();
    pause->until = pause->left ? pause->since + pause->left : 0;
    return EXIT_FINE;
}

static void print_result(const Options *options, const char *node, const Pause *pause)
{
    autojson cJSON *result = pause->paused ? codec_encode(PAUSE_NOTE_FIELDS, pause) : cJSON_CreateObject();
    autofree char *terms = pause_terms(pause);
    json_put_nonempty(result, "node", node ? node : "");
    json_put_flag(result, "paused", pause->paused);
    if (options->json)
        print_json(result);
    else if (pause->paused)
        print_line("Paused Lifeboat for %s%s, %s", node ? "node " : "all nodes", node ? node : "", terms);
    else if (node)
        print_line("Removed the pause of node %s", node);
    else
        print_line("Resumed Lifeboat. Nodes that were paused by name stay paused.");
}

static ExitCode set_paused(const Options *options, bool paused)
{
    AUTO(kube_free_pointer) Kube *kube = NULL;
    Pause pause = {.paused = paused};
    const char *node;
    ExitCode code = node_name_of(options->operand_count ? options->operands[0] : NULL, &node);
    if (code || (code = read_terms(options, &pause)) || (code = connect_to_cluster(options, &kube)))
        return code;
    if (!node)
        tell_scope(options, kube);
    if (paused)
        find_own_name(kube, options, &pause);

    autofree char *path = pause_path(node ? node : "");
    autojson cJSON *patch = pause_patch(&pause);
    KubeReply reply;
    bool ok = kube_call(
        kube, &(KubeRequest){.method = "PATCH", .path = path, .body = patch, .content_type = MERGE_PATCH},
        &reply);
    cJSON_Delete(reply.body);
    if (!ok)
        return node ? fail_on_node(kube, node, &reply)
                    : fail_with(EXIT_COULD_NOT_ASK, "%s", reply.error.text);
    print_result(options, node, &pause);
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
               "Released pods go back to their ReplicaSets. A node that comes back still loses its marks.\n"
               "`lifeboat nodes` shows who paused, why, and until when.\n",
    .examples = "lifeboat pause worker-1 --for 30m --reason 'kernel upgrade'\nlifeboat pause\n",
    .flags = TAKES_CLUSTER | TAKES(FOR) | TAKES(REASON) | TAKES(OUTPUT),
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
