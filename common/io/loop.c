#include "common/io/loop.h"

#include <poll.h>
#include <signal.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return SECONDS(time.tv_sec) + time.tv_nsec / 1000000;
}

Millis monotonic_clock(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t wall_clock(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t wall_time_of(Millis moment)
{
    return wall_clock() - (monotonic_clock() - moment);
}

Random random_seeded(void)
{
    Random random;
    /* Early in a boot the kernel may have no entropy yet, and jitter is not worth a wait. */
    if (getrandom(&random.state, sizeof random.state, GRND_NONBLOCK) < 0)
        random.state = (uint64_t)wall_clock() << 20 ^ (uint64_t)getpid();
    return random;
}

static void on_timer(struct ev_loop *loop, ev_timer *watcher, int events)
{
    Timer *timer = watcher->data;
    timer->fire(timer->user);
}

void timer_init(Timer *timer, Callback *fire, void *user)
{
    *timer = (Timer){.fire = fire, .user = user};
    ev_timer_init(&timer->watcher, on_timer, 0, 0);
    timer->watcher.data = timer;
}

void timer_init_step(Timer *timer, Callback *fire, void *user)
{
    timer_init(timer, fire, user);
    ev_set_priority(&timer->watcher, EV_MINPRI);
}

void timer_after(Timer *timer, Millis delay)
{
    timer_stop(timer);
    ev_now_update(EV_DEFAULT);
    ev_timer_set(&timer->watcher, (double)MAX(delay, 0) / 1000, 0);
    ev_timer_start(EV_DEFAULT, &timer->watcher);
}

void timer_within(Timer *timer, Millis delay)
{
    if (ev_is_pending(&timer->watcher))
        return;
    if (!timer_running(timer) || ev_timer_remaining(EV_DEFAULT, &timer->watcher) * 1000 > (double)delay)
        timer_after(timer, delay);
}

void timer_at(Timer *timer, Millis moment)
{
    if (moment >= NEVER)
        timer_stop(timer);
    else
        timer_after(timer, moment - monotonic_clock());
}

void timer_stop(Timer *timer)
{
    ev_timer_stop(EV_DEFAULT, &timer->watcher);
}

bool timer_running(const Timer *timer)
{
    return ev_is_active(&timer->watcher) || ev_is_pending(&timer->watcher);
}

static void on_io(struct ev_loop *loop, ev_io *watcher, int events)
{
    Io *io = watcher->data;
    io->ready(io->user, events);
}

void io_init(Io *io, void (*ready)(void *user, int events), void *user)
{
    *io = (Io){.ready = ready, .user = user};
    ev_io_init(&io->watcher, on_io, -1, 0);
    io->watcher.data = io;
}

void io_watch(Io *io, int fd, int events)
{
    if (ev_is_active(&io->watcher) && io->watcher.fd == fd &&
        (io->watcher.events & (EV_READ | EV_WRITE)) == events)
        return;
    io_stop(io);
    if (events) {
        ev_io_set(&io->watcher, fd, events);
        ev_io_start(EV_DEFAULT, &io->watcher);
    }
}

void io_stop(Io *io)
{
    ev_io_stop(EV_DEFAULT, &io->watcher);
}

bool fd_writable(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 0) > 0;
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    timer_within(watcher->data, 0);
}

void loop_run(Callback *on_stop, void *user)
{
    static const int stop_signals[] = {SIGTERM, SIGINT};
    ev_signal watchers[COUNT(stop_signals)];
    Timer stop;
    sigset_t mask;

    timer_init(&stop, on_stop, user);
    sigemptyset(&mask);
    for (size_t i = 0; i < COUNT(watchers); i++) {
        ev_signal_init(&watchers[i], on_signal, stop_signals[i]);
        watchers[i].data = &stop;
        ev_signal_start(EV_DEFAULT, &watchers[i]);
        sigaddset(&mask, stop_signals[i]);
    }
    sigprocmask(SIG_UNBLOCK, &mask, NULL);
    ev_run(EV_DEFAULT, 0);
    /* A signal now waits for the next run, if any, so that it cannot turn a clean exit into a failure. */
    sigprocmask(SIG_BLOCK, &mask, NULL);
    for (size_t i = 0; i < COUNT(watchers); i++)
        ev_signal_stop(EV_DEFAULT, &watchers[i]);
    timer_stop(&stop);
}

void loop_quit(void)
{
    ev_break(EV_DEFAULT, EVBREAK_ALL);
}

void loop_until(const bool *done)
{
    while (!*done)
        ev_run(EV_DEFAULT, EVRUN_ONCE);
}

static void set_flag(void *user)
{
    *(bool *)user = true;
}

void loop_sleep(Millis delay)
{
    bool done = false;
    Timer timer;
    timer_init(&timer, set_flag, &done);
    timer_after(&timer, delay);
    loop_until(&done);
}
