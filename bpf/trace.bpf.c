/* Reports signals to, and the exit of, the kubelet and each container's main process. Everything else is
 * dropped here, so that no storm of forks or signals wakes the agent. */
#include "bpf/events.h"
#include "bpf/kernel.h"

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define MAX_PID_LEVELS 6
#define SECOND_NS 1000000000ULL

/* The kernel lends the helpers that read its memory only to programs under a GPL-compatible licence. */
char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile __u32 pid_namespace; /* the inode of the agent's */
__u64 lost_events;

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 256 << 10);
} events SEC(".maps");

/* The kubelet, and the main processes of containers that have no pid namespace of their own. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, TRACE_MAX_FOLLOWED);
    __type(key, __u32);
    __type(value, __u8);
} followed SEC(".maps");

/* When a signal was last reported, by target, signal and whether it came from inside. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1024);
    __type(key, __u64);
    __type(value, __u64);
} reported SEC(".maps");

static __always_inline struct upid *number_at(struct pid *pid, __u32 level)
{
    return (void *)pid + bpf_core_field_offset(pid->numbers) + (__u64)level * bpf_core_type_size(struct upid);
}

/* The pid in the agent's namespace, or 0. `is_init` tells whether it is pid 1 of a namespace right below. */
static __always_inline __u32 local_pid(struct pid *pid, __u32 depth, bool *is_init)
{
    for (__u32 level = 0; level < MAX_PID_LEVELS && level <= depth; level++) {
        struct upid *here = number_at(pid, level), *below = number_at(pid, level + 1);
        if (BPF_CORE_READ(here, ns, ns.inum) != pid_namespace)
            continue;
        *is_init = depth == level + 1 && BPF_CORE_READ(below, nr) == 1;
        return BPF_CORE_READ(here, nr);
    }
    return 0;
}

/* A typed pointer may only be used with constant offsets. This makes a plain number of it. */
static __always_inline void *untyped(void *pointer)
{
    void *plain = 0;
    bpf_probe_read_kernel(&plain, sizeof plain, &pointer);
    return plain;
}

/* Turns most tasks away with plain loads: `identify` needs helper calls, and each costs more than all of
 * this. A pid 1 has its parent in an outer namespace, and a tgid is our pid only in the host's. */
static __always_inline bool is_bystander(struct task_struct *task)
{
    struct task_struct *leader = task->group_leader;
    __u32 pid = task->tgid;
    return pid_namespace == PROC_PID_INIT_INO &&
           leader->thread_pid->level == leader->real_parent->thread_pid->level &&
           !bpf_map_lookup_elem(&followed, &pid);
}

static __always_inline __u32 identify(struct task_struct *task, bool *is_main)
{
    struct task_struct *leader = task->group_leader;
    bool is_init = false;
    __u32 pid = local_pid(BPF_CORE_READ(leader, thread_pid), leader->thread_pid->level, &is_init);
    /* A container can make pid namespaces of its own, but then the parent is in the same cgroup. */
    *is_main = pid && ((is_init && leader->real_parent->cgroups != task->cgroups) ||
                       bpf_map_lookup_elem(&followed, &pid));
    return pid;
}

/* By way of the memory controller, which every Kubernetes node has, under cgroup v1 and v2 alike. */
static __always_inline void read_cgroup(struct task_struct *task, struct trace_event *event)
{
    struct css_set *set = BPF_CORE_READ(task, cgroups);
    struct cgroup_subsys_state *state = 0;
    __u64 slot = bpf_core_enum_value(enum cgroup_subsys_id, memory_cgrp_id);
    bpf_probe_read_kernel(&state, sizeof(void *),
                          (void *)set + bpf_core_field_offset(set->subsys) + slot * sizeof(void *));
    struct cgroup *cgroup = BPF_CORE_READ(state, cgroup);
    for (int i = 0; i < TRACE_CGROUP_DEPTH; i++) {
        if (bpf_probe_read_kernel_str(event->cgroup[i], TRACE_CGROUP_NAME_SIZE,
                                      BPF_CORE_READ(cgroup, kn, name)) < 0)
            event->cgroup[i][0] = 0;
        cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
    }
}

static __always_inline struct trace_event *begin_event(enum trace_kind kind, struct task_struct *task,
                                                       __u32 pid)
{
    struct trace_event *event = bpf_ringbuf_reserve(&events, sizeof *event, 0);
    if (!event) {
        __sync_fetch_and_add(&lost_events, 1);
        return 0;
    }
    __builtin_memset(event, 0, __builtin_offsetof(struct trace_event, cgroup));
    event->time_ns = bpf_ktime_get_ns();
    event->kind = kind;
    event->pid = pid;
    event->pending = task->signal->shared_pending.signal.sig[0];
    read_cgroup(task, event);
    return event;
}

/* Fires for each thread. Two can both be the last, so the agent may see an exit twice. */
SEC("tp_btf/sched_process_exit")
int on_exit(__u64 *arguments)
{
    struct task_struct *task = (void *)arguments[0];
    struct signal_struct *signal = task->signal;
    if (signal->live.counter != 0)
        return 0;
    __u32 status = signal->flags & SIGNAL_GROUP_EXIT ? signal->group_exit_code : task->exit_code;
    bool is_main, oom_killed = status == SIGKILL && BPF_CORE_READ(signal, oom_mm);
    if (!oom_killed && is_bystander(task))
        return 0;
    __u32 pid = identify(task, &is_main);
    if (!pid || (!is_main && !oom_killed))
        return 0;

    bpf_map_delete_elem(&followed, &pid); /* also if the ring has no room for the event */
    struct trace_event *event = begin_event(is_main ? TRACE_EXIT : TRACE_OOM_OTHER, task, pid);
    if (!event)
        return 0;
    event->wait_status = status;
    event->oom_killed = oom_killed;
    bpf_ringbuf_submit(event, 0);
    return 0;
}

