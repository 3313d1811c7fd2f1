/* lifeboat loops */
#include "cli/audit/loops.h"
#include "cli/audit/file.h"
#include "cli/cluster.h"
#include "cli/commands.h"
#include "cli/leadership.h"
#include "cli/output.h"
#include "controller/settings.h"

static int by_workload(const void *a, const void *b)
{
    static const char *const keys[] = {"namespace", "name", "kind", "firstSeen"};
    int order = 0;
    for (size_t i = 0; i < COUNT(keys) && !order; i++)
        order = strcmp(json_text(*(cJSON *const *)a, keys[i]), json_text(*(cJSON *const *)b, keys[i]));
    return order;
}

static void sort_loops(cJSON *loops)
{
    size_t count = (size_t)cJSON_GetArraySize(loops);
    autofree void **items = xcalloc(count, sizeof(void *));
    for (size_t i = 0; i < count; i++)
        items[i] = cJSON_DetachItemFromArray(loops, 0);
    qsort(items, count, sizeof(void *), by_workload);
    for (size_t i = 0; i < count; i++)
        cJSON_AddItemToArray(loops, items[i]);
}

static bool is_wanted(const Options *options, const char *namespace)
{
    return !options->flag[FLAG_NAMESPACE] || streq(options->flag[FLAG_NAMESPACE], namespace);
}

static void add_author(Table *table, const char *user, const char *acted_as)
{
    table_cell(table, "%s%s%s%s", user, *acted_as ? " (as " : "", acted_as, *acted_as ? ")" : "");
}

static void add_common_cells(Table *table, const cJSON *loop)
{
    table_cell(table, "%s", json_text(loop, "namespace"));
    table_cell(table, "%s/%s", json_text(loop, "kind"), json_text(loop, "name"));
    table_cell(table, "%lld", (long long)json_int(loop, "recreations", 0));
    table_cell(table, "%s", duration_text(json_int(loop, "periodMillis", 0)).text);
    add_author(table, json_text(loop, "creator"), json_text(loop, "creatorAs"));
}

static void print_live(const cJSON *loops)
{
    Table table = {0};
    table_header(&table, "NAMESPACE\tWORKLOAD\tRECREATED\tPERIOD\tCREATOR\tLAST\tSTATE");
    JSON_EACH (loop, loops, "") {
        add_common_cells(&table, loop);
        int64_t seen_at;
        table_cell(&table, "%s",
                   time_ago(timestamp_parse(json_text(loop, "lastSeen"), &seen_at) == 0 ? seen_at : 0).text);
        table_cell(&table, "%s", json_flag(loop, "ongoing") ? "Ongoing" : "Ended");
        table_tone(&table, json_flag(loop, "ongoing") ? TONE_BAD : TONE_PLAIN);
    }
    table_print(&table);
    print_line("%s", "");
    print_line("Only the audit log knows who deletes them: lifeboat loops --audit-log FILE");
}

static ExitCode ask_cluster(const Options *options)
{
    AUTO(kube_free_pointer) Kube *kube = NULL;
    KubeReply reply;
    ExitCode code = connect_to_cluster(options, &kube);
    if (code)
        return code;
    autojson cJSON *object = kube_get(kube, LOOPS_PATH, &reply);
    if (!object)
        return fail_with(EXIT_COULD_NOT_ASK, "%s%s", reply.error.text,
                         reply.status == 404 ? "; is Lifeboat installed? --audit-log works without it" : "");
    const char *text = json_at(object, "data.loops") ? json_text(object, "data.loops") : "{}";
    autojson cJSON *stored = json_parse(text, strlen(text));
    if (!cJSON_IsObject(stored))
        return fail_with(EXIT_COULD_NOT_ASK,
                         "the key loops of ConfigMap lifeboat/lifeboat-loops is not a JSON object");

    autojson cJSON *report = cJSON_CreateObject();
    cJSON *loops = json_put_array(report, "loops");
    JSON_EACH (entry, stored, "") {
        int64_t ends_at;
        if (!is_wanted(options, json_text(entry, "namespace")))
            continue;
        cJSON *loop = json_copy(entry);
        bool ongoing = timestamp_parse(json_text(loop, "endsAt"), &ends_at) == 0 && wall_clock() < ends_at;
        json_put_flag(loop, "ongoing", ongoing);
        cJSON_AddItemToArray(loops, loop);
        code = ongoing ? EXIT_BAD_NEWS : code;
    }
    sort_loops(loops);
    bool unwatched = leadership_tell(kube, "this list", report);
    if (options->json)
        print_json(report);
    else if (loops->child)
        print_live(loops);
    else
        print_line(unwatched ? "No controller is looking for recreate loops."
                             : "The controller has seen no recreate loops.");
    return unwatched ? EXIT_BAD_NEWS : code;
}

