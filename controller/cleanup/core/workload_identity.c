#include "controller/cleanup/core/workload_identity.h"

#include "common/api/labels.h"
#include "common/base/text.h"

/* OLM puts PREFIX/PACKAGE.NAMESPACE on all that it installs, cut to the length of a label. */
#define PACKAGE_PREFIX "operators.coreos.com/"
#define OPERATOR_MARK "csv:"
#define ACCOUNT_MARK "account:"
#define APP_MARK "app:"
#define RELEASE_MARK "release:"

static const char *label_of(const cJSON *workload, const char *key)
{
    return json_text(json_member(json_at(workload, "metadata.labels"), key), "");
}

static bool is_of_package(const PolicyTarget *wanted, const cJSON *workload)
{
    autofree char *name = xformat("%s.%s", wanted->package, wanted->namespace);
    int length = (int)strnlen(name, LABEL_SIZE - 1);
    while (length > 0 && strchr("._-", name[length - 1]))
        length--;
    autofree char *key = xformat(PACKAGE_PREFIX "%.*s", length, name);
    return json_member(json_at(workload, "metadata.labels"), key);
}

bool target_selects(const PolicyTarget *target, const cJSON *object)
{
    autojson cJSON *wanted = labels_of_text(target->labels);
    autofree char *labels = labels_pack(json_at(object, "metadata.labels"));
    return labels_include(labels, wanted);
}

Kinship kinship_by_spec(const PolicyTarget *wanted, const cJSON *workload)
{
    if (*wanted->name && streq(wanted->name, json_text(workload, "metadata.name")))
        return KIN_NAMED;
    return (*wanted->labels || *wanted->package) && target_selects(wanted, workload) &&
                   (!*wanted->package || is_of_package(wanted, workload))
               ? KIN_SELECTED
               : KIN_NONE;
}

/* A ClusterServiceVersion is called NAME.VERSION, and its version may begin with a v. */
static int length_without_version(const char *name)
{
    for (const char *dot = name; (dot = strchr(dot, '.')); dot++)
        if (strspn(dot + 1 + (dot[1] == 'v'), "0123456789"))
            return (int)(dot - name);
    return (int)strlen(name);
}

char *identity_of(const cJSON *workload)
{
    Buf out = {0};
    const char *owner = label_of(workload, "olm.owner"), *app = label_of(workload, "app.kubernetes.io/name");
    const char *account = json_text(workload, "spec.template.spec.serviceAccountName");
    if (*owner)
        buf_printf(&out, OPERATOR_MARK "%.*s " RELEASE_MARK "%s ", length_without_version(owner), owner,
                   owner);
    if (*app)
        buf_printf(&out, APP_MARK "%s/%s/%s ", app, label_of(workload, "app.kubernetes.io/instance"),
                   label_of(workload, "app.kubernetes.io/component"));
    if (*account && !streq(account, "default"))
        buf_printf(&out, ACCOUNT_MARK "%s ", account);
    JSON_EACH (label, workload, "metadata.labels") {
        const char *package = label->string ? after_prefix(label->string, PACKAGE_PREFIX) : NULL;
        if (package && out.length + (size_t)2 * LABEL_SIZE < IDENTITY_SIZE)
            buf_printf(&out, "package:%s ", package);
    }
    return buf_take(&out);
}

bool is_of_another_operator(const char *remembered, const cJSON *object)
{
    const char *owner = label_of(object, "olm.owner");
    autofree char *mark = xformat(OPERATOR_MARK "%.*s ", length_without_version(owner), owner);
    return *owner && after_prefix(remembered, OPERATOR_MARK) && !after_prefix(remembered, mark);
}

Kinship kinship_by_identity(const char *remembered, const char *identity)
{
    autofree char *marks = xstrdup(identity), *known = xformat(" %s", remembered);
    Kinship closest = KIN_NONE;
    for (char *rest = marks, *mark; (mark = strsep(&rest, " ")) && *mark;) {
        autofree char *word = xformat(" %s ", mark);
        if (!strstr(known, word))
            continue;
        if (after_prefix(mark, RELEASE_MARK))
            return KIN_RELATED; /* it was installed beside the workload, and not in its place */
        closest =
            MAX(closest, after_prefix(mark, ACCOUNT_MARK) || after_prefix(mark, APP_MARK) ? KIN_RELATED
                                                                                          : KIN_SUCCESSOR);
    }
    return closest;
}

Kinship kinship_of(const PolicyTarget *wanted, const char *remembered, const cJSON *workload)
{
    Kinship by_spec = kinship_by_spec(wanted, workload);
    autofree char *identity = by_spec ? NULL : identity_of(workload);
    return by_spec ? by_spec : kinship_by_identity(remembered, identity);
}
