/* lifeboat nodes */
#include "cli/cluster.h"
#include "cli/commands.h"
#include "cli/leadership.h"
#include "cli/output.h"
#include "cli/report_sections.h"
#include "common/api/report.h"
#include "common/kube/list.h"

/* Each report is turned into a row or into JSON as it arrives, so that none has to be kept. */
typedef struct {
    const Options *options;
    cJSON *json; /* an array */
    Table table;
    size_t count;
    bool any_bad;
} Listing;

static void listing_free(Listing *listing)
{
    table_free(&listing->table);
}

static bool is_bad(const ReportVerdict *verdict)
{
    return streq(verdict->state, NODE_STATE_NAMES[NODE_LOST]) ||
           streq(verdict->state, NODE_STATE_NAMES[NODE_RECOVERING]);
}

static const char *agent_of(const NodeReport *report)
{
    if (!report->status.sequence)
        return "none";
    if (report->status.stopping)
        return "stopped";
    return report_agent_is_silent(report) ? "silent" : report->status.sensor;
}

static const char *kubelet_of(const NodeReport *report)
{
    return report->status.sequence ? KUBELET_STATE_NAMES[report->status.kubelet.state] : "";
}

/* A routine wait is the least of the holds. */
static const char *more_telling(const char *hold, const char *other)
{
    return !*hold || (*other && hold_is_routine(TERM(HOLDS, hold))) ? other : hold;
}

static const char *main_hold(const ReportSpec *spec)
{
    const char *hold = "";
    for (size_t i = 0; i < spec->pod_count; i++)
        hold = more_telling(hold, spec->pods[i].hold.name);
    hold = more_telling(hold, spec->verdict.hold.name);
    for (size_t i = 0; i < spec->stranded_count; i++)
        hold = more_telling(hold, spec->stranded[i].hold.name);
    for (size_t i = 0; i < spec->pending_stop_count; i++)
        hold = more_telling(hold, spec->pending_stops[i].hold.name);
    return hold;
}

static void add_row(Table *table, const NodeReport *report)
{
    const ReportVerdict *verdict = &report->spec.verdict;
    table_cell(table, "%s", report->name);
    table_cell(table, "%s", verdict->state);
    table_tone(table, is_bad(verdict) ? TONE_BAD : TONE_PLAIN);
    table_cell(table, "%s", verdict->loss.name);
    table_cell(table, "%s", kubelet_of(report));
    table_cell(table, "%s", agent_of(report));
    table_cell(table, "%s", time_ago(report->status.time).text);
    table_cell(table, "%zu", report->spec.pod_count);
    table_cell(table, "%s", main_hold(&report->spec));
}

static void print_node(const NodeReport *report)
{
    const ReportVerdict *verdict = &report->spec.verdict;
    const ReportStatus *status = &report->status;
    Table table = {.columns = 2};
    table_fact(&table, "Node", report->name, "");
    table_fact(&table, "Verdict", verdict->state, verdict->loss.message);
    table_fact(&table, "Held", verdict->hold.name, verdict->hold.message);
    table_fact(&table, "Kubelet", kubelet_of(report), status->kubelet.evidence);
    table_fact(&table, "Last exit", time_ago(status->kubelet.last_exit.time).text,
               status->kubelet.last_exit.summary);
    add_runtime_fact(&table, &status->runtime);
    add_repair_fact(&table, &status->repair);
    table_fact(&table, "Agent", agent_of(report), status->sensor_problem);
    table_fact(&table, "Last beat", time_ago(status->time).text, "");
    table_fact(&table, "Shutdown", status->shutting_down ? "announced" : "", "");
    table_print(&table);
    print_stranded_pods(report->spec.stranded, report->spec.stranded_count);
    print_protected_pods(report->spec.pods, report->spec.pod_count);
    print_pending_stops(report->spec.pending_stops, report->spec.pending_stop_count);
    print_stops("Pods that the agent was ordered to stop", status->stops, status->stop_count);
    print_teardowns(status->teardowns, status->teardown_count);
    print_endings(status->endings, status->ending_count);
    print_hook_results(status->hooks, status->hook_count);
}

static void add_node(void *user, const cJSON *object)
{
    Listing *listing = user;
    AUTO(report_free) NodeReport report;
    report_read(object, &report);
    listing->count++;
    listing->any_bad |= is_bad(&report.spec.verdict);
    if (listing->options->json)
        cJSON_AddItemToArray(listing->json, report_flatten(object));
    else if (listing->options->operand_count)
        print_node(&report);
    else
        add_row(&listing->table, &report);
}

static ExitCode run_nodes(const Options *options)
{
    AUTO(kube_free_pointer) Kube *kube = NULL;
    const char *name = options->operand_count ? options->operands[0] : NULL;
    if (name && !is_object_name(name))
        return fail_with(EXIT_USAGE, "\"%s\" is not the name of a node", name);
    ExitCode code = connect_to_cluster(options, &kube);
    if (code)
        return code;

    autojson cJSON *result = cJSON_CreateObject();
    autofree char *selector = name ? xformat("metadata.name=%s", name) : NULL;
    AUTO(listing_free) Listing listing = {.options = options, .json = json_put_array(result, "nodes")};
    KubeReply reply;
    table_header(&listing.table, "NODE\tVERDICT\tREASON\tKUBELET\tAGENT\tLAST BEAT\tPROTECTED\tHELD");
    if (!kube_list(kube, &(KubeQuery){.path = REPORTS_PATH, .field_selector = selector, .whole = true},
                   add_node, &listing, &reply))
        return fail_with(EXIT_COULD_NOT_ASK, "%s",
                         reply.status == 404 ? "the cluster has no NodeReports; is Lifeboat installed?"
                                             : reply.error.text);
    cJSON *shown = name && listing.json->child ? listing.json->child : result;
    listing.any_bad |= leadership_tell(kube, "these verdicts", shown);
    if (name && !listing.count)
        return fail_with(EXIT_BAD_NEWS, "there is no NodeReport for a node named %s", name);

    if (options->json)
        print_json(shown);
    else if (!name)
        table_print(&listing.table);
    return listing.any_bad ? EXIT_BAD_NEWS : EXIT_FINE;
}

const Command COMMAND_NODES = {
    .name = "nodes",
    .operands = "[NODE]",
    .summary = "Show each node's verdict, or everything about one node",
    .details = "Needs only the API, so it works while a kubelet is down.\n"
               "Exits 1 if a node is lost, or no controller is at work.\n",
    .examples = "lifeboat nodes\nlifeboat nodes worker-1\nlifeboat nodes -o json\n",
    .flags = TAKES_CLUSTER | TAKES(OUTPUT),
    .max_operands = 1,
    .run = run_nodes,
};
