/* Labels, and the selectors that match them. */
#pragma once

#include "common/base/buf.h"
#include "common/base/json.h"

/* "key\0value\0key\0value\0\0" in one allocation: a fifth of the size of their tree. The caller frees it. */
char *labels_pack(const cJSON *object);

/* Whether a member of an object is a valid key with a valid value. */
bool is_label(const cJSON *member);

size_t labels_size(const char *packed);

/* NULL if the label is not set. `packed` may be NULL. */
const char *labels_get(const char *packed, const char *key);
bool labels_have(const char *packed, const char *key, const char *value);

/* Every member of `wanted` is there, as for a nodeSelector or matchLabels. */
bool labels_include(const char *packed, const cJSON *wanted);

/* Whether a value, or NULL for none, meets a {operator, values} requirement. An unknown operator is never
 * met. */
bool requirement_holds(const cJSON *requirement, const char *value);

/* Appends a LabelSelector in the form that the query parameter labelSelector takes. */
void selector_text(const cJSON *selector, Buf *out);

/* A LabelSelector: matchLabels and matchExpressions. An empty one matches everything, and NULL nothing. */
bool selector_matches(const cJSON *selector, const char *packed);
