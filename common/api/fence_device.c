#include "common/api/fence_device.h"

#include "common/api/labels.h"
#include "common/base/text.h"

/* A device that was not read for longer than this before a node fell silent may have been "off" all along. */
#define ON_COUNTS_FOR MINUTES(5)

static const char *const POWER_NAMES[POWER_COUNT] = {"Unknown", "On", "Off", "Miswired"};
static const char *const SWITCH_NAMES[SWITCH_COUNT] = {"None", "Begun",     "Failed",
                                                       "Done", "Restoring", "Over"};

static const Field PLUG_FIELDS[] = {
    {"name", FIELD_NAME, AT(Plug, node)},
    {"power", FIELD_ENUM, AT(Plug, power), .names = POWER_NAMES, .name_count = POWER_COUNT},
    {"message", FIELD_TEXT, AT(Plug, message), .optional = true},
    {"wiring", FIELD_NAME, AT(Plug, wiring), .optional = true},
    {"lastOn.time", FIELD_TIME, AT(Plug, last_on), .optional = true},
    {"lastOn.bootID", FIELD_NAME, AT(Plug, on_boot), .optional = true},
    {"lastOn.leaseRenewTime", FIELD_NAME, AT(Plug, on_lease), .optional = true},
    {"testedAt", FIELD_TIME, AT(Plug, tested_at), .optional = true},
    {"answers.lastHeard", FIELD_NAME, AT(Plug, heard), .optional = true},
    {"answers.round", FIELD_INT, AT(Plug, round), .optional = true},
    {"switchOff.state", FIELD_ENUM, AT(Plug, switch_state), .names = SWITCH_NAMES, .name_count = SWITCH_COUNT,
     .optional = true},
    {"switchOff.lastHeard", FIELD_NAME, AT(Plug, switch_heard), .optional = true},
    {0},
};

static const Field SWITCH_OFF_FIELDS[] = {
    {"node", FIELD_NAME, AT(SwitchOff, node)},
    {"lastHeard", FIELD_NAME, AT(SwitchOff, heard)},
    {"time", FIELD_TIME, AT(SwitchOff, time)},
    {0},
};

const Field DEVICE_STATUS_FIELDS[] = {
    {"observedGeneration", FIELD_INT, AT(FenceDevice, generation)},
    {"fencer", FIELD_NAME, AT(FenceDevice, writer)},
    {"nodes", FIELD_LIST, LIST_AT(FenceDevice, plugs, plug_count), .fields = PLUG_FIELDS},
    {"recentSwitchOffs", FIELD_LIST, LIST_AT(FenceDevice, switch_offs, switch_off_count),
     .fields = SWITCH_OFF_FIELDS},
    {0},
};

bool device_is_outlet(const FenceDevice *device)
{
    static const char *const outlets[] = {
        "fence_apc",      "fence_apc_snmp", "fence_cdu",  "fence_cyberpower_ssh", "fence_eaton_snmp",
        "fence_emerson",  "fence_eps",      "fence_ipdu", "fence_lindypdu",       "fence_netio",
        "fence_powerman", "fence_raritan",  "fence_wti",  "fence_raritan_px3",    "fence_tripplite_snmp",
    };
    return LOOKUP(outlets, device->agent, -1) >= 0;
}

/* Both times are from the node's own clock (safety rule 8). */
bool plug_is_trusted(const Plug *plug, const char *boot_id, const char *lease_stamp)
{
    int64_t on, last;
    if (plug->power == POWER_MISWIRED || !*boot_id || !streq(plug->on_boot, boot_id))
        return false;
    return !lease_stamp || (timestamp_parse(plug->on_lease, &on) == 0 &&
                            timestamp_parse(lease_stamp, &last) == 0 && llabs(last - on) <= ON_COUNTS_FOR);
}

bool plug_is_switched(const Plug *plug)
{
    return plug->switch_state >= SWITCH_BEGUN && plug->switch_state <= SWITCH_DONE;
}

FenceDevice *fence_device_read(const cJSON *object)
{
    FenceDevice *device = NEW(FenceDevice);
    codec_decode(DEVICE_STATUS_FIELDS, json_at(object, "status"), device);
    autofree Plug *stored = TAKE(device->plugs);
    size_t stored_count = device->plug_count;
    int64_t observed = device->generation;
    COPY(device->name, json_text(object, "metadata.name"));
    COPY(device->agent, json_text(object, "spec.agent"));
    device->power_on = json_flag(object, "spec.powerOn");
    device->generation = json_int(object, "metadata.generation", 0);
    device->plug_count = 0;
    JSON_EACH (node, object, "spec.nodes") {
        Plug *plug = APPEND(device->plugs, device->plug_count);
        COPY(plug->node, json_text(node, "name"));
        for (size_t i = 0; i < stored_count; i++)
            if (streq(stored[i].node, plug->node))
                *plug = stored[i];
        if (observed != device->generation) {
            plug->power = POWER_UNKNOWN;
            plug->round = 0;
            *plug->message = *plug->heard = '\0';
        }
    }
    return device;
}

