/* The words of a decision, with the names that they have in the API and the sentences that explain them. */
#pragma once

#include "common/base/base.h"

typedef struct {
    const char *name, *meaning;
} Term;

#define REASON_NAME_SIZE 32
#define DETAIL_SIZE 480

typedef enum {
    NODE_HEALTHY,
    NODE_SUSPECT, /* neither healthy nor lost */
    NODE_LOST,
    NODE_RECOVERING, /* no longer lost, but still marked */
    NODE_STATE_COUNT,
} NodeState;

extern const char *const NODE_STATE_NAMES[NODE_STATE_COUNT];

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

extern const Term PROTECTIONS[PROTECTION_COUNT], DELETE_REASONS[DELETE_REASON_COUNT];

/* The row with that name, in any table whose rows have a `name`. The NONE of the table if there is none. */
#define TERM(table, wanted) term_index(&(table)[0].name, sizeof(table)[0], COUNT(table), (wanted))
int term_index(const char *const *first_name, size_t row_size, size_t count, const char *wanted);
