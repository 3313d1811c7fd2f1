#include "controller/election/shadow.h"

#include "common/io/log.h"
#include "controller/election/core/lease_reply.h"

struct Shadow {
    Controller *controller;
    Election onlooker;
    KubeCall *call;
    Timer timer;
};

static void on_read(void *user, KubeReply *reply)
{
    Shadow *shadow = user;
    Cluster *cluster = &shadow->controller->cluster;
    LeaseReply lease = lease_reply_of(reply, 404);
    bool shadowing = !election_is_vacant(&shadow->onlooker, &lease, monotonic_clock());
    if (shadowing != cluster->shadowing)
        log_info(shadowing ? "a real controller may be at work, so this dry run writes only Events"
                           : "no real controller is at work, so this dry run keeps the NodeReports");
    cluster->shadowing = shadowing;
    shadow->call = NULL;
    timer_after(&shadow->timer, MAX(reply->retry_after, ELECTION_POLL_EVERY));
}

static void read_lease(void *user)
{
    Shadow *shadow = user;
    shadow->call = kube_send(shadow->controller->kube,
                             &(KubeRequest){.path = LEADER_LEASES_PATH "/" LEADER_LEASE}, on_read, shadow);
}

Shadow *shadow_new(Controller *controller)
{
    Shadow *shadow = NEW(Shadow);
    shadow->controller = controller;
    controller->cluster.shadowing = true;
    election_init(&shadow->onlooker, "nobody");
    timer_init(&shadow->timer, read_lease, shadow);
    read_lease(shadow);
    return shadow;
}

void shadow_free(Shadow *shadow)
{
    if (!shadow)
        return;
    kube_cancel(shadow->call);
    timer_stop(&shadow->timer);
    free(shadow);
}
