/* The BPF programs, attribution and pod stopping, against the running kernel: once as we are, and once from
 * inside a pid namespace. `./dev test qemu` also runs this on Debian's kernel with pure cgroup v2. Needs
 * root. */
#include "agent/host/containers.h"
#include "agent/host/proc.h"
#include "agent/host/startup.h"
#include "agent/host/tracer.h"
#include "agent/pods/core/pod_history.h"
#include "agent/pods/core/pod_stop.h"
#include "common/base/text.h"
#include "common/io/loop.h"
#include "tests/unit/containers.h"
#include "tests/unit/support.h"

#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define UID "11111111-2222-3333-4444-555555555555"
#define UID_ "11111111_2222_3333_4444_555555555555"
#define HASH "0123456789abcdef0123456789abcdef"
#define ID(digit) digit "123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define POD "kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" UID_ ".slice"
#define MAIN POD "/cri-containerd-" ID("a") ".scope"
#define OTHER_POD "kubepods/besteffort/pod" HASH "/" ID("b")
#define PATIENCE SECONDS(120)

typedef struct {
    struct trace_event event;
    CgroupPlace place;
} Seen;

static Tracer *tracer;
static Seen *seen;
static size_t seen_count;

static void collect(void *user, const struct trace_event *event, const char *cgroup)
{
    CgroupPlace place;
    /* Other labs may run on this kernel meanwhile. */
    if (place_of_cgroup(cgroup, &place) && (streq(place.pod, UID) || streq(place.pod, HASH)))
        *APPEND(seen, seen_count) = (Seen){*event, place};
}

static Seen await_event(enum trace_kind kind, int pid)
{
    for (Millis until = monotonic_clock() + PATIENCE; monotonic_clock() < until; usleep(2000)) {
        tracer_drain(tracer);
        for (size_t i = seen_count; i-- > 0;)
            if (seen[i].event.kind == kind && (!pid || (int)seen[i].event.pid == pid))
                return seen[i];
    }
    fail_msg("no event of kind %d for pid %d", kind, pid);
    abort();
}

static void exit_with_seven(int signal)
{
    _exit(7);
}

static void idle(void)
{
    container_ready();
    for (;;)
        pause();
}

static void handle_term(void)
{
    signal(SIGTERM, exit_with_seven);
    idle();
}

static void ignore_term(void)
{
    signal(SIGTERM, SIG_IGN);
    idle();
}

static void block_term(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    sigprocmask(SIG_BLOCK, &set, NULL);
    idle();
}

static void a_handled_signal_and_the_exit_code_are_reported(void **state)
{
    int pid = container_start(MAIN, handle_term);
    kill(pid, SIGTERM);
    struct trace_event sent = await_event(TRACE_SIGNAL, pid).event, exit = await_event(TRACE_EXIT, pid).event;
    assert_int_equal(sent.signal, SIGTERM);
    assert_int_equal(sent.disposition, TRACE_HANDLED);
    assert_int_equal(sent.sender_pid, getpid());
    assert_string_equal(sent.sender, program_invocation_short_name);
    assert_int_equal(exit.wait_status, 7 << 8);
    assert_false(exit.oom_killed);
    assert_true(exit.time_ns > sent.time_ns);
}

static void a_signal_that_is_not_taken_is_reported_as_such(void **state)
{
    static const struct {
        void (*body)(void);
        enum trace_disposition disposition;
    } cases[] = {{idle, TRACE_NO_HANDLER}, {ignore_term, TRACE_IGNORED}, {block_term, TRACE_BLOCKED}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        int pid = container_start(MAIN, cases[i].body);
        kill(pid, SIGTERM);
        assert_int_equal(await_event(TRACE_SIGNAL, pid).event.disposition, cases[i].disposition);
        kill(pid, SIGKILL);
        assert_int_equal(await_event(TRACE_EXIT, pid).event.wait_status, SIGKILL);
        struct trace_event killed = await_event(TRACE_SIGNAL, pid).event;
        assert_int_equal(killed.signal, SIGKILL);
        assert_int_equal(killed.pending >> (SIGTERM - 1) & 1, cases[i].disposition == TRACE_BLOCKED);
    }
}

