#include "controller/failover/core/node/heartbeat_cap.h"

/* Sharing out looks at every pod, and each change costs a write. */
#define SHARE_AGAIN_AFTER SECONDS(10)

/* Added to the turn of an ordinary pod, so that it comes after every turn of the others. */
#define SECOND_RANK ((int64_t)1 << 32)

typedef struct {
    Node *node;
    int64_t turn;
    size_t place; /* decides a tie */
} Claim;

static int by_turn(const void *left, const void *right)
{
    const Claim *a = left, *b = right;
    return a->turn != b->turn ? (a->turn < b->turn ? -1 : 1) : (a->place > b->place) - (a->place < b->place);
}

/* `turns` counts, for each namespace, the nodes that it has claimed in this pod's rank. */
static int64_t *next_turn(Map turns[2], const Pod *pod)
{
    bool ordinary = pod->eligibility.protection == PROTECTION_OPTED_IN;
    int64_t *turn = map_get(&turns[ordinary], pod->facts.ref.namespace);
    if (!turn) {
        map_put(&turns[ordinary], pod->facts.ref.namespace, turn = NEW(int64_t));
        *turn = ordinary ? SECOND_RANK : 0;
    }
    return turn;
}

/* A node uses up the earliest turn that any of its pods has. */
static int64_t take_turn(const Cluster *cluster, Map turns[2], const Node *node)
{
    int64_t none = INT64_MAX - 1, *earliest = &none;
    EACH_POD_BY (pod, &cluster->indexes, BY_NODE, node->name) {
        int64_t *turn = pod->eligibility.protection ? next_turn(turns, pod) : &none;
        earliest = *turn < *earliest ? turn : earliest;
    }
    return (*earliest)++;
}

/* Nodes that have the fast heartbeat claim first, so that they keep it where that is fair. */
static void share_out(const Cluster *cluster, size_t wanting, size_t limit)
{
    autofree Claim *claims = xcalloc(wanting, sizeof *claims);
    Map turns[2] = {0};
    size_t count = 0;
    for (int is_fast = 1; is_fast >= 0; is_fast--)
        MAP_EACH (Node, node, &cluster->nodes)
            if (node->protected_count && (node->spec->period == cluster->rules->fast_heartbeat) == is_fast) {
                claims[count] = (Claim){node, take_turn(cluster, turns, node), count};
                count++;
            }
    qsort(claims, count, sizeof *claims, by_turn);
    for (size_t i = 0; i < count; i++)
        claims[i].node->fast_granted = i < limit;
    map_clear(&turns[0], free);
    map_clear(&turns[1], free);
}

void heartbeats_share_out(Cluster *cluster, Millis now)
{
    const Rules *rules = cluster->rules;
    size_t wanting = 0, limit = (size_t)(rules->fast_heartbeats_per_second * rules->fast_heartbeat / 1000);
    MAP_EACH (const Node, node, &cluster->nodes)
        wanting += node->protected_count > 0;
    cluster->capped_nodes = wanting > limit ? wanting - limit : 0;

    MAP_EACH (Node, node, &cluster->nodes)
        node->fast_granted = node->protected_count && (node->fast_granted || !cluster->capped_nodes);
    if (cluster->capped_nodes && cluster->grants_outdated && now >= cluster->granted_at + SHARE_AGAIN_AFTER) {
        share_out(cluster, wanting, limit);
        cluster->granted_at = now;
        cluster->grants_outdated = false;
    }
}
