#include "controller/pause/expiry.h"

#include "common/io/log.h"
#include "controller/pause/core/countdown.h"

struct PauseExpiry {
    Controller *controller;
    KubeCall *call;
    char node[NAME_SIZE];
    ThrottledWarning warning;
};

static void on_written(void *user, KubeReply *reply)
{
    PauseExpiry *keeper = user;
    bool of_node = *keeper->node;
    keeper->call = NULL;
    if (!kube_ok(reply)) {
        if (reply->status != 409 && reply->status != 404)
            warn_throttled(&keeper->warning, "ending a pause on time", reply->error.text);
        return;
    }
    warning_over(&keeper->warning, "ending a pause on time");
    if (!is_paused(reply->body))
        recorder_event(keeper->controller->recorder,
                       &(Subject){.api_version = "v1",
                                  .kind = of_node ? "Node" : "Namespace",
                                  .name = of_node ? keeper->node : LIFEBOAT_NAMESPACE,
                                  .uid = json_text(reply->body, "metadata.uid")},
                       false, "PauseEnded", "The pause of %s has run out",
                       of_node ? "this node" : "all nodes");
}

void pause_expiry_step(PauseExpiry *keeper, Millis now)
{
    Controller *controller = keeper->controller;
    if (!controller->cluster.leading || controller->settings.rules.dry_run)
        return;
    MAP_EACH (Countdown, countdown, &controller->countdowns) {
        autojson cJSON *patch = keeper->call ? NULL : countdown_patch(countdown, now);
        if (!patch)
            continue;
        autofree char *path = pause_path(countdown_cursor.key);
        COPY(keeper->node, countdown_cursor.key);
        keeper->call = kube_send(
            controller->kube,
            &(KubeRequest){.method = "PATCH", .path = path, .body = patch, .content_type = MERGE_PATCH},
            on_written, keeper);
    }
}

PauseExpiry *pause_expiry_new(Controller *controller)
{
    PauseExpiry *keeper = NEW(PauseExpiry);
    keeper->controller = controller;
    return keeper;
}

void pause_expiry_free(PauseExpiry *keeper)
{
    if (keeper)
        kube_cancel(keeper->call);
    free(keeper);
}
