#include "common/api/codec.h"

#include "common/api/labels.h"
#include "common/base/text.h"

/* A field's value inside the struct at `base`. */
#define VALUE(type, base, field) (*(type *)((char *)(base) + (field)->offset))
#define PLACE(base, field) ((char *)(base) + (field)->offset)
#define LIST_COUNT(base, field) (*(size_t *)((char *)(base) + (field)->count_offset))
#define LIST_ITEM(base, field, index) (VALUE(char *, base, field) + (index) * (field)->size)

static void decode_list(const Field *field, const cJSON *list, void *out)
{
    size_t count = cJSON_IsArray(list) ? (size_t)cJSON_GetArraySize(list) : 0, index = 0;
    VALUE(char *, out, field) = count ? xcalloc(count, field->size) : NULL;
    LIST_COUNT(out, field) = count;
    JSON_EACH (item, count ? list : NULL, "")
        codec_decode(field->fields, item, LIST_ITEM(out, field, index++));
}

static void decode_labels(const cJSON *labels, char *out, size_t size)
{
    autobuf Buf text = {0};
    bool valid = true;
    JSON_EACH (label, labels, "")
        if (valid &= is_label(label))
            buf_printf(&text, "%s%s=%s", text.length ? "," : "", label->string, label->valuestring);
    copy_text(out, size, valid && text.length < size ? buf_text(&text) : BAD_LABELS);
}

cJSON *labels_of_text(const char *text)
{
    autofree char *copy = xstrdup(text);
    cJSON *labels = cJSON_CreateObject();
    for (char *rest = copy, *value; (value = strsep(&rest, ",")) && *value;) {
        const char *key = strsep(&value, "=");
        cJSON_AddStringToObject(labels, key, value ? value : "");
    }
    return labels;
}

static void decode_field(const Field *field, const cJSON *json, void *out)
{
    const char *text = json_text(json, "");
    switch (field->type) {
    case FIELD_TEXT:
    case FIELD_NAME:
        copy_text(PLACE(out, field), field->size,
                  field->type == FIELD_NAME && strlen(text) >= field->size ? "" : text);
        break;
    case FIELD_FLAG:
        VALUE(bool, out, field) = json_flag(json, "");
        break;
    case FIELD_INT:
        VALUE(int64_t, out, field) = json_int(json, "", field->fallback);
        break;
    case FIELD_SECONDS:
        VALUE(Millis, out, field) = SECONDS(MIN(MAX(json_int(json, "", field->fallback), 0), INT32_MAX));
        break;
    case FIELD_TIME:
        if (timestamp_parse(text, &VALUE(int64_t, out, field)) < 0)
            VALUE(int64_t, out, field) = 0;
        break;
    case FIELD_ENUM:
        VALUE(int, out, field) = lookup_name(field->names, field->name_count, text, 0);
        break;
    case FIELD_LABELS:
        decode_labels(json, PLACE(out, field), field->size);
        break;
    case FIELD_OBJECT:
        codec_decode(field->fields, json, PLACE(out, field));
        break;
    case FIELD_LIST:
        decode_list(field, json, out);
        break;
    }
}

void codec_decode(const Field *table, const cJSON *json, void *out)
{
    for (const Field *field = table; field->path; field++)
        decode_field(field, json_at(json, field->path), out);
}

static bool is_empty(const Field *field, const void *value)
{
    switch (field->type) {
    case FIELD_TEXT:
    case FIELD_NAME:
    case FIELD_LABELS:
        return !*PLACE(value, field);
    case FIELD_FLAG:
        return !VALUE(bool, value, field);
    case FIELD_INT:
    case FIELD_TIME:
        return VALUE(int64_t, value, field) == field->fallback;
    case FIELD_ENUM:
        return VALUE(int, value, field) == 0;
    case FIELD_OBJECT:
        return is_empty(field->fields, PLACE(value, field));
    case FIELD_LIST:
        return LIST_COUNT(value, field) == 0;
    default:
        return false;
    }
}

