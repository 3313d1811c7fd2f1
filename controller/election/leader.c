#include "controller/election/leader.h"

#include "common/base/text.h"
#include "common/io/log.h"
#include "controller/election/core/election.h"

struct Leader {
    Controller *controller;
    Election election;
    KubeCall *call;
    Timer timer;
    int64_t acquired_at;
    bool announced, resigning;
    ThrottledWarning warning;
};

static void on_written(void *user, KubeReply *reply);

bool leader_is_leading(const Leader *leader)
{
    return election_is_leading(&leader->election, monotonic_clock());
}

static LeaseRecord record_of(const KubeReply *reply)
{
    const cJSON *lease = kube_ok(reply) ? reply->body : NULL;
    LeaseRecord record = {.term = SECONDS(MIN(json_int(lease, "spec.leaseDurationSeconds", 0), 60))};
    COPY(record.holder, json_text(lease, "spec.holderIdentity"));
    COPY(record.version, json_text(lease, "metadata.resourceVersion"));
    return record;
}

static void write_lease(Leader *leader, const char *holder, const char *version)
{
    autojson cJSON *lease = cJSON_CreateObject();
    if (!leader->announced)
        leader->acquired_at = wall_clock();
    json_put_text(lease, "apiVersion", "coordination.k8s.io/v1");
    json_put_text(lease, "kind", "Lease");
    json_put_text(lease, "metadata.name", LEADER_LEASE);
    json_put_nonempty(lease, "metadata.resourceVersion", version);
    json_put_text(lease, "spec.holderIdentity", holder);
    json_put_int(lease, "spec.leaseDurationSeconds", ELECTION_TERM / 1000);
    json_put_text(lease, "spec.acquireTime", timestamp_text(leader->acquired_at).text);
    json_put_text(lease, "spec.renewTime", timestamp_text(wall_clock()).text);
    KubeRequest request = {.method = *version ? "PUT" : "POST",
                           .path = *version ? LEADER_LEASES_PATH "/" LEADER_LEASE : LEADER_LEASES_PATH,
                           .body = lease,
                           .timeout = ELECTION_TIMEOUT,
                           .urgent = true};
    leader->election.sent_at = monotonic_clock();
    leader->call = kube_send(leader->controller->kube, &request, on_written, leader);
}

static void apply(Leader *leader)
{
    bool leading = leader_is_leading(leader);
    kube_allow_writes_until(leader->controller->kube, leader->election.leading_until);
    if (leading == leader->announced)
        return;
    leader->announced = leading;
    log_event(LOG_NOTICE, NULL, NULL, leading ? "leading as %s" : "no longer leading as %s",
              leader->election.identity);
    controller_wake(leader->controller);
}

/* `also_fine` is the status that the API's storage gives when another replica, or none, has written. */
static LeaseReply take_reply(Leader *leader, const KubeReply *reply, int also_fine, Millis now)
{
    LeaseReply lease = {kube_ok(reply) || reply->status == also_fine, record_of(reply), reply->retry_after};
    leader->call = NULL;
    if (!lease.answered)
        warn_throttled(&leader->warning, "leader election", reply->error.text);
    if (election_shows_contact(&leader->election, &lease, now)) {
        cluster_note_contact(&leader->controller->cluster, now);
        warning_over(&leader->warning, "leader election");
    }
    return lease;
}

static void on_read(void *user, KubeReply *reply)
{
    Leader *leader = user;
    Cluster *cluster = &leader->controller->cluster;
    Millis now = monotonic_clock();
    LeaseReply lease = take_reply(leader, reply, 404, now);
    ElectionMove move =
        election_after_read(&leader->election, &lease, cluster->watching, cluster_can_see(cluster, now), now);
    apply(leader);
    if (move.campaign)
        write_lease(leader, leader->election.identity, lease.record.version);
    else
        timer_after(&leader->timer, move.wait);
}

static void read_lease(void *user)
{
    Leader *leader = user;
    KubeRequest request = {
        .path = LEADER_LEASES_PATH "/" LEADER_LEASE, .timeout = ELECTION_TIMEOUT, .urgent = true};
    leader->election.sent_at = monotonic_clock();
    leader->call = kube_send(leader->controller->kube, &request, on_read, leader);
}

static void on_written(void *user, KubeReply *reply)
{
    Leader *leader = user;
    Millis now = monotonic_clock();
    LeaseReply lease = take_reply(leader, reply, 409, now);
    if (leader->resigning)
        return;
    timer_after(&leader->timer, election_after_write(&leader->election, &lease, now));
    apply(leader);
}

bool leader_resign(Leader *leader)
{
    if (leader_is_leading(leader) && !leader->call) {
        leader->resigning = true;
        leader->election.leading_until = LONG_AGO;
        timer_stop(&leader->timer);
        kube_allow_writes_until(leader->controller->kube, LONG_AGO);
        write_lease(leader, "", leader->election.seen.version);
    }
    return leader->resigning ? !leader->call : !leader_is_leading(leader);
}

Leader *leader_new(Controller *controller, const char *host)
{
    Leader *leader = NEW(Leader);
    Random random = random_seeded();
    autofree char *identity =
        xformat("%.200s_%08llx", host, (long long)random_between(&random, 0, UINT32_MAX));
    leader->controller = controller;
    election_init(&leader->election, identity);
    timer_init(&leader->timer, read_lease, leader);
    apply(leader);
    read_lease(leader);
    return leader;
}

void leader_free(Leader *leader)
{
    if (!leader)
        return;
    kube_cancel(leader->call);
    timer_stop(&leader->timer);
    free(leader);
}
