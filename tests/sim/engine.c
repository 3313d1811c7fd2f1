#include "tests/sim/engine.h"

#include <stdarg.h>
#include <stdio.h>

typedef struct {
    Millis at;
    uint32_t order, life;
    const Process *process;
    Handler *handler;
    void *data;
} Event;

typedef struct Kept {
    void *value;
    Handler *release;
    struct Kept *next;
} Kept;

Millis now;

static struct {
    Event heap[1 << 14];
    size_t count, used;
    uint32_t order;
    Random random;
    Kept *kept;
    bool verbose;
    char violation[300];
    _Alignas(16) char arena[16 << 20];
} engine;

void engine_reset(uint64_t seed, bool verbose)
{
    now = 0;
    engine.count = engine.used = engine.order = 0;
    engine.random = (Random){seed * 0x2545f4914f6cdd1dU};
    engine.verbose = verbose;
    engine.violation[0] = '\0';
}

static bool before(const Event *a, const Event *b)
{
    return a->at != b->at ? a->at < b->at : a->order < b->order;
}

static void push(const Event *event)
{
    assert(engine.count < COUNT(engine.heap));
    size_t i = engine.count++;
    for (; i > 0 && before(event, &engine.heap[(i - 1) / 2]); i = (i - 1) / 2)
        engine.heap[i] = engine.heap[(i - 1) / 2];
    engine.heap[i] = *event;
}

static Event pop(void)
{
    Event first = engine.heap[0], *last = &engine.heap[--engine.count];
    size_t i = 0;
    for (size_t child = 1; child < engine.count; i = child, child = 2 * i + 1) {
        child += child + 1 < engine.count && before(&engine.heap[child + 1], &engine.heap[child]);
        if (!before(&engine.heap[child], last))
            break;
        engine.heap[i] = engine.heap[child];
    }
    engine.heap[i] = *last;
    return first;
}

void schedule(Millis at, const Process *process, Handler *handler, void *data)
{
    if (at < NEVER / 2)
        push(&(Event){.at = MAX(at, now),
                      .order = engine.order++,
                      .life = process ? process->life : 0,
                      .process = process,
                      .handler = handler,
                      .data = data});
}

void run_until(Millis moment)
{
    while (engine.count && engine.heap[0].at <= moment && !*engine.violation) {
        Event event = pop();
        now = event.at;
        if (engine.used > sizeof engine.arena * 9 / 10)
            violation("rule 11: requests are sent without end");
        if (event.process && (event.process->life != event.life || !event.process->running))
            continue;
        if (event.process && now < event.process->frozen_until) {
            event.at = event.process->frozen_until;
            push(&event);
        } else {
            event.handler(event.data);
        }
    }
    now = MAX(now, moment);
}

static void ring(void *data)
{
    Alarm *alarm = data;
    if (now < alarm->at)
        return;
    alarm->at = NEVER;
    alarm->handler(alarm->data);
}

void alarm_by(Alarm *alarm, Millis at)
{
    if (at >= alarm->at)
        return;
    alarm->at = at;
    schedule(at, alarm->process, ring, alarm);
}

void process_kill(Process *process)
{
    process->running = false;
    process->frozen_until = 0;
    process->life++;
}

int64_t between(int64_t low, int64_t high)
{
    return random_between(&engine.random, low, high);
}

bool chance(int percent)
{
    return between(0, 99) < percent;
}

void *scratch(size_t size)
{
    void *memory = engine.arena + engine.used;
    engine.used += (size + 15) / 16 * 16;
    assert(engine.used <= sizeof engine.arena);
    return memset(memory, 0, size);
}

void *keep(void *value, Handler *release)
{
    engine.kept = SCRATCH(Kept, value, release, engine.kept);
    return value;
}

static void release_json(void *json)
{
    cJSON_Delete(json);
}

cJSON *keep_json(cJSON *json)
{
    return keep(json, release_json);
}

void engine_end_seed(void)
{
    for (; engine.kept; engine.kept = engine.kept->next)
        engine.kept->release(engine.kept->value);
}

void tell(const char *format, ...)
{
    va_list args;
    if (!engine.verbose || *engine.violation)
        return;
    va_start(args, format);
    printf("%8.3f  ", (double)now / 1000);
    vprintf(format, args);
    putchar('\n');
    va_end(args);
}

bool is_verbose(void)
{
    return engine.verbose;
}

void violation(const char *format, ...)
{
    char text[sizeof engine.violation];
    va_list args;
    if (*engine.violation)
        return;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    tell("VIOLATION of %s", text);
    COPY(engine.violation, text);
}

const char *first_violation(void)
{
    return *engine.violation ? engine.violation : NULL;
}
