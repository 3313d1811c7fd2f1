"""The benchmarks' own helpers: a figure that is bad, or was never measured, fails."""
import subprocess

from world import ENVIRONMENT, REPO


def bench(script):
    prelude = f"source {REPO}/tests/bench/lib.bash; source {REPO}/tests/bench/measure.bash; clean_up() {{ :; }}"
    return subprocess.run(["bash", "-c", f"{prelude}\n{script}"], env=ENVIRONMENT, capture_output=True, text=True)


def test_a_missed_target_says_so_and_fails_after_the_other_rows(world):
    met = bench('judge "5 <= 6" first "5 s" "6 s"')
    assert met.returncode == 0 and "missed" not in met.stdout
    for condition in "7 <= 6", " <= 6", "null <= 6":
        done = bench(f'judge "{condition}" first "7 s" "6 s"; judge "5 <= 6" second "5 s" "6 s"')
        assert done.returncode == 1 and ["missed" in line for line in done.stdout.splitlines()] == [True, False]


def test_a_wait_that_gives_up_yields_no_figure(world):
    for script in ("figure=$(await 0 false; echo 1)", 'figures+=("$(await 0 false; echo 1)")',
                   "slow() { echo 1; await 0 false; echo 2; }; lines_of figures slow"):
        done = bench(f"{script}; row figure 1")
        assert done.returncode and "gave up" in done.stderr and not done.stdout, done
