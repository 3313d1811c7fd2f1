/* The kernel's fields that we read. CO-RE finds their offsets at load time, so no vmlinux.h is needed. */
#pragma once

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
    int counter;
} atomic_t;

typedef struct {
    unsigned long sig[1];
} sigset_t;

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct sigpending {
    sigset_t signal;
};

struct mm_struct;

struct signal_struct {
    atomic_t live;
    struct sigpending shared_pending;
    int group_exit_code;
    unsigned int flags;
    struct mm_struct *oom_mm;
};

struct sigaction {
    void (*sa_handler)(int);
};

struct k_sigaction {
    struct sigaction sa;
};

struct sighand_struct {
    struct k_sigaction action[64];
};

struct kernfs_node {
    const char *name;
};

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};

struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
};

struct css_set {
    struct cgroup_subsys_state *subsys[1];
};

struct task_struct {
    int exit_code;
    int tgid;
    struct task_struct *real_parent, *group_leader;
    struct pid *thread_pid;
    char comm[16];
    struct signal_struct *signal;
    struct sighand_struct *sighand;
    sigset_t blocked, real_blocked;
    struct css_set *cgroups;
};

#pragma clang attribute pop

enum cgroup_subsys_id {
    memory_cgrp_id
};

/* The head of a siginfo is ABI. */
struct siginfo_head {
    int si_signo, si_errno, si_code;
};

enum {
    SIGINT = 2,
    SIGQUIT = 3,
    SIGKILL = 9,
    SIGTERM = 15,
    SIGCHLD = 17,
    SIGURG = 23
};
enum {
    SI_USER = 0,
    SI_QUEUE = -1,
    SI_TKILL = -6,
    SI_KERNEL = 0x80
};
/* These stand for a siginfo. */
enum {
    SEND_SIG_NOINFO = 0,
    SEND_SIG_PRIV = 1
};
enum {
    SIG_DFL = 0,
    SIG_IGN = 1
};
enum {
    TRACE_SIGNAL_IGNORED = 1
};
enum {
    SIGNAL_GROUP_EXIT = 4
};
/* The inode of the host's pid namespace is ABI. */
#define PROC_PID_INIT_INO 0xEFFFFFFCU
