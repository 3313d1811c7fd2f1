/* lifeboat fence-test. It gives the fencer orders as the controller would, so that one which is interrupted
 * lapses, and the fencer then switches the machine on again. */
#include "cli/cluster.h"
#include "cli/commands.h"
#include "cli/fence_devices.h"
#include "cli/output.h"
#include "common/api/labels.h"
#include "common/api/pause.h"
#include "common/api/pod.h"
#include "common/io/log.h"
#include "common/kube/list.h"

#include <stdio.h>

#define ROUND_EVERY SECONDS(2)
#define SWITCH_WITHIN MINUTES(3)
#define LAST_WORDS_WITHIN SECONDS(3)
/* Longer than a kubelet takes to renew its Lease twice. */
#define LIFE_SHOWS_WITHIN SECONDS(22)

typedef struct {
    Kube *kube;
    const char *node;
    cJSON *nodes;   /* an array */
    cJSON *devices; /* the names of those under test */
    FenceOrder order;
    Error problem;
} Test;

static void test_free(Test *test)
{
    cJSON_Delete(test->nodes);
    cJSON_Delete(test->devices);
    kube_free(test->kube);
}

static const char *name_of(const cJSON *object)
{
    return json_text(object, "metadata.name");
}

static bool is_ready(const cJSON *node)
{
    return streq(json_text(condition_of(node, "Ready"), "status"), "True");
}

static bool keeps_quorum(const Test *test)
{
    size_t others = 0, ready = 0;
    bool matters = false;
    JSON_EACH (node, test->nodes, "") {
        autofree char *labels = labels_pack(json_at(node, "metadata.labels"));
        bool member = is_control_plane(labels), other = !streq(name_of(node), test->node);
        matters |= member && !other;
        others += member && other;
        ready += member && other && is_ready(node);
    }
    return !matters || quorum_survives(others, ready);
}

static void note_undrained(void *user, const cJSON *pod)
{
    Test *test = user;
    if (!pod_is_mirror(pod) && !pod_is_finished(pod) &&
        !streq(json_text(controller_of(pod), "kind"), "DaemonSet"))
        error_set(&test->problem, 0, "it is not drained: it still has the pod %s/%s",
                  json_text(pod, "metadata.namespace"), name_of(pod));
}

static ExitCode check_node(Test *test)
{
    KubeReply reply;
    autofree char *selector = xformat("spec.nodeName=%s", test->node);
    autojson cJSON *namespace = kube_get(test->kube, "/api/v1/namespaces/" LIFEBOAT_NAMESPACE, &reply);
    cJSON_Delete(test->nodes);
    test->nodes = cJSON_CreateArray();
    if (!namespace ||
        !kube_list_into(test->kube, &(KubeQuery){.path = "/api/v1/nodes", .whole = true}, test->nodes,
                        &reply) ||
        !kube_list(test->kube, &(KubeQuery){.path = "/api/v1/pods", .field_selector = selector},
                   note_undrained, test, &reply))
        return fail_with(EXIT_COULD_NOT_ASK, "%s", reply.error.text);
    const cJSON *node = json_find(test->nodes, "metadata.name", test->node);
    if (!node)
        return fail_as_unknown(test->kube, "/api/v1/nodes", "node", test->node);
    const char *problem = !json_flag(node, "spec.unschedulable")    ? "it is not cordoned; drain it first"
                          : !is_ready(node)                         ? "it is not Ready"
                          : is_paused(node) || is_paused(namespace) ? "Lifeboat is paused"
                          : !keeps_quorum(test) ? "the rest of the control plane would not keep etcd's quorum"
                                                : test->problem.text;
    FORMAT(test->order.heard, FENCE_TEST_PREFIX "%s/%lld", json_text(node, "status.nodeInfo.bootID"),
           (long long)wall_clock());
    return *problem ? fail_with(EXIT_BAD_NEWS, "refused to switch %s off: %s", test->node, problem)
                    : EXIT_FINE;
}

