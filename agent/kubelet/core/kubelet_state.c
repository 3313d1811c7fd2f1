#include "agent/kubelet/core/kubelet_state.h"

const KubeletRules DEFAULT_KUBELET_RULES = {
    .stopped_after = SECONDS(5),
    .crashed_after = SECONDS(30),
    .hung_after = SECONDS(10),
    .stable_after = SECONDS(10),
};

void kubelet_init(Kubelet *kubelet, bool unit_is_right)
{
    *kubelet = (Kubelet){.saved.unit_is_right = unit_is_right,
                         .answering_since = NEVER,
                         .silent_since = NEVER,
                         .down_since = NEVER,
                         .first_exit_at = NEVER};
}

void kubelet_note_process(Kubelet *kubelet, int pid, bool in_unit, Millis now)
{
    kubelet->pid = pid;
    kubelet->found_at = now;
    kubelet->killed = false;
    kubelet->down_since = NEVER;
    kubelet->probe = PROBE_NONE;
    kubelet->has_answered = false;
    kubelet->answering_since = kubelet->silent_since = NEVER;
    kubelet->saved.seen = true;
    kubelet->saved.unit_is_right = in_unit;
}

void kubelet_note_kill(Kubelet *kubelet)
{
    kubelet->killed = true;
}

void kubelet_note_exit(Kubelet *kubelet, Millis now)
{
    kubelet->pid = kubelet->saved.answered_pid = 0;
    kubelet->probe = PROBE_NONE;
    kubelet->has_answered = false;
    kubelet->answering_since = kubelet->silent_since = NEVER;
    kubelet->first_exit_at = MIN(kubelet->first_exit_at, now);
    kubelet->exits++;
}

void kubelet_note_unit(Kubelet *kubelet, UnitState unit)
{
    kubelet->unit = unit;
    if (unit != UNIT_DOWN)
        kubelet->down_since = NEVER;
}

void kubelet_note_probe(Kubelet *kubelet, Probe probe, Millis now)
{
    kubelet->probe = probe;
    /* A probe that failed was asked one timeout ago. Silence counts from no earlier, in case the agent itself
     * was frozen. */
    kubelet->silent_since =
        probe == PROBE_OK ? NEVER
                          : MIN(kubelet->silent_since, now - (probe == PROBE_FAILED ? PROBE_TIMEOUT : 0));
    kubelet->answering_since = probe == PROBE_OK ? MIN(kubelet->answering_since, now) : NEVER;
    if (probe == PROBE_OK && kubelet->pid) {
        kubelet->has_answered = kubelet->saved.healthz_works = true;
        kubelet->saved.answered_pid = kubelet->pid;
    }
}

void kubelet_note_blind_spell(Kubelet *kubelet)
{
    kubelet->has_answered &= kubelet->silent_since == NEVER;
    kubelet->silent_since = NEVER;
}

static void forget_exits(Kubelet *kubelet)
{
    kubelet->first_exit_at = NEVER;
    kubelet->exits = 0;
    kubelet->crash_looping = false;
}

static KubeletView unknown(const char *evidence)
{
    return (KubeletView){.state = KUBELET_UNKNOWN, .evidence = evidence, .recheck_at = NEVER};
}

static KubeletView lost_at(KubeletState state, Millis deadline, const char *evidence, Millis now)
{
    return (KubeletView){.state = state,
                         .lost = now >= deadline,
                         .evidence = evidence,
                         .recheck_at = now >= deadline ? NEVER : deadline};
}

/* Safety rule 3: if a wrong unit, process name or healthz URL could explain what we see, the answer is
 * Unknown. */
