#include "agent/core/signals.h"

#include <sys/wait.h>

SignalRecord signal_record_of(const struct trace_event *event)
{
    SignalRecord record = {.at = (Millis)(event->time_ns / 1000000),
                           .signal = event->signal,
                           .disposition = event->disposition,
                           .sender_pid = (int)event->sender_pid};
    ESCAPE(record.sender, event->from_kernel ? "the kernel" : event->sender);
    return record;
}

ShortText exit_text(int wait_status)
{
    ShortText out;
    if (WIFSIGNALED(wait_status))
        FORMAT(out.text, "died of %s", signal_text(WTERMSIG(wait_status)).text);
    else
        FORMAT(out.text, "exited with code %d", WEXITSTATUS(wait_status));
    return out;
}
