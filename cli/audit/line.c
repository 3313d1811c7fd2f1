#include "cli/audit/line.h"

#include "cli/audit/managed.h"
#include "common/base/text.h"

#include <ctype.h>

#define POD_NAME_KEY "authentication.kubernetes.io/pod-name"
#define MAX_PREFIX 512

static const char *closing_quote(const char *text, const char *end)
{
    for (const char *quote = text; (quote = memchr(quote, '"', (size_t)(end - quote))); quote++) {
        const char *escapes = quote;
        while (escapes > text && escapes[-1] == '\\')
            escapes--;
        if ((quote - escapes) % 2 == 0)
            return quote;
    }
    return NULL;
}

/* Building a tree of every line is several times slower than this, and almost no line matters. So this only
 * checks that the text is one object whose strings and brackets close, and finds its verb. Returns the start
 * of that, or NULL. */
static const char *skim(const char *text, const char *end)
{
    const char *verb = NULL;
    bool verb_follows = false;
    size_t depth = 0;
    for (const char *c = text; c < end; c++) {
        if (*c == '"') {
            const char *string = c + 1;
            if (!(c = closing_quote(string, end)))
                return NULL;
            verb = verb_follows ? string : verb;
            verb_follows = !verb && depth == 1 && c - string == 4 && memcmp(string, "verb", 4) == 0;
        } else if (*c == '{' || *c == '[') {
            depth++;
        } else if ((*c == '}' || *c == ']') && --depth == 0) {
            return c + 1 == end && *c == '}' ? verb : NULL;
        }
    }
    return NULL;
}

static bool is_verb(const char *verb, const char *end, const char *quoted)
{
    return (size_t)(end - verb) >= strlen(quoted) && memcmp(verb, quoted, strlen(quoted)) == 0;
}

static bool may_matter(const char *text, const char *verb, const char *end)
{
    size_t length = (size_t)(end - text);
    if (!is_verb(verb, end, "create\"") && !is_verb(verb, end, "delete\"") &&
        !(is_verb(verb, end, "patch\"") && memmem(text, length, "201", 3)))
        return false;
    for (WorkloadKind kind = 0; kind < WORKLOAD_KIND_COUNT; kind++)
        if (memmem(text, length, WORKLOAD_RESOURCES[kind], strlen(WORKLOAD_RESOURCES[kind])))
            return true;
    return false;
}

static bool took_effect(const cJSON *record)
{
    const char *uri = json_text(record, "requestURI");
    int64_t code = json_int(record, "responseStatus.code", 0);
    bool dry_run =
        strstr(uri, "?dryRun=") || strstr(uri, "&dryRun=") || json_first(record, "requestObject.dryRun");
    if (dry_run || !streq(json_text(record, "stage"), "ResponseComplete"))
        return false;
    /* A server-side apply is a patch, and answers 201 when it creates. */
    return streq(json_text(record, "verb"), "patch") ? code == 201 : code >= 200 && code < 300;
}

static AuditLine read_change(const cJSON *record, AuditChange *out)
{
    const cJSON *object = json_at(record, "objectRef"), *user = json_at(record, "user");
    const char *name = json_text(object, "name"), *namespace = json_text(object, "namespace");
    const char *group = json_text(object, "apiGroup"), *time = json_text(record, "requestReceivedTimestamp");
    int kind = LOOKUP(WORKLOAD_RESOURCES, json_text(object, "resource"), -1);
    /* An object with a generated name is logged without one, and cannot loop under one name. */
    if (kind < 0 || !streq(group, "apps") || *json_text(object, "subresource") || !*name)
        return AUDIT_OTHER;
    if (json_at(record, "responseStatus.code") && json_int(record, "responseStatus.code", -1) < 0)
        return AUDIT_BROKEN;
    if (!took_effect(record))
        return AUDIT_OTHER;
    *out = (AuditChange){.workload.kind = kind,
                         .deleted = streq(json_text(record, "verb"), "delete"),
                         .request = text_hash(json_text(record, "auditID"))};
    if (!is_object_name(name) || !is_object_name(namespace) || strlen(namespace) >= LABEL_SIZE ||
        timestamp_parse(*time ? time : json_text(record, "stageTimestamp"), &out->time) < 0)
        return AUDIT_BROKEN;
    COPY(out->workload.namespace, namespace);
    COPY(out->workload.name, name);
    COPY(out->user, json_text(user, "username"));
    COPY(out->acted_as, json_text(record, "impersonatedUser.username"));
    COPY(out->pod, json_text(json_first(json_member(json_at(user, "extra"), POD_NAME_KEY), ""), ""));
    return AUDIT_CHANGE;
}