static void each_layout_is_attributed(void **state)
{
    static const char *const layouts[][3] = {
        {MAIN, UID, ID("a")},
        {"kubepods.slice/kubepods-pod" UID_ ".slice/crio-" ID("c") ".scope/container", UID, ID("c")},
        {"kubepods/burstable/pod" UID "/crio-" ID("d"), UID, ID("d")},
        {OTHER_POD, HASH, ID("b")},
        {"kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-besteffort.slice/"
         "kubelet-kubepods-besteffort-pod" UID_ ".slice/cri-containerd-" ID("e") ".scope",
         UID, ID("e")},
    };
    for (size_t i = 0; i < COUNT(layouts); i++) {
        AUTO(pod_cgroup_free) PodCgroup running = {0};
        int pid = container_start(layouts[i][0], idle);
        pod_cgroup_read(&running, CGROUP_ROOT, layouts[i][1]);
        assert_int_equal(census_main_process(&running.census, layouts[i][2]), pid);
        kill(pid, SIGKILL);
        CgroupPlace place = await_event(TRACE_EXIT, pid).place;
        assert_string_equal(place.pod, layouts[i][1]);
        assert_string_equal(place.container, layouts[i][2]);
        containers_remove(NULL);
    }
}

static void a_process_that_is_no_init_is_reported_only_when_followed(void **state)
{
    int unknown = container_start_sharing_pids(MAIN, idle),
        followed = container_start_sharing_pids(MAIN, idle);
    assert_int_equal(tracer_follow(tracer, followed, &(Error){""}), 0);
    kill(unknown, SIGTERM);
    waitpid(unknown, NULL, 0);
    kill(followed, SIGTERM);
    assert_int_equal(await_event(TRACE_EXIT, followed).event.wait_status, SIGTERM);
    assert_int_equal(await_event(TRACE_SIGNAL, followed).event.disposition, TRACE_DEFAULT);
    assert_int_equal(seen_count, 2);
}

static void eat_memory(int signal)
{
    for (;;) /* NOLINTNEXTLINE(bugprone-signal-handler): it is a bare system call */
        (void)mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
}

static void eat_memory_on_request(void)
{
    signal(SIGUSR1, eat_memory);
    idle();
}

static void an_oom_kill_is_told_from_another_sigkill(void **state)
{
    int pid = container_start(MAIN, eat_memory_on_request);
    container_limit_memory(MAIN, "16777216");
    kill(pid, SIGUSR1);
    struct trace_event exit = await_event(TRACE_EXIT, pid).event;
    assert_int_equal(exit.wait_status, SIGKILL);
    assert_true(exit.oom_killed);
    assert_true(await_event(TRACE_SIGNAL, pid).event.from_kernel);
}

static void do_nothing(int signal)
{
}

static void storm(void)
{
    signal(SIGTERM, do_nothing);
    signal(SIGUSR1, do_nothing);
    container_ready();
    for (int i = 0; i < 100; i++) {
        if (fork() == 0) {
            for (int j = 0; j < 20; j++)
                kill(1, j % 2 ? SIGTERM : SIGUSR1);
            _exit(1);
        }
        while (wait(NULL) < 0 && errno == EINTR)
            continue;
    }
}

static void a_storm_inside_a_container_stays_in_the_kernel(void **state)
{
    await_event(TRACE_EXIT, container_start(MAIN, storm));
    assert_in_range(seen_count, 2, 3); /* the exit, and SIGTERM once a minute */
}

static void block_everything(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    idle();
}

/* Returns how many signals it took. */
static uint64_t fill_the_ring(void)
{
    uint64_t sent = 0;
    for (int i = 0; i < 20; i++) {
        int pid = container_start(MAIN, block_everything);
        for (int number = SIGRTMIN; number < SIGRTMAX; number++)
            sent += kill(pid, number) == 0;
    }
    return sent;
}

static void events_that_find_the_ring_full_are_counted(void **state)
{
    uint64_t sent = fill_the_ring();
    tracer_drain(tracer);
    assert_in_range(seen_count, 1, sent - 1);
    assert_true(seen_count + tracer_lost_events(tracer) >= sent);
}

/* A process that does nothing, and costs next to nothing because it shares our memory. */
static int start_idler(void)
{
    static char stacks[TRACE_MAX_FOLLOWED + 3][16 << 10];
    static size_t used;
    char *top = stacks[used++ % COUNT(stacks)] + sizeof *stacks;
    return clone((int (*)(void *))(void *)pause, top, CLONE_VM | SIGCHLD, NULL);
}

