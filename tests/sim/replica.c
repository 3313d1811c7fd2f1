/* A controller process: the real cores of failover and election, on the model's network. */
#include "controller/failover/core/step.h"
#include "tests/sim/oracle.h"

/* One request about the Lease. */
typedef struct {
    Replica *replica;
    LeaseRecord wanted; /* for a write */
    LeaseReply reply;
    Millis sent_at;
} LeaseCall;

static void read_lease(void *data);

static void step(void *data)
{
    Replica *replica = data;
    Millis local = clock_of(&replica->process);
    replica->cluster.leading = election_is_leading(&replica->election, local);
    /* A standby's steps start nothing, so fewer of them do. */
    alarm_by(&replica->step, now + (replica->cluster.leading ? FAILOVER_TICK : SECONDS(1)));
    Millis next_at = failover_step(&replica->cluster, local);
    if (world.policy.workload)
        policy_step(replica);
    if (next_at < local + SECONDS(1))
        alarm_by(&replica->step, now + next_at - local);
}

static Millis note_contact(LeaseCall *call)
{
    Replica *replica = call->replica;
    Millis local = clock_of(&replica->process);
    call->reply.took = now - call->sent_at;
    call->reply.late = call->reply.took > ELECTION_TIMEOUT + 2 * world.lag;
    if (election_note_reply(&replica->election, &call->reply)) {
        cluster_note_contact(&replica->cluster, local);
        replica->cluster.visibility.lag = election_lag(&replica->election);
    }
    return local;
}

static void send_call(LeaseCall *call, Handler *serve, Handler *answer, Handler *fail)
{
    Replica *replica = call->replica;
    call->sent_at = now;
    request_send((Request){.client = &replica->process,
                           .link = &replica->link,
                           .timeout = ELECTION_TIMEOUT,
                           .serve = serve,
                           .answer = answer,
                           .fail = fail,
                           .data = call});
}

static void serve_write(void *data)
{
    LeaseCall *call = data;
    call->reply.answered = true;
    if (!streq(call->wanted.version, world.leader.version))
        return;
    if (!streq(call->wanted.holder, world.leader.holder)) {
        tell("%s leads", call->replica->name);
        oracle_note_new_leader();
    }
    FORMAT(call->wanted.version, "%lld", (long long)++world.version);
    call->reply.record = world.leader = call->wanted;
}

static void on_written(void *data)
{
    LeaseCall *call = data;
    Replica *replica = call->replica;
    Millis wait = election_after_write(&replica->election, &call->reply, note_contact(call));
    if (!replica->cluster.leading)
        alarm_by(&replica->step, now);
    schedule(now + wait, &replica->process, read_lease, replica);
}

static void on_write_failed(void *data)
{
    on_written(&(LeaseCall){((LeaseCall *)data)->replica});
}

static void serve_read(void *data)
{
    ((LeaseCall *)data)->reply = (LeaseReply){true, world.leader};
}

static void on_read(void *data)
{
    LeaseCall *call = data;
    Replica *replica = call->replica;
    Cluster *cluster = &replica->cluster;
    Millis local = note_contact(call);
    ElectionMove move = election_after_read(&replica->election, &call->reply, cluster->watching,
                                            cluster_can_see(cluster, local), local);
    if (!move.campaign) {
        schedule(now + move.wait, &replica->process, read_lease, replica);
        return;
    }
    LeaseCall *write = SCRATCH(LeaseCall, replica, call->reply.record);
    COPY(write->wanted.holder, replica->election.identity);
    write->wanted.term = election_before_write(&replica->election, local);
    send_call(write, serve_write, on_written, on_write_failed);
}

static void on_read_failed(void *data)
{
    on_read(&(LeaseCall){((LeaseCall *)data)->replica});
}

static void read_lease(void *data)
{
    send_call(SCRATCH(LeaseCall, data), serve_read, on_read, on_read_failed);
}

static void explain(void *data, const Notice *notice)
{
    Replica *replica = data;
    tell("%s: %s %s: %s", replica->name, notice->reason, notice->uid, notice->message);
    replica->notices++;
    Machine *machine = streq(notice->kind, "Node")  ? machine_named(notice->name)
                       : streq(notice->kind, "Pod") ? pod_with_uid(notice->uid)->machine
                                                    : NULL;
    if (machine && strstr(notice->message, "Held: "))
        machine->stall_told_at = now;
    if (streq(notice->kind, "Node"))
        machine_named(notice->name)->explained_at = now;
    else if (streq(notice->kind, "Pod"))
        pod_with_uid(notice->uid)->explained = true;
}

void replica_start(void *data)
{
    Replica *replica = data;
    char identity[32];
    if (replica->process.running)
        return;
    tell("%s starts", replica->name);
    replica->process.running = true;
    replica->process.epoch = -between(0, MINUTES(10000));
    replica->listed = false;
    replica->sees_deletion = world.policy.workload && world.policy.deleted_at != NEVER;
    replica->blind_until = now;
    replica->step = (Alarm){.process = &replica->process, .handler = step, .data = replica, .at = NEVER};
    replica->effects = (Effects){action_start, explain, replica};
    memset(replica->looks, 0, sizeof replica->looks);
    for (size_t i = 0; i < MAX_MACHINES; i++)
        replica->probes[i] = (ProbeRecord){LONG_AGO, NEVER};
    FORMAT(identity, "%s_%u", replica->name, replica->process.life);
    election_init(&replica->election, identity);
    cluster_init(&replica->cluster, &world.rules, &replica->effects);
    schedule(now + between(10, 300), &replica->process, watches_list, replica);
    read_lease(replica);
}

void replica_kill(Replica *replica)
{
    if (replica->process.running)
        cluster_free(&replica->cluster);
    pending_clear(&replica->pending);
    policy_free(&replica->policy);
    process_kill(&replica->process);
}
