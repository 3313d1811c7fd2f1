/* Leader election over a Lease, by the observer's clock alone: a holder has lapsed when its record has not
 * changed for as long as it says that it lasts. */
#pragma once

#include "common/base/base.h"

#define ELECTION_TERM SECONDS(10)
#define ELECTION_RENEW_EVERY SECONDS(2)
#define ELECTION_POLL_EVERY SECONDS(1)
#define ELECTION_TIMEOUT SECONDS(3) /* of one request */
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
    Millis sent_at; /* of the last request; whoever sends one sets this */
} Election;

void election_init(Election *election, const char *identity);

/* The reply to a read or a write of the Lease. */
typedef struct {
    bool answered;      /* by the API's storage, if only with "not found" or "conflict" */
    LeaseRecord record; /* empty unless the request succeeded */
    Millis retry_after;
} LeaseReply;

/* Whether a reply shows that the API's storage answers now. A late one may have waited while we were frozen.
 */
bool election_shows_contact(const Election *election, const LeaseReply *reply, Millis now);

typedef struct {
    bool campaign; /* write our name now, with the version that was read as the precondition */
    Millis wait;   /* or else read again after this */
} ElectionMove;

/* `watching` and `can_see` are the cluster's. */
ElectionMove election_after_read(Election *election, const LeaseReply *reply, bool watching, bool can_see,
                                 Millis now);

/* Returns how long to wait before the next read. */
Millis election_after_write(Election *election, const LeaseReply *reply, Millis now);

bool election_is_leading(const Election *election, Millis now);