static void end_idler(int pid)
{
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
}

static void only_live_processes_take_room_among_the_followed(void **state)
{
    Error error = {""};
    int pids[TRACE_MAX_FOLLOWED + 1], dead_before = start_idler(), dead_unreported = start_idler();
    size_t followed = 0;
    end_idler(dead_before);
    assert_int_equal(tracer_follow(tracer, dead_before, &error), 0);
    assert_int_equal(tracer_follow(tracer, dead_unreported, &error), 0);
    fill_the_ring();
    end_idler(dead_unreported);

    for (size_t i = 0; i < COUNT(pids); i++)
        followed += tracer_follow(tracer, pids[i] = start_idler(), &error) == 0;
    for (size_t i = 0; i < COUNT(pids); i++)
        end_idler(pids[i]);
    assert_int_equal(followed, TRACE_MAX_FOLLOWED);
    assert_string_equal(error.text, "too many processes are followed already");
}

static void keep_forking(void)
{
    container_ready();
    for (;;) {
        if (fork() == 0) {
            usleep(50000);
            _exit(0);
        }
        usleep(5000);
        waitpid(-1, NULL, WNOHANG);
    }
}

/* The agent's loop for one order, with a kubelet that is gone and a pod that is deleted. */
static StopState stop_pod(const char *key, Millis grace)
{
    StopProgress progress = STOP_NOT_BEGUN;
    for (Millis until = monotonic_clock() + PATIENCE; monotonic_clock() < until; usleep(20000)) {
        AUTO(pod_cgroup_free) PodCgroup running = {0};
        bool first = progress.began_at == NEVER;
        pod_cgroup_read(&running, CGROUP_ROOT, key);
        StopFacts facts = {.kubelet = {KUBELET_STOPPED, true, true},
                           .api = API_POD_DELETED,
                           .grace = grace,
                           .cgroup_found = running.folder,
                           .running = running.processes.container_count,
                           .signalled_at = LONG_AGO,
                           .processes = running.census.count};
        StopDecision decision = stop_decide(&progress, &facts, monotonic_clock());
        if (decision.state != STOP_STOPPING)
            return decision.state;
        for (size_t i = 0; first && i < running.processes.container_count; i++)
            assert_int_equal(
                cgroup_signal(key, census_main_process(&running.census, running.processes.containers[i].id),
                              SIGTERM),
                0);
        if (decision.command == STOP_KILL)
            assert_int_equal(cgroup_kill(running.folder, key, &running.census), 0);
    }
    return STOP_STOPPING;
}

static void a_pod_is_signalled_then_killed_and_its_neighbour_runs_on(void **state)
{
    int polite = container_start(MAIN, handle_term), neighbour = container_start(OTHER_POD, handle_term);
    int stubborn = container_start(POD "/cri-containerd-" ID("c") ".scope", keep_forking);
    assert_int_equal(stop_pod(UID, SECONDS(2)), STOP_STOPPED);
    assert_int_equal(await_event(TRACE_SIGNAL, polite).event.signal, SIGTERM);
    assert_int_equal(await_event(TRACE_EXIT, polite).event.wait_status, 7 << 8);
    assert_int_equal(await_event(TRACE_EXIT, stubborn).event.wait_status, SIGKILL);
    assert_int_equal(waitpid(neighbour, NULL, WNOHANG), 0);
    for (size_t i = 0; i < seen_count; i++)
        assert_string_equal(seen[i].place.pod, UID);
}

static void a_container_is_listed_once_however_its_pids_lie(void **state)
{
    AUTO(pod_cgroup_free) PodCgroup pod = {0};
    int first = container_start_sharing_pids(MAIN, idle);
    container_start_sharing_pids(POD "/cri-containerd-" ID("c") ".scope", idle);
    usleep(30000); /* start times are in hundredths of a second */
    container_start_sharing_pids(MAIN, idle);
    for (int read = 0; read < 2; read++) {
        pod_cgroup_read(&pod, CGROUP_ROOT, UID);
        assert_int_equal(pod.processes.count, 3);
        assert_int_equal(pod.processes.container_count, 2);
    }
    assert_int_equal(census_main_process(&pod.census, ID("a")), first);
}

