#include "controller/failover/core/verdict.h"

/* A kubelet that renews this long after its node's last word of a shutdown is not shutting down. */
#define SHUTDOWN_DISPROVED_AFTER MINUTES(2)

typedef struct {
    const Evidence *evidence;
    bool lease_overdue;
    bool agent_overdue;
    bool agent_current; /* its last beat describes the present */
    bool report_trusted;
    bool not_ready_too_long;
} Signs;

static Loss announced_shutdown(const Signs *signs)
{
    const Evidence *e = signs->evidence;
    bool rebooted = *e->boot_id && !streq(e->boot_id, e->heartbeat.boot_id);
    bool disproved = e->renewed_at > MAX(e->heartbeat_at, e->first_seen_at) + SHUTDOWN_DISPROVED_AFTER;
    if (!e->heartbeat.shutting_down || rebooted || disproved ||
        !(signs->report_trusted || signs->lease_overdue))
        return LOSS_NONE;
    return e->unschedulable ? LOSS_PLANNED_SHUTDOWN : LOSS_SHUTDOWN;
}

static Loss reported_loss(const Signs *signs)
{
    const Evidence *e = signs->evidence;
    if (!signs->agent_current || !e->heartbeat.lost || !(signs->report_trusted || signs->lease_overdue))
        return LOSS_NONE;
    switch (e->heartbeat.state) {
    case KUBELET_STOPPED:
        /* A stopped kubelet renews nothing, so a renewal means that the agent watches the wrong thing. */
        return signs->lease_overdue || e->renewed_at <= e->state_since + HEARTBEAT_SLACK
                   ? LOSS_KUBELET_STOPPED
                   : LOSS_NONE;
    case KUBELET_RESTARTING:
        return LOSS_KUBELET_CRASHING;
    case KUBELET_UNRESPONSIVE:
        return signs->lease_overdue ? LOSS_KUBELET_HUNG : LOSS_NONE;
    default:
        return LOSS_NONE;
    }
}

/* Safety rule 3: a silent agent alone is no loss, and neither is a stale Lease alone. */
static Loss silence(const Signs *signs)
{
    return signs->agent_overdue && signs->lease_overdue ? LOSS_NODE_SILENT : LOSS_NONE;
}

static Loss not_ready(const Signs *signs)
{
    /* Unknown is itself drawn from silence, so a renewing Lease vetoes it. False is the kubelet's own word,
     * but a node that is still joining says that too, and our taint could keep its network plugin away. */
    bool credible =
        signs->evidence->ready == READY_UNKNOWN ? signs->lease_overdue : signs->evidence->has_worked;
    return signs->not_ready_too_long && credible ? LOSS_NOT_READY : LOSS_NONE;
}

Verdict node_verdict(const Evidence *e, const Visibility *visibility, const Rules *rules, Millis now)
{
    static Loss (*const rows[])(const Signs *) = {announced_shutdown, reported_loss, silence, not_ready};
    Millis lease_since = lease_silent_since(e, visibility),
           heartbeat_expected = heartbeat_expected_at(e, visibility);
    bool has_agent = e->heartbeat.sequence && !e->heartbeat.stopping && !e->agent_absent;
    bool fast = e->period <= rules->fast_heartbeat;
    /* What a watch catches up on after our blindness may be of any age. */
    bool heard_live = e->heartbeat_at >= visibility->listening_since + rules->fast_heartbeat;
    Signs signs = {
        .evidence = e,
        .lease_overdue = now >= lease_since + rules->lease_timeout,
        .agent_overdue = has_agent && fast && now >= heartbeat_expected - e->period + rules->agent_timeout,
        .agent_current =
            has_agent && heard_live && now <= e->heartbeat_at + rules->fast_heartbeat + HEARTBEAT_SLACK,
        .report_trusted = e->heartbeat_at >= visibility->trusting_since,
        .not_ready_too_long =
            now >= MAX(e->not_ready_since, visibility->listening_since) + rules->not_ready_timeout,
    };
    Verdict verdict = {.silent_since = LONG_AGO,
                       .lease_late = now >= lease_since + rules->lease_late,
                       .has_agent = has_agent};

    for (size_t i = 0; i < COUNT(rows) && !verdict.loss; i++)
        verdict.loss = rows[i](&signs);

    bool announced = e->heartbeat.shutting_down && signs.report_trusted;
    if (signs.lease_overdue && !signs.agent_current && !announced) {
        bool heartbeat_missed = fast && (has_agent || e->heartbeat.shutting_down);
        Millis first_missed =
            MIN(heartbeat_missed ? heartbeat_expected : NEVER, lease_since + rules->lease_late);
        /* A node is not silent while either of its voices is still heard. */
        verdict.silent_since = MAX(first_missed, MAX(lease_since, e->heartbeat_at + rules->fast_heartbeat));
    }

    /* A report of trouble is taken at its word here, however old and whoever wrote it: that only brakes. */
    bool ailing = has_agent && (e->heartbeat.shutting_down || (e->heartbeat.state != KUBELET_HEALTHY &&
                                                               e->heartbeat.state != KUBELET_UNKNOWN));
    verdict.healthy =
        !verdict.loss && e->ready == READY_TRUE && !ailing && (!signs.lease_overdue || signs.agent_current);
    return verdict;
}