static __always_inline int origin_of(const struct siginfo_head *info)
{
    int code = (__u64)info == SEND_SIG_PRIV ? SI_KERNEL : SI_USER;
    if ((__u64)info > SEND_SIG_PRIV)
        bpf_probe_read_kernel(&code, sizeof code, &info->si_code);
    return code;
}

static __always_inline bool reported_lately(struct task_struct *task, __u32 signal, bool inside)
{
    __u64 key = (__u64)task->tgid << 32 | signal << 1 | inside, now = bpf_ktime_get_ns();
    const __u64 *then = bpf_map_lookup_elem(&reported, &key);
    if (then && now - *then < (inside ? 60 : 1) * SECOND_NS)
        return true;
    bpf_map_update_elem(&reported, &key, &now, BPF_ANY);
    return false;
}

static __always_inline enum trace_disposition disposition_of(struct task_struct *task, __u32 signal,
                                                             int result)
{
    struct sighand_struct *handlers = BPF_CORE_READ(task, sighand);
    struct k_sigaction *action = (void *)handlers + bpf_core_field_offset(handlers->action) +
                                 (__u64)(signal - 1) * bpf_core_type_size(struct k_sigaction);
    __u64 handler = (__u64)BPF_CORE_READ(action, sa.sa_handler), bit = 1ULL << ((signal - 1) & 63);
    if (result == TRACE_SIGNAL_IGNORED)
        return handler == SIG_IGN ? TRACE_IGNORED : TRACE_NO_HANDLER;
    if (task->blocked.sig[0] & bit)
        return TRACE_BLOCKED;
    /* real_blocked is set while the process waits in sigwait, as tini does. */
    return handler > SIG_IGN || task->real_blocked.sig[0] & bit ? TRACE_HANDLED : TRACE_DEFAULT;
}

/* A container may leave thousands behind, and the ring has to keep room for the kubelet. The low bits of the
 * time count them. */
static __always_inline bool has_room_for_child(__u32 init)
{
    __u64 key = (__u64)init << 32, now = bpf_ktime_get_ns() & ~0xffULL;
    __u64 *count = bpf_map_lookup_elem(&reported, &key);
    if (count && now - (*count & ~0xffULL) < 10 * SECOND_NS) {
        if ((*count & 0xff) >= TRACE_MAX_CHILDREN)
            return false;
        ++*count;
        return true;
    }
    now++;
    bpf_map_update_elem(&reported, &key, &now, BPF_ANY);
    return true;
}

/* An exiting pid 1 sends SIGKILL to all that is left in its namespace. One that is dead or dying already does
 * not count. */
static __always_inline void report_orphan(struct task_struct *task)
{
    struct task_struct *sender = (void *)bpf_get_current_task(), *init = BPF_CORE_READ(sender, group_leader);
    struct pid *pid = BPF_CORE_READ(init, thread_pid);
    bool is_init = false, unused;
    if (BPF_CORE_READ(sender, signal, live.counter) != 0 || task->signal->live.counter == 0 ||
        task->signal->group_exit_code != SIGKILL || !local_pid(pid, BPF_CORE_READ(pid, level), &is_init) ||
        !is_init || BPF_CORE_READ(init, real_parent, cgroups) == BPF_CORE_READ(sender, cgroups) ||
        !has_room_for_child(BPF_CORE_READ(sender, tgid)))
        return;
    struct trace_event *event = begin_event(TRACE_CHILD_KILLED, task, identify(task, &unused));
    if (!event)
        return;
    BPF_CORE_READ_STR_INTO(&event->sender, task, comm);
    bpf_ringbuf_submit(event, 0);
}

SEC("tp_btf/signal_generate")
int on_signal(__u64 *arguments)
{
    __u32 signal = arguments[0];
    struct task_struct *task = (void *)arguments[2];
    bool is_main, sender_is_init;
    if (signal == SIGKILL && arguments[1] == SEND_SIG_PRIV)
        report_orphan(task);
    if (signal == SIGCHLD || signal == SIGURG || is_bystander(task)) /* Go preempts itself with SIGURG */
        return 0;
    __u32 pid = identify(task, &is_main);
    if (!is_main)
        return 0;

    /* A timer's or a fault's signal has no sender: the current task is whoever was interrupted. */
    int origin = origin_of(untyped((void *)arguments[1]));
    bool from_kernel = origin != SI_USER && origin != SI_QUEUE && origin != SI_TKILL;
    struct task_struct *sender = (void *)bpf_get_current_task();
    bool inside = !from_kernel && BPF_CORE_READ(sender, cgroups) == BPF_CORE_READ(task, cgroups);
    bool ends_it = signal == SIGTERM || signal == SIGINT || signal == SIGQUIT || signal == SIGKILL;
    if ((from_kernel && signal != SIGKILL) || (inside && !ends_it) || reported_lately(task, signal, inside))
        return 0;

    struct trace_event *event = begin_event(TRACE_SIGNAL, task, pid);
    if (!event)
        return 0;
    event->signal = signal;
    event->disposition = disposition_of(task, signal, (int)arguments[4]);
    event->from_kernel = from_kernel;
    event->from_inside = inside;
    if (!from_kernel) {
        struct pid *sender_pid = BPF_CORE_READ(sender, group_leader, thread_pid);
        event->sender_pid = local_pid(sender_pid, BPF_CORE_READ(sender_pid, level), &sender_is_init);
        BPF_CORE_READ_STR_INTO(&event->sender, sender, group_leader, comm);
    }
    bpf_ringbuf_submit(event, 0);
    return 0;
}
