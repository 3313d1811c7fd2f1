/* The ground truth of a simulated cluster: the API server with its versions and watches, kubelets, systemd,
 * the scheduler, Services, OLM, the owners of kinds.c, budgets, and a volume with its driver. A pod loses its
 * network with its object. Each process has its own monotonic clock, and wall clocks step. A seed plays one
 * story of scenario.c, unwell.c or stateful.c, and then repairs everything. */
#pragma once

#include "agent/core/step.h"
#include "common/api/request.h"
#include "controller/cleanup/core/pending_action.h"
#include "controller/election/core/election.h"
#include "controller/model/core/effects.h"
#include "tests/sim/network.h"

enum {
    MAX_MACHINES = 6,
    MAX_DRAWN = 6, /* workloads of any seed; a story adds its own */
    MAX_WORKLOADS = 2 * MAX_DRAWN,
    MAX_PODS = 192,
    REPLICAS = 2
};

typedef enum {
    KIND_CROWD, /* a tenant with many pods on one node */
    KIND_CATALOG,
    KIND_OPERATOR, /* OLM's catalog operator, which must not run twice */
    KIND_OPTED_IN,
    KIND_TOLERANT, /* of Lifeboat's taint */
    KIND_PINNED,   /* to a zone */
    KIND_FINALIZED,
    KIND_PAIR,         /* two replicas */
    KIND_BARE,         /* a ReplicaSet without a Deployment */
    KIND_RECREATE,     /* must not run twice */
    KIND_UNPATCHABLE,  /* admission refuses every patch */
    KIND_FIXED_OWNER,  /* admission refuses a patch of its ownerReferences */
    KIND_QUOTA,        /* its namespace has no room for a spare pod */
    KIND_STATEFUL_SET, /* without a volume */
    KIND_QUORUM,       /* the same, with three members */
    KIND_OPERATED,     /* two pods of an owner that Lifeboat does not know */
    KIND_JOB,
    KIND_WITH_VOLUME, /* but it has not opted in with that */
    KIND_IMPOSTOR,    /* has a catalog pod's labels, but not its owner */
    /* Only the stories of stateful.c have the rest. */
    KIND_DATABASE,      /* a StatefulSet that opts in, with the volume of volumes.c */
    KIND_LONE_DATABASE, /* a Deployment that does */
    KIND_COMPANION,     /* names the same claim, and opts in too */
    KIND_BACKUP,        /* names it, and does not */
    KIND_HEAVY,         /* needs as much room as a database */
    KIND_COUNT
} Kind;

typedef enum {
    OWNER_DEPLOYMENT, /* through a ReplicaSet */
    OWNER_REPLICA_SET,
    OWNER_CATALOG_SOURCE,
    OWNER_STATEFUL_SET, /* from here on, a pod may be removed only on proof */
    OWNER_OPERATOR,
    OWNER_JOB,
} SimOwner;

typedef struct {
    const char *name;
    SimOwner owner;
    int more_replicas; /* than one */
    bool recreate, may_have_min_ready, may_have_budget;
    bool stays;       /* Lifeboat may never move it */
    bool names_claim; /* of the volume of volumes.c */
    int cpus;         /* that it requests */
} KindRow;

extern const KindRow KINDS[KIND_COUNT];

typedef struct Machine Machine;
typedef struct SimPod SimPod;

/* From the catalog operator to a catalog. */
typedef struct {
    const SimPod *to, *from; /* `to` is NULL if there is none */
    Millis run;              /* when the operator's process started */
    bool dead;               /* the catalog's process has ended, and its close never arrived */
} Connection;

/* What a Job's controller is told, and has counted. */
typedef struct {
    int backoff_limit, failures;
    bool ignores_disruptions; /* by its podFailurePolicy */
    bool awaits_final_phase;  /* by its podReplacementPolicy */
    bool ended;
} SimJob;

typedef struct Workload {
    char name[32], uid[16];
    Kind kind;
    int zone, replicas;
    const cJSON *template, *selector;
    Millis start_time; /* until a pod is Ready */
    Millis min_ready;  /* from then until it is available */
    bool polled;       /* a catalog */
    bool by_namespace; /* it has no label of its own */
    bool ordered;      /* its podManagementPolicy is OrderedReady */
    bool has_budget;   /* a PodDisruptionBudget */
    int max_unavailable;
    bool retrying, over_quota; /* its owner cannot create a pod just now, and that may be why */
    SimJob job;
    const struct Workload *twin_of; /* if it is a copy of that one, and opts out */
    Millis down_for;                /* in all; half as much while half of its requests fail */
    Connection connection;
    Millis deleted_at;  /* when Lifeboat last deleted one */
    unsigned deletions; /* by Lifeboat, since the leader last changed */
} Workload;