static void a_pid_that_is_not_the_pods_gets_no_signal(void **state)
{
    int neighbour = container_start(OTHER_POD, handle_term);
    assert_int_equal(cgroup_signal(UID, neighbour, SIGKILL), -ESRCH);
    assert_int_equal(cgroup_signal(UID, getpid(), SIGKILL), -ESRCH);
    assert_int_equal(stop_pod(UID, 0), STOP_NOT_FOUND);
    assert_int_equal(waitpid(neighbour, NULL, WNOHANG), 0);
}

static void conmon_is_spared_so_that_it_can_record_the_exit(void **state)
{
    AUTO(pod_cgroup_free) PodCgroup running = {0};
    int conmon = container_start_sharing_pids(POD "/crio-conmon-" ID("a") ".scope", idle);
    int pid = container_start(POD "/crio-" ID("a") ".scope/container", idle);
    pod_cgroup_read(&running, CGROUP_ROOT, UID);
    assert_int_equal(running.processes.container_count, 1);
    assert_int_equal(cgroup_kill(running.folder, UID, &running.census), 0);
    assert_int_equal(await_event(TRACE_EXIT, pid).event.wait_status, SIGKILL);
    assert_int_equal(waitpid(conmon, NULL, WNOHANG), 0);
}

static void starve_proof(void)
{
    prepare_for_starvation();
    idle();
}

static void the_oom_score_is_lowered_where_the_kernel_allows_it(void **state)
{
    autobuf Buf score = {0};
    assert_int_equal(proc_read(container_start_sharing_pids(MAIN, starve_proof), "oom_score_adj", &score), 0);
    assert_int_equal(streq(score.data, "-999\n"), prctl(PR_CAPBSET_READ, CAP_SYS_RESOURCE));
}

static int load(void **state)
{
    Error error;
    if (tracer_new(collect, NULL, &tracer, &error) < 0)
        fail_msg("%s", error.text);
    return 0;
}

static int unload(void **state)
{
    tracer_free(TAKE(tracer));
    return 0;
}

static int forget(void **state)
{
    containers_remove(state);
    tracer_drain(tracer);
    free(TAKE(seen));
    seen_count = 0;
    return 0;
}

static int run_all(const char *name)
{
#define KERNEL_TEST(test) cmocka_unit_test_teardown(test, forget)
    const struct CMUnitTest tests[] = {
        KERNEL_TEST(a_handled_signal_and_the_exit_code_are_reported),
        KERNEL_TEST(a_signal_that_is_not_taken_is_reported_as_such),
        KERNEL_TEST(each_layout_is_attributed),
        KERNEL_TEST(a_process_that_is_no_init_is_reported_only_when_followed),
        KERNEL_TEST(an_oom_kill_is_told_from_another_sigkill),
        KERNEL_TEST(a_storm_inside_a_container_stays_in_the_kernel),
        KERNEL_TEST(events_that_find_the_ring_full_are_counted),
        KERNEL_TEST(only_live_processes_take_room_among_the_followed),
        KERNEL_TEST(a_pod_is_signalled_then_killed_and_its_neighbour_runs_on),
        KERNEL_TEST(a_container_is_listed_once_however_its_pids_lie),
        KERNEL_TEST(a_pid_that_is_not_the_pods_gets_no_signal),
        KERNEL_TEST(conmon_is_spared_so_that_it_can_record_the_exit),
        KERNEL_TEST(the_oom_score_is_lowered_where_the_kernel_allows_it),
    };
    int failed = cmocka_run_group_tests_name(name, tests, load, unload);
    fflush(NULL);
    return failed;
}

static int run_in_child(int (*body)(void))
{
    int status, pid = fork();
    if (pid == 0)
        _exit(body());
    return pid < 0 || waitpid(pid, &status, 0) < 0 || status != 0;
}

static int as_init(void)
{
    return unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
           mount("proc", "/proc", "proc", 0, NULL) < 0 || run_all("in a pid namespace");
}

static int in_pid_namespace(void)
{
    return unshare(CLONE_NEWPID) < 0 || run_in_child(as_init);
}

int main(void)
{
    return run_all("on the host") || run_in_child(in_pid_namespace);
}
