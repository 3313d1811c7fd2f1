#include "agent/kubelet/core/repair.h"

#include "common/base/text.h"

/* systemd gives a unit 90 s to stop before it kills it. */
#define RESTART_WITHIN SECONDS(110)

static void enter(Repair *repair, RepairState state, const char *message)
{
    repair->status.state = state;
    ESCAPE(repair->status.message, message);
    repair->is_news = true;
}

void repair_note_failure(Repair *repair, const char *why)
{
    if (repair->status.state == REPAIR_RESTARTING)
        enter(repair, REPAIR_FAILED, why);
}

/* What is stopped is not hung, so no unit that someone has stopped is ever started. */
static const char *refusal(RepairTarget target, const RepairContext *context)
{
    bool hung = target == REPAIR_KUBELET
                    ? context->kubelet.lost && context->kubelet.state == KUBELET_UNRESPONSIVE
                    : context->runtime.lost && context->runtime.state == RUNTIME_UNRESPONSIVE;
    if (context->shutting_down || context->releasing)
        return context->releasing ? "a stateful pod's volumes are being released"
                                  : "the node is shutting down";
    if (!hung)
        return "the agent does not see it as hung";
    return target == REPAIR_KUBELET && !context->unit_is_active
               ? "it does not run in an active unit of the name in kubeletUnit"
               : NULL;
}

static void begin(Repair *repair, const RepairContext *context, Millis now)
{
    const char *why_not = refusal(context->order->target, context);
    *repair =
        (Repair){.status = {.id = context->order->id, .target = context->order->target}, .began_at = now};
    enter(repair, why_not ? REPAIR_REFUSED : REPAIR_RESTARTING,
          why_not ? why_not : "systemd has been asked to restart it");
}

Millis repair_step(Repair *repair, const RepairContext *context, Millis now, AgentCommands *out,
                   bool *report_changed)
{
    const RepairStatus *status = &repair->status;
    bool begins = context->order && context->order->target && context->order->id != status->id;
    if (begins)
        begin(repair, context, now);
    bool waits = status->id && status->state == REPAIR_RESTARTING;
    bool answers = status->target == REPAIR_KUBELET ? context->kubelet.state == KUBELET_HEALTHY
                                                    : context->runtime.state == RUNTIME_HEALTHY;
    if (waits && (answers || now >= repair->began_at + RESTART_WITHIN))
        enter(repair, answers ? REPAIR_REPAIRED : REPAIR_FAILED,
              answers ? "it answers again" : "it still does not answer");
    if (repair->is_news) {
        commands_add(out, DO_SAVE_REPAIR, NULL);
        commands_tell(out, DO_LOG, NULL, status->state != REPAIR_REPAIRED, "Repair", "%s: %s: %s",
                      REPAIR_TARGET_NAMES[status->target], REPAIR_STATE_NAMES[status->state],
                      status->message);
    }
    if (begins && waits)
        commands_add(out, DO_RESTART, NULL)->target = status->target;
    *report_changed |= repair->is_news;
    repair->is_news = false;
    return waits ? repair->began_at + RESTART_WITHIN : NEVER;
}
