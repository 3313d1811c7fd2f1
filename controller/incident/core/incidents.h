/* All incidents: which are under way, which write is next, and which are too old or too many to keep. */
#pragma once

#include "common/api/request.h"
#include "controller/incident/core/incident.h"

/* A zeroed one is ready. */
typedef struct {
    Map open;   /* by name, until the watch shows them final */
    Map stored; /* a summary of each that the API has, by name */
    Pace pace;
    Millis prune_at, retry_at;
    unsigned failures;
    char writing[NAME_SIZE]; /* "" unless a write is under way */
} Ledger;

void ledger_free(Ledger *ledger);

/* From the watch. */
void ledger_note_stored(Ledger *ledger, const cJSON *object, bool leading, Millis now);
void ledger_forget_stored(Ledger *ledger, const char *name, bool leading);

/* For the leader. */
void ledger_step(Ledger *ledger, const Cluster *cluster, Instant at);
void ledger_hear(Ledger *ledger, const Cluster *cluster, const Notice *notice, Instant at);

typedef struct {
    const char *method, *content_type;
    char *path;
    cJSON *body;
} LedgerWrite;

/* Returns false if none is due. With `hurry`, a change does not wait for others to join it. */
bool ledger_next_write(Ledger *ledger, bool hurry, Instant at, LedgerWrite *out);
void ledger_write_free(LedgerWrite *write);

/* Returns false if the write has failed. */
bool ledger_note_written(Ledger *ledger, const char *method, int status, Millis now);
