#include "cli/audit/loops.h"

#include "common/base/text.h"

typedef struct {
    size_t tally;
    char name[];
} User;

typedef struct {
    int64_t time;
    uint32_t request;
    bool deleted, counts;
    User *user, *acted_as;
    char *pod; /* of a deletion, or NULL */
} Change;

typedef struct {
    WorkloadRef workload;
    Change *changes;
    size_t count, capacity;
} PodHistory;

typedef struct {
    Map histories, users;
} Part;

static void history_free(void *value)
{
    PodHistory *history = value;
    for (size_t i = 0; i < history->count; i++)
        free(history->changes[i].pod);
    free(history->changes);
    free(history);
}

static User *user_named(Part *part, const char *name)
{
    User *user = map_get(&part->users, name);
    if (!user) {
        map_put(&part->users, name, user = xcalloc(1, sizeof *user + strlen(name) + 1));
        memcpy(user->name, name, strlen(name) + 1);
    }
    return user;
}

static void note_change(void *user, const AuditChange *change)
{
    Part *part = user;
    const WorkloadRef *workload = &change->workload;
    autofree char *key = xformat("%d/%s/%s", workload->kind, workload->namespace, workload->name);
    PodHistory *history = map_get(&part->histories, key);
    if (!history) {
        map_put(&part->histories, key, history = NEW(PodHistory));
        history->workload = *workload;
    }
    if (history->count == history->capacity) {
        history->capacity = 2 * history->capacity + 2;
        history->changes = xrealloc(history->changes, history->capacity, sizeof(Change));
    }
    history->changes[history->count++] =
        (Change){.time = change->time,
                 .request = change->request,
                 .deleted = change->deleted,
                 .counts = false,
                 .user = user_named(part, change->user),
                 .acted_as = user_named(part, change->acted_as),
                 .pod = change->deleted && *change->pod ? xstrdup(change->pod) : NULL};
}

static int in_order(const void *left, const void *right)
{
    const Change *a = left, *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return a->deleted != b->deleted ? b->deleted - a->deleted
                                    : (a->request > b->request) - (a->request < b->request);
}

/* Among the changes that count, the last by the user who made most. One delete by hand does not take the
 * blame. */
static const Change *typical(const Change *from, const Change *to, bool deleted)
{
    const Change *best = NULL;
    for (const Change *change = from; change < to; change++)
        change->user->tally = 0;
    for (const Change *change = from; change < to; change++) {
        if (!change->counts || change->deleted != deleted)
            continue;
        change->user->tally++;
        if (!best || change->user->tally >= best->user->tally)
            best = change;
    }
    return best;
}

static void add_loop(cJSON *loops, const WorkloadRef *workload, const Streak *streak, const Change *from,
                     const Change *to)
{
    if (!streak->looping)
        return;
    const Change *creation = typical(from, to, false), *deletion = typical(from, to, true);
    const char *pod = deletion && deletion->pod ? deletion->pod : "";
    cJSON *loop = json_append_object(loops);
    json_put_text(loop, "kind", WORKLOAD_KINDS[workload->kind]);
    json_put_text(loop, "namespace", workload->namespace);
    json_put_text(loop, "name", workload->name);
    json_put_int(loop, "recreations", (int64_t)streak->count);
    json_put_int(loop, "periodMillis", streak_period(streak));
    json_put_text(loop, "firstSeen", timestamp_text(streak->first_at).text);
    json_put_text(loop, "lastSeen", timestamp_text(streak->last_at).text);
    json_put_nonempty(loop, "creator", creation ? creation->user->name : "");
    json_put_nonempty(loop, "deleter", deletion ? deletion->user->name : "");
    json_put_nonempty(loop, "creatorAs", creation ? creation->acted_as->name : "");
    json_put_nonempty(loop, "deleterAs", deletion ? deletion->acted_as->name : "");
    json_put_nonempty(loop, "deleterPod", pod);
    json_put_flag(loop, "selfDelete", deletion && pod_appears_to_belong(workload, deletion->user->name, pod));
}

/* Two creations in a row have a deletion between them, even if it was of a whole collection or is in a log
 * that we were not given. Of several deletions in a row, the first did it. */
static void find_in_history(PodHistory *history, const LoopRule *rule, cJSON *loops)
{
    Change *end = history->changes + history->count, *start = history->changes, *deletion = NULL;
    Streak streak = {0};
    qsort(history->changes, history->count, sizeof(Change), in_order);
    for (Change *change = history->changes; change < end; change++) {
        bool first = change == history->changes;
        if (!first && in_order(change - 1, change) == 0)
            continue; /* from logs that overlap */
        if (change->deleted) {
            deletion = deletion ? deletion : change;
            continue;
        }
        Change *cause = TAKE(deletion);
        if (first || (cause && change->time - cause->time > rule->window))
            continue;
        if (streak_is_over(&streak, rule, change->time)) {
            add_loop(loops, &history->workload, &streak, start, change);
            start = cause ? cause : change;
        }
        streak_add(&streak, rule, change->time);
        change->counts = true;
        if (cause)
            cause->counts = true;
    }
    add_loop(loops, &history->workload, &streak, start, end);
}

int audit_find_loops(Spool *spool, const LoopRule *rule, cJSON *loops, Error *error)
{
    int r = 0;
    for (size_t i = 0; i < SPOOL_PARTS && r == 0; i++) {
        Part part = {0};
        r = spool_replay(spool, i, note_change, &part, error);
        MAP_EACH (PodHistory, history, &part.histories)
            find_in_history(history, rule, loops);
        map_clear(&part.histories, history_free);
        map_clear(&part.users, free);
    }
    return r;
}