static cJSON *encode_list(const Field *field, const void *value)
{
    cJSON *list = cJSON_CreateArray();
    for (size_t i = 0; i < LIST_COUNT(value, field); i++)
        cJSON_AddItemToArray(list, codec_encode(field->fields, LIST_ITEM(value, field, i)));
    return list;
}

static cJSON *encode_field(const Field *field, const void *value)
{
    switch (field->type) {
    case FIELD_TEXT:
    case FIELD_NAME:
        return cJSON_CreateString(PLACE(value, field));
    case FIELD_FLAG:
        return cJSON_CreateBool(VALUE(bool, value, field));
    case FIELD_INT:
        return cJSON_CreateNumber((double)VALUE(int64_t, value, field));
    case FIELD_SECONDS:
        return cJSON_CreateNumber((double)VALUE(Millis, value, field) / 1000);
    case FIELD_TIME:
        return cJSON_CreateString(timestamp_text(VALUE(int64_t, value, field)).text);
    case FIELD_ENUM:
        return cJSON_CreateString(field->names[VALUE(int, value, field)]);
    case FIELD_LABELS:
        return labels_of_text(PLACE(value, field));
    case FIELD_OBJECT:
        return codec_encode(field->fields, PLACE(value, field));
    case FIELD_LIST:
        return encode_list(field, value);
    }
    abort();
}

static void encode_into(cJSON *object, const Field *table, const void *value)
{
    for (const Field *field = table; field->path; field++) {
        if (field->optional && is_empty(field, value))
            continue;
        if (*field->path)
            json_put(object, field->path, encode_field(field, value));
        else
            encode_into(object, field->fields, PLACE(value, field));
    }
}

cJSON *codec_encode(const Field *table, const void *value)
{
    cJSON *object = cJSON_CreateObject();
    encode_into(object, table, value);
    return object;
}

static bool field_equal(const Field *field, const void *a, const void *b)
{
    if (field->type == FIELD_TEXT || field->type == FIELD_NAME || field->type == FIELD_LABELS)
        return streq(PLACE(a, field), PLACE(b, field));
    if (field->type == FIELD_OBJECT)
        return codec_equal(field->fields, PLACE(a, field), PLACE(b, field));
    if (field->type != FIELD_LIST)
        return memcmp(PLACE(a, field), PLACE(b, field), field->size) == 0;
    bool equal = LIST_COUNT(a, field) == LIST_COUNT(b, field);
    for (size_t i = 0; equal && i < LIST_COUNT(a, field); i++)
        equal = codec_equal(field->fields, LIST_ITEM(a, field, i), LIST_ITEM(b, field, i));
    return equal;
}

bool codec_equal(const Field *table, const void *a, const void *b)
{
    for (const Field *field = table; field->path; field++)
        if (!field_equal(field, a, b))
            return false;
    return true;
}

void codec_unshare(const Field *table, void *copy)
{
    for (const Field *field = table; field->path; field++) {
        if (field->type == FIELD_OBJECT)
            codec_unshare(field->fields, PLACE(copy, field));
        if (field->type != FIELD_LIST)
            continue;
        size_t size = LIST_COUNT(copy, field) * field->size;
        VALUE(char *, copy, field) = size ? memcpy(xmalloc(size), VALUE(char *, copy, field), size) : NULL;
        for (size_t i = 0; i < LIST_COUNT(copy, field); i++)
            codec_unshare(field->fields, LIST_ITEM(copy, field, i));
    }
}

void codec_free(const Field *table, void *value)
{
    for (const Field *field = table; field->path; field++) {
        if (field->type == FIELD_OBJECT)
            codec_free(field->fields, PLACE(value, field));
        if (field->type != FIELD_LIST)
            continue;
        for (size_t i = 0; i < LIST_COUNT(value, field); i++)
            codec_free(field->fields, LIST_ITEM(value, field, i));
        free(TAKE(VALUE(char *, value, field)));
        LIST_COUNT(value, field) = 0;
    }
}