static AuditLine read_record(const cJSON *record, AuditChange *out)
{
    static const char *const verbs[] = {"create", "delete", "patch"};
    if (!json_at(record, "verb"))
        return AUDIT_BROKEN;
    return LOOKUP(verbs, json_text(record, "verb"), -1) < 0 ? AUDIT_OTHER : read_change(record, out);
}

static AuditLine read_exported(const char *text, const char *end, AuditChange *out)
{
    autojson cJSON *entry = json_parse(text, (size_t)(end - text)), *record = managed_unwrap(entry);
    return record ? read_record(record, out) : managed_is_other_log(entry) ? AUDIT_BLANK : AUDIT_BROKEN;
}

AuditLine audit_parse_line(const char *line, size_t length, AuditChange *out)
{
    while (length > 0 && isspace((unsigned char)line[length - 1]))
        length--;
    if (length == 0)
        return AUDIT_BLANK;
    const char *end = line + length, *text = memchr(line, '{', MIN(length, MAX_PREFIX));
    const char *verb = text ? skim(text, end) : NULL;
    if (!verb)
        return text ? read_exported(text, end, out) : AUDIT_BROKEN;
    if (!may_matter(text, verb, end))
        return AUDIT_OTHER;
    autojson cJSON *record = json_parse(text, (size_t)(end - text));
    return record ? read_change(record, out) : AUDIT_BROKEN;
}

/* Kubernetes makes its suffixes from these, so that they spell no words. */
#define GENERATED "bcdfghjklmnpqrstvwxz2456789"
#define SUFFIX_LENGTH 5
#define MAX_HASH_LENGTH 10
#define MAX_GENERATED_NAME 63

/* `stem` is the pod's name without its random suffix: NAME- or NAME-HASH-, cut off at 58 characters. */
static bool stem_fits(const char *stem, bool cut, const char *name, bool hashed)
{
    autofree char *prefix = xformat("%s-", name);
    const char *rest = after_prefix(stem, prefix);
    if (!rest)
        return cut && after_prefix(prefix, stem);
    size_t hash = strspn(rest, GENERATED);
    if (!hashed)
        return !*rest;
    return hash <= MAX_HASH_LENGTH && ((hash > 0 && streq(rest + hash, "-")) || (cut && !rest[hash]));
}

bool pod_appears_to_belong(const WorkloadRef *workload, const char *user, const char *pod)
{
    autofree char *account = xformat("system:serviceaccount:%s:", workload->namespace);
    size_t length = strlen(pod);
    if (!after_prefix(user, account))
        return false;
    if (workload->kind == WORKLOAD_STATEFULSET) {
        const char *rest = after_prefix(pod, workload->name);
        return rest && rest[0] == '-' && rest[1] && !rest[1 + strspn(rest + 1, "0123456789")];
    }
    if (length <= SUFFIX_LENGTH || strspn(pod + length - SUFFIX_LENGTH, GENERATED) != SUFFIX_LENGTH)
        return false;
    autofree char *stem = xformat("%.*s", (int)(length - SUFFIX_LENGTH), pod);
    return stem_fits(stem, length == MAX_GENERATED_NAME, workload->name,
                     workload->kind == WORKLOAD_DEPLOYMENT);
}
