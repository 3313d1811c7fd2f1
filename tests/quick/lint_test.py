"""The lint fails on faults that are planted in a copy of the source."""
import shutil
import subprocess

from world import ENVIRONMENT, HOME, REPO, write

TREE = HOME / "tree"


def copy(*names):
    for name in names:
        (shutil.copytree if (REPO / name).is_dir() else shutil.copy)(REPO / name, TREE / name)


def run(*command):
    return subprocess.run(command, cwd=TREE, env=ENVIRONMENT, text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT)


def test_each_breach_of_the_architecture_is_named(world):
    planted = [("agent/hooks.c", '#include "agent/agent.h"', "is in the include circle"),
               ("agent/report/reporter.c", '#include "controller/settings.h"', "may not include controller/settings.h"),
               ("agent/core/step.c", '#include "common/io/log.h"', "may not include common/io/log.h"),
               ("agent/report/core/status.c", '#include "agent/host/proc.h"', "may not include agent/host/proc.h"),
               ("common/api/pod.c", "#include <sys/socket.h>", "may not include sys/socket.h"),
               ("controller/failover/core/node/verdict.c", "int t = time(0);", "may not call time"),
               ("agent/core/shutdown.c", "int t = monotonic_clock();", "may not call monotonic_clock"),
               ("agent/pods/core/pod_stop.c", 'int f = fopen("a", "r");', "may not call fopen"),
               ("cli/nodes.c", 'char *a = "spec.verdict.state";', 'field "spec.verdict.state"'),
               ("agent/pods/pod_stopper.c", 'char *a = "stopOrders";', 'field "stopOrders"')]
    copy("agent", "cli", "common", "controller", "packaging/kubernetes/api")
    for path, line, _ in planted:
        write(TREE / path, f"{(TREE / path).read_text()}{line}\n")
    done = run(REPO / "scripts/architecture", TREE)
    assert done.returncode == 1 and len(done.stdout.splitlines()) == len(planted), done.stdout
    assert [breach for _, _, breach in planted if breach not in done.stdout] == []


def test_a_failed_build_and_untidy_python_fail_the_lint(world):
    copy("scripts", ".flake8")
    write(TREE / "CMakeLists.txt", 'message(FATAL_ERROR "broken")\n')
    write(TREE / "fine.c", "int fine;\n")
    write(TREE / "new", "#!/usr/bin/python3\nimport os\n")
    done = run("scripts/lint", "fine.c", "new")
    assert done.returncode and {"not ok clang-tidy", "not ok flake8"} <= set(done.stdout.splitlines()), done.stdout
