#include "controller/incident/core/incidents.h"

#include "common/base/text.h"

enum {
    MAX_INCIDENTS = 1000,
    MAX_OF_A_NODE = 10,
    WRITE_BURST = 10
};
#define KEEP_FOR MINUTES(30 * 24 * 60)
#define PRUNE_EVERY MINUTES(60)
#define WRITE_GAP 200
#define REWRITE_AFTER SECONDS(1)
/* For one that cannot be stored. */
#define GIVE_UP_AFTER MINUTES(60)

typedef struct {
    Story story;
    bool exists; /* in the API */
    Millis written_at;
} OpenIncident;

typedef struct {
    int64_t start, end;
    bool final;
    const char *name;
    char node[];
} Summary;

static void open_free(void *value)
{
    if (value)
        incident_free(&((OpenIncident *)value)->story.incident);
    free(value);
}

void ledger_free(Ledger *ledger)
{
    map_clear(&ledger->open, open_free);
    map_clear(&ledger->stored, free);
}

/* The name of the node's incident that is not final, or NULL. */
static const char *current_of(const Ledger *ledger, const char *node)
{
    MAP_EACH (const OpenIncident, open, &ledger->open)
        if (!open->story.incident.final && streq(open->story.incident.node, node))
            return open_cursor.key;
    return NULL;
}

/* A new leader may have begun a story of its own before its watch told of the last one's. */
static void take_over(Ledger *ledger, const char *name, Incident *stored, Millis now)
{
    const char *rival_name = current_of(ledger, stored->node);
    OpenIncident *rival = rival_name ? map_get(&ledger->open, rival_name) : NULL, *open = NEW(OpenIncident);
    *open = (OpenIncident){story_take_over(stored, now), true, LONG_AGO};
    if (rival && !rival->exists && rival->written_at == LONG_AGO && !open->story.incident.end) {
        story_absorb(&open->story, &rival->story);
        open_free(map_remove(&ledger->open, rival_name));
    }
    map_put(&ledger->open, name, open);
}

void ledger_note_stored(Ledger *ledger, const cJSON *object, bool leading, Millis now)
{
    const char *name = json_text(object, "metadata.name");
    AUTO(incident_free) Incident incident;
    incident_read(object, &incident);
    Summary *summary = xcalloc(1, sizeof *summary + strlen(incident.node) + 1);
    *summary =
        (Summary){.start = incident.start, .end = MAX(incident.end, incident.start), .final = incident.final};
    memcpy(summary->node, incident.node, strlen(incident.node) + 1);
    ledger->prune_at = !map_get(&ledger->stored, name) || incident.final ? LONG_AGO : ledger->prune_at;
    free(map_remove(&ledger->stored, name));
    map_put(&ledger->stored, name, summary);

    if (incident.final || !leading)
        open_free(map_remove(&ledger->open, name));
    if (!incident.final && !map_get(&ledger->open, name))
        take_over(ledger, name, &incident, now);
}

