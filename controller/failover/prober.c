#include "controller/failover/prober.h"

#include "common/io/address.h"
#include "common/io/file.h"
#include "controller/failover/core/node/probes.h"

#include <sys/queue.h>

typedef struct Probe {
    Prober *prober;
    LIST_ENTRY(Probe) link;
    ActionId id;
    int fd;
    PortAnswer result; /* PORT_SILENT while the connection is being made */
    Io io;
    Timer deadline;
} Probe;

struct Prober {
    Controller *controller;
    LIST_HEAD(, Probe) under_way;
};

static void probe_free(Probe *probe)
{
    LIST_REMOVE(probe, link);
    io_stop(&probe->io);
    timer_stop(&probe->deadline);
    close_pointer(&probe->fd);
    free(probe);
}

static PortAnswer result_of(int error)
{
    if (error == 0 || error == ECONNRESET ||
        error == EPIPE) /* a connection was made, and the peer has hung up */
        return PORT_ACCEPTED;
    if (error == ECONNREFUSED)
        return PORT_REFUSED;
    return error == EADDRNOTAVAIL || error == EAGAIN ? PORT_NOT_TRIED : PORT_SILENT;
}

/* It looks at the socket at the deadline too, so that our own delay does not pass for the node's. */
static void finish(void *user)
{
    Probe *probe = user;
    Controller *controller = probe->prober->controller;
    int error;
    if (probe->fd >= 0 && fd_writable(probe->fd) &&
        getsockopt(probe->fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error}) == 0)
        probe->result = result_of(error);
    probes_note(&controller->cluster, &probe->id, probe->result, monotonic_clock());
    if (probe->result != PORT_ACCEPTED)
        controller_wake(controller);
    probe_free(probe);
}

static void on_ready(void *user, int events)
{
    finish(user);
}

/* Returns true if the answer is still to come. */
static bool start_connecting(Probe *probe, const char *target)
{
    Address address;
    if (address_parse(target, &address) < 0 ||
        (probe->fd = socket(address.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) < 0)
        return false;
    int error = connect(probe->fd, (const struct sockaddr *)&address.storage, address.length) < 0 ? errno : 0;
    probe->result = result_of(error);
    if (error != EINPROGRESS)
        close_pointer(&probe->fd);
    return error == EINPROGRESS;
}

void prober_act(Prober *prober, const Action *action)
{
    Probe *probe = NEW(Probe);
    *probe = (Probe){.prober = prober, .id = action->id, .fd = -1, .result = PORT_NOT_TRIED};
    LIST_INSERT_HEAD(&prober->under_way, probe, link);
    io_init(&probe->io, on_ready, probe);
    timer_init(&probe->deadline, finish, probe);
    bool waiting = start_connecting(probe, action->node->kubelet_address);
    if (waiting)
        io_watch(&probe->io, probe->fd, EV_WRITE);
    timer_after(&probe->deadline, waiting ? PORT_TIMEOUT : 0);
}

Prober *prober_new(Controller *controller)
{
    Prober *prober = NEW(Prober);
    prober->controller = controller;
    return prober;
}

void prober_free(Prober *prober)
{
    while (prober && !LIST_EMPTY(&prober->under_way))
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): that also unlinks it */
        probe_free(LIST_FIRST(&prober->under_way));
    free(prober);
}
