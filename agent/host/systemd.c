#include "agent/host/systemd.h"

#include "agent/host/dbus.h"
#include "common/io/file.h"

#include <fcntl.h>
#include <signal.h>

#define POLL_EVERY SECONDS(60)
#define RETRY_AFTER SECONDS(2)
#define SHUTDOWN_TARGET "shutdown.target" /* every kind of shutdown pulls it in, through logind or not */
#define PROPERTIES "org.freedesktop.DBus.Properties"

static const BusObject MANAGER = {"org.freedesktop.systemd1", "/org/freedesktop/systemd1",
                                  "org.freedesktop.systemd1.Manager"};
static const BusObject BUS_ITSELF = {"org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus"};
static const BusObject LOGIND = {"org.freedesktop.login1", "/org/freedesktop/login1",
                                 "org.freedesktop.login1.Manager"};

struct Systemd {
    Bus *bus;
    const char *unit;
    char *unit_path;
    SystemdView view;
    bool subscribed, ask_again, wants_lock, locking;
    bool logind_announced, target_queued;
    int lock;
    Timer poll;
    int exited_pid;
    ExitKnown *exit_known;
    void *exit_user;
    RestartFailed *restart_failed;
    void *restart_user;
    Callback *changed;
    void *user;
};

static void publish(Systemd *systemd)
{
    systemd->view.shutting_down = systemd->logind_announced || systemd->target_queued;
    systemd->view.holds_lock = systemd->lock >= 0;
    systemd->changed(systemd->user);
}

static void forget_unit(Systemd *systemd, const char *why)
{
    systemd->view.unit = UNIT_UNKNOWN;
    COPY(systemd->view.unit_text, why);
}

static UnitState state_of(const char *load, const char *active, const char *sub, const char *job)
{
    if (streq(load, "not-found") && streq(active, "inactive"))
        return UNIT_UNKNOWN;
    if (*job)
        return streq(job, "stop") ? UNIT_DOWN : UNIT_STARTING;
    if (streq(active, "inactive") || streq(active, "failed"))
        return UNIT_DOWN;
    if (streq(active, "deactivating") || strncmp(sub, "auto-restart", strlen("auto-restart")) == 0)
        return UNIT_RETRYING;
    return streq(active, "activating") ? UNIT_STARTING : UNIT_ACTIVE;
}

static int on_units(sd_bus_message *reply, void *user, sd_bus_error *unused)
{
    Systemd *systemd = user;
    const char *name, *load, *active, *sub, *job;
    bool ok = !sd_bus_message_is_method_error(reply, NULL) &&
              sd_bus_message_enter_container(reply, 'a', "(ssssssouso)") > 0;
    systemd->view.asking = false;
    forget_unit(systemd, "systemd does not answer");
    while (ok && sd_bus_message_read(reply, "(ssssssouso)", &name, NULL, &load, &active, &sub, NULL, NULL,
                                     NULL, &job, NULL) > 0) {
        if (streq(name, SHUTDOWN_TARGET)) {
            systemd->target_queued = streq(job, "start") || streq(active, "active");
            continue;
        }
        systemd->view.unit = state_of(load, active, sub, job);
        FORMAT(systemd->view.unit_text, "%s (%s)", systemd->view.unit ? active : load, sub);
    }
    timer_after(&systemd->poll, ok && systemd->subscribed ? POLL_EVERY : RETRY_AFTER);
    if (systemd->ask_again)
        systemd_refresh(systemd);
    publish(systemd);
    return 0;
}

static int on_subscribed(sd_bus_message *reply, void *user, sd_bus_error *unused)
{
    ((Systemd *)user)->subscribed =
        !sd_bus_message_is_method_error(reply, NULL) ||
        sd_bus_message_is_method_error(reply, "org.freedesktop.systemd1.AlreadySubscribed");
    return 0;
}

static int on_lock_limit(sd_bus_message *reply, void *user, sd_bus_error *unused)
{
    Systemd *systemd = user;
    uint64_t limit_us;
    if (sd_bus_message_is_method_error(reply, NULL) || sd_bus_message_read(reply, "v", "t", &limit_us) <= 0)
        return 0;
    systemd->view.lock_limit = (Millis)MIN(limit_us / 1000, (uint64_t)NEVER);
    publish(systemd);
    return 0;
}

