#include "controller/failover/core/evidence.h"

/* A beat that the API server stores late can be this much older than the one it overwrites. */
#define LONGEST_OVERTAKING MINUTES(1)

static Millis longest_wait(Millis period)
{
    return period + (period > SECONDS(10) ? period * SLOW_BEAT_JITTER_PERCENT / 100 : 0);
}

void evidence_init(Evidence *evidence, const Rules *rules, Millis now)
{
    *evidence = (Evidence){
        .first_seen_at = now,
        .not_ready_since = NEVER,
        .renewed_at = LONG_AGO,
        .beat_at = LONG_AGO,
        .beat_due_at = now + longest_wait(rules->slow_beat),
        .period = rules->slow_beat,
        .state_since = now,
    };
}

void evidence_note_node(Evidence *evidence, const NodeFacts *node, Millis now)
{
    if (node->ready == READY_TRUE)
        evidence->not_ready_since = NEVER;
    else if (evidence->not_ready_since == NEVER || node->ready != evidence->ready)
        evidence->not_ready_since = now;
    evidence->ready = node->ready;
    evidence->has_worked |= node->ready == READY_TRUE;
    evidence->unschedulable = node->unschedulable;
    COPY(evidence->boot_id, node->boot_id);
}

void evidence_note_lease(Evidence *evidence, const char *stamp, const Senses *senses, Millis now)
{
    if (!*stamp || strncmp(stamp, evidence->lease_stamp, sizeof evidence->lease_stamp - 1) == 0)
        return;
    /* A Lease that appears while we listen is new. One that we find when we start may be of any age. */
    if (*evidence->lease_stamp || senses->listening_since <= now) {
        evidence->renewed_at = now;
        evidence->agent_absent |= now > beat_expected_at(evidence, senses) + BEAT_SLACK;
    }
    COPY(evidence->lease_stamp, stamp);
}

void evidence_note_period(Evidence *evidence, Millis period, Millis now)
{
    if (period < evidence->period)
        evidence->beat_due_at = MIN(evidence->beat_due_at, now + longest_wait(period));
    else if (period > evidence->period && now <= evidence->beat_due_at + BEAT_SLACK)
        evidence->beat_due_at = now + longest_wait(period);
    evidence->period = period;
}

void evidence_note_beat(Evidence *evidence, const Beat *beat, bool first, Millis now)
{
    int64_t behind = evidence->beat.sequence - beat->sequence;
    if (streq(beat->boot_id, evidence->beat.boot_id) && behind >= 0 && behind < LONGEST_OVERTAKING)
        return;
    if (beat->state != evidence->beat.state)
        evidence->state_since = now;
    evidence->beat = *beat;
    evidence->beat_due_at = now + longest_wait(evidence->period);
    if (!first && beat->sequence) {
        evidence->beat_at = now;
        evidence->agent_absent = false;
    }
}

Millis lease_silent_since(const Evidence *evidence, const Senses *senses)
{
    return MAX(MAX(evidence->renewed_at, evidence->first_seen_at), senses->listening_since);
}

Millis beat_expected_at(const Evidence *evidence, const Senses *senses)
{
    return MAX(evidence->beat_due_at, senses->listening_since + longest_wait(evidence->period));
}
