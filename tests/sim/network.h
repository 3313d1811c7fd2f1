/* The way to the API server, which can be cut, lose messages, or deliver them late. */
#pragma once

#include "tests/sim/engine.h"

typedef struct {
    Millis cut_until, flaky_until;
    Millis api_cut_until; /* probes still pass */
} Link;

#define LONGEST_DELAY SECONDS(3) /* of one message on a flaky link */

bool link_is_up(const Link *link);
bool link_loses(const Link *link); /* one message, now */
Millis link_delay(const Link *link);

/* `serve` runs in the API server if the request gets there, even after the client has given up or died.
 * `answer` or `fail` runs in the client. */
typedef struct {
    const Process *client;
    const Link *link;
    Millis timeout;
    Handler *serve, *answer, *fail;
    void *data;
    Millis latest; /* if not 0, the client gives up then at the latest */

    unsigned life;
    Millis deadline;
} Request;

void request_send(Request request);
