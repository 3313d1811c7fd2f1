/* Keeps the addresses of one host, looked up on a thread.
 * libcurl's own lookups block the loop when their transfer is cancelled, and forget the answer when DNS
 * fails. */
#pragma once

#include "common/io/loop.h"

typedef struct Resolver Resolver;

/* `changed` runs after each lookup. */
Resolver *resolver_new(const char *host, Callback *changed, void *user);
void resolver_free(Resolver *resolver);

/* The last good answer, as CURLOPT_RESOLVE lists it, or NULL. An old or missing answer starts a lookup. */
const char *resolver_addresses(Resolver *resolver);

/* Why the last lookup failed, or NULL. */
const char *resolver_problem(const Resolver *resolver);
