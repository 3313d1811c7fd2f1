#include "common/api/stop_order.h"

#include "common/base/text.h"

const Field POD_REF_FIELDS[] = {
    {"namespace", FIELD_NAME, AT(PodRef, namespace)},
    {"name", FIELD_NAME, AT(PodRef, name)},
    {"uid", FIELD_NAME, AT(PodRef, uid)},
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

StopOrder stop_order_copy(const StopOrder *order)
{
    StopOrder copy = *order;
    codec_unshare(STOP_ORDER_FIELDS, &copy);
    return copy;
}

bool stop_order_is_valid(const StopOrder *order)
{
    return is_object_name(order->ref.uid) && is_object_name(order->ref.namespace) &&
           is_object_name(order->ref.name);
}

void stop_order_free(StopOrder *order)
{
    codec_free(STOP_ORDER_FIELDS, order);
}