struct SimPod {
    char uid[16], container[16]; /* the latter is its id */
    Workload *workload;
    int slot;         /* its name is the workload's and this, so that names are reused */
    Machine *machine; /* NULL while Pending */
    int64_t version;
    const cJSON *object; /* as the API serves this version */
    bool gone, terminating, forced, finished, started, ready;
    bool succeeded, disrupted; /* its final phase, and the condition DisruptionTarget */
    bool tracked;              /* by its Job's finalizer */
    Millis grace, deletion_grace, placed_at, terminating_since, gone_at;
    Millis ready_since,
        ready_until;        /* its last spell of being Ready and not Terminating; NEVER if it lasts */
    Millis available_until; /* the end of the last earlier spell that outlasted minReadySeconds */

    /* Its labels, annotations and ownerReferences, and what pod_set_metadata reads from them. */
    const cJSON *metadata;
    bool selected;            /* by its owner, and by its Service */
    bool replacing, stopping; /* it has that label of Lifeboat's */
    bool opted_out;
    enum {
        CONTROLLER_NONE,
        CONTROLLER_OWNER,
        CONTROLLER_OTHER
    } controller;

    bool alive, ignores_sigterm;      /* its process */
    bool stumbles;                    /* it crashes once, just after it has turned Ready */
    bool no_grace;                    /* its spec says 0 */
    Millis alive_since, signalled_at; /* or when its hook began */
    Millis pre_stop;                  /* how long its hook takes, or 0 */
    unsigned boot;                    /* of its machine, in which it last started */
    Millis work;                      /* after which a Job's process ends by itself, or 0 */
    bool ended_by_itself;
    int exit_code;
    bool published;    /* the volume is mounted for it */
    bool volume_known; /* to the agent's state file */

    /* For the oracle. */
    Millis moved_at;  /* when Lifeboat first marked, handed over or deleted it for a loss; or NEVER */
    Millis served_at; /* when its Service last answered, or would not have without Lifeboat either */
    bool ordered, explained;
    bool deleted_by_lifeboat; /* before anyone else had deleted it */
    bool forced_by_lifeboat;
    bool owed_replacement, may_not_overlap;
    bool spare;       /* it was created beside a pod that is handed over */
    bool interrupted; /* by Lifeboat, before another pod could take its place */
    Millis opted_out_at;
    bool patch_refused;
    unsigned patch_attempts;
    int64_t unmarked_version; /* at which it lost the label lifeboat.dev/stopping */
};

static inline Millis own_grace(const SimPod *pod)
{
    return pod->no_grace ? 0 : pod->grace;
}

/* These three are as the API stores them. */
typedef struct {
    int64_t version;
    Readiness ready;
    bool unschedulable, paused;
    Marks marks;
    Loss marked_for;
    unsigned boot;
    bool volume_in_use;
    char fence[48]; /* counts only with its mark */
    Millis changed_at, not_ready_since;
} NodeObject;

typedef struct {
    int64_t stamp; /* by the node's wall clock */
    Millis stored_at;
} LeaseObject;

typedef struct {
    const ReportSpec *spec; /* NULL if there is no report */
    int64_t generation;
    Heartbeat heartbeat;
    const TeardownStatus *teardowns; /* of that heartbeat */
    const StopStatus *stops;         /* likewise */
    size_t teardown_count, stop_count;
    Heartbeat newest;    /* differs from `heartbeat` after a late one has overwritten it */
    Millis stored_at;    /* of the newest */
    Millis forged_until; /* it can hide the real heartbeats for that long */
} ReportObject;

typedef enum {
    PHASE_OFF, /* the whole machine */
    PHASE_DOWN,
    PHASE_WAITING, /* for systemd to restart it */
    PHASE_STARTING,
    PHASE_RUNNING,
    PHASE_HUNG,
} KubeletPhase;

/* What the agent's state files hold. */
typedef struct {
    KubeletSaved kubelet;
    bool loss_announced, runtime_has_answered;
    Stops stops;
    Repair repair;
} AgentFiles;

