#include "cli/yaml_output.h"

#include <yaml.h>

static int add_scalar(yaml_document_t *document, const char *text, yaml_scalar_style_t style)
{
    return yaml_document_add_scalar(document, NULL, (const yaml_char_t *)text, -1, style);
}

/* Every string is quoted, so that none reads as a number, a time or a flag. */
static int add_value(yaml_document_t *document, const cJSON *json)
{
    if (cJSON_IsString(json))
        return add_scalar(document, json->valuestring, YAML_DOUBLE_QUOTED_SCALAR_STYLE);
    if (!cJSON_IsArray(json) && !cJSON_IsObject(json)) {
        autofree char *text = json_print(json);
        return add_scalar(document, text, YAML_PLAIN_SCALAR_STYLE);
    }
    int node = cJSON_IsArray(json) ? yaml_document_add_sequence(document, NULL, YAML_BLOCK_SEQUENCE_STYLE)
                                   : yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE);
    JSON_EACH (child, json, "") {
        int value = add_value(document, child);
        int key = cJSON_IsObject(json) ? add_scalar(document, child->string, YAML_ANY_SCALAR_STYLE) : 0;
        if (key && value)
            yaml_document_append_mapping_pair(document, node, key, value);
        else if (cJSON_IsArray(json) && value)
            yaml_document_append_sequence_item(document, node, value);
    }
    return node;
}

void yaml_write(FILE *out, const cJSON *json)
{
    static bool first = true;
    yaml_emitter_t emitter;
    yaml_document_t document;
    if (!yaml_emitter_initialize(&emitter) ||
        !yaml_document_initialize(&document, NULL, NULL, NULL, first, true))
        abort(); /* out of memory */
    first = false;
    add_value(&document, json);
    yaml_emitter_set_output_file(&emitter, out);
    yaml_emitter_set_unicode(&emitter, true);
    yaml_emitter_set_width(&emitter, -1);
    (void)yaml_emitter_dump(&emitter, &document); /* main tells of a failed write */
    yaml_emitter_delete(&emitter);
}
