#include "agent/sign_in.h"

#include "agent/host/startup.h"
#include "common/base/text.h"
#include "common/io/log.h"
#include "common/kube/whoami.h"

struct SignIn {
    Agent *agent;
    Reporter *reporter;
    Timer retry;
    KubeCall *call;
    bool has_waited;
    Callback *done;
    void *user;
};

static void wait_for(SignIn *sign_in, const char *what, const Error *problem)
{
    if (!sign_in->has_waited)
        log_info("waiting for %s: %s", what, problem->text);
    sign_in->has_waited = true;
    reporter_set_problem(sign_in->reporter, problem);
    timer_after(&sign_in->retry, SECONDS(1));
}

/* Before Kubernetes 1.28 the API server does not know the question. */
static void on_user_name(void *user, KubeReply *reply)
{
    SignIn *sign_in = user;
    Agent *agent = sign_in->agent;
    const char *node = after_prefix(whoami_name(reply), "system:node:");
    sign_in->call = NULL;
    if (!kube_ok(reply) && reply->status != 403 && reply->status != 404) {
        wait_for(sign_in, "the API server to tell this node's name", &reply->error);
        return;
    }
    if (node && is_object_name(node))
        COPY(agent->core.node, node);
    else
        guess_node_name(&kube_config(agent->kube)->certificate, agent->core.node);
    sign_in->done(sign_in->user);
}

/* On a node's first boot the kubelet writes its kubeconfig only later. With an exec plugin, as on EKS, that
 * has no certificate to read the name from, and the host's name need not be the node's. */
static void attempt(void *user)
{
    SignIn *sign_in = user;
    Agent *agent = sign_in->agent;
    Error error;
    const Kubeconfig *config = kube_poll_config(agent->kube, &error);
    if (!config) {
        wait_for(sign_in, "a kubeconfig", &error);
    } else if (*agent->settings.node_name) {
        COPY(agent->core.node, agent->settings.node_name);
        sign_in->done(sign_in->user);
    } else if (config->exec) {
        autojson cJSON *question = whoami_question();
        sign_in->call =
            kube_send(agent->kube, &(KubeRequest){"POST", WHOAMI_PATH, question}, on_user_name, sign_in);
    } else {
        guess_node_name(&config->certificate, agent->core.node);
        sign_in->done(sign_in->user);
    }
}

SignIn *sign_in_new(Agent *agent, Reporter *reporter, Callback *done, void *user)
{
    SignIn *sign_in = NEW(SignIn);
    *sign_in = (SignIn){.agent = agent, .reporter = reporter, .done = done, .user = user};
    timer_init(&sign_in->retry, attempt, sign_in);
    timer_after(&sign_in->retry, 0);
    return sign_in;
}

void sign_in_free(SignIn *sign_in)
{
    if (!sign_in)
        return;
    timer_stop(&sign_in->retry);
    kube_cancel(sign_in->call);
    free(sign_in);
}
