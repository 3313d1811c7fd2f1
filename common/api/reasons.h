/* The words of a decision, with the names that they have in the API and the sentences that explain them. */
#pragma once

#include "common/base/base.h"

typedef struct {
    const char *name, *meaning;
} Term;

#define REASON_NAME_SIZE 32
#define DETAIL_SIZE 480

/* A term as a NodeReport stores it. The name is "" if there is none. */
typedef struct {
    char name[REASON_NAME_SIZE], message[160];
} Reason;

Reason reason_of(const Term *term);

typedef enum {
    NODE_HEALTHY,
    NODE_SUSPECT, /* neither healthy nor lost */
    NODE_LOST,
    NODE_RECOVERING, /* no longer lost, but still marked */
    NODE_STATE_COUNT,
} NodeState;

extern const char *const NODE_STATE_NAMES[NODE_STATE_COUNT];

typedef enum {
    LOSS_NONE,
    LOSS_KUBELET_STOPPED,
    LOSS_KUBELET_CRASHING,
    LOSS_KUBELET_HUNG,
    LOSS_NODE_SILENT,
    LOSS_SHUTDOWN,
    LOSS_PLANNED_SHUTDOWN,
    LOSS_NOT_READY,
    LOSS_RUNTIME_DOWN,
    LOSS_COUNT,
} Loss;

/* Why nothing is done, for now. */
typedef enum {
    HOLD_NONE,
    HOLD_PAUSED,
    HOLD_TOO_FEW_HEALTHY,
    HOLD_SETTLING,
    HOLD_NO_WITNESSES,
    HOLD_NOWHERE_TO_GO,
    HOLD_BACKOFF,
    HOLD_RATE_LIMIT,
    HOLD_FINALIZER,
    HOLD_DRY_RUN,
    HOLD_HOST_ANSWERS,
    HOLD_AWAITING_REPLACEMENT,
    HOLD_REPLACEMENT_BLOCKED,
    HOLD_CHECK_FAILED,
    HOLD_CORDONED,
    HOLD_UNCONFIRMED,
    HOLD_STOP_FAILED,
    HOLD_STALLED,
    /* Only for stateful pods. The first two are steps of a failover that goes well. */
    HOLD_AWAITING_KUBELET,
    HOLD_RELEASING_VOLUMES,
    HOLD_NOT_RELEASABLE,
    HOLD_RELEASE_FAILED,
    HOLD_NO_PROOF,
    HOLD_NO_ADMISSION_POLICY,
    HOLD_KUBELET_ALIVE,
    HOLD_NOT_OPTED_IN,
    HOLD_COUNT,
} Hold;

/* Whether it is a wait that a failover is expected to have. */
bool hold_is_routine(Hold hold);

/* A hold as a NodeReport stores it. The message may quote the scheduler or a webhook, so it has more room. */
typedef struct {
    char name[REASON_NAME_SIZE], message[DETAIL_SIZE];
} HoldText;

/* Without a `detail`, which may be NULL or "", the message is the hold's meaning. */
HoldText hold_text(Hold hold, const char *detail);

typedef enum {
    PROTECTION_NONE,
    PROTECTION_CATALOG,
    PROTECTION_CATALOG_UPDATE,
    PROTECTION_CATALOG_OPERATOR,
    PROTECTION_OPTED_IN,
    PROTECTION_OLM,
    PROTECTION_STATEFUL,
    PROTECTION_COUNT,
} Protection;

/* Why a pod is due to be deleted. */
typedef enum {
    DELETE_NOT_DUE,
    DELETE_NODE_LOST,
    DELETE_STUCK_TERMINATING,
    DELETE_FINISHED,
    DELETE_DEAD_CONNECTION,
    DELETE_OWNERLESS,
    DELETE_REASON_COUNT,
} DeleteReason;

extern const Term LOSSES[LOSS_COUNT], HOLDS[HOLD_COUNT], PROTECTIONS[PROTECTION_COUNT],
    DELETE_REASONS[DELETE_REASON_COUNT];

/* The NONE of the table for a name that it does not have. */
#define TERM(table, name) term_index((table), COUNT(table), (name))
int term_index(const Term *table, size_t count, const char *name);