static void print_audited(const cJSON *loops)
{
    Table table = {0};
    table_header(&table, "NAMESPACE\tWORKLOAD\tRECREATED\tPERIOD\tCREATOR\tDELETER\tLAST");
    JSON_EACH (loop, loops, "") {
        add_common_cells(&table, loop);
        add_author(&table, json_text(loop, "deleter"), json_text(loop, "deleterAs"));
        table_cell(&table, "%.19sZ", json_text(loop, "lastSeen"));
    }
    table_print(&table);
    print_line("%s", "");
    JSON_EACH (loop, loops, "")
        if (json_flag(loop, "selfDelete"))
            print_line("%s %s/%s deletes itself: the deleting pod %s appears, by its name, to belong to it.",
                       json_text(loop, "kind"), json_text(loop, "namespace"), json_text(loop, "name"),
                       json_text(loop, "deleterPod"));
}

typedef struct {
    const Options *options;
    Spool *spool;
} Sink;

static int keep_change(void *user, const AuditChange *change, Error *error)
{
    const Sink *sink = user;
    return is_wanted(sink->options, change->workload.namespace) ? spool_add(sink->spool, change, error) : 0;
}

static ExitCode read_logs(const Options *options)
{
    AUTO(controller_settings_free) ControllerSettings settings = {0};
    AUTO(spool_free) Spool spool = {0};
    AuditReader reader = {.changed = keep_change, .user = &(Sink){options, &spool}};
    autojson cJSON *report = cJSON_CreateObject();
    cJSON *loops = json_put_array(report, "loops");
    Error error;
    int r = controller_settings_load(options->flag[FLAG_CONFIG], &settings, &error);
    for (size_t i = 0; i < options->operand_count && r >= 0; i++)
        r = audit_read_file(&reader, options->operands[i], &error);
    if (r < 0 || (r = audit_find_loops(&spool, &settings.loop_rule, loops, &error)) < 0)
        return fail_with(r == -EIO ? EXIT_COULD_NOT_ASK : EXIT_USAGE, "%s", error.text);

    sort_loops(loops);
    json_put_int(report, "records", (int64_t)reader.records);
    json_put_int(report, "brokenLines", (int64_t)reader.broken);
    if (options->json) {
        print_json(report);
    } else {
        if (loops->child)
            print_audited(loops);
        print_line("Recreate loops: %d. Records read: %llu. Broken lines skipped: %llu.",
                   cJSON_GetArraySize(loops), (unsigned long long)reader.records,
                   (unsigned long long)reader.broken);
    }
    return loops->child ? EXIT_BAD_NEWS : EXIT_FINE;
}

static ExitCode run(const Options *options)
{
    if (options->flag[FLAG_AUDIT_LOG])
        return read_logs(options);
    if (options->operand_count)
        return fail_with(EXIT_USAGE, "to read \"%s\" as an audit log, put --audit-log before it",
                         options->operands[0]);
    if (options->flag[FLAG_CONFIG])
        return fail_with(EXIT_USAGE, "--config applies only with --audit-log");
    return ask_cluster(options);
}

const Command COMMAND_LOOPS = {
    .name = "loops",
    .operands = "[--audit-log FILE...]",
    .summary = "List workloads that are deleted and recreated over and over",
    .details =
        "Lists the loops that the controller has seen. Exits 1 if one is going on, or no controller is at "
        "work.\n"
        "With --audit-log it needs no cluster, also names who deletes, and exits 1 if it finds a loop.\n"
        "Logs may be plain or gzip and in any order, or exports of GKE, AKS or EKS; - is standard input.\n"
        "--config takes loopThreshold and loopWindow from a controller's config file.\n",
    .examples =
        "lifeboat loops\nlifeboat loops --audit-log audit.log audit-*.log.gz\n"
        "oc adm node-logs --role=master --path=kube-apiserver/audit.log | lifeboat loops --audit-log -\n",
    .flags = TAKES_CLUSTER | TAKES_TABLE | TAKES(AUDIT_LOG) | TAKES(CONFIG),
    .max_operands = SIZE_MAX,
    .run = run,
};
