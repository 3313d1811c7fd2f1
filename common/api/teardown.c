#include "common/api/teardown.h"

const char *const TEARDOWN_STATE_NAMES[TEARDOWN_STATE_COUNT] = {
    [TEARDOWN_CHECKING] = "Checking", [TEARDOWN_STOOD_DOWN] = "StoodDown",
    [TEARDOWN_BLOCKED] = "Blocked",   [TEARDOWN_RELEASABLE] = "Releasable",
    [TEARDOWN_STOPPING] = "Stopping", [TEARDOWN_RELEASING] = "Releasing",
    [TEARDOWN_FAILED] = "Failed",     [TEARDOWN_RELEASED] = "Released",
};

static const Field VOLUME_FIELDS[] = {
    {"name", FIELD_NAME, AT(Volume, name)},
    {"driver", FIELD_NAME, AT(Volume, driver)},
    {"handle", FIELD_NAME, AT(Volume, handle)},
    {"block", FIELD_FLAG, AT(Volume, block), .optional = true},
    {0},
};

const Field TEARDOWN_ORDER_FIELDS[] = {
    {"", FIELD_OBJECT, AT(TeardownOrder, stop), .fields = STOP_ORDER_FIELDS},
    {"order", FIELD_INT, AT(TeardownOrder, id)},
    {"bootID", FIELD_NAME, AT(TeardownOrder, boot_id)},
    {"release", FIELD_FLAG, AT(TeardownOrder, release)},
    {"volumes", FIELD_LIST, LIST_AT(TeardownOrder, volumes, volume_count), .fields = VOLUME_FIELDS},
    {0},
};

const Field TEARDOWN_STATUS_FIELDS[] = {
    {"", FIELD_OBJECT, AT(TeardownStatus, ref), .fields = POD_REF_FIELDS},
    {"order", FIELD_INT, AT(TeardownStatus, id)},
    {"state", FIELD_ENUM, AT(TeardownStatus, state), .names = TEARDOWN_STATE_NAMES,
     .name_count = TEARDOWN_STATE_COUNT},
    {"message", FIELD_TEXT, AT(TeardownStatus, message)},
    {0},
};

TeardownOrder teardown_order_copy(const TeardownOrder *order)
{
    TeardownOrder copy = *order;
    codec_unshare(TEARDOWN_ORDER_FIELDS, &copy);
    return copy;
}

void teardown_order_free(TeardownOrder *order)
{
    codec_free(TEARDOWN_ORDER_FIELDS, order);
}

bool teardown_order_has_volumes(const TeardownOrder *order, const Volume *volumes, size_t count)
{
    bool equal = order->volume_count == count;
    for (size_t i = 0; equal && i < count; i++)
        equal = codec_equal(VOLUME_FIELDS, &order->volumes[i], &volumes[i]);
    return equal;
}

const TeardownStatus *teardown_status_of(const TeardownStatus *list, size_t count, const char *uid)
{
    for (size_t i = 0; i < count; i++)
        if (streq(list[i].ref.uid, uid))
            return &list[i];
    return NULL;
}
