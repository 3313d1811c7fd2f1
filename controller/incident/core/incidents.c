#include "controller/incident/core/incidents.h"

#include "common/base/text.h"
#include "controller/incident/core/pod_outcomes.h"

enum {
    MAX_INCIDENTS = 1000,
    MAX_OF_A_NODE = 10,
    WRITE_BURST = 10
};
#define KEEP_FOR MINUTES(30 * 24 * 60)
#define PRUNE_EVERY MINUTES(60)
#define WRITE_GAP 200
#define INQUIRY_GAP 200
#define REWRITE_AFTER SECONDS(1)
/* For one that cannot be stored. */
#define GIVE_UP_AFTER MINUTES(60)

typedef struct {
    TrackedIncident tracked;
    bool exists; /* in the API */
    Millis written_at;
} OpenIncident;

typedef struct {
    int64_t start, end;
    bool over;
    const char *name;
    char node[];
} Summary;

static void open_free(void *value)
{
    if (value)
        incident_free(&((OpenIncident *)value)->tracked.incident);
    free(value);
}

void incidents_free(Incidents *incidents)
{
    map_clear(&incidents->open, open_free);
    map_clear(&incidents->stored, free);
}

/* The name of the node's incident that is not over, or NULL. */
static const char *current_of(const Incidents *incidents, const char *node)
{
    MAP_EACH (const OpenIncident, open, &incidents->open)
        if (!incident_is_over(&open->tracked.incident) && streq(open->tracked.incident.node, node))
            return open_cursor.key;
    return NULL;
}

/* A new leader may have begun an incident of its own before its watch told of the last one's. */
static void take_over(Incidents *incidents, const char *name, Incident *stored, Millis now)
{
    const char *rival_name = current_of(incidents, stored->node);
    OpenIncident *rival = rival_name ? map_get(&incidents->open, rival_name) : NULL,
                 *open = NEW(OpenIncident);
    *open = (OpenIncident){tracked_take_over(stored, now), true, LONG_AGO};
    if (rival && !rival->exists && rival->written_at == LONG_AGO &&
        incident_awaits_node(&open->tracked.incident)) {
        tracked_absorb(&open->tracked, &rival->tracked);
        open_free(map_remove(&incidents->open, rival_name));
    }
    map_put(&incidents->open, name, open);
}

void incidents_note_stored(Incidents *incidents, const cJSON *object, bool leading, Millis now)
{
    const char *name = json_text(object, "metadata.name");
    AUTO(incident_free) Incident incident;
    incident_read(object, &incident);
    bool over = incident_is_over(&incident);
    Summary *summary = xcalloc(1, sizeof *summary + strlen(incident.node) + 1);
    *summary = (Summary){.start = incident.start, .end = MAX(incident.end, incident.start), .over = over};
    memcpy(summary->node, incident.node, strlen(incident.node) + 1);
    incidents->prune_at = !map_get(&incidents->stored, name) || over ? LONG_AGO : incidents->prune_at;
    free(map_remove(&incidents->stored, name));
    map_put(&incidents->stored, name, summary);

    if (over || !leading)
        open_free(map_remove(&incidents->open, name));
    if (!over && !map_get(&incidents->open, name))
        take_over(incidents, name, &incident, now);
}

void incidents_forget_stored(Incidents *incidents, const char *name, bool leading)
{
    free(map_remove(&incidents->stored, name));
    if (!leading)
        open_free(map_remove(&incidents->open, name));
}

/* NODE-20260301-120005 */
static char *name_for(const char *node, int64_t wall_time)
{
    ShortText stamp = timestamp_text(wall_time);
    const char *t = stamp.text;
    int length = (int)MIN(strlen(node), 200);
    while (node[length - 1] == '.' || node[length - 1] == '-')
        length--;
    return xformat("%.*s-%.4s%.2s%.2s-%.2s%.2s%.2s", length, node, t, t + 5, t + 8, t + 11, t + 14, t + 17);
}

static void claim_all(const Incidents *incidents, Claims *claims)
{
    MAP_EACH (const OpenIncident, open, &incidents->open)
        for (size_t i = 0; !open->tracked.incident.final && i < open->tracked.incident.pod_count; i++)
            claims_add(claims, &open->tracked.incident.pods[i]);
}