typedef struct {
    Process process;
    Alarm step;
    AgentCore *core; /* NULL unless it runs */
    AgentFiles files;
    bool wrong_port, wrong_unit;

    int watched_pid; /* of the kubelet, as a pidfd would */
    unsigned probe;  /* counts them, so that the answer to a cancelled one is dropped */
    bool probing, holds_lock;
    int64_t pods_version; /* as far as its pod watch has come */
    Millis report_stalled_until, pods_stalled_until;
    Millis started_at, sigterm_at;
} SimAgent;

/* What can go wrong with the volume on one node. */
typedef enum {
    SNAG_NONE,
    SNAG_COPIED, /* into another mount namespace, where the check finds it */
    SNAG_HIDDEN, /* the same, where only its superblock shows it */
    SNAG_DRIVER_FAILS,
    SNAG_DRIVER_HANGS,
    SNAG_DRIVER_LIES,
    SNAG_UNKILLABLE,
    SNAG_COUNT
} Snag;

typedef struct {
    bool staged;
    bool written; /* by a process, since it was staged */
    Snag snag;
} Disk;

struct Machine {
    char name[8];
    int zone, cpus;
    bool lacks_driver, at_attach_limit;
    Link link;
    Millis wall_offset;
    unsigned boot;
    bool shutting_down, crash_loop, runtime_down, agent_disabled;
    bool runtime_frozen; /* if it is down */
    Millis runtime_down_since, runtime_back_at, runtime_slow_until;
    Millis kubelet_cut_until, port_blocked_until;

    Disk disk;
    Millis volume_freed_at; /* when Lifeboat last let the volume go from here, or LONG_AGO */
    KubeletPhase phase;     /* of the kubelet */
    bool kubelet_killed;    /* by the agent, and not started since */
    Process kubelet;
    int pid;
    Millis phase_since, unstable_since, hang_ended_at;
    SimAgent agent;

    NodeObject node;
    LeaseObject lease;
    ReportObject report;
    Millis explained_at;
    Millis stall_told_at; /* by an Event about it, or one of its pods */
    bool broken;          /* by a fault that is not yet repaired */
    bool left;            /* its Node is deleted */
    Millis left_at;
};

typedef enum {
    FEED_NODES,
    FEED_LEASES,
    FEED_REPORTS,
    FEED_PODS,
    FEED_NAMESPACE,
    FEED_COUNT
} FeedKind;

/* What one replica's probes of one node have found. */
typedef struct {
    Millis accepted_at, failing_since; /* LONG_AGO and NEVER if there is no such probe */
    bool last_accepted;
} ProbeRecord;

typedef struct {
    char name[8];
    Process process;
    Link link;
    Alarm step;
    Effects effects;
    Cluster cluster;
    Election election;
    bool listed;
    Millis feed_busy_until[FEED_COUNT];
    Millis blind_until, lagging_until;
    Millis nodes_cut_until; /* it still reaches the API */
    ProbeRecord probes[MAX_MACHINES];
    unsigned notices, freezes;
    const struct Look *looks[MAX_MACHINES]; /* the last fresh read of each node */

    Policy policy; /* it has no name until this replica has read it */
    PendingPolicyAction pending;
    unsigned policy_requests; /* counts them, so that the answer to a cancelled one is dropped */
    bool sees_deletion;       /* of the policy's workload */
} Replica;

/* A CleanupPolicy that opens one webhook, and deletes one Secret. */
typedef struct {
    Workload *workload; /* NULL if the seed has no policy */
    Millis deleted_at;  /* NEVER while the workload exists */
    bool armed, webhook_open, secret_deleted;
    bool undisturbed; /* no other fault blurs what the controller knows */
    int64_t webhook_version;
} SimPolicy;

/* The database's volume. */
typedef struct {
    bool attachable; /* its driver has an attach step */
    bool many_nodes; /* ReadWriteMany, so its attachments keep no node away */
    bool listed;     /* in fencingDrivers: a detach cuts a node off */
    bool claim_deleted;
    const Machine *attached;
} SimVolume;

typedef enum {
    REFUSE_NOTHING,
    REFUSE_NODE_WRITES,
    REFUSE_POD_WRITES
} Refusal;
#define REFUSAL_TEXT "the webhook said no"
#define QUOTA_TEXT "exceeded quota: pods, requested: pods=1, used: pods=1, limited: pods=1"
#define CONTAINER "main"                 /* the name of each pod's only one */
#define SOME_TIME "2030-01-01T00:00:00Z" /* nobody may compare it with a clock */
#define FLEET "fleet"
#define DRIVER "driver"

