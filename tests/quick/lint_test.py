"""The lint fails on faults that are planted in a copy of the source."""
import itertools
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


def breaches(files):
    """What the rules of the architecture say about a tree of only these files."""
    shutil.rmtree(TREE, ignore_errors=True)
    copy("packaging/kubernetes/api")
    for path, text in files.items():
        write(TREE / path, text)
    done = run(REPO / "scripts/architecture", TREE)
    assert done.returncode == bool(done.stdout), done.stdout
    return done.stdout.splitlines()


def test_a_folder_includes_only_those_before_it(world):
    core = "controller/failover/core"
    orders = [["controller/model/core", "controller/olm/core"],
              ["controller/model/core", f"{core}/node"],
              ["controller/model", "controller"],
              [f"{core}/node", f"{core}/pod", f"{core}/report", f"{core}/write", core],
              ["agent/kubelet/core", "agent/pods/core", "agent/volumes/core", "agent/report/core"]]
    pairs = [pair for order in orders for pair in itertools.combinations(order, 2)]
    assert breaches({f"{late}/a{i}.c": f'#include "{early}/b.h"\n#include "{late}/c.h"\n'
                     for i, (early, late) in enumerate(pairs)}) == []
    said = breaches({f"{early}/a{i}.c": f'#include "{late}/b.h"\n' for i, (early, late) in enumerate(pairs)})
    assert sorted(line.split(",")[0] for line in said) == sorted(
        f"{early}/a{i}.c: may not include {late}/b.h" for i, (early, late) in enumerate(pairs))


def test_each_circle_of_calls_behind_a_shared_header_is_named(world):
    def source(function, body, before=""):
        return f'#include "cli/shared.h"\n{before}\nconst char *{function}(int a,\n    int b)\n{{\n    {body};\n}}\n'

    one_way = {"cli/shared.h": "const char *first(int a, int b);\nconst char *second(int a, int b);\n",
               "cli/a.c": source("first", "second(1, 2)")}
    for harmless in (source("second", "second(1, 2)"), source("second", '/* first() */ puts("first()")'),
                     source("second", "x.first(), y->first()"),
                     source("second", "first()", before="static void first(void)\n{\n}\n")):
        assert breaches({**one_way, "cli/b.c": harmless}) == []
    assert breaches({**one_way, "cli/b.c": source("second", "first(1, 2)"), "cli/c.c": source("third", "fourth(1, 2)"),
                     "cli/d.c": source("fourth", "fifth(1, 2)"), "cli/e.c": source("fifth", "third(1, 2)")}) == [
        "cli/a: is in a circle: it calls second of cli/b, which calls first of cli/a",
        "cli/c: is in a circle: it calls fourth of cli/d, which calls fifth of cli/e, which calls third of cli/c"]


def test_each_breach_of_the_architecture_is_named(world):
    planted = [("agent/hooks.c", '#include "agent/agent.h"', "is in a circle: it includes"),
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
    before = run(REPO / "scripts/architecture", TREE).stdout.splitlines()
    for path, line, _ in planted:
        write(TREE / path, f"{(TREE / path).read_text()}{line}\n")
    done = run(REPO / "scripts/architecture", TREE)
    assert done.returncode == 1 and len(done.stdout.splitlines()) == len(before) + len(planted), done.stdout
    assert [breach for _, _, breach in planted if breach not in done.stdout] == []


def test_a_failed_build_and_untidy_python_fail_the_lint(world):
    copy("scripts", ".flake8")
    write(TREE / "CMakeLists.txt", 'message(FATAL_ERROR "broken")\n')
    write(TREE / "fine.c", "int fine;\n")
    write(TREE / "new", "#!/usr/bin/python3\nimport os\n")
    done = run("scripts/lint", "fine.c", "new")
    assert done.returncode and {"not ok clang-tidy", "not ok flake8"} <= set(done.stdout.splitlines()), done.stdout