static int by_device_name(const void *a, const void *b)
{
    return strcmp(((const Wire *)a)->device->name, ((const Wire *)b)->device->name);
}

void fence_devices_put(FenceDevices *devices, FenceDevice *device)
{
    fence_devices_remove(devices, device->name);
    map_put(&devices->by_name, device->name, device);
    for (size_t i = 0; i < device->plug_count; i++) {
        Wires *wires = map_get(&devices->by_node, device->plugs[i].node);
        if (!wires)
            map_put(&devices->by_node, device->plugs[i].node, wires = NEW(Wires));
        *APPEND(wires->items, wires->count) = (Wire){device, &device->plugs[i]};
        qsort(wires->items, wires->count, sizeof(Wire), by_device_name);
    }
}

static void wires_free(void *wires)
{
    free(((Wires *)wires)->items);
    free(wires);
}

static void device_free(void *device)
{
    codec_free(DEVICE_STATUS_FIELDS, device);
    free(device);
}

void fence_devices_remove(FenceDevices *devices, const char *name)
{
    FenceDevice *device = map_remove(&devices->by_name, name);
    if (!device)
        return;
    for (size_t i = 0; i < device->plug_count; i++) {
        Wires *wires = map_get(&devices->by_node, device->plugs[i].node);
        size_t kept = 0;
        EACH_WIRE (wire, *wires)
            if (wire->plug != &device->plugs[i])
                wires->items[kept++] = *wire;
        wires->count = kept;
        if (!kept)
            wires_free(map_remove(&devices->by_node, device->plugs[i].node));
    }
    device_free(device);
}

void fence_devices_free(FenceDevices *devices)
{
    map_clear(&devices->by_node, wires_free);
    map_clear(&devices->by_name, device_free);
}

Wires fence_devices_of(const FenceDevices *devices, const char *node)
{
    const Wires *wires = map_get(&devices->by_node, node);
    return wires ? *wires : (Wires){0};
}

void wire_problem(const Wire *wire, Error *why)
{
    const Plug *plug = wire->plug;
    error_set(why, 0, "the fence device %s: %s", wire->device->name,
              *plug->message                 ? plug->message
              : plug->power == POWER_UNKNOWN ? "no fencer has read it"
                                             : "it did not read \"on\" lately while the node was healthy");
}

bool node_is_fenceable(const FenceDevices *devices, const char *node, const char *boot_id,
                       const char *lease_stamp, Error *why)
{
    Wires wires = fence_devices_of(devices, node);
    const Wire *broken = NULL;
    bool outlet_works = false, outlet_broken = false;
    EACH_WIRE (wire, wires) {
        bool works = wire->plug->power == POWER_ON && !*wire->plug->message &&
                     plug_is_trusted(wire->plug, boot_id, lease_stamp);
        bool outlet = device_is_outlet(wire->device);
        if (works && !outlet)
            return true;
        outlet_works |= outlet && works;
        outlet_broken |= outlet && !works;
        broken = broken || works ? broken : wire;
    }
    if (broken && broken->plug->power == POWER_OFF && !*broken->plug->message)
        error_set(why, 0, "the fence device %s reads \"off\"", broken->device->name);
    else if (broken)
        wire_problem(broken, why);
    else
        error_set(why, 0, "no FenceDevice lists it");
    return outlet_works && !outlet_broken;
}

bool quorum_survives(size_t others, size_t healthy_others)
{
    return others >= 2 && healthy_others == others;
}

bool is_control_plane(const char *packed_labels)
{
    return labels_get(packed_labels, "node-role.kubernetes.io/control-plane") ||
           labels_get(packed_labels, "node-role.kubernetes.io/master") ||
           labels_get(packed_labels, "node-role.kubernetes.io/etcd");
}

void fence_test_read(const cJSON *object, char node[NAME_SIZE], FenceOrder *order)
{
    const char *text =
        json_text(json_member(json_at(object, "metadata.annotations"), FENCE_TEST_ANNOTATION), "");
    autojson cJSON *test = json_parse(text, strlen(text));
    copy_text(node, NAME_SIZE, json_text(test, "node"));
    codec_decode(FENCE_ORDER_FIELDS, test, order);
    codec_free(FENCE_ORDER_FIELDS, order); /* a test has no use for the list */
}

cJSON *fence_test_patch(const char *node, const FenceOrder *order)
{
    cJSON *patch = cJSON_CreateObject();
    autojson cJSON *test = order ? codec_encode(FENCE_ORDER_FIELDS, order) : cJSON_CreateObject();
    json_put_text(test, "node", node);
    autofree char *text = json_print(test);
    cJSON_AddItemToObject(json_put_object(patch, "metadata.annotations"), FENCE_TEST_ANNOTATION,
                          order ? cJSON_CreateString(text) : cJSON_CreateNull());
    return patch;
}