typedef struct {
    Rules rules;
    bool admission, paused;
    bool probes_filtered;
    bool harmless;         /* nothing in this seed is a loss */
    bool calm;             /* it has one loss, and no other fault */
    bool unwell;           /* the cluster itself: its API is slow, refuses writes, or has been restored */
    Millis lag, worst_lag; /* of every answer and every watch */
    Refusal refusal;
    unsigned ambushes;
    Millis api_down_until, faults_end_at;
    Millis unready_until, unready_for; /* no pod turns Ready before then */
    bool compares_twins;
    int64_t version;
    LeaseRecord leader;
    Machine machines[MAX_MACHINES];
    Workload workloads[MAX_WORKLOADS];
    SimPod pods[MAX_PODS];
    size_t machine_count, workload_count, pod_count;
    Replica replicas[REPLICAS];
    SimPolicy policy;
    Workload *database; /* NULL if the seed has none */
    SimVolume volume;
    bool database_refused; /* admission takes no new pod of it */
    bool fleet_labelled;   /* the Namespace of the workloads that have no label of their own */
} World;

extern World world;

/* The first from there on that has not left the cluster, or NULL. */
static inline Machine *machine_from(Machine *machine)
{
    while (machine < world.machines + world.machine_count && machine->left)
        machine++;
    return machine < world.machines + world.machine_count ? machine : NULL;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): they declare the name */
#define EACH_MACHINE(m) for (Machine *m = machine_from(world.machines); m; m = machine_from(m + 1))
#define EACH_SIM_POD(p) for (SimPod *p = world.pods; p < world.pods + world.pod_count; p++)
#define EACH_REPLICA(r) for (Replica *r = world.replicas; r < world.replicas + REPLICAS; r++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* What a fresh read found. */
typedef struct Look {
    Millis at;
    NodeObject node;
    LeaseObject lease;
    ReportObject report;
    SimPod pod;
    bool paused, node_gone;
} Look;

/* What a request does to a pod. The oracle goes by this, and not by the core's name for the action. */
typedef struct {
    enum {
        CHANGE_NONE,    /* it is not about a pod */
        CHANGE_RESTORE, /* a patch that takes nothing more from the pod */
        CHANGE_MARK,    /* one that adds a label of Lifeboat's, or takes the pod from its owner */
        CHANGE_DELETE,
        CHANGE_DISRUPT, /* the condition DisruptionTarget alone */
        CHANGE_FINISH,  /* a final status */
    } kind;
    Millis grace; /* of a deletion; 0 is by force */
    bool evicts;  /* so that it asks the disruption budget */
} PodChange;

/* objects.c: from the model's objects to the controller's facts. */
Machine *machine_named(const char *name);
SimPod *pod_with_uid(const char *uid);
NodeFacts facts_of_node(const Machine *machine, const NodeObject *node);
void stamp_of(const LeaseObject *lease, char out[UID_SIZE]);

/* watches.c: each stores a change, and tells whoever watches. */
void node_changed(Machine *machine);
void lease_changed(Machine *machine);
void report_changed(Machine *machine);
void pod_changed(SimPod *pod);
void namespaces_changed(void); /* the pause, or a label */
void machine_left(Machine *machine);
void watches_list(void *replica);
void watches_stall(Replica *replica, FeedKind feed, Millis until);
void watches_break(Replica *replica, Millis until);
void watches_start_over(Replica *replica, Millis at);

/* replica.c and actions.c */
void replica_start(void *replica);
void replica_kill(Replica *replica);
void action_start(void *replica, const Action *action);

/* policy.c: the real cores of cleanup, and the API that they ask. */
void policy_step(Replica *replica);
void policy_set_deleted(bool deleted);

/* inquiries.c: the actions that only look. */
void probe_start(Replica *replica, const Action *action);
void preflight_start(Replica *replica, const Action *action);

/* machine.c */
void machine_boot(Machine *machine);
void machine_power_off(Machine *machine);
void machine_shut_down(Machine *machine);
void kubelet_enter(Machine *machine, KubeletPhase phase);
bool kubelet_reaches_api(const Machine *machine);
bool kubelet_works(const Machine *machine); /* it starts and stops pods */

/* agent.c: the process around the real step. */
void agent_start(void *machine);
void agent_terminate(Machine *machine);
void agent_kill(Machine *machine);
void agent_wake_up(Machine *machine);
Clocks agent_clocks_of(const Machine *machine);

