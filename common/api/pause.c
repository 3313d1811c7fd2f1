#include "common/api/pause.h"

#include "common/api/names.h"
#include "common/base/text.h"

const Field PAUSE_NOTE_FIELDS[] = {
    {"by", FIELD_TEXT, AT(Pause, by), .optional = true},
    {"reason", FIELD_TEXT, AT(Pause, reason), .optional = true},
    {"since", FIELD_TIME, AT(Pause, since), .optional = true},
    {"until", FIELD_TIME, AT(Pause, until), .optional = true},
    {0},
};

static const cJSON *annotation(const cJSON *object, const char *key)
{
    return json_member(json_at(object, "metadata.annotations"), key);
}

bool is_paused(const cJSON *object)
{
    const cJSON *value = annotation(object, PAUSED_ANNOTATION);
    return value && strcasecmp(json_text(value, ""), "false") != 0;
}

Pause pause_read(const cJSON *object)
{
    Pause pause = {.paused = is_paused(object)};
    if (!pause.paused)
        return pause;
    const char *left = after_prefix(json_text(annotation(object, PAUSED_ANNOTATION), ""), "for "),
               *text = json_text(annotation(object, PAUSE_NOTE_ANNOTATION), "");
    autojson cJSON *note = json_parse(text, strlen(text));
    codec_decode(PAUSE_NOTE_FIELDS, note, &pause);
    if (!left || duration_parse(left, &pause.left) < 0)
        pause.left = pause.until = 0;
    return pause;
}

cJSON *pause_patch(const Pause *pause)
{
    cJSON *patch = cJSON_CreateObject(), *annotations = json_put_object(patch, "metadata.annotations");
    autojson cJSON *note = codec_encode(PAUSE_NOTE_FIELDS, pause);
    autofree char *text = json_print(note),
                  *value = pause->left ? xformat("for %llds", (long long)(pause->left + 999) / 1000)
                                       : xstrdup("true");
    cJSON_AddItemToObject(annotations, PAUSED_ANNOTATION,
                          pause->paused ? cJSON_CreateString(value) : cJSON_CreateNull());
    cJSON_AddItemToObject(annotations, PAUSE_NOTE_ANNOTATION,
                          pause->paused ? cJSON_CreateString(text) : cJSON_CreateNull());
    return patch;
}

char *pause_path(const char *node)
{
    return *node ? xformat("/api/v1/nodes/%s", node) : xstrdup("/api/v1/namespaces/" LIFEBOAT_NAMESPACE);
}
