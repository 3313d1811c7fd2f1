#include "common/api/reasons.h"

const char *const NODE_STATE_NAMES[NODE_STATE_COUNT] = {[NODE_HEALTHY] = "Healthy",
                                                        [NODE_SUSPECT] = "Suspect",
                                                        [NODE_LOST] = "Lost",
                                                        [NODE_RECOVERING] = "Recovering"};

const Term PROTECTIONS[PROTECTION_COUNT] = {
    [PROTECTION_NONE] = {"", ""},
    [PROTECTION_CATALOG] = {"Catalog", "catalog pod"},
    [PROTECTION_CATALOG_UPDATE] = {"CatalogUpdate", "catalog update pod"},
    [PROTECTION_CATALOG_OPERATOR] = {"CatalogOperator", "catalog operator pod"},
    [PROTECTION_OPTED_IN] = {"OptedIn", "opted-in pod"},
    [PROTECTION_OLM] = {"OLM", "pod of OLM"},
    [PROTECTION_STATEFUL] = {"Stateful", "stateful pod"},
};

const Term DELETE_REASONS[DELETE_REASON_COUNT] = {
    [DELETE_NOT_DUE] = {"", ""},
    [DELETE_NODE_LOST] = {"NodeLost", "its node is lost"},
    [DELETE_STUCK_TERMINATING] = {"StuckTerminating", "it is still Terminating well past its grace period"},
    [DELETE_FINISHED] = {"Finished", "it has ended, and OLM replaces no pod that still exists"},
    [DELETE_OWNERLESS] = {"Ownerless", "it was handed over while its node was lost"},
    [DELETE_DEAD_CONNECTION] = {"DeadConnection",
                                "it may still wait on its connection to a catalog pod that has gone"},
};

int term_index(const char *const *first_name, size_t row_size, size_t count, const char *wanted)
{
    for (size_t i = 1; i < count; i++)
        if (streq(*(const char *const *)((const char *)first_name + i * row_size), wanted))
            return (int)i;
    return 0;
}
