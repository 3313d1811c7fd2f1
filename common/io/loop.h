/* Clocks, and timers and descriptors on libev's default loop. */
#pragma once

#include "common/base/backoff.h"

#include <ev.h>

Millis monotonic_clock(void);
int64_t wall_clock(void); /* milliseconds since the epoch: to show, never to decide */
int64_t wall_time_of(Millis moment);
Random random_seeded(void);

typedef void Callback(void *user);

typedef struct {
    ev_timer watcher;
    Callback *fire;
    void *user;
} Timer;

void timer_init(Timer *timer, Callback *fire, void *user);
/* For a step: it fires after whatever else is ready, so that it never decides with news still unread. */
void timer_init_step(Timer *timer, Callback *fire, void *user);
void timer_after(Timer *timer, Millis delay);  /* fires once; replaces an earlier setting */
void timer_within(Timer *timer, Millis delay); /* the same, unless it is already due sooner */
void timer_at(Timer *timer, Millis moment);    /* NEVER stops it */
void timer_stop(Timer *timer);
bool timer_running(const Timer *timer);

typedef struct {
    ev_io watcher;
    void (*ready)(void *user, int events);
    void *user;
} Io;

void io_init(Io *io, void (*ready)(void *user, int events), void *user);
void io_watch(Io *io, int fd, int events); /* EV_READ, EV_WRITE, both, or 0 to stop */
void io_stop(Io *io);
bool fd_writable(int fd);

/* Runs the loop until loop_quit. SIGTERM and SIGINT call `on_stop`. */
void loop_run(Callback *on_stop, void *user);
void loop_quit(void);

/* For commands and tests: runs the loop until the flag is set. */
void loop_until(const bool *done);
void loop_sleep(Millis delay);
