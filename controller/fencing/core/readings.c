#include "controller/fencing/core/readings.h"

#include "controller/fencing/core/bystanders.h"
#include "controller/model/core/effects.h"

/* And for this long after it has come, which is what counts for a device that answers quickly. */
#define OFF_COUNTS_FOR SECONDS(6)

static const Plug *plug_on(const Cluster *cluster, const char *node, const char *device)
{
    Wires wires = fence_devices_of(&cluster->devices, node);
    EACH_WIRE (wire, wires)
        if (streq(wire->device->name, device))
            return wire->plug;
    return NULL;
}

static FenceNotes *notes_of(const Cluster *cluster, const Plug *plug)
{
    const Node *node = map_get(&cluster->nodes, plug->node);
    return node ? node->fencing : NULL;
}

/* A change ends the proof at once, because a fresh read may be judged before the next step. */
void fencing_note_device(Cluster *cluster, const cJSON *object, Millis now)
{
    FenceDevice *device = fence_device_read(object);
    for (const Plug *plug = device->plugs; plug && plug < device->plugs + device->plug_count; plug++) {
        FenceNotes *notes = notes_of(cluster, plug);
        const Plug *old = notes ? plug_on(cluster, plug->node, device->name) : NULL;
        if (!notes)
            continue;
        bool turned = !old || old->power != plug->power,
             switched = !old || old->switch_state != plug->switch_state;
        notes->proved &= !turned && !switched;
        notes->round_due |= switched; /* the fencer waits for one before it switches off */
        if (plug->power == POWER_OFF && (turned || switched))
            notes->off_since = now;
        if (plug->power == POWER_OFF && (turned || old->round != plug->round)) {
            /* An answer that was slower than the quickest may have been held up on its way, and be that old.
             */
            notes->answered_at = MAX(notes->answered_at, MIN(now, plug->round + notes->answer_took));
            if (now > plug->round)
                notes->answer_took = MIN(notes->answer_took ? notes->answer_took : NEVER, now - plug->round);
        }
    }
    fence_devices_put(&cluster->devices, device);
}

void fencing_forget_device(Cluster *cluster, const char *name)
{
    const FenceDevice *device = map_get(&cluster->devices.by_name, name);
    for (size_t i = 0; device && i < device->plug_count; i++)
        if (notes_of(cluster, &device->plugs[i]))
            notes_of(cluster, &device->plugs[i])->proved = false;
    fence_devices_remove(&cluster->devices, name);
}

bool plug_answers(const Node *node, const Plug *plug)
{
    return streq(plug->heard, node->fencing->order.heard);
}

/* The order stays with the node until it is heard from. So does one that an earlier leader left on trial. */
static void keep_notes(Cluster *cluster, Node *node, Millis now)
{
    bool suspect = node->verdict.may_be_dead && fence_devices_of(&cluster->devices, node->name).count;
    if (!suspect && !node->fencing && !*node->spec->fence.device)
        return;
    autofree char *heard = last_heard_of(&node->evidence);
    const FenceOrder *order = node->fencing ? &node->fencing->order : &node->spec->fence;
    bool same = streq(order->heard, heard);
    bool keep = cluster->leading && node->exists && (suspect || (same && *order->device));
    if (!keep || !same)
        fence_notes_free(TAKE(node->fencing));
    if (!keep || node->fencing)
        return;
    node->fencing = NEW(FenceNotes);
    *node->fencing = (FenceNotes){
        .off_since = now, .answered_at = LONG_AGO, .begun_at = LONG_AGO, .needed_at = now, .routine = true};
    if (same)
        node->fencing->order = fence_order_copy(&node->spec->fence);
    COPY(node->fencing->order.heard, heard);
}

static bool says_off(const Node *node, const Plug *plug, Millis now)
{
    const FenceNotes *notes = node->fencing;
    bool ours = false;
    for (size_t i = 0; i < MIN(notes->round_count, REMEMBERED_ROUNDS); i++)
        ours |= notes->rounds[i] == plug->round;
    bool settled = !plug->switch_state || plug->switch_state == SWITCH_OVER ||
                   plug_switch_state(node, plug) == SWITCH_DONE;
    return plug->power == POWER_OFF && plug_answers(node, plug) && ours &&
           now < plug->round + ANSWER_COUNTS_FOR && settled &&
           plug_is_trusted(plug, node->evidence.boot_id, node->evidence.lease_stamp);
}

/* A device that does not answer is passed over, for a BMC loses power with its machine. An outlet is not: it
 * may feed a second power supply. And an outlet that is on says nothing about a machine that is off. */