/* The one that is named, or else the first. Only all of a machine's outlets together switch it off. */
static ExitCode choose_devices(Test *test, const char *named)
{
    AUTO(fence_devices_free) FenceDevices devices = {0};
    KubeReply reply;
    if (!fence_devices_load(test->kube, &devices, &reply))
        return fail_with(EXIT_COULD_NOT_ASK, "%s", reply.error.text);
    const char *boot_id =
        json_text(json_find(test->nodes, "metadata.name", test->node), "status.nodeInfo.bootID");
    Wires wires = fence_devices_of(&devices, test->node);
    const FenceDevice *chosen = NULL;
    EACH_WIRE (wire, wires)
        if (!chosen && (!named || streq(wire->device->name, named)))
            chosen = wire->device;
    if (!chosen)
        return fail_with(EXIT_BAD_NEWS, "no FenceDevice%s%s lists %s", named ? " named " : "",
                         named ? named : "", test->node);
    EACH_WIRE (wire, wires) {
        if (wire->device != chosen && !(device_is_outlet(chosen) && device_is_outlet(wire->device)))
            continue;
        if (wire->plug->power != POWER_ON || !plug_is_trusted(wire->plug, boot_id, NULL)) {
            wire_problem(wire, &test->problem);
            return fail_with(EXIT_BAD_NEWS, "%s", test->problem.text);
        }
        cJSON_AddItemToArray(test->devices, cJSON_CreateString(wire->device->name));
    }
    return EXIT_FINE;
}

static bool is_confirmed(const Test *test)
{
    char answer[LABEL_SIZE] = "";
    fprintf(stderr,
            "This cuts the power of %s, in the cluster at %s, and switches it on again. Go on? [y/N] ",
            test->node, kube_config(test->kube)->server);
    if (!fgets(answer, sizeof answer, stdin))
        fputc('\n', stderr);
    answer[strcspn(answer, "\r\n")] = '\0';
    return !strcasecmp(answer, "y") || !strcasecmp(answer, "yes");
}

/* A NULL order withdraws the last. `out` gets the plug as it is stored. */
static bool send_order(Test *test, const char *device, FenceOrder *order, Plug *out)
{
    KubeReply reply;
    COPY(test->order.device, device);
    test->order.round = wall_clock();
    autofree char *path = xformat(DEVICES_PATH "/%s", device);
    autojson cJSON *patch = fence_test_patch(test->node, order);
    bool ok = kube_call(
        test->kube,
        &(KubeRequest){.method = "PATCH", .path = path, .body = patch, .content_type = MERGE_PATCH}, &reply);
    autojson cJSON *object = reply.body;
    AUTO(fence_devices_free) FenceDevices devices = {0};
    if (!ok) {
        test->problem = reply.error;
        return false;
    }
    fence_devices_put(&devices, fence_device_read(object));
    Wires wires = fence_devices_of(&devices, test->node);
    *out = wires.count ? *wires.items->plug : (Plug){0};
    return true;
}

/* Repeats the order until each device is in that state. With SWITCH_NONE, for all of `patience`. */
static ExitCode order_until(Test *test, FenceAction action, SwitchState wanted, Millis patience)
{
    test->order.action = action;
    for (Millis until = monotonic_clock() + patience; monotonic_clock() < until; loop_sleep(ROUND_EVERY)) {
        bool reached = wanted;
        JSON_EACH (device, test->devices, "") {
            Plug plug;
            if (!send_order(test, device->valuestring, &test->order, &plug))
                return EXIT_COULD_NOT_ASK;
            SwitchState state = streq(plug.switch_heard, test->order.heard) ? plug.switch_state : SWITCH_NONE;
            if (action == FENCE_OFF && state == SWITCH_FAILED)
                return error_set(&test->problem, EXIT_BAD_NEWS, "%s: %s", device->valuestring, plug.message);
            /* The fencer forgets its switch once the machine has booted, which a VM can do in a moment. */
            reached &= state == wanted || (wanted == SWITCH_OVER && !state && plug.power == POWER_ON);
        }
        if (reached)
            return EXIT_FINE;
    }
    return wanted ? error_set(&test->problem, EXIT_BAD_NEWS,
                              "it was not switched %s within %s; see the fencer's log",
                              action == FENCE_OFF ? "off" : "on again", duration_text(patience).text)
                  : EXIT_FINE;
}

static void note_lease(void *stamps, const cJSON *lease)
{
    cJSON_AddStringToObject(stamps, name_of(lease), json_text(lease, "spec.renewTime"));
}

static ExitCode read_leases_after(Test *test, Millis wait, cJSON *stamps)
{
    KubeReply reply;
    ExitCode code = order_until(test, FENCE_READ, SWITCH_NONE, wait);
    if (code || kube_list(test->kube, &(KubeQuery){.path = NODE_LEASES_PATH, .page_size = 1000}, note_lease,
                          stamps, &reply))
        return code;
    test->problem = reply.error;
    return EXIT_COULD_NOT_ASK;
}