static void begin_if_lost(Incidents *incidents, const Cluster *cluster, const Node *node, Instant at)
{
    if (!node || !node_is_known(node) || !node->verdict.loss)
        return;
    const char *current = current_of(incidents, node->name);
    OpenIncident *open = current ? map_get(&incidents->open, current) : NULL;
    if (open && incident_awaits_node(&open->tracked.incident))
        return;
    if (open)
        tracked_cut_short(&open->tracked, at.wall);
    autofree char *name = name_for(node->name, at.wall);
    if (map_get(&incidents->open, name) || map_get(&incidents->stored, name) ||
        map_count(&incidents->open) >= MAX_INCIDENTS)
        return;
    AUTO(claims_free) Claims claims = {0};
    claim_all(incidents, &claims);
    map_put(&incidents->open, name, open = NEW(OpenIncident));
    *open = (OpenIncident){tracked_begin(node, at), false, LONG_AGO};
    tracked_follow(&open->tracked, cluster, &claims, at);
}

void incidents_step(Incidents *incidents, const Cluster *cluster, Instant at)
{
    /* First, so that a node's earlier incident sees nothing of its next loss. */
    MAP_EACH (const Node, node, &cluster->nodes)
        begin_if_lost(incidents, cluster, node, at);
    AUTO(claims_free) Claims claims = {0};
    claim_all(incidents, &claims);
    MAP_EACH (OpenIncident, open, &incidents->open) {
        if (!incident_is_over(&open->tracked.incident)) {
            tracked_follow(&open->tracked, cluster, &claims, at);
            tracked_follow_holds(&open->tracked, cluster, at.wall);
        } else if (at.now > open->tracked.ended_at + GIVE_UP_AFTER) {
            open_free(map_remove(&incidents->open, open_cursor.key));
        }
    }
}

/* A step can explain a loss before the incidents' own step has seen it. */
void incidents_hear(Incidents *incidents, const Cluster *cluster, const Notice *notice, Instant at)
{
    const Pod *pod = map_get(&cluster->pods, notice->pod_uid);
    begin_if_lost(incidents, cluster,
                  map_get(&cluster->nodes, pod                           ? pod->facts.node
                                           : streq(notice->kind, "Node") ? notice->name
                                                                         : ""),
                  at);
    MAP_EACH (OpenIncident, open, &incidents->open)
        if (!incident_is_over(&open->tracked.incident) &&
            tracked_hear(&open->tracked, cluster, notice, at.wall))
            return;
}

typedef struct {
    const char *name;
    TrackedIncident *tracked;
    IncidentPod *record; /* NULL for the node's unprotected pods */
    Millis due_at;
} Question;

static void weigh_questions(Question *first, const char *name, TrackedIncident *tracked)
{
    Incident *incident = &tracked->incident;
    if (incident_awaits_node(incident) && !incident->unprotected_listed && tracked->list_at < first->due_at)
        *first = (Question){.name = name, .tracked = tracked, .due_at = tracked->list_at};
    for (size_t i = 0; i < incident->pod_count; i++) {
        Millis due_at = incident->pods[i].memory.ask_at;
        if (due_at && due_at < first->due_at)
            *first =
                (Question){.name = name, .tracked = tracked, .record = &incident->pods[i], .due_at = due_at};
    }
}

/* Safety rule 11: however many nodes and pods are lost, the API server gets one inquiry at a time. */
Inquiry *incidents_next_inquiry(Incidents *incidents, const Cluster *cluster, Millis now)
{
    Question first = {.due_at = now + 1};
    if (now < incidents->inquire_at)
        return NULL;
    incidents->inquire_at = now + INQUIRY_GAP;
    MAP_EACH (OpenIncident, open, &incidents->open)
        if (!incident_is_over(&open->tracked.incident))
            weigh_questions(&first, open_cursor.key, &open->tracked);
    return first.tracked ? inquiry_new(cluster, first.name, first.tracked->incident.node, first.record)
                         : NULL;
}

void incidents_note_inquiry(Incidents *incidents, const Inquiry *inquiry, Instant at)
{
    const Findings *found = inquiry_findings(inquiry);
    OpenIncident *open = map_get(&incidents->open, found->incident);
    incidents->inquire_at = at.now + INQUIRY_GAP;
    if (!open || incident_is_over(&open->tracked.incident))
        return;
    TrackedIncident *tracked = &open->tracked;
    if (!*found->pod_uid)
        tracked->list_at = at.now + backoff(++tracked->lists, SECONDS(2), MINUTES(5));
    tracked->changed |= pod_outcomes_learn(&tracked->incident, found, at);
}