static bool devices_say_off(const Cluster *cluster, const Node *node, Millis now)
{
    Wires wires = fence_devices_of(&cluster->devices, node->name);
    size_t outlets = 0, outlets_off = 0;
    bool machine_off = false;
    EACH_WIRE (wire, wires) {
        const Plug *plug = wire->plug;
        bool outlet = device_is_outlet(wire->device), off = says_off(node, plug, now);
        if (plug->switch_state == SWITCH_RESTORING)
            return false;
        if (!outlet && plug->power != POWER_MISWIRED &&
            (plug->power == POWER_ON || !plug_answers(node, plug)))
            return false;
        outlets += outlet;
        outlets_off += outlet && off;
        machine_off |= !outlet && off;
    }
    return (machine_off || (outlets && outlets_off == outlets)) && node->verdict.may_be_dead &&
           now < node->fencing->answered_at + OFF_COUNTS_FOR;
}

bool switch_off_is_on_trial(const Cluster *cluster, const Node *node)
{
    const Plug *plug = plug_on(cluster, node->name, node->fencing->order.device);
    return plug && plug->power == POWER_OFF && plug_switch_state(node, plug) == SWITCH_DONE;
}

bool wiring_is_tested(const Cluster *cluster, const Node *node)
{
    Wires wires = fence_devices_of(&cluster->devices, node->name);
    EACH_WIRE (wire, wires)
        if (!wire->plug->tested_at && wire->plug->power != POWER_MISWIRED)
            return false;
    return true;
}

static bool was_dark_before(const FenceOrder *order, const Node *other)
{
    for (size_t i = 0; i < order->dark_count; i++)
        if (streq(order->dark[i].name, other->name))
            return true;
    return false;
}

/* The first other node that has not been heard since the "off", and has no excuse; a dark one if there is
 * one. Healthy nodes may be quiet for 10 s, so they are probed. */
static const Node *unheard_bystander(Cluster *cluster, const Node *node, bool on_trial, Millis now)
{
    const FenceNotes *notes = node->fencing;
    const Node *found = NULL;
    MAP_EACH (const Node, other, &cluster->nodes) {
        if (other == node || !other->exists || node_heard_since(cluster, other, notes->off_since) ||
            (on_trial ? was_dark_before(&notes->order, other) : silence_is_explained(cluster, other, node)))
            continue;
        cluster->roll_call_since = MAX(cluster->roll_call_since, notes->off_since);
        if (node_is_dark(cluster, other, now))
            return other;
        found = found ? found : other;
    }
    return found;
}

/* Returns whether it is over. */
static bool try_switch_off(Cluster *cluster, const Node *node, Millis now)
{
    FenceNotes *notes = node->fencing;
    FenceOrder *order = &notes->order;
    if (order->action == FENCE_MISWIRED)
        return false;
    const Node *other = unheard_bystander(cluster, node, true, now);
    if (!other) {
        *order->device = '\0';
        free(TAKE(order->dark));
        order->dark_count = 0;
    } else if (node_is_dark(cluster, other, now)) {
        order->action = FENCE_MISWIRED;
        notes->round_due = true;
        explain_node(
            cluster, node, true, "Miswired",
            "%s fell silent when the fence device %s switched this node off. That proves nothing, so it "
            "is switched on again, and the device is not used until its spec changes",
            other->name, order->device);
    }
    return !other;
}

void fencing_weigh(Cluster *cluster, Millis now)
{
    MAP_EACH (Node, node, &cluster->nodes) {
        keep_notes(cluster, node, now);
        if (node->fencing)
            node->fencing->reads_off = devices_say_off(cluster, node, now);
    }
    MAP_EACH (Node, node, &cluster->nodes) {
        FenceNotes *notes = node->fencing;
        if (!notes)
            continue;
        notes->proved = (!switch_off_is_on_trial(cluster, node) || try_switch_off(cluster, node, now)) &&
                        notes->reads_off && notes->order.action != FENCE_MISWIRED;
        const Node *other = notes->proved && !wiring_is_tested(cluster, node)
                                ? unheard_bystander(cluster, node, false, now)
                                : NULL;
        notes->proved &= !other;
        COPY(notes->unheard, other && node_is_dark(cluster, other, now) ? other->name : "");
    }
}

bool node_is_powered_off(const Node *node, const Evidence *evidence, const Verdict *verdict)
{
    if (!node->fencing || !node->fencing->proved || !verdict->may_be_dead)
        return false;
    autofree char *heard = last_heard_of(evidence);
    return streq(node->fencing->order.heard, heard);
}