/* EXIT_BAD_NEWS unless that node, and only that one, has stopped renewing its Lease. */
static ExitCode see_who_went_off(Test *test, bool *miswired)
{
    autojson cJSON *before = cJSON_CreateObject(), *after = cJSON_CreateObject();
    autobuf Buf others = {0};
    ExitCode code = read_leases_after(test, LAST_WORDS_WITHIN, before);
    if (code || (code = read_leases_after(test, LIFE_SHOWS_WITHIN, after)))
        return code;
    JSON_EACH (node, test->nodes, "") {
        bool silent = streq(json_text(json_member(before, name_of(node)), ""),
                            json_text(json_member(after, name_of(node)), ""));
        if (streq(name_of(node), test->node))
            *miswired = !silent;
        else if (silent && is_ready(node))
            buf_printf(&others, "%s%s", others.length ? ", " : "", name_of(node));
    }
    if (*miswired)
        return error_set(&test->problem, EXIT_BAD_NEWS,
                         "%s kept running%s%s%s, so the device is wired wrongly", test->node,
                         others.length ? " and " : "", buf_text(&others), others.length ? " went off" : "");
    *miswired = others.length;
    return *miswired ? error_set(&test->problem, EXIT_BAD_NEWS, "%s went off too", others.data) : EXIT_FINE;
}

static ExitCode switch_off_and_on(Test *test)
{
    bool miswired = false;
    log_info("switching %s off", test->node);
    ExitCode code = order_until(test, FENCE_OFF, SWITCH_DONE, SWITCH_WITHIN);
    if (!code) {
        log_info("the device reads \"off\"; watching which nodes fall silent");
        code = see_who_went_off(test, &miswired);
    }
    Error problem = test->problem;
    if (!code || miswired) {
        log_info("switching it on again");
        ExitCode restored =
            order_until(test, miswired ? FENCE_MISWIRED : FENCE_PASSED, SWITCH_OVER, SWITCH_WITHIN);
        if (restored && code)
            log_warning("%s", test->problem.text);
        problem = code ? problem : test->problem;
        code = code ? code : restored;
    }
    JSON_EACH (device, test->devices, "")
        (void)send_order(test, device->valuestring, NULL, &(Plug){0});
    test->problem = problem;
    return code;
}

static ExitCode run_fence_test(const Options *options)
{
    AUTO(test_free) Test test = {.devices = cJSON_CreateArray()};
    ExitCode code = node_name_of(options->operands[0], &test.node);
    if (code || (code = connect_to_cluster(options, &test.kube)) || (code = check_node(&test)) ||
        (code = choose_devices(&test, options->operand_count > 1 ? options->operands[1] : NULL)))
        return code;
    if (!is_confirmed(&test))
        return fail_with(EXIT_BAD_NEWS, "not confirmed, so nothing was switched");
    if ((code = check_node(&test))) /* the question may have stood for long */
        return code;
    code = switch_off_and_on(&test);
    if (code == EXIT_COULD_NOT_ASK)
        return fail_with(code, "%s", test.problem.text);

    autojson cJSON *result = cJSON_CreateObject();
    json_put_text(result, "node", test.node);
    json_put(result, "devices", json_copy(test.devices));
    json_put_flag(result, "passed", !code);
    json_put_nonempty(result, "problem", code ? test.problem.text : "");
    if (options->json)
        print_json(result);
    else if (code)
        print_line("Failed: %s", test.problem.text);
    else
        print_line("Passed: %s went off, and no other node did. It is switched on again, and still cordoned.",
                   test.node);
    return code;
}

const Command COMMAND_FENCE_TEST = {
    .name = "fence-test",
    .operands = "NODE [DEVICE]",
    .summary = "Switch a drained node off and on, to see that its fence device is wired to it",
    .details = "It asks first, on standard input. Exits 1 unless that node, and only that one, went off.\n"
               "Without a DEVICE it tries the node's first. If it is interrupted, the fencer switches the "
               "machine on.\n",
    .examples = "kubectl drain worker-1 --ignore-daemonsets && lifeboat fence-test worker-1\n",
    .flags = TAKES_CLUSTER | TAKES(OUTPUT),
    .min_operands = 1,
    .max_operands = 2,
    .run = run_fence_test,
};
