#include "cli/pauses.h"

#include "cli/output.h"

char *pause_terms(const Pause *pause)
{
    Buf text = {0};
    if (*pause->by)
        buf_printf(&text, "by %s, ", pause->by);
    if (pause->until)
        buf_printf(&text, "until %s UTC", time_of_day(pause->until).text);
    else if (pause->left)
        buf_printf(&text, "for up to %s more", duration_text(pause->left).text);
    else
        buf_printf(&text, "until it is resumed");
    if (*pause->reason)
        buf_printf(&text, ": %s", pause->reason);
    return buf_take(&text);
}

void pause_put(cJSON *json, const Pause *pause)
{
    if (pause->paused)
        json_put(json, "pause", codec_encode(PAUSE_NOTE_FIELDS, pause));
}
