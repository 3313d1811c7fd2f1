#include "controller/traffic/diverter.h"

#include "common/kube/chain.h"
#include "controller/traffic/core/passes.h"

/* Each has one request under way, and failovers need the client's other connections. */
enum {
    MAX_PASSES = 4
};

struct Diverter {
    Controller *controller;
    Map nodes; /* of DivertedNode, by name */
    size_t under_way;
};

typedef struct {
    Diverter *diverter;
    char name[NAME_SIZE];
    PassHistory history;
    PassKind kind;
    Diversion *diversion; /* NULL between passes */
    Chain *chain;
} DivertedNode;

static void end_pass(DivertedNode *diverted)
{
    diverted->diverter->under_way -= diverted->diversion != NULL;
    chain_cancel(TAKE(diverted->chain));
    diversion_free(TAKE(diverted->diversion));
}

static void diverted_free(void *diverted)
{
    end_pass(diverted);
    free(diverted);
}

static void on_done(void *user)
{
    DivertedNode *diverted = user;
    Controller *controller = diverted->diverter->controller;
    Node *node = map_get(&controller->cluster.nodes, diverted->name);
    diverted->chain = NULL;
    if (node)
        pass_ended(&controller->cluster, node, &diverted->history, diverted->kind,
                   diversion_result(diverted->diversion), monotonic_clock());
    end_pass(diverted);
    controller_wake(controller);
}

static void advance(Diverter *diverter, const Node *node, Millis now)
{
    const Cluster *cluster = &diverter->controller->cluster;
    DivertedNode *diverted = map_get(&diverter->nodes, node->name);
    if (!diverted) {
        map_put(&diverter->nodes, node->name, diverted = NEW(DivertedNode));
        diverted->diverter = diverter;
        COPY(diverted->name, node->name);
    }
    if (diverted->diversion || diverter->under_way >= MAX_PASSES ||
        !(diverted->kind = pass_due(cluster, node, &diverted->history, now)))
        return;
    diverter->under_way++;
    diverted->diversion = diversion_new(diverted->kind == PASS_DIVERT ? cluster : NULL, node->name,
                                        &node->facts, wall_clock(), cluster->rules->dry_run);
    diverted->chain = chain_start(diverter->controller->kube, &(ChainSpec){.next = diversion_next,
                                                                           .listed = diversion_listed,
                                                                           .core = diverted->diversion,
                                                                           .done = on_done,
                                                                           .user = diverted});
}

void diverter_step(Diverter *diverter, Millis now)
{
    Cluster *cluster = &diverter->controller->cluster;
    MAP_EACH (DivertedNode, diverted, &diverter->nodes) {
        const Node *node = map_get(&cluster->nodes, diverted->name);
        if (!node || !node->spec->traffic_diverted || !cluster->leading)
            diverted_free(map_remove(&diverter->nodes, diverted->name));
    }
    if (cluster->leading && cluster_can_see(cluster, now))
        MAP_EACH (const Node, node, &cluster->nodes)
            if (node->exists && node->spec->traffic_diverted)
                advance(diverter, node, now);
}

Diverter *diverter_new(Controller *controller)
{
    Diverter *diverter = NEW(Diverter);
    diverter->controller = controller;
    return diverter;
}

void diverter_free(Diverter *diverter)
{
    if (diverter)
        map_clear(&diverter->nodes, diverted_free);
    free(diverter);
}