/* Another drop-in can override ours, at any time. */
static void ask_lock_limit(Systemd *systemd)
{
    bus_call(systemd->bus, &(BusObject){LOGIND.service, LOGIND.path, PROPERTIES}, "Get", on_lock_limit,
             systemd, "ss", LOGIND.interface, "InhibitDelayMaxUSec");
}

static int on_lock(sd_bus_message *reply, void *user, sd_bus_error *unused)
{
    Systemd *systemd = user;
    int fd;
    systemd->locking = false;
    if (sd_bus_message_is_method_error(reply, NULL) || sd_bus_message_read(reply, "h", &fd) <= 0) {
        if (sd_bus_message_is_method_error(reply, SD_BUS_ERROR_NO_REPLY)) /* logind is still starting */
            timer_within(&systemd->poll, RETRY_AFTER);
        return 0;
    }
    if (!systemd->view.shutting_down)
        systemd->lock = fcntl(fd, F_DUPFD_CLOEXEC, 3);
    ask_lock_limit(systemd);
    publish(systemd);
    return 0;
}

void systemd_refresh(Systemd *systemd)
{
    systemd->ask_again = systemd->view.asking;
    if (systemd->view.asking)
        return;
    if (!systemd->subscribed)
        bus_call(systemd->bus, &MANAGER, "Subscribe", on_subscribed, systemd, "");
    /* One call gives the state together with the pending job, which is what tells a stop from a restart. */
    systemd->view.asking = bus_call(systemd->bus, &MANAGER, "ListUnitsByNames", on_units, systemd, "as", 2,
                                    systemd->unit, SHUTDOWN_TARGET);
    if (systemd->wants_lock && systemd->lock < 0 && !systemd->locking && !systemd->view.shutting_down)
        systemd->locking = bus_call(systemd->bus, &LOGIND, "Inhibit", on_lock, systemd, "ssss", "shutdown",
                                    "Lifeboat", "Moving protected pods off this node", "delay");
}

static void on_poll(void *user)
{
    systemd_refresh(user);
}

static int on_unit_signal(sd_bus_message *signal, void *user, sd_bus_error *unused)
{
    systemd_refresh(user);
    return 0;
}

static int on_prepare(sd_bus_message *signal, void *user, sd_bus_error *unused)
{
    Systemd *systemd = user;
    int begins;
    if (sd_bus_message_read(signal, "b", &begins) <= 0)
        return 0;
    systemd->logind_announced = begins;
    ask_lock_limit(systemd);
    publish(systemd);
    systemd_refresh(systemd);
    return 0;
}

static int filter_signals(sd_bus_message *message, void *user, sd_bus_error *unused)
{
    /* sd-bus cannot check a well-known sender itself, so a signal that any user addressed to us would match.
     * The bus checks the sender of a broadcast. */
    if (sd_bus_message_is_signal(message, NULL, NULL) > 0 && sd_bus_message_get_destination(message))
        return 1;
    if (sd_bus_message_is_signal(message, MANAGER.interface, NULL) > 0)
        systemd_refresh(user);
    return 0;
}

/* JobNew and JobRemoved begin with a number, and sd-bus matches no argument that follows one. So the rule
 * goes to the bus alone, and filter_signals takes what it lets through. */
static void match_jobs(const Systemd *systemd, const char *unit)
{
    autofree char *rule = xformat("type='signal',sender='%s',path='%s',interface='%s',arg2='%s'",
                                  MANAGER.service, MANAGER.path, MANAGER.interface, unit);
    bus_call(systemd->bus, &BUS_ITSELF, "AddMatch", NULL, NULL, "s", rule);
}

