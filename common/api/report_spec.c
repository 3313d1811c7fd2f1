#include "common/api/report_spec.h"

static const char *const STATE_NAMES[] = {[STATE_HEALTHY] = "Healthy",
                                          [STATE_SUSPECT] = "Suspect",
                                          [STATE_LOST] = "Lost",
                                          [STATE_RECOVERING] = "Recovering"};

static void ref_read(const cJSON *item, PodRef *out)
{
    COPY(out->namespace, json_text(item, "namespace"));
    COPY(out->name, json_text(item, "name"));
    COPY(out->uid, json_text(item, "uid"));
}

void owner_read(const cJSON *reference, OwnerRef *out)
{
    COPY(out->api_version, json_text(reference, "apiVersion"));
    COPY(out->kind, json_text(reference, "kind"));
    COPY(out->name, json_text(reference, "name"));
    COPY(out->uid, json_text(reference, "uid"));
}

static cJSON *ref_append(cJSON *array, const PodRef *ref)
{
    cJSON *item = json_append_object(array);
    json_put_text(item, "namespace", ref->namespace);
    json_put_text(item, "name", ref->name);
    json_put_text(item, "uid", ref->uid);
    return item;
}

void report_spec_read(const cJSON *report, ReportSpec *out)
{
    const cJSON *spec = json_at(report, "spec");
    *out = (ReportSpec){
        .period = MAX(json_int(spec, "heartbeatMillis", 0), 0),
        .state = LOOKUP(STATE_NAMES, json_text(spec, "verdict.state"), STATE_HEALTHY),
        .loss = TERM(LOSSES, json_text(spec, "verdict.reason")),
        .hold = TERM(HOLDS, json_text(spec, "verdict.held.reason")),
        .agent_absent = json_flag(spec, "verdict.agentAbsent"),
        .shutdown_handled = json_flag(spec, "shutdownHandled"),
    };
    JSON_EACH (item, spec, "protectedPods") {
        ProtectedPod *pod = APPEND(out->pods, out->pod_count);
        ref_read(item, &pod->ref);
        pod->protection = TERM(PROTECTIONS, json_text(item, "as"));
        pod->hold = TERM(HOLDS, json_text(item, "held.reason"));
    }
    JSON_EACH (item, spec, "stopOrders") {
        StopOrder *order = APPEND(out->orders, out->order_count);
        ref_read(item, &order->ref);
        owner_read(json_at(item, "owner"), &order->owner);
        order->grace = SECONDS(json_int(item, "gracePeriodSeconds", 30));
        order->containers = json_copy(json_at(item, "containers"));
    }
}

static void put_hold(cJSON *object, Hold hold)
{
    json_put_nonempty(object, "held.reason", HOLDS[hold].name);
    json_put_nonempty(object, "held.message", HOLDS[hold].meaning);
}

static void append_order(cJSON *orders, const StopOrder *order)
{
    cJSON *item = ref_append(orders, &order->ref);
    json_put_int(item, "gracePeriodSeconds", order->grace / 1000);
    if (order->containers)
        json_put(item, "containers", json_copy(order->containers));
    json_put_nonempty(item, "owner.apiVersion", order->owner.api_version);
    json_put_nonempty(item, "owner.kind", order->owner.kind);
    json_put_nonempty(item, "owner.name", order->owner.name);
    json_put_nonempty(item, "owner.uid", order->owner.uid);
}

cJSON *report_spec_to_json(const ReportSpec *spec)
{
    cJSON *json = cJSON_CreateObject(), *verdict = json_put_object(json, "verdict");
    json_put_int(json, "heartbeatMillis", spec->period);
    json_put_text(verdict, "state", STATE_NAMES[spec->state]);
    json_put_nonempty(verdict, "reason", LOSSES[spec->loss].name);
    json_put_nonempty(verdict, "message", LOSSES[spec->loss].meaning);
    json_put_flag(verdict, "agentAbsent", spec->agent_absent);
    put_hold(verdict, spec->hold);
    json_put_flag(json, "shutdownHandled", spec->shutdown_handled);

    cJSON *pods = json_put_array(json, "protectedPods"), *orders = json_put_array(json, "stopOrders");
    for (size_t i = 0; i < spec->pod_count; i++) {
        cJSON *item = ref_append(pods, &spec->pods[i].ref);
        json_put_text(item, "as", PROTECTIONS[spec->pods[i].protection].name);
        put_hold(item, spec->pods[i].hold);
    }
    for (size_t i = 0; i < spec->order_count; i++)
        append_order(orders, &spec->orders[i]);
    return json;
}

void report_spec_add_order(ReportSpec *spec, const StopOrder *order)
{
    StopOrder *copy = APPEND(spec->orders, spec->order_count);
    *copy = *order;
    copy->containers = json_copy(order->containers);
}

ReportSpec report_spec_copy(const ReportSpec *spec)
{
    ReportSpec copy = *spec;
    copy.pods = NULL;
    copy.orders = NULL;
    copy.pod_count = copy.order_count = 0;
    for (size_t i = 0; i < spec->pod_count; i++)
        *APPEND(copy.pods, copy.pod_count) = spec->pods[i];
    for (size_t i = 0; i < spec->order_count; i++)
        report_spec_add_order(&copy, &spec->orders[i]);
    return copy;
}

void report_spec_free(ReportSpec *spec)
{
    for (size_t i = 0; i < spec->order_count; i++)
        cJSON_Delete(spec->orders[i].containers);
    free(spec->orders);
    free(spec->pods);
    *spec = (ReportSpec){0};
}

bool report_spec_has_order(const ReportSpec *spec, const char *uid)
{
    for (size_t i = 0; i < spec->order_count; i++)
        if (streq(spec->orders[i].ref.uid, uid))
            return true;
    return false;
}

bool report_spec_equal(const ReportSpec *a, const ReportSpec *b)
{
    if (a->period != b->period || a->state != b->state || a->loss != b->loss || a->hold != b->hold ||
        a->agent_absent != b->agent_absent || a->shutdown_handled != b->shutdown_handled ||
        a->pod_count != b->pod_count || a->order_count != b->order_count)
        return false;
    for (size_t i = 0; i < a->pod_count; i++)
        if (!streq(a->pods[i].ref.uid, b->pods[i].ref.uid) ||
            a->pods[i].protection != b->pods[i].protection || a->pods[i].hold != b->pods[i].hold)
            return false;
    for (size_t i = 0; i < a->order_count; i++)
        if (!streq(a->orders[i].ref.uid, b->orders[i].ref.uid))
            return false;
    return true;
}