/* agent_host.c: what an agent sees and does on its node. */
void host_tell_agent(Machine *machine); /* of the kubelet's exit, its unit and a shutdown */
void host_find_kubelet(Machine *machine);
void host_probe(Machine *machine);
void host_ask_runtime(Machine *machine, Millis timeout);
void host_list_processes(const SimPod *pod);
void host_run_pre_stop(SimPod *pod, Millis timeout);
void host_signal(SimPod *pod);
void host_kill(SimPod *pod);
void host_kill_kubelet(Machine *machine, const SimPod *pod);
void host_restart(Machine *machine, RepairTarget target);

/* volumes.c: the database's volume, as kubelets, its driver and the attach/detach controller handle it. */
bool names_claim(const SimPod *pod);
bool is_database(const SimPod *pod); /* it names the claim, and opts in with it */
bool may_join_sharers(const SimPod *pod, const Machine *machine);
bool detach_cuts_off(void);
bool reaches_volume(const Machine *machine);
bool volume_is_live(const Machine *machine); /* its superblock is there */
bool kubelet_mounts(SimPod *pod);            /* each is true once it is done */
bool kubelet_unmounts(SimPod *pod);
void kubelet_starts_on_volume(Machine *machine, bool thawed);
void volume_attach_or_detach(void);
void host_volume_task(SimPod *pod, const AgentCommand *command);

/* agent_api.c: what it sends to the API, and its two watches. */
void api_send_heartbeat(Machine *machine, Millis timeout);
void api_read_pod(SimPod *pod);
void api_publish_report(Machine *machine);
void api_publish_pods(Machine *machine);

/* kinds.c */
bool is_replicated(const Workload *workload);
bool is_job(const Workload *workload);
bool waits_for_proof(const Workload *workload); /* by its owner alone */
bool runs_once(const Workload *workload);
const char *namespace_of(const Workload *workload);
void workload_make_template(Workload *workload);
/* The owner of its pods, or with `levels_up` 1 that one's Deployment. The caller frees it. */
cJSON *owner_object(const Workload *workload, int levels_up);

/* api_reads.c: what a preflight asks. A list is shown to `listed`. The caller frees the reply's body. */
KubeReply api_answer(const KubeStep *step, const SimPod *about, void (*listed)(void *user, const cJSON *item),
                     void *user);

/* jobs.c: a Job's controller, and the work of its pods. */
void job_count_pods(Workload *workload);
void job_work(SimPod *pod);

/* pod_api.c */
cJSON *pod_metadata(const SimPod *pod); /* a Pod with nothing else; the caller frees it */
const cJSON *pod_object(const SimPod *pod);
void pod_set_metadata(SimPod *pod, const cJSON *metadata);
void pod_apply_patch(SimPod *pod, const cJSON *patch); /* a strategic merge patch; it tells nobody */
void pod_patch(SimPod *pod, const cJSON *patch);
void pod_patch_status(SimPod *pod, const cJSON *patch);
void pod_delete(SimPod *pod, Millis grace); /* a later one can only shorten the grace period */

/* owners.c */
void workload_sync(void *workload);    /* creates or deletes pods until it has its replicas */
bool pod_is_active(const SimPod *pod); /* its owner counts it */
bool pod_is_available(const SimPod *pod);
int disruptions_allowed(const Workload *workload); /* by its budget */
int quota_used(const Workload *workload);
bool was_available(const SimPod *pod, Millis since); /* at some moment since then */

/* traffic.c */
bool pod_answers(const SimPod *pod);
const SimPod *service_reaches(const Workload *workload); /* a pod that gets requests and answers, or NULL */
int percent_failing(const Workload *workload);           /* of the requests to its Service */
const SimPod *running_operator(void);                    /* one that can do OLM's work, or NULL */
void pod_end_process(SimPod *pod);
void connection_close(Workload *catalog);
void connections_tick(void);
bool has_dead_connection(const Workload *catalog);

/* workloads.c: the scheduler, kubelets' pods, the node controller and the pod garbage collector. */
bool pod_fits(const SimPod *pod, const Machine *machine);
void pod_place(SimPod *pod);
void pod_bind(SimPod *pod, Machine *machine);
void pod_set_ready(SimPod *pod, bool ready);
void pod_finish(SimPod *pod); /* gives it a final phase */
void node_turned_unready(const Machine *machine);
void workloads_tick(void *unused);
