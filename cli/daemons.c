/* The commands that run a daemon. */
#include "agent/agent.h"
#include "cli/commands.h"
#include "controller/controller.h"

static ExitCode run_agent(const Options *options)
{
    const char *const *flag = options->flag;
    AgentOptions chosen = {.kubeconfig = flag[FLAG_KUBECONFIG],
                           .context = flag[FLAG_CONTEXT],
                           .config = flag[FLAG_CONFIG],
                           .node_name = flag[FLAG_NODE_NAME],
                           .socket = flag[FLAG_SOCKET]};
    Error error;
    return agent_run(&chosen, &error) < 0 ? fail_with(EXIT_USAGE, "%s", error.text) : EXIT_FINE;
}

const Command COMMAND_AGENT = {
    .name = "agent",
    .operands = "",
    .summary = "Run a node's agent",
    .details = "Watches the kubelet and reports to the API. On RHCOS and kubeadm nodes it needs no flag and "
               "no config.\n",
    .examples =
        "lifeboat agent\nlifeboat agent --kubeconfig /etc/kubernetes/kubelet.conf --node-name worker-1\n",
    .flags = TAKES_SIGN_IN | TAKES(CONFIG) | TAKES(NODE_NAME) | TAKES(SOCKET),
    .run = run_agent,
};

static ExitCode run_controller(const Options *options)
{
    const char *const *flag = options->flag;
    ControllerOptions chosen = {.kubeconfig = flag[FLAG_KUBECONFIG],
                                .context = flag[FLAG_CONTEXT],
                                .config = flag[FLAG_CONFIG],
                                .dry_run = flag[FLAG_DRY_RUN]};
    Error error;
    return controller_run(&chosen, &error) < 0 ? fail_with(EXIT_USAGE, "%s", error.text) : EXIT_FINE;
}

const Command COMMAND_CONTROLLER = {
    .name = "controller",
    .operands = "",
    .summary = "Run the cluster's controller",
    .details = "Taints lost nodes and moves their protected pods. Run two: they elect a leader.\n",
    .examples = "lifeboat controller\nlifeboat controller --kubeconfig ~/.kube/config --dry-run\n",
    .flags = TAKES_SIGN_IN | TAKES(CONFIG) | TAKES(DRY_RUN),
    .run = run_controller,
};