void ledger_forget_stored(Ledger *ledger, const char *name, bool leading)
{
    free(map_remove(&ledger->stored, name));
    if (!leading)
        open_free(map_remove(&ledger->open, name));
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

static void follow(const Ledger *ledger, Story *story, const Cluster *cluster, Map *taken, Instant at)
{
    if (!taken->head)
        MAP_EACH (const OpenIncident, open, &ledger->open)
            story_claim_replacements(&open->story, taken);
    story_follow(story, cluster, taken, at);
}

static void begin_if_lost(Ledger *ledger, const Cluster *cluster, const Node *node, Instant at)
{
    if (!node || !node->exists || !node->verdict.loss)
        return;
    const char *current = current_of(ledger, node->name);
    OpenIncident *open = current ? map_get(&ledger->open, current) : NULL;
    if (open && !open->story.incident.end)
        return;
    if (open)
        story_finish(&open->story, at.wall);
    autofree char *name = name_for(node->name, at.wall);
    if (map_get(&ledger->open, name) || map_get(&ledger->stored, name) ||
        map_count(&ledger->open) >= MAX_INCIDENTS)
        return;
    Map taken = {0};
    map_put(&ledger->open, name, open = NEW(OpenIncident));
    *open = (OpenIncident){story_begin(node, at), false, LONG_AGO};
    story_follow(&open->story, cluster, &taken, at);
    map_clear(&taken, NULL);
}

void ledger_step(Ledger *ledger, const Cluster *cluster, Instant at)
{
    Map taken = {0};
    MAP_EACH (OpenIncident, open, &ledger->open) {
        if (!open->story.incident.final)
            follow(ledger, &open->story, cluster, &taken, at);
        else if (at.now > open->story.ended_at + GIVE_UP_AFTER)
            open_free(map_remove(&ledger->open, open_cursor.key));
    }
    map_clear(&taken, NULL);
    MAP_EACH (const Node, node, &cluster->nodes)
        begin_if_lost(ledger, cluster, node, at);
}

/* A step can explain a loss before the ledger's own step has seen it. */
void ledger_hear(Ledger *ledger, const Cluster *cluster, const Notice *notice, Instant at)
{
    const Pod *pod = map_get(&cluster->pods, notice->pod_uid);
    begin_if_lost(ledger, cluster,
                  map_get(&cluster->nodes, pod                           ? pod->facts.node
                                           : streq(notice->kind, "Node") ? notice->name
                                                                         : ""),
                  at);
    MAP_EACH (OpenIncident, open, &ledger->open)
        if (!open->story.incident.final && story_hear(&open->story, notice, at.wall))
            return;
}

static int newest_first(const void *left, const void *right)
{
    const Summary *a = *(const Summary *const *)left, *b = *(const Summary *const *)right;
    return (a->start < b->start) - (a->start > b->start);
}

/* One that is not final always stays. A node that flaps pushes out only its own. */
static const char *find_surplus(const Ledger *ledger, int64_t wall_time)
{
    autofree Summary **sorted = xcalloc(map_count(&ledger->stored) + 1, sizeof(Summary *));
    size_t count = 0;
    MAP_EACH (Summary, summary, &ledger->stored) {
        summary->name = summary_cursor.key;
        sorted[count++] = summary;
    }
    qsort(sorted, count, sizeof(Summary *), newest_first);
    for (size_t i = 0; i < count; i++) {
        size_t newer = 0;
        for (size_t j = 0; j < i && newer < MAX_OF_A_NODE; j++)
            newer += streq(sorted[j]->node, sorted[i]->node);
        if (sorted[i]->final &&
            (newer >= MAX_OF_A_NODE || i >= MAX_INCIDENTS || wall_time - sorted[i]->end > KEEP_FOR))
            return sorted[i]->name;
    }
    return NULL;
}

static bool next_store(Ledger *ledger, bool hurry, Millis now, LedgerWrite *out)
{
    OpenIncident *first = NULL;
    MAP_EACH (OpenIncident, open, &ledger->open)
        if (open->story.changed && (hurry || now >= open->written_at + REWRITE_AFTER) &&
            (!first || open->written_at < first->written_at)) {
            first = open;
            COPY(ledger->writing, open_cursor.key);
        }
    if (!first)
        return false;
    first->story.changed = false;
    first->written_at = now;
    *out = first->exists ? (LedgerWrite){"PATCH", JSON_PATCH, xformat(INCIDENTS_PATH "/%s", ledger->writing),
                                         incident_patch(&first->story.incident)}
                         : (LedgerWrite){"POST", NULL, xstrdup(INCIDENTS_PATH),
                                         incident_create_body(ledger->writing, &first->story.incident)};
    return true;
}

static bool next_deletion(Ledger *ledger, Instant at, LedgerWrite *out)
{
    if (at.now < ledger->prune_at)
        return false;
    const char *name = find_surplus(ledger, at.wall);
    if (!name) {
        ledger->prune_at = at.now + PRUNE_EVERY;
        return false;
    }
    COPY(ledger->writing, name);
    *out = (LedgerWrite){.method = "DELETE", .path = xformat(INCIDENTS_PATH "/%s", name)};
    return true;
}

bool ledger_next_write(Ledger *ledger, bool hurry, Instant at, LedgerWrite *out)
{
    if (*ledger->writing || at.now < ledger->retry_at ||
        !(hurry || pace_allows(&ledger->pace, WRITE_GAP, WRITE_BURST, at.now)))
        return false;
    /* A write that keeps failing takes turns with the deletions, which may be what it needs. */
    bool deleting = !hurry && ledger->failures % 2 && next_deletion(ledger, at, out);
    if (!deleting && !next_store(ledger, hurry, at.now, out) && (hurry || !next_deletion(ledger, at, out)))
        return false;
    pace_count(&ledger->pace, WRITE_GAP, at.now);
    return true;
}

void ledger_write_free(LedgerWrite *write)
{
    free(write->path);
    cJSON_Delete(write->body);
}

bool ledger_note_written(Ledger *ledger, const char *method, int status, Millis now)
{
    OpenIncident *open = map_get(&ledger->open, ledger->writing);
    bool stored = status >= 200 && status < 300, creating = streq(method, "POST");
    bool understood = stored || status == (creating ? 409 : 404);
    if (open && understood)
        open->exists = stored || creating;
    if (open)
        open->story.changed |= !stored;
    if (understood && streq(method, "DELETE"))
        free(map_remove(&ledger->stored, ledger->writing));
    ledger->failures = understood ? 0 : ledger->failures + 1;
    ledger->retry_at = understood ? LONG_AGO : now + backoff(ledger->failures, SECONDS(1), SECONDS(15));
    *ledger->writing = '\0';
    return understood;
}
