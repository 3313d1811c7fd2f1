/* Leader election over a Lease, by the observer's clock alone: a holder has lapsed when its record has not
 * changed for as long as it says that it lasts. */
#pragma once

#include "common/base/base.h"

#define ELECTION_TERM SECONDS(10)
#define ELECTION_RENEW_EVERY SECONDS(2)
#define ELECTION_POLL_EVERY SECONDS(1)
/* A leader stops writing this long after it sent its last good renewal, well before a rival may take over. */
#define ELECTION_WRITE_FOR SECONDS(7)

typedef struct {
    char holder[NAME_SIZE];     /* "" if it is free */
    char version[VERSION_SIZE]; /* "" if there is no Lease */
    Millis term;
} LeaseRecord;

typedef struct {
    char identity[NAME_SIZE]; /* of this process alone */
    LeaseRecord seen;
    Millis seen_at; /* when `seen` was new */
    Millis leading_until;
} Election;

void election_init(Election *election, const char *identity);

/* Notes what a read returned. True if we should now write our name, with that version as the precondition. */
bool election_observe(Election *election, const LeaseRecord *record, Millis now);

/* Our write, sent at `sent_at`, was stored. */
void election_won(Election *election, const LeaseRecord *record, Millis sent_at, Millis now);

bool election_is_leading(const Election *election, Millis now);