static void on_connection(void *user, sd_bus *connection)
{
    Systemd *systemd = user;
    systemd->subscribed = systemd->locking = systemd->view.asking = false;
    if (!connection) {
        forget_unit(systemd, "no D-Bus");
        if (!systemd->view.shutting_down)
            close_pointer(&systemd->lock); /* we would not hear when to let go */
        publish(systemd);
        return;
    }
    sd_bus_add_filter(connection, NULL, filter_signals, systemd);
    sd_bus_match_signal_async(connection, NULL, MANAGER.service, systemd->unit_path, PROPERTIES,
                              "PropertiesChanged", on_unit_signal, NULL, systemd);
    sd_bus_match_signal_async(connection, NULL, LOGIND.service, LOGIND.path, LOGIND.interface,
                              "PrepareForShutdown", on_prepare, NULL, systemd);
    match_jobs(systemd, systemd->unit);
    match_jobs(systemd, SHUTDOWN_TARGET);
    systemd_refresh(systemd);
}

static int on_exit_properties(sd_bus_message *reply, void *user, sd_bus_error *unused)
{
    Systemd *systemd = user;
    int code = 0, status = 0;
    uint32_t pid = 0;
    const char *name;
    if (sd_bus_message_is_method_error(reply, NULL) ||
        sd_bus_message_enter_container(reply, 'a', "{sv}") <= 0)
        return 0;
    while (sd_bus_message_enter_container(reply, 'e', "sv") > 0 &&
           sd_bus_message_read(reply, "s", &name) > 0) {
        if (streq(name, "ExecMainPID"))
            sd_bus_message_read(reply, "v", "u", &pid);
        else if (streq(name, "ExecMainCode") || streq(name, "ExecMainStatus"))
            sd_bus_message_read(reply, "v", "i", streq(name, "ExecMainCode") ? &code : &status);
        else
            sd_bus_message_skip(reply, "v");
        sd_bus_message_exit_container(reply);
    }
    if (code && pid == (uint32_t)systemd->exited_pid)
        systemd->exit_known(systemd->exit_user, systemd->exited_pid,
                            code == CLD_EXITED ? (status & 0xff) << 8 : status);
    return 0;
}

void systemd_ask_exit(Systemd *systemd, int pid, ExitKnown *done, void *user)
{
    systemd->exited_pid = pid;
    systemd->exit_known = done;
    systemd->exit_user = user;
    bus_call(systemd->bus, &(BusObject){MANAGER.service, systemd->unit_path, PROPERTIES}, "GetAll",
             on_exit_properties, systemd, "s", "org.freedesktop.systemd1.Service");
}

static int on_restart_queued(sd_bus_message *reply, void *user, sd_bus_error *unused)
{
    const Systemd *systemd = user;
    const sd_bus_error *error = sd_bus_message_get_error(reply);
    if (error)
        systemd->restart_failed(systemd->restart_user, error->message ? error->message : error->name);
    return 0;
}

void systemd_try_restart(Systemd *systemd, const char *unit, RestartFailed *failed, void *user)
{
    systemd->restart_failed = failed;
    systemd->restart_user = user;
    if (!bus_call(systemd->bus, &MANAGER, "TryRestartUnit", on_restart_queued, systemd, "ss", unit, "fail"))
        failed(user, "there is no D-Bus");
}

void systemd_release_lock(Systemd *systemd)
{
    close_pointer(&systemd->lock);
    publish(systemd);
}

const SystemdView *systemd_view(const Systemd *systemd)
{
    return &systemd->view;
}

Systemd *systemd_new(const char *unit, bool wants_lock, Callback *changed, void *user)
{
    Systemd *systemd = NEW(Systemd);
    *systemd = (Systemd){.unit = unit,
                         .wants_lock = wants_lock,
                         .lock = -1,
                         .view.lock_limit = SECONDS(5),
                         .changed = changed,
                         .user = user};
    forget_unit(systemd, "no D-Bus");
    sd_bus_path_encode("/org/freedesktop/systemd1/unit", unit, &systemd->unit_path);
    timer_init(&systemd->poll, on_poll, systemd);
    systemd->bus = bus_new(on_connection, systemd);
    return systemd;
}

void systemd_free(Systemd *systemd)
{
    if (!systemd)
        return;
    close_pointer(&systemd->lock);
    timer_stop(&systemd->poll);
    bus_free(systemd->bus);
    free(systemd->unit_path);
    free(systemd);
}
