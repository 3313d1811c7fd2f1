/* The system D-Bus on the loop. It reconnects for ever, and no call on it waits. */
#pragma once

#include "common/io/loop.h"

#include <systemd/sd-bus.h>

typedef struct Bus Bus;

typedef struct {
    const char *service, *path, *interface;
} BusObject;

/* `changed` runs with each new connection, which needs its matches set up again, and with NULL when one is
 * lost. */
Bus *bus_new(void (*changed)(void *user, sd_bus *connection), void *user);
void bus_free(Bus *bus);

/* The handler gets an error if no reply comes within two seconds. Returns false if the call could not be
 * queued. */
bool bus_call(Bus *bus, const BusObject *object, const char *method, sd_bus_message_handler_t handler,
              void *user, const char *types, ...);
