/* lifeboat fenced */
#include "cli/cluster.h"
#include "cli/commands.h"
#include "cli/leadership.h"
#include "cli/output.h"
#include "common/api/fence.h"
#include "common/api/report.h"

/* The controller needs about 15 s of silence, and a probe after that. */
#define SILENCE_WITHIN SECONDS(45)

/* The last that the API has heard from a node. */
typedef struct {
    char uid[UID_SIZE], boot_id[UID_SIZE], lease_stamp[UID_SIZE];
    NodeReport report;
} LastHeard;

static void last_heard_free(LastHeard *heard)
{
    report_free(&heard->report);
}

/* `out` is NULL if there is no such object. */
static bool get(Kube *kube, const char *collection, const char *name, cJSON **out, KubeReply *reply)
{
    autofree char *path = xformat("%s/%s", collection, name);
    return (*out = kube_get(kube, path, reply)) || reply->status == 404;
}

static ExitCode read_last_heard(Kube *kube, const char *name, LastHeard *out)
{
    autojson cJSON *node = NULL, *lease = NULL, *report = NULL;
    KubeReply reply;
    if (!get(kube, "/api/v1/nodes", name, &node, &reply) ||
        !get(kube, NODE_LEASES_PATH, name, &lease, &reply) || !get(kube, REPORTS_PATH, name, &report, &reply))
        return fail_with(EXIT_COULD_NOT_ASK, "%s", reply.error.text);
    if (!node)
        return fail_as_unknown(kube, "/api/v1/nodes", "node", name);
    if (!report)
        return fail_with(EXIT_BAD_NEWS, "there is no NodeReport named %s", name);
    COPY(out->uid, json_text(node, "metadata.uid"));
    COPY(out->boot_id, json_text(node, "status.nodeInfo.bootID"));
    COPY(out->lease_stamp, json_text(lease, "spec.renewTime"));
    report_read(report, &out->report);
    return EXIT_FINE;
}

static const char *sign_of_life(const LastHeard *first, const LastHeard *latest)
{
    if (!streq(first->lease_stamp, latest->lease_stamp) || !streq(first->boot_id, latest->boot_id))
        return "its kubelet renews its Lease";
    if (first->report.status.sequence != latest->report.status.sequence)
        return "its agent sends heartbeats";
    return streq(latest->report.spec.verdict.hold.name, HOLDS[HOLD_HOST_ANSWERS].name)
               ? "it answers on its kubelet's port"
               : NULL;
}

/* Only the controller can probe the node, so its verdict is waited for. A script may call right after the
 * power cut. */
static ExitCode await_silence(Kube *kube, const char *name, const LastHeard *first)
{
    for (Millis until = monotonic_clock() + SILENCE_WITHIN; monotonic_clock() < until; loop_sleep(500)) {
        AUTO(last_heard_free) LastHeard latest = {0};
        ExitCode code = read_last_heard(kube, name, &latest);
        if (code)
            return code;
        if (sign_of_life(first, &latest))
            return fail_with(EXIT_BAD_NEWS, "refused: %s is not off, because %s", name,
                             sign_of_life(first, &latest));
        if (latest.report.spec.verdict.lifeless)
            return EXIT_FINE;
    }
    return fail_with(
        EXIT_BAD_NEWS,
        "refused: after %s the controller still cannot rule out that %s is alive; see `lifeboat nodes %s`",
        duration_text(SILENCE_WITHIN).text, name, name);
}

static ExitCode write_fence(Kube *kube, const char *name, const LastHeard *heard)
{
    autofree char *path = xformat("/api/v1/nodes/%s", name),
                  *fence = fence_text(heard->boot_id, heard->report.status.sequence, heard->lease_stamp);
    autojson cJSON *patch = cJSON_CreateObject();
    KubeReply reply;
    json_put_text(patch, "metadata.uid", heard->uid);
    cJSON_AddStringToObject(json_put_object(patch, "metadata.annotations"), FENCED_ANNOTATION, fence);
    bool ok = kube_call(
        kube, &(KubeRequest){.method = "PATCH", .path = path, .body = patch, .content_type = MERGE_PATCH},
        &reply);
    cJSON_Delete(reply.body);
    return ok ? EXIT_FINE : fail_with(EXIT_COULD_NOT_ASK, "%s", reply.error.text);
}

static ExitCode run_fenced(const Options *options)
{
    AUTO(kube_free_pointer) Kube *kube = NULL;
    AUTO(last_heard_free) LastHeard heard = {0};
    const char *name;
    ExitCode code = node_name_of(options->operands[0], &name);
    if (code || (code = connect_to_cluster(options, &kube)) || (code = read_last_heard(kube, name, &heard)))
        return code;
    if (leadership_read(kube, false).state == LEADERSHIP_ABSENT)
        return fail_with(EXIT_COULD_NOT_ASK,
                         "no controller is leading, so nothing can tell whether %s gives a sign of life",
                         name);
    if ((code = await_silence(kube, name, &heard)) || (code = write_fence(kube, name, &heard)))
        return code;

    autojson cJSON *result = cJSON_CreateObject();
    json_put_text(result, "node", name);
    json_put_flag(result, "fenced", true);
    if (options->json)
        print_json(result);
    else
        print_line(
            "Fenced %s. Its stateful pods may now move; `lifeboat nodes %s` shows any that are still held.",
            name, name);
    return EXIT_FINE;
}

const Command COMMAND_FENCED = {
    .name = "fenced",
    .operands = "NODE",
    .summary = "Declare that a node's machine is off, so that its stateful pods can move",
    .details =
        "Run it only after you have powered the machine off. One that is merely cut off can still write to\n"
        "its volumes, and would corrupt them. Exits 1 if the node gives any sign of life, and waits up to "
        "45s\n"
        "for the controller to rule that out. Any later sign of life makes the fence void.\n",
    .examples = "ipmitool -H bmc-1 power off && lifeboat fenced worker-1\n",
    .flags = TAKES_CLUSTER | TAKES(OUTPUT),
    .min_operands = 1,
    .max_operands = 1,
    .run = run_fenced,
};
