#include "controller/election/core/election.h"

void election_init(Election *election, const char *identity)
{
    *election = (Election){.seen_at = LONG_AGO, .leading_until = LONG_AGO};
    COPY(election->identity, identity);
}

bool election_observe(Election *election, const LeaseRecord *record, Millis now)
{
    bool deleted = !*record->version;
    /* Whoever held a Lease that was deleted may not know it yet, so its term runs on. */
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

void election_won(Election *election, const LeaseRecord *record, Millis sent_at, Millis now)
{
    election->seen = *record;
    election->seen_at = now;
    election->leading_until = sent_at + ELECTION_WRITE_FOR;
}

bool election_is_leading(const Election *election, Millis now)
{
    return now < election->leading_until;
}
