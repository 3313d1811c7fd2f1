#include "controller/preflight/core/room.h"

#include "common/api/labels.h"
#include "common/base/text.h"
#include "controller/model/core/placement.h"
#include "controller/preflight/core/node_space.h"
#include "controller/preflight/core/topology.h"

/* After that, a teardown that is stuck no longer keeps others from moving (safety rule 11). */
#define RESERVED_FOR MINUTES(2)

enum {
    MAX_CANDIDATES = 50,
    MAX_RULES = 16, /* each is a list of pods */
};

typedef struct {
    char text[NAME_SIZE];
} NodeName;

typedef enum {
    COUNTING, /* for rules[next_rule - 1] */
    READING_DRIVERS,
    READING_NODE,
    LISTING_NODE,
} Stage;

struct RoomSearch {
    const Cluster *cluster;
    cJSON *pod, *placement;
    PodFacts facts;
    VolumeNeeds needs;
    const Sharers *sharers;
    uint64_t turn;
    Stage stage;
    TopologyRule *rules;
    size_t rule_count, next_rule;
    NodeName *candidates;
    size_t candidate_count, tried;
    NodeSpace space;
    cJSON *drivers;    /* of the candidate's CSINode, or NULL */
    cJSON *rejections; /* how many nodes, by reason */
    Buf path, selector;
};

RoomSearch *room_search_new(const Cluster *cluster, cJSON *pod, const VolumeNeeds *needs, uint64_t turn)
{
    RoomSearch *search = NEW(RoomSearch);
    *search = (RoomSearch){.cluster = cluster,
                           .pod = pod,
                           .needs = needs ? *needs : (VolumeNeeds){0},
                           .turn = turn,
                           .rejections = cJSON_CreateObject()};
    pod_facts_read(pod, &search->facts);
    search->placement = pod_placement(&search->facts);
    search->rules = topology_rules(pod, search->placement, &search->rule_count);
    return search;
}

void room_search_free(RoomSearch *search)
{
    if (!search)
        return;
    for (size_t i = 0; i < search->rule_count; i++)
        topology_rule_free(&search->rules[i]);
    free(search->rules);
    free(search->candidates);
    node_space_free(&search->space);
    pod_facts_free(&search->facts);
    cJSON_Delete(search->pod);
    cJSON_Delete(search->placement);
    cJSON_Delete(search->rejections);
    cJSON_Delete(search->drivers);
    buf_free(&search->path);
    buf_free(&search->selector);
    free(search);
}

static void reject(RoomSearch *search, const char *reason, size_t nodes)
{
    cJSON *count = cJSON_GetObjectItemCaseSensitive(search->rejections, reason);
    if (count)
        cJSON_SetNumberValue(count, count->valuedouble + (double)nodes);
    else
        cJSON_AddNumberToObject(search->rejections, reason, (double)nodes);
}

static const char *why_no_candidate(const RoomSearch *search, const Node *node)
{
    static const char *const broken[] = {[TOPOLOGY_AFFINITY] = "its pod affinity is not met",
                                         [TOPOLOGY_ANTI_AFFINITY] = "its pod anti-affinity forbids it",
                                         [TOPOLOGY_SPREAD] = "its topology spread forbids it"};
    if (!node_takes_pods(search->cluster, node))
        return "not healthy, or cordoned";
    if (!pod_fits_node(search->placement, node->name, &node->facts))
        return "its selectors or tolerations do not match";
    JSON_EACH (placement, search->needs.placements, "")
        if (!pod_selects_node(placement, node->name, &node->facts))
            return "its volumes cannot be reached from there";
    for (size_t i = 0; i < search->rule_count; i++)
        if (!topology_allows(&search->rules[i], &search->facts, node))
            return broken[search->rules[i].kind];
    return NULL;
}

static void find_candidates(RoomSearch *search)
{
    for (size_t i = 0; i < search->rule_count; i++)
        topology_finish(&search->rules[i], search->cluster);
    MAP_EACH (const Node, node, &search->cluster->nodes) {
        const char *reason = node->exists ? why_no_candidate(search, node) : NULL;
        if (reason) {
            reject(search, reason, 1);
        } else if (node->exists) {
            NodeName *name = APPEND(search->candidates, search->candidate_count);
            COPY(name->text, node->name);
        }
    }
}

static const char *candidate(const RoomSearch *search)
{
    return search->candidates[(search->turn * MAX_CANDIDATES + search->tried) % search->candidate_count].text;
}

static bool list_for_rule(RoomSearch *search, KubeStep *out)
{
    const cJSON *term = search->rules[search->next_rule++].term;
    if (term_leaves_namespace(term))
        buf_printf(&search->path, "/api/v1/pods");
    else
        buf_printf(&search->path, "/api/v1/namespaces/%s/pods", search->facts.ref.namespace);
    selector_text(json_at(term, "labelSelector"), &search->selector);
    out->list = (KubeQuery){.path = search->path.data, .label_selector = search->selector.data};
    return true;
}

/* When the first of the pods that share its volumes took its turn, or NEVER. */
static Millis follows_since(const Cluster *cluster, const Pod *pod)
{
    Millis since = NEVER;
    for (size_t i = 0; pod->preflight && i < pod->preflight->sharers.companion_count; i++) {
        const Pod *companion = map_get(&cluster->pods, pod->preflight->sharers.companions[i]);
        since = companion ? MIN(since, companion->turn_since) : since;
    }
    return since;
}

