/* The agent's socket. A request is one line of JSON, and so is each line of the reply. No request changes
 * anything. */
#pragma once

#include "agent/report/reporter.h"

typedef struct QueryServer QueryServer;

int query_server_new(Agent *agent, const Reporter *reporter, QueryServer **out, Error *error);
void query_server_free(QueryServer *queries);

typedef enum {
    QUERY_STATUS,
    QUERY_PODS,
    QUERY_WHY,
    QUERY_EVENTS
} QueryKind;

typedef struct {
    QueryKind kind;
    char namespace[NAME_SIZE], name[NAME_SIZE];
    bool follow;
} Query;

/* `request` is NULL if it was too long. */
int query_parse(const char *request, Query *out, Error *error);