static KubeletView without_process(Kubelet *k, const KubeletRules *rules, Millis now)
{
    UnitState unit = k->saved.unit_is_right ? k->unit : UNIT_UNKNOWN;
    if (k->probe == PROBE_OK) {
        forget_exits(k);
        k->saved.seen = k->saved.unit_is_right = false;
        return unknown("healthz answers, but there is no process of the kubelet's name");
    }
    if (!k->saved.seen && unit != UNIT_DOWN && unit != UNIT_RETRYING && k->first_exit_at == NEVER)
        return unknown(unit == UNIT_STARTING ? "the kubelet has not started yet"
                                             : "no kubelet process has been found");

    k->first_exit_at = MIN(k->first_exit_at, now);
    Millis crashed_at = k->first_exit_at + rules->crashed_after;
    if (k->killed)
        return lost_at(unit == UNIT_DOWN ? KUBELET_STOPPED : KUBELET_RESTARTING, now,
                       "the process hung, and the agent has killed it", now);
    if (unit == UNIT_DOWN)
        return lost_at(KUBELET_STOPPED, k->down_since + rules->stopped_after,
                       "the process is gone, its unit is down, and no start is pending", now);
    return lost_at(KUBELET_RESTARTING, crashed_at,
                   unit == UNIT_UNKNOWN
                       ? "the process is gone, and systemd cannot tell us whether it will be back"
                       : "the process is gone, and a start is pending",
                   now);
}

static KubeletView before_first_answer(Kubelet *k, const KubeletRules *rules, Millis now)
{
    bool settled = now >= k->found_at + rules->stable_after && k->unit != UNIT_STARTING;
    if (settled && (k->probe == PROBE_REFUSED || !k->saved.healthz_works))
        forget_exits(k); /* it runs, and has its healthz elsewhere */
    if (k->first_exit_at == NEVER)
        return unknown("the process runs, but has not answered on healthz");
    bool credible = k->saved.healthz_works || k->crash_looping || k->unit == UNIT_STARTING;
    bool hangs = now >= k->silent_since + MAX(rules->crashed_after, rules->hung_after);
    KubeletView view = lost_at(KUBELET_RESTARTING, credible ? k->first_exit_at + rules->crashed_after : NEVER,
                               hangs && credible ? "a new process hangs, and has never answered on healthz"
                                                 : "a new process has not answered on healthz yet",
                               now);
    view.may_stop_pods = view.lost && hangs;
    return view;
}

static KubeletView after_first_answer(Kubelet *k, const KubeletRules *rules, Millis now)
{
    if (now >= k->answering_since + rules->stable_after)
        forget_exits(k);
    if (now >= k->silent_since + rules->hung_after / 2)
        return lost_at(KUBELET_UNRESPONSIVE, k->silent_since + rules->hung_after,
                       "the process runs, but healthz has gone silent", now);
    if (k->crash_looping)
        return lost_at(KUBELET_RESTARTING, now, "the process answers, but has been in a crash loop", now);
    /* An earlier agent heard it answer, but it may have hung since. */
    KubeletView view =
        k->has_answered
            ? (KubeletView){.state = KUBELET_HEALTHY, .evidence = "the process runs and healthz answers"}
            : unknown("the process runs, but has not answered since the agent started");
    /* Once it is stable its exits must be forgotten, or its next restart would be a loss at once. */
    Millis stable_at = k->first_exit_at == NEVER ? NEVER : k->answering_since + rules->stable_after;
    view.recheck_at = MIN(MIN(k->silent_since + rules->hung_after / 2, stable_at), NEVER);
    return view;
}

KubeletView kubelet_verdict(Kubelet *k, const KubeletRules *rules, Millis now)
{
    bool down = !k->pid && k->unit == UNIT_DOWN && k->probe != PROBE_OK;
    k->down_since = down ? MIN(k->down_since, now) : NEVER;
    KubeletView view = !k->pid                           ? without_process(k, rules, now)
                       : k->pid == k->saved.answered_pid ? after_first_answer(k, rules, now)
                                                         : before_first_answer(k, rules, now);
    k->crash_looping |= view.lost && view.state == KUBELET_RESTARTING && k->exits > 1;
    view.may_stop_pods |= view.lost && (!k->pid || view.state == KUBELET_UNRESPONSIVE);
    view.has_process = k->pid;
    return view;
}
