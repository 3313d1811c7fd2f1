#include "controller/model/core/report_room.h"

enum {
    FEW_STOPS = 16,
    FEW_TEARDOWNS = 4,
    MAX_TEARDOWN_PARTS = 1024, /* containers and volumes, in all the orders of a node */
};

bool stop_orders_have_room(const ReportSpec *spec, const PodFacts *pod)
{
    size_t own = 0;
    for (size_t i = 0; i < spec->order_count; i++)
        own += streq(spec->orders[i].ref.namespace, pod->ref.namespace);
    size_t quarters = own < FEW_STOPS ? 4 : 3;
    return spec->order_count + spec->pending_stop_count < MAX_SPEC_PODS * quarters / 4;
}

bool teardown_orders_have_room(const ReportSpec *spec, const PodFacts *pod, const Preflight *preflight)
{
    size_t own = 0, parts = pod->container_count + preflight->volume_count;
    for (size_t i = 0; i < spec->teardown_count; i++) {
        own += streq(spec->teardowns[i].stop.ref.namespace, pod->ref.namespace);
        parts += spec->teardowns[i].stop.container_count + spec->teardowns[i].volume_count;
    }
    size_t quarters = own < FEW_TEARDOWNS ? 4 : 3;
    return spec->teardown_count < MAX_TEARDOWNS * quarters / 4 && parts <= MAX_TEARDOWN_PARTS * quarters / 4;
}
