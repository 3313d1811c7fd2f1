/* Leader election over a Lease, by the observer's clock alone: a holder has lapsed when its record has not
 * changed for as long as it says that it lasts. */
#pragma once

#include "common/base/backoff.h"

#define ELECTION_TERM SECONDS(10) /* longer while the API server is slow, up to the next */
#define ELECTION_LONGEST_TERM SECONDS(60)
#define ELECTION_RENEW_EVERY SECONDS(2)
#define ELECTION_POLL_EVERY SECONDS(1)
#define ELECTION_TIMEOUT SECONDS(3) /* of one request */
/* A leader stops writing this long before a rival may take over. */
#define ELECTION_MARGIN SECONDS(3)
/* While a write of the Lease hangs, a read after this long shows whether the API still answers. */
#define ELECTION_PING_AFTER SECONDS(2)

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
    Millis sent_at; /* of the last write */
    Millis last_took;
    Millis slow_write; /* how long the last one took, if long: a dead webhook delays writes alone, even once
                          it is open */
    Patience patience;
    Millis vacant_since;
} Election;

void election_init(Election *election, const char *identity);

/* The reply to a read or a write of the Lease. */
typedef struct {
    bool answered;      /* by the API's storage, if only with "not found" or "conflict" */
    LeaseRecord record; /* empty unless the request succeeded */
    Millis retry_after, took;
    bool late; /* it may have waited while we were frozen */
} LeaseReply;

/* Call it with each reply. Returns whether that shows that the API's storage answers now. */
bool election_note_reply(Election *election, const LeaseReply *reply);

/* How late the API server answers, if notably so. */
Millis election_lag(const Election *election);

typedef struct {
    bool campaign; /* write our name now, with the version that was read as the precondition */
    Millis wait;   /* or else read again after this */
} ElectionMove;

/* `watching` and `can_see` are the cluster's. */
ElectionMove election_after_read(Election *election, const LeaseReply *reply, bool watching, bool can_see,
                                 Millis now);

/* Returns the term to write. */
Millis election_before_write(Election *election, Millis now);

/* Returns how long to wait before the next read. */
Millis election_after_write(Election *election, const LeaseReply *reply, Millis now);

bool election_is_leading(const Election *election, Millis now);

/* For one who only looks on: whether nobody has held the Lease for longer than a handover takes. */
bool election_is_vacant(Election *election, const LeaseReply *reply, Millis now);
