#include "cli/fence_check.h"

#include "cli/doctor/checks.h"
#include "cli/fence_devices.h"
#include "common/api/report.h"
#include "common/kube/list.h"

#define FIX_DEVICE "see `kubectl describe fencedevices`, the fencer's log, and \"Fencing\" in the manual"

/* Of each kind. Without a fencer, every node has the same problem. */
enum {
    MAX_TOLD = 10
};

typedef struct {
    cJSON *checks;
    FenceDevices devices;
    cJSON *stamps; /* of the nodes' Leases */
    cJSON *needy;  /* the nodes that have a stateful pod */
    size_t working, untested, broken, unlisted;
} Survey;

static void survey_free(Survey *survey)
{
    fence_devices_free(&survey->devices);
    cJSON_Delete(survey->stamps);
    cJSON_Delete(survey->needy);
}

static void note_lease(void *user, const cJSON *lease)
{
    cJSON_AddStringToObject(((Survey *)user)->stamps, json_text(lease, "metadata.name"),
                            json_text(lease, "spec.renewTime"));
}

static void note_report(void *user, const cJSON *object)
{
    AUTO(report_free) NodeReport report;
    report_read(object, &report);
    for (size_t i = 0; i < report.spec.pod_count; i++)
        if (streq(report.spec.pods[i].protection, PROTECTIONS[PROTECTION_STATEFUL].name))
            cJSON_AddTrueToObject(((Survey *)user)->needy, report.name);
}

static void check_node(void *user, const cJSON *node)
{
    Survey *survey = user;
    const char *name = json_text(node, "metadata.name");
    Wires wires = fence_devices_of(&survey->devices, name);
    bool needy = json_member(survey->needy, name), tested = false;
    Error why;
    EACH_WIRE (wire, wires)
        tested |= wire->plug->tested_at != 0;
    if (node_is_fenceable(&survey->devices, name, json_text(node, "status.nodeInfo.bootID"),
                          json_text(json_member(survey->stamps, name), ""), &why)) {
        survey->working++;
        survey->untested += !tested;
    } else if (wires.count && survey->broken++ < MAX_TOLD) {
        doctor_note(survey->checks, "fencing", needy ? CHECK_FAILED : CHECK_WARNING, FIX_DEVICE,
                    "%s%s cannot be fenced: %s", name, needy ? " has a stateful pod, and" : "", why.text);
    } else if (!wires.count && needy && survey->unlisted++ < MAX_TOLD) {
        doctor_note(survey->checks, "fencing", CHECK_WARNING,
                    "add it to a FenceDevice, unless fencingDrivers covers its volumes",
                    "%s has a stateful pod, and no FenceDevice lists it", name);
    }
}

void doctor_check_fencing(cJSON *checks, Kube *kube)
{
    AUTO(survey_free)
    Survey survey = {.checks = checks, .stamps = cJSON_CreateObject(), .needy = cJSON_CreateObject()};
    KubeReply reply;
    bool read = fence_devices_load(kube, &survey.devices, &reply);
    if (read && !map_count(&survey.devices.by_name))
        return;
    if (!read || !kube_list(kube, &(KubeQuery){.path = NODE_LEASES_PATH}, note_lease, &survey, &reply) ||
        !kube_list(kube, &(KubeQuery){.path = REPORTS_PATH, .whole = true}, note_report, &survey, &reply) ||
        !kube_list(kube, &(KubeQuery){.path = "/api/v1/nodes", .whole = true}, check_node, &survey, &reply))
        doctor_note(checks, "fencing", CHECK_SKIPPED, NULL, "%s", reply.error.text);
    else if (!survey.working && !survey.broken)
        doctor_note(checks, "fencing", CHECK_WARNING, FIX_DEVICE, "no FenceDevice lists a node that exists");
    else
        doctor_note(
            checks, "fencing", survey.broken ? CHECK_WARNING : CHECK_OK, survey.broken ? FIX_DEVICE : NULL,
            "a device reads \"on\" for %zu of %zu listed nodes; `lifeboat fence-test` has passed on %zu",
            survey.working, survey.working + survey.broken, survey.working - survey.untested);
}
