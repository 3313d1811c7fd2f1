"""The alerts, the manual pages, the shells' completion, and what the code needs of its libraries."""
import json
import re
import shutil
import subprocess

import yaml

from world import ENVIRONMENT, HOME, LIFEBOAT, REPO, write


def said(*command, cwd=HOME, code=0):
    done = subprocess.run(command, cwd=cwd, env={**ENVIRONMENT, "HOME": str(HOME)}, text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT)
    assert done.returncode == code, done.stdout
    return done.stdout


def test_promtool_tests_each_alert_and_each_has_a_runbook_entry_and_real_metrics(world):
    rules = yaml.safe_load((REPO / "packaging/kubernetes/components/monitoring/rules.yaml").read_text())["spec"]
    runbook, cases = (REPO / "docs/monitoring.md").read_text(), REPO / "tests/packaging/alerts.yaml"
    write(HOME / "rules.json", json.dumps(rules))
    said("promtool", "check", "rules", "rules.json")
    said("promtool", "test", "rules", shutil.copy(cases, HOME))
    for name in (rule["alert"] for group in rules["groups"] for rule in group["rules"]):
        assert f"alertname: {name}\n" in cases.read_text() and f"\n### {name}\n" in runbook, name
    known = {name.decode() for name in re.findall(rb"lifeboat_[a-z_]+", LIFEBOAT.read_bytes())}
    assert set(re.findall("lifeboat_[a-z_]+", json.dumps(rules) + runbook)) - known == set()


def test_the_code_needs_nothing_newer_than_the_libraries_of_rhel_9(world):
    check = REPO / "packaging/check-rhel9"
    said(check, LIFEBOAT)
    assert "CURLOPT_CAINFO_BLOB is newer" in said(check, LIFEBOAT, write(HOME / "a.c", "CURLOPT_CAINFO_BLOB"), code=1)
    assert "curl_url_strerror" in said(check, LIFEBOAT, write(HOME / "b.c", "curl_url_strerror"), code=1)


def test_the_man_pages_are_valid_and_the_shells_complete(world):
    manual = LIFEBOAT.parent / "manual"
    said("mandoc", "-T", "lint", "-W", "error", *manual.glob("*.1"))
    assert "lifeboat uninstall --dry-run" in said("mandoc", "-T", "ascii", "lifeboat-uninstall.1", cwd=manual)
    bash = 'source lifeboat.bash; COMP_WORDS=(lifeboat uninstall --d) COMP_CWORD=2; _lifeboat; echo "${COMPREPLY[*]}"'
    assert said("bash", "-c", bash, cwd=manual) == "--dry-run\n"
    fish = 'source lifeboat.fish; complete -C "lifeboat doc"'
    assert re.search("^doctor", said("fish", "-N", "-c", fish, cwd=manual), re.M)
    # zsh completes only on a terminal, so this looks at what the script hands to _arguments.
    zsh = '_arguments() { print -l -- "$@"; }; words=(lifeboat uninstall -); CURRENT=3; source ./_lifeboat'
    assert "\n--dry-run[" in said("zsh", "-fc", zsh, cwd=manual)
