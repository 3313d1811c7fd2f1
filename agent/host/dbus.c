#include "agent/host/dbus.h"

#include "common/io/log.h"

#include <poll.h>

#define CALL_TIMEOUT_US 2000000
enum {
    MESSAGES_AT_A_TIME = 64
};

struct Bus {
    sd_bus *connection;
    Io io;
    Timer process, reconnect;
    unsigned failures;
    bool warned;
    void (*changed)(void *user, sd_bus *connection);
    void *user;
};

static void disconnect(Bus *bus)
{
    io_stop(&bus->io);
    timer_stop(&bus->process);
    if (bus->connection)
        sd_bus_close(bus->connection);
    bus->connection = sd_bus_unref(bus->connection);
}

static void fail(Bus *bus, int code)
{
    bool was_connected = bus->connection;
    disconnect(bus);
    if (!bus->warned)
        log_warning("no D-Bus (%s): until it is back, a stopped kubelet counts as a crashed one, and no "
                    "shutdown is announced",
                    strerror(-code));
    bus->warned = true;
    timer_after(&bus->reconnect, backoff(++bus->failures, 250, SECONDS(5)));
    if (was_connected)
        bus->changed(bus->user, NULL);
}

static void process(void *user)
{
    Bus *bus = user;
    uint64_t until_us;
    int r = 1;
    for (int i = 0; i < MESSAGES_AT_A_TIME && r > 0; i++)
        r = sd_bus_process(bus->connection, NULL);
    int events = r < 0 ? r : sd_bus_get_events(bus->connection);
    if (events < 0) {
        fail(bus, events);
        return;
    }
    if (bus->warned && sd_bus_is_ready(bus->connection) > 0) {
        log_info("connected to D-Bus");
        bus->warned = false;
        bus->failures = 0;
    }
    io_watch(&bus->io, sd_bus_get_fd(bus->connection),
             (events & POLLIN ? EV_READ : 0) | (events & POLLOUT ? EV_WRITE : 0));
    if (r > 0)
        timer_after(&bus->process, 0);
    else if (sd_bus_get_timeout(bus->connection, &until_us) > 0 && until_us != UINT64_MAX)
        timer_at(&bus->process, (Millis)(until_us / 1000) + 1);
    else
        timer_stop(&bus->process);
}

static void on_ready(void *user, int events)
{
    process(user);
}

static void connect_bus(void *user)
{
    Bus *bus = user;
    int r = sd_bus_open_system(&bus->connection);
    if (r < 0) {
        fail(bus, r);
        return;
    }
    bus->changed(bus->user, bus->connection);
    timer_after(&bus->process, 0);
}

bool bus_call(Bus *bus, const BusObject *object, const char *method, sd_bus_message_handler_t handler,
              void *user, const char *types, ...)
{
    AUTO(sd_bus_message_unrefp) sd_bus_message *message = NULL;
    if (!bus->connection || sd_bus_message_new_method_call(bus->connection, &message, object->service,
                                                           object->path, object->interface, method) < 0)
        return false;
    va_list args;
    va_start(args, types);
    int r = sd_bus_message_appendv(message, types, args);
    va_end(args);
    timer_within(&bus->process, 0);
    return r >= 0 && sd_bus_call_async(bus->connection, NULL, message, handler, user, CALL_TIMEOUT_US) >= 0;
}

Bus *bus_new(void (*changed)(void *user, sd_bus *connection), void *user)
{
    Bus *bus = NEW(Bus);
    bus->changed = changed;
    bus->user = user;
    io_init(&bus->io, on_ready, bus);
    timer_init(&bus->process, process, bus);
    timer_init(&bus->reconnect, connect_bus, bus);
    timer_after(&bus->reconnect, 0);
    return bus;
}

void bus_free(Bus *bus)
{
    if (!bus)
        return;
    disconnect(bus);
    timer_stop(&bus->reconnect);
    free(bus);
}