static int newest_first(const void *left, const void *right)
{
    const Summary *a = *(const Summary *const *)left, *b = *(const Summary *const *)right;
    return (a->start < b->start) - (a->start > b->start);
}

/* One that is not over always stays. A node that flaps pushes out only its own. */
static const char *find_surplus(const Incidents *incidents, int64_t wall_time)
{
    autofree Summary **sorted = xcalloc(map_count(&incidents->stored) + 1, sizeof(Summary *));
    size_t count = 0;
    MAP_EACH (Summary, summary, &incidents->stored) {
        summary->name = summary_cursor.key;
        sorted[count++] = summary;
    }
    qsort(sorted, count, sizeof(Summary *), newest_first);
    for (size_t i = 0; i < count; i++) {
        size_t newer = 0;
        for (size_t j = 0; j < i && newer < MAX_OF_A_NODE; j++)
            newer += streq(sorted[j]->node, sorted[i]->node);
        if (sorted[i]->over &&
            (newer >= MAX_OF_A_NODE || i >= MAX_INCIDENTS || wall_time - sorted[i]->end > KEEP_FOR))
            return sorted[i]->name;
    }
    return NULL;
}

static bool next_store(Incidents *incidents, bool hurry, Millis now, IncidentWrite *out)
{
    OpenIncident *first = NULL;
    MAP_EACH (OpenIncident, open, &incidents->open)
        if (open->tracked.changed && (hurry || now >= open->written_at + REWRITE_AFTER) &&
            (!first || open->written_at < first->written_at)) {
            first = open;
            COPY(incidents->writing, open_cursor.key);
        }
    if (!first)
        return false;
    first->tracked.changed = false;
    first->written_at = now;
    *out = first->exists
               ? (IncidentWrite){"PATCH", JSON_PATCH, xformat(INCIDENTS_PATH "/%s", incidents->writing),
                                 incident_patch(&first->tracked.incident)}
               : (IncidentWrite){"POST", NULL, xstrdup(INCIDENTS_PATH),
                                 incident_create_body(incidents->writing, &first->tracked.incident)};
    return true;
}

static bool next_deletion(Incidents *incidents, Instant at, IncidentWrite *out)
{
    if (at.now < incidents->prune_at)
        return false;
    const char *name = find_surplus(incidents, at.wall);
    if (!name) {
        incidents->prune_at = at.now + PRUNE_EVERY;
        return false;
    }
    COPY(incidents->writing, name);
    *out = (IncidentWrite){.method = "DELETE", .path = xformat(INCIDENTS_PATH "/%s", name)};
    return true;
}

bool incidents_next_write(Incidents *incidents, bool hurry, Instant at, IncidentWrite *out)
{
    if (*incidents->writing || at.now < incidents->retry_at ||
        !(hurry || pace_allows(&incidents->pace, WRITE_GAP, WRITE_BURST, at.now)))
        return false;
    /* A write that keeps failing takes turns with the deletions, which may be what it needs. */
    bool deleting = !hurry && incidents->failures % 2 && next_deletion(incidents, at, out);
    if (!deleting && !next_store(incidents, hurry, at.now, out) &&
        (hurry || !next_deletion(incidents, at, out)))
        return false;
    pace_count(&incidents->pace, WRITE_GAP, at.now);
    return true;
}

void incident_write_free(IncidentWrite *write)
{
    free(write->path);
    cJSON_Delete(write->body);
}

bool incidents_note_written(Incidents *incidents, const char *method, int status, Millis now)
{
    OpenIncident *open = map_get(&incidents->open, incidents->writing);
    bool stored = status >= 200 && status < 300, creating = streq(method, "POST");
    bool understood = stored || status == (creating ? 409 : 404);
    if (open && understood)
        open->exists = stored || creating;
    if (open)
        open->tracked.changed |= !stored;
    if (understood && streq(method, "DELETE"))
        free(map_remove(&incidents->stored, incidents->writing));
    incidents->failures = understood ? 0 : incidents->failures + 1;
    incidents->retry_at = understood ? LONG_AGO : now + backoff(incidents->failures, SECONDS(1), SECONDS(15));
    *incidents->writing = '\0';
    return understood;
}
