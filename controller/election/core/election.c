#include "controller/election/core/election.h"

void election_init(Election *election, const char *identity)
{
    *election = (Election){.seen_at = LONG_AGO, .leading_until = LONG_AGO, .vacant_since = NEVER};
    COPY(election->identity, identity);
}

/* Returns whether the Lease is ours, free or lapsed. */
static bool observe(Election *election, const LeaseRecord *record, Millis now)
{
    bool deleted = !*record->version;
    /* If the Lease was deleted, its holder may not know that yet, so we still wait for its term to end. */
    if (!deleted && !streq(record->version, election->seen.version)) {
        election->seen = *record;
        election->seen_at = now;
    }
    bool ours = streq(election->seen.holder, election->identity);
    if (!ours)
        election->leading_until = LONG_AGO;
    return ours || !*election->seen.holder ||
           now >= election->seen_at + MAX(election->seen.term, ELECTION_TERM);
}

bool election_note_reply(Election *election, const LeaseReply *reply)
{
    if (!reply->answered || reply->late)
        return false;
    /* One slow reply may only be the end of an outage. */
    patience_note_reply(&election->patience, MIN(reply->took, election->last_took));
    election->last_took = reply->took;
    return true;
}

Millis election_lag(const Election *election)
{
    return patience_lag(&election->patience);
}

/* Three round trips pass from one renewal to the answer to the next, and a failover's write needs up to two
 * more. */
Millis election_before_write(Election *election, Millis now)
{
    Millis slowness = MAX(election_lag(election), election->slow_write);
    Millis term = MIN(ELECTION_TERM + SECONDS((5 * slowness + 999) / 1000), ELECTION_LONGEST_TERM);
    election->sent_at = now;
    /* A shorter term binds us as soon as it may have been stored. */
    election->leading_until = MIN(election->leading_until, now + term - ELECTION_MARGIN);
    return term;
}

ElectionMove election_after_read(Election *election, const LeaseReply *reply, bool watching, bool can_see,
                                 Millis now)
{
    bool available = reply->answered && observe(election, &reply->record, now);
    /* A blind replica does not campaign, since it would keep one that can see from leading. While its watches
     * start, it reads more often, so that it leads soon after they are live. */
    return (ElectionMove){available && can_see,
                          MAX(reply->retry_after, watching ? ELECTION_POLL_EVERY : ELECTION_POLL_EVERY / 4)};
}

Millis election_after_write(Election *election, const LeaseReply *reply, Millis now)
{
    if (!*reply->record.version)
        return MAX(reply->retry_after, ELECTION_POLL_EVERY);
    election->slow_write = reply->took >= SECONDS(1) && !reply->late ? reply->took : 0;
    election->seen = reply->record;
    election->seen_at = now;
    election->leading_until = election->sent_at + MAX(reply->record.term, ELECTION_TERM) - ELECTION_MARGIN;
    return ELECTION_RENEW_EVERY;
}

bool election_is_leading(const Election *election, Millis now)
{
    return now < election->leading_until;
}

bool election_is_vacant(Election *election, const LeaseReply *reply, Millis now)
{
    bool available = reply->answered && observe(election, &reply->record, now);
    election->vacant_since = available ? MIN(election->vacant_since, now) : NEVER;
    return now - election->vacant_since >= 2 * ELECTION_POLL_EVERY;
}
