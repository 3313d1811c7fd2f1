"""The cache of ./dev, which the parts of a run share while they run side by side."""
import os
import subprocess

from world import HOME, REPO, write

# A fake of a mirror on which Debian publishes an update each time that it is asked.
APT_GET = """
case $* in
indextargets*) echo "http://127.0.0.1/debian/ bookworm main" ;;
*update) test ! -e "$HOME/mirror-is-down" && echo asked >>"$HOME/updates" ;;
*) echo "libc6_$(wc -l <"$HOME/updates").deb" ;;
esac
"""
# A fake of a build that takes a while.
CMAKE = """
[ "$1" = --build ] || exec mkdir -p "$4"
echo built >>"$HOME/builds"
sleep 2
touch "$2/lifeboat"
"""
LOOK = "scripts/debian amd64 apt-get update && scripts/debian amd64 apt-get download --print-uris libc6"


def fake(name, script):
    write(HOME / "bin" / name, f"#!/bin/sh{script}", 0o755)


def start_run(commands):
    """As ./dev does."""
    env = {"HOME": HOME, "PATH": f"{HOME}/bin:{os.environ['PATH']}", "LIFEBOAT_CACHE": HOME / "cache"}
    return subprocess.Popen(["bash", "-c", f"source scripts/common.sh; {commands}"], cwd=REPO, env=env, text=True,
                            stdout=subprocess.PIPE)


def words_of(run):
    words = run.communicate()[0].split()
    assert run.returncode == 0
    return words


def test_a_run_keeps_to_one_version_of_debian_and_the_next_takes_the_update(world):
    fake("apt-get", APT_GET)
    assert words_of(start_run(f"{LOOK} && {LOOK}")) == ["libc6_1.deb", "libc6_1.deb"]
    assert words_of(start_run(LOOK)) == ["libc6_2.deb"]


def test_a_run_asks_debian_again_after_a_failure(world):
    fake("apt-get", APT_GET)
    (HOME / "mirror-is-down").touch()
    assert words_of(start_run(f"{LOOK} || echo failed; rm ~/mirror-is-down; {LOOK}")) == ["failed", "libc6_1.deb"]


def test_two_labs_that_need_a_release_at_once_share_one_build(world):
    fake("cmake", CMAKE)
    for lab in [start_run("test -e $(tests/cluster/build-release HEAD)/build/lifeboat") for _ in range(2)]:
        words_of(lab)
    assert (HOME / "builds").read_text() == "built\n"
