#include "controller/election/core/election.h"

void election_init(Election *election, const char *identity)
{
    *election = (Election){.seen_at = LONG_AGO, .leading_until = LONG_AGO};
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

bool election_shows_contact(const Election *election, const LeaseReply *reply, Millis now)
{
    return reply->answered && now - election->sent_at <= ELECTION_TIMEOUT;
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
    election->seen = reply->record;
    election->seen_at = now;
    election->leading_until = election->sent_at + ELECTION_WRITE_FOR;
    return ELECTION_RENEW_EVERY;
}

bool election_is_leading(const Election *election, Millis now)
{
    return now < election->leading_until;
}
