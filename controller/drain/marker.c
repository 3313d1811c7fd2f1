#include "controller/drain/marker.h"

#include "controller/drain/core/drain_marks.h"

/* A first start may find hundreds of pods, and a failover must not queue behind them. */
#define MAX_UNDER_WAY 4

static const Metric MARKS = {"lifeboat_drain_marks_total", "Attempts to mark a catalog pod.", {"result"}};

struct Marker {
    Controller *controller;
    Map attempts; /* of Attempt, by the pod's UID */
    size_t under_way;
};

typedef struct {
    Marker *marker;
    PodRef pod;
    char version[VERSION_SIZE];
    bool annotates, adopts;
    KubeCall *call;
    unsigned failures;
    Millis retry_at; /* after a mere conflict, a new version of the pod need not wait for it */
} Attempt;

static void on_patched(void *user, KubeReply *reply)
{
    Attempt *attempt = user;
    Controller *controller = attempt->marker->controller;
    Subject subject = {"v1", "Pod", attempt->pod.namespace, attempt->pod.name, attempt->pod.uid};
    bool dry_run = controller->settings.rules.dry_run;
    attempt->call = NULL;
    attempt->marker->under_way--;
    attempt->retry_at = monotonic_clock() + SECONDS(5);
    controller_wake(controller);
    if (reply->status == 404 || reply->status == 409)
        return;
    metric_add(controller->metrics, &MARKS,
               !kube_ok(reply) ? "Failed"
               : dry_run       ? "DryRun"
                               : "Done",
               NULL, 1);
    if (!kube_ok(reply)) {
        if (attempt->failures++ == 0)
            recorder_event(controller->recorder, &subject, true, "DrainMarksFailed",
                           "cannot mark this catalog pod for drains, and will retry: %s", reply->error.text);
        attempt->retry_at =
            monotonic_clock() + reply->retry_after + backoff(attempt->failures, 250, MINUTES(1));
        return;
    }
    /* If the marks did not stay, in a dry run or because a webhook undid them, the patch must not spin. */
    attempt->failures++;
    attempt->retry_at =
        dry_run ? NEVER : monotonic_clock() + backoff(attempt->failures, SECONDS(1), MINUTES(10));
    recorder_event(controller->recorder, &subject, false, "MarkedForDrain",
                   "%s %s%s%s, so that it blocks no drain", dry_run ? "Dry run: would set" : "Set",
                   attempt->annotates ? "safe-to-evict" : "",
                   attempt->annotates && attempt->adopts ? " and " : "",
                   attempt->adopts ? "controller: true on the CatalogSource reference" : "");
}

static void mark(Marker *marker, const PodFacts *pod, Millis now)
{
    Attempt *attempt = map_get(&marker->attempts, pod->ref.uid);
    if (attempt && (attempt->call || (now < attempt->retry_at &&
                                      (attempt->failures || streq(attempt->version, pod->version)))))
        return;
    autojson cJSON *patch = drain_marks_patch(pod, &marker->controller->cluster.catalogs);
    if (!patch)
        return;
    if (!attempt)
        map_put(&marker->attempts, pod->ref.uid, attempt = NEW(Attempt));
    *attempt = (Attempt){marker, pod->ref, .annotates = !pod->eviction_declared,
                         .adopts = !*pod->controller.uid, .failures = attempt->failures};
    COPY(attempt->version, pod->version);
    autofree char *path = xformat("/api/v1/namespaces/%s/pods/%s", pod->ref.namespace, pod->ref.name);
    KubeRequest request = {"PATCH", path, patch, STRATEGIC_PATCH,
                           .dry_run = marker->controller->settings.rules.dry_run};
    attempt->call = kube_send(marker->controller->kube, &request, on_patched, attempt);
    marker->under_way++;
}

void marker_step(Marker *marker, Millis now)
{
    Cluster *cluster = &marker->controller->cluster;
    MAP_EACH (Attempt, attempt, &marker->attempts)
        if (!attempt->call && !map_get(&cluster->pods, attempt->pod.uid))
            free(map_remove(&marker->attempts, attempt->pod.uid));
    if (!marker->controller->settings.mark_catalog_pods || !cluster->leading || cluster->paused ||
        !cluster_can_see(cluster, now))
        return;
    MAP_EACH (const Pod, pod, &cluster->pods)
        if (marker->under_way < MAX_UNDER_WAY)
            mark(marker, &pod->facts, now);
}

Marker *marker_new(Controller *controller)
{
    Marker *marker = NEW(Marker);
    marker->controller = controller;
    return marker;
}

static void attempt_free(void *attempt)
{
    kube_cancel(((Attempt *)attempt)->call);
    free(attempt);
}

void marker_free(Marker *marker)
{
    if (marker)
        map_clear(&marker->attempts, attempt_free);
    free(marker);
}
