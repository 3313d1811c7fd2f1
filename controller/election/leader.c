#include "controller/election/leader.h"

#include "common/base/text.h"
#include "common/io/log.h"
#include "controller/election/core/election.h"

#define ROUND_TRIP_TIMEOUT SECONDS(3)

struct Leader {
    Controller *controller;
    Election election;
    KubeCall *call;
    Timer timer;
    Millis sent_at;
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
    KubeRequest request = {*version ? "PUT" : "POST",
                           *version ? LEADER_LEASES_PATH "/" LEADER_LEASE : LEADER_LEASES_PATH, lease,
                           .timeout = ROUND_TRIP_TIMEOUT, .urgent = true};
    leader->sent_at = monotonic_clock();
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

/* Returns whether the API's storage answered, with `also_fine` or with success. */
static bool note_reply(Leader *leader, const KubeReply *reply, int also_fine)
{
    Millis now = monotonic_clock();
    bool answered = kube_ok(reply) || reply->status == also_fine;
    leader->call = NULL;
    if (!answered) {
        warn_throttled(&leader->warning, "leader election", reply->error.text);
    } else if (now - leader->sent_at <=
               ROUND_TRIP_TIMEOUT) { /* or else it waited for us while we were frozen */
        cluster_note_contact(&leader->controller->cluster, now);
        warning_over(&leader->warning, "leader election");
    }
    return answered;
}

static void on_read(void *user, KubeReply *reply)
{
    Leader *leader = user;
    LeaseRecord record = record_of(reply);
    Millis now = monotonic_clock();
    bool wanted = note_reply(leader, reply, 404) && election_observe(&leader->election, &record, now);
    apply(leader);
    /* A replica that cannot see would only keep one that can from leading. */
    if (wanted && cluster_can_see(&leader->controller->cluster, now))
        write_lease(leader, leader->election.identity, record.version);
    else
        timer_after(&leader->timer,
                    MAX(reply->retry_after, leader->controller->cluster.watching ? ELECTION_POLL_EVERY
                                                                                 : ELECTION_POLL_EVERY / 4));
}

static void read_lease(void *user)
{
    Leader *leader = user;
    KubeRequest request = {
        .path = LEADER_LEASES_PATH "/" LEADER_LEASE, .timeout = ROUND_TRIP_TIMEOUT, .urgent = true};
    leader->sent_at = monotonic_clock();
    leader->call = kube_send(leader->controller->kube, &request, on_read, leader);
}

static void on_written(void *user, KubeReply *reply)
{
    Leader *leader = user;
    LeaseRecord record = record_of(reply);
    note_reply(leader, reply, 409);
    if (leader->resigning)
        return;
    if (kube_ok(reply) && *record.version)
        election_won(&leader->election, &record, leader->sent_at, monotonic_clock());
    apply(leader);
    timer_after(&leader->timer,
                kube_ok(reply) ? ELECTION_RENEW_EVERY : MAX(reply->retry_after, ELECTION_POLL_EVERY));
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
