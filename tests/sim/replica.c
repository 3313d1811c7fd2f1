/* A controller process: its steps and its election, as controller/controller.c and leader.c drive them. */
#include "controller/failover/core/failover.h"
#include "tests/sim/oracle.h"

#define ROUND_TRIP_TIMEOUT SECONDS(3)

typedef struct {
    Replica *replica;
    Millis sent_at;
    LeaseRecord record;
    bool stored;
} Ballot;

static void read_lease(void *data);

static void step(void *data)
{
    Replica *replica = data;
    Millis local = clock_of(&replica->process);
    replica->cluster.leading = election_is_leading(&replica->election, local);
    /* A standby's steps start nothing, so fewer of them do. */
    alarm_by(&replica->step, now + (replica->cluster.leading ? FAILOVER_TICK : SECONDS(1)));
    failover_step(&replica->cluster, local);
}

static void poll_again(void *data)
{
    Replica *replica = ((Ballot *)data)->replica;
    schedule(now + ELECTION_POLL_EVERY, &replica->process, read_lease, replica);
}

static Millis note_contact(const Ballot *ballot)
{
    Millis local = clock_of(&ballot->replica->process);
    if (local - ballot->sent_at <= ROUND_TRIP_TIMEOUT)
        cluster_note_contact(&ballot->replica->cluster, local);
    return local;
}

static void send_ballot(Ballot *ballot, Handler *serve, Handler *answer)
{
    Replica *replica = ballot->replica;
    ballot->sent_at = clock_of(&replica->process);
    request_send(
        (Request){&replica->process, &replica->link, ROUND_TRIP_TIMEOUT, serve, answer, poll_again, ballot});
}

static void serve_write(void *data)
{
    Ballot *ballot = data;
    ballot->stored = streq(ballot->record.version, world.leader.version);
    if (!ballot->stored)
        return;
    if (!streq(ballot->record.holder, world.leader.holder)) {
        tell("%s leads", ballot->replica->name);
        oracle_note_new_leader();
    }
    FORMAT(ballot->record.version, "%lld", (long long)++world.version);
    world.leader = ballot->record;
}

static void on_written(void *data)
{
    Ballot *ballot = data;
    Replica *replica = ballot->replica;
    Millis local = note_contact(ballot);
    if (ballot->stored)
        election_won(&replica->election, &ballot->record, ballot->sent_at, local);
    if (!replica->cluster.leading)
        alarm_by(&replica->step, now);
    schedule(now + (ballot->stored ? ELECTION_RENEW_EVERY : ELECTION_POLL_EVERY), &replica->process,
             read_lease, replica);
}

static void serve_read(void *data)
{
    ((Ballot *)data)->record = world.leader;
}

static void on_read(void *data)
{
    Ballot *ballot = data;
    Replica *replica = ballot->replica;
    Millis local = note_contact(ballot);
    if (!election_observe(&replica->election, &ballot->record, local) ||
        !cluster_can_see(&replica->cluster, local)) {
        poll_again(ballot);
        return;
    }
    COPY(ballot->record.holder, replica->election.identity);
    ballot->record.term = ELECTION_TERM;
    send_ballot(ballot, serve_write, on_written);
}

static void read_lease(void *data)
{
    send_ballot(SCRATCH(Ballot, data), serve_read, on_read);
}

static void explain(void *data, const Notice *notice)
{
    Replica *replica = data;
    tell("%s: %s %s: %s", replica->name, notice->reason, notice->uid, notice->message);
    replica->notices++;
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
    replica->blind_until = now;
    replica->step = (Alarm){&replica->process, step, replica, NEVER};
    replica->effects = (Effects){action_start, explain, replica};
    memset(replica->looks, 0, sizeof replica->looks);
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
    process_kill(&replica->process);
}