/* A pod that we have interrupted is replaced only later, on any node. */
static bool needs_room_later(const RoomSearch *search, const Pod *pod)
{
    bool awaited = pod->done == POD_MARK ||
                   (pod->deleted_gracefully && !owner_kind(owner_of(&pod->facts))->replaces_terminating &&
                    !pod->facts.of_catalog);
    Millis since = awaited                  ? pod->done_at
                   : pod->facts.terminating ? pod->turn_since
                                            : follows_since(search->cluster, pod);
    return since != NEVER && search->cluster->contact_at < since + RESERVED_FOR &&
           !streq(pod->facts.ref.uid, search->facts.ref.uid);
}

/* `field` is where each entry of the list has its name. */
static int64_t volumes_of_driver(const cJSON *list, const char *field, const char *driver)
{
    autofree char *prefix = xformat("kubernetes.io/csi/%s^", driver);
    int64_t count = 0;
    JSON_EACH (entry, list, "")
        count += after_prefix(json_text(entry, field), prefix) != NULL;
    return count;
}

static bool is_at_attach_limit(const RoomSearch *search, const cJSON *node, const char *driver)
{
    int64_t count = MAX(volumes_of_driver(json_at(node, "status.volumesAttached"), "name", driver),
                        volumes_of_driver(json_at(node, "status.volumesInUse"), "", driver));
    JSON_EACH (own, search->needs.drivers, "")
        count += streq(json_text(own, ""), driver);
    EACH_POD_UNDER_REVIEW (pod, search->cluster)
        for (size_t i = 0;
             pod->preflight && needs_room_later(search, pod) && i < pod->preflight->volume_count; i++)
            count += streq(pod->preflight->volumes[i].driver, driver);
    return count > json_int(json_find(search->drivers, "name", driver), "allocatable.count", INT32_MAX);
}

static bool list_node(RoomSearch *search, const cJSON *node, KubeStep *out)
{
    node_space_free(&search->space);
    node_space_begin(&search->space, search->pod, &search->facts, node);
    EACH_POD_UNDER_REVIEW (pod, search->cluster)
        if (needs_room_later(search, pod))
            node_space_reserve(&search->space, &pod->facts);
    JSON_EACH (driver, search->needs.drivers, "")
        if (is_at_attach_limit(search, node, json_text(driver, "")))
            COPY(search->space.lack, "it can attach no more volumes");
    search->stage = LISTING_NODE;
    buf_printf(&search->selector, "spec.nodeName=%s", candidate(search));
    out->list =
        (KubeQuery){.path = "/api/v1/pods", .field_selector = search->selector.data, .from_cache = true};
    return true;
}

static void give_up(RoomSearch *search, Preflight *result)
{
    autobuf Buf text = {0};
    if (search->tried < search->candidate_count)
        reject(search, "not tried this time", search->candidate_count - search->tried);
    JSON_EACH (count, search->rejections, "")
        buf_printf(&text, "%s%s: %s", text.length ? "; " : "",
                   count_text((size_t)count->valueint, "node").text, count->string);
    FORMAT(result->problem, "no node could run its replacement (%s)", buf_text(&text));
}

static bool read_candidate(RoomSearch *search, Stage stage, KubeStep *out)
{
    search->stage = stage;
    buf_printf(&search->path, "%s/%s",
               stage == READING_NODE ? "/api/v1/nodes" : "/apis/storage.k8s.io/v1/csinodes",
               candidate(search));
    out->request = (KubeRequest){.path = search->path.data};
    return true;
}

static bool take_drivers(RoomSearch *search, const cJSON *csi_node)
{
    cJSON_Delete(search->drivers);
    search->drivers = json_copy(json_at(csi_node, "spec.drivers"));
    JSON_EACH (driver, search->needs.drivers, "")
        if (!json_find(search->drivers, "name", json_text(driver, "")))
            return false;
    return true;
}

bool room_search_next(RoomSearch *search, const KubeReply *last, KubeStep *out, Preflight *result)
{
    search->sharers = &result->sharers;
    buf_free(&search->path);
    buf_free(&search->selector);
    if (search->rule_count > MAX_RULES) {
        result->failed = true;
        FORMAT(result->problem, "it has over %d required affinity terms and spread constraints", MAX_RULES);
        return false;
    }
    if (search->next_rule < search->rule_count)
        return list_for_rule(search, out);
    if (search->stage == READING_NODE)
        return list_node(search, last->body, out);
    if (search->stage == READING_DRIVERS && take_drivers(search, last->body))
        return read_candidate(search, READING_NODE, out);
    if (search->stage == COUNTING) {
        find_candidates(search);
    } else {
        const char *lack = search->stage == READING_DRIVERS ? "its CSI driver is not registered there"
                                                            : node_space_lack(&search->space);
        result->has_room = !lack;
        if (!lack) {
            COPY(result->room_on, candidate(search));
            return false;
        }
        reject(search, lack, 1);
        search->tried++;
    }
    if (search->tried == MIN(search->candidate_count, MAX_CANDIDATES)) {
        give_up(search, result);
        return false;
    }
    return read_candidate(search, json_first(search->needs.drivers, "") ? READING_DRIVERS : READING_NODE,
                          out);
}

static bool is_companion(const RoomSearch *search, const cJSON *pod)
{
    for (size_t i = 0; i < search->sharers->companion_count; i++)
        if (streq(search->sharers->companions[i], json_text(pod, "metadata.uid")))
            return true;
    return false;
}

void room_search_listed(RoomSearch *search, const cJSON *pod)
{
    if (pod_is_finished(pod) || streq(json_text(pod, "metadata.uid"), search->facts.ref.uid))
        return;
    if (search->stage == COUNTING)
        topology_count(&search->rules[search->next_rule - 1], search->cluster, &search->facts, pod,
                       is_companion(search, pod));
    else
        node_space_note_pod(&search->space, pod);
}
