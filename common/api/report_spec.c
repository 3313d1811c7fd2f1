#include "common/api/report_spec.h"

const Field POD_REF_FIELDS[] = {
    {"namespace", FIELD_NAME, AT(PodRef, namespace)},
    {"name", FIELD_NAME, AT(PodRef, name)},
    {"uid", FIELD_NAME, AT(PodRef, uid)},
    {0},
};

static const Field REASON_FIELDS[] = {
    {"reason", FIELD_TEXT, AT(Reason, name)},
    {"message", FIELD_TEXT, AT(Reason, message)},
    {0},
};

static const Field HOLD_FIELDS[] = {
    {"reason", FIELD_TEXT, AT(HoldText, name)},
    {"message", FIELD_TEXT, AT(HoldText, message)},
    {0},
};

static const Field VERDICT_FIELDS[] = {
    {"state", FIELD_TEXT, AT(ReportVerdict, state)},
    {"", FIELD_OBJECT, AT(ReportVerdict, loss), .fields = REASON_FIELDS, .optional = true},
    {"agentAbsent", FIELD_FLAG, AT(ReportVerdict, agent_absent)},
    {"probeFiltered", FIELD_FLAG, AT(ReportVerdict, probe_filtered), .optional = true},
    {"held", FIELD_OBJECT, AT(ReportVerdict, hold), .fields = HOLD_FIELDS, .optional = true},
    {0},
};

const Field PROTECTED_POD_FIELDS[] = {
    {"", FIELD_OBJECT, AT(ProtectedPod, ref), .fields = POD_REF_FIELDS},
    {"as", FIELD_TEXT, AT(ProtectedPod, protection)},
    {"held", FIELD_OBJECT, AT(ProtectedPod, hold), .fields = HOLD_FIELDS, .optional = true},
    {0},
};

const Field OWNER_FIELDS[] = {
    {"uid", FIELD_NAME, AT(OwnerRef, uid)},
    {"apiVersion", FIELD_TEXT, AT(OwnerRef, api_version), .optional = true},
    {"kind", FIELD_TEXT, AT(OwnerRef, kind), .optional = true},
    {"name", FIELD_NAME, AT(OwnerRef, name), .optional = true},
    {0},
};

static const Field CONTAINER_FIELDS[] = {
    {"name", FIELD_NAME, AT(PodContainer, name)},
    {"id", FIELD_NAME, AT(PodContainer, id), .optional = true},
    {"stopSignal", FIELD_NAME, AT(PodContainer, stop_signal), .optional = true},
    {"sidecar", FIELD_FLAG, AT(PodContainer, sidecar), .optional = true},
    {0},
};

const Field STOP_ORDER_FIELDS[] = {
    {"", FIELD_OBJECT, AT(StopOrder, ref), .fields = POD_REF_FIELDS},
    {"gracePeriodSeconds", FIELD_SECONDS, AT(StopOrder, grace), .fallback = 30},
    {"podIP", FIELD_NAME, AT(StopOrder, ip), .optional = true},
    {"owner", FIELD_OBJECT, AT(StopOrder, owner), .fields = OWNER_FIELDS, .optional = true},
    {"containers", FIELD_LIST, LIST_AT(StopOrder, containers, container_count), .fields = CONTAINER_FIELDS,
     .optional = true},
    {0},
};

static const Field PENDING_STOP_FIELDS[] = {
    {"", FIELD_OBJECT, AT(PendingStop, order), .fields = STOP_ORDER_FIELDS},
    {"readyPodsNeeded", FIELD_INT, AT(PendingStop, ready_needed)},
    {"held", FIELD_OBJECT, AT(PendingStop, hold), .fields = HOLD_FIELDS, .optional = true},
    {0},
};

static const Field DEAD_CONNECTION_FIELDS[] = {
    {"", FIELD_OBJECT, AT(DeadConnection, ref), .fields = POD_REF_FIELDS},
    {"catalogUID", FIELD_NAME, AT(DeadConnection, catalog_uid)},
    {"operatorUID", FIELD_NAME, AT(DeadConnection, operator_uid)},
    {"operatorContainer", FIELD_NAME, AT(DeadConnection, operator_container)},
    {0},
};

const Field REPORT_SPEC_FIELDS[] = {
    {"heartbeatMillis", FIELD_INT, AT(ReportSpec, period)},
    {"shutdownHandled", FIELD_FLAG, AT(ReportSpec, shutdown_handled)},
    {"verdict", FIELD_OBJECT, AT(ReportSpec, verdict), .fields = VERDICT_FIELDS},
    {"protectedPods", FIELD_LIST, LIST_AT(ReportSpec, pods, pod_count), .fields = PROTECTED_POD_FIELDS},
    {"stopOrders", FIELD_LIST, LIST_AT(ReportSpec, orders, order_count), .fields = STOP_ORDER_FIELDS},
    {"pendingStops", FIELD_LIST, LIST_AT(ReportSpec, pending_stops, pending_stop_count),
     .fields = PENDING_STOP_FIELDS, .optional = true},
    {"deadConnections", FIELD_LIST, LIST_AT(ReportSpec, dead_connections, dead_connection_count),
     .fields = DEAD_CONNECTION_FIELDS, .optional = true},
    {"trafficDiverted", FIELD_FLAG, AT(ReportSpec, traffic_diverted), .optional = true},
    {0},
};

ReportSpec report_spec_copy(const ReportSpec *spec)
{
    ReportSpec copy = *spec;
    codec_unshare(REPORT_SPEC_FIELDS, &copy);
    return copy;
}

void report_spec_free(ReportSpec *spec)
{
    codec_free(REPORT_SPEC_FIELDS, spec);
    *spec = (ReportSpec){0};
}

bool report_spec_equal(const ReportSpec *a, const ReportSpec *b)
{
    return codec_equal(REPORT_SPEC_FIELDS, a, b);
}

StopOrder stop_order_copy(const StopOrder *order)
{
    StopOrder copy = *order;
    codec_unshare(STOP_ORDER_FIELDS, &copy);
    return copy;
}

void stop_order_free(StopOrder *order)
{
    codec_free(STOP_ORDER_FIELDS, order);
}

void report_spec_add_order(ReportSpec *spec, const StopOrder *order)
{
    *APPEND(spec->orders, spec->order_count) = stop_order_copy(order);
}

const StopOrder *report_spec_order(const ReportSpec *spec, const char *uid)
{
    for (size_t i = 0; i < spec->order_count; i++)
        if (streq(spec->orders[i].ref.uid, uid))
            return &spec->orders[i];
    return NULL;
}

const PendingStop *report_spec_pending_stop(const ReportSpec *spec, const char *uid)
{
    for (size_t i = 0; i < spec->pending_stop_count; i++)
        if (streq(spec->pending_stops[i].order.ref.uid, uid))
            return &spec->pending_stops[i];
    return NULL;
}

bool report_spec_protects(const ReportSpec *spec, const char *uid)
{
    for (size_t i = 0; i < spec->pod_count; i++)
        if (streq(spec->pods[i].ref.uid, uid))
            return true;
    return false;
}
