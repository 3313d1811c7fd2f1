/* A runtime is lost once a whole `lost_after` has passed without any answer. A restart is over sooner, and
 * one that is only slow still answers. With the defaults, on the fast heartbeat:
 *
 *      0   it freezes
 *      5   at the latest, the first question that it does not answer: `silent_since`
 *     20   Unresponsive
 *     35   lost */
#include "agent/kubelet/core/runtime_watch.h"

#define ASK_EAGERLY SECONDS(1)
#define ASK_OFTEN SECONDS(5)
#define ASK_SELDOM SECONDS(30)
/* During a silence there is a step each second. After a longer gap, it was the agent that stood still. */
#define STALLED_AFTER SECONDS(3)

void runtime_watch_note_answer(RuntimeWatch *watch, Probe probe, const char *text)
{
    watch->asking = false;
    watch->last = probe;
    watch->has_answered |= probe == PROBE_OK;
    COPY(watch->last_text, text);
    if (probe == PROBE_OK || probe == PROBE_NONE)
        watch->silent_since = NEVER;
}

/* Safety rule 3: silence at a socket that has never answered may only mean that it is the wrong one. */
static RuntimeView view_of(const RuntimeWatch *watch, Millis lost_after, Millis now)
{
    RuntimeState state =
        !watch->has_answered ? RUNTIME_UNKNOWN
        : watch->last == PROBE_REFUSED && (!watch->asking || now < watch->asked_at + ASK_OFTEN) ? RUNTIME_DOWN
        : now >= watch->silent_since + lost_after / 2 ? RUNTIME_UNRESPONSIVE
        : watch->last == PROBE_OK                     ? RUNTIME_HEALTHY
                                                      : RUNTIME_UNKNOWN;
    return (RuntimeView){.state = state,
                         .lost = watch->has_answered && now >= watch->silent_since + lost_after,
                         .in_doubt = watch->has_answered && state != RUNTIME_HEALTHY};
}

static Millis ask_at(const RuntimeWatch *watch, bool often)
{
    bool failing = watch->has_answered && watch->last != PROBE_OK;
    return watch->asked_at + (failing ? ASK_EAGERLY : often ? ASK_OFTEN : ASK_SELDOM);
}

Millis runtime_watch_step(RuntimeWatch *watch, const RuntimeContext *context, Millis now, AgentCommands *out,
                          bool *changed)
{
    RuntimeView before = watch->view, *view = &watch->view;
    bool stalled = context->node_is_stalled || now - watch->stepped_at > STALLED_AFTER;
    if (stalled && watch->silent_since != NEVER && !before.lost)
        watch->silent_since = now;
    watch->stepped_at = now;

    if (!watch->asking && now >= ask_at(watch, context->often)) {
        watch->asking = true;
        watch->asked_at = now;
        watch->silent_since = MIN(watch->silent_since, now);
        commands_add(out, DO_ASK_RUNTIME, NULL)->timeout = context->lost_after;
    }
    *view = view_of(watch, context->lost_after, now);
    *changed = view->state != before.state || view->lost != before.lost;
    if (*changed && (view->in_doubt || before.state != RUNTIME_UNKNOWN))
        commands_tell(out, DO_LOG, NULL, view->in_doubt, view->lost ? "RuntimeLost" : "RuntimeState", "%s",
                      RUNTIME_STATE_NAMES[view->state]);
    Millis next_at = watch->asking ? NEVER : ask_at(watch, context->often);
    return watch->has_answered && watch->silent_since != NEVER ? MIN(next_at, now + ASK_EAGERLY) : next_at;
}
