"""The Helm chart gives what the kustomize overlays give. Needs $HELM and $KUBECTL, and no cluster."""
import os
import re
import shutil
import subprocess

import yaml

from world import HOME, REPO, write

CHART = REPO / "packaging/helm/lifeboat"
OPENSHIFT = ["--api-versions", "security.openshift.io/v1"]
PROMETHEUS = ["--api-versions", "monitoring.coreos.com/v1"]
HOST_AGENTS = ["--set", "agent.enabled=false"]
OVERLAYS = {
    "host-agents": HOST_AGENTS,
    "monitoring": [*PROMETHEUS, "--set", "monitoring.agents=true"],
    "openshift-4.12": [*OPENSHIFT, *PROMETHEUS, "--kube-version", "1.25.16"],
    "openshift-4.14": [*OPENSHIFT, *PROMETHEUS, "--kube-version", "1.27.6+f67aeb3"],
    "openshift-4.14-host-agents": [*OPENSHIFT, *PROMETHEUS, *HOST_AGENTS, "--kube-version", "1.27.6"],
    "openshift-4.17": [*OPENSHIFT, *PROMETHEUS, "--kube-version", "1.30.4"],
    "openshift-4.17-host-agents": [*OPENSHIFT, *PROMETHEUS, *HOST_AGENTS],
    "pre-1.30": ["--kube-version", "1.29.9-gke.100"],
    "pre-1.30-host-agents": [*HOST_AGENTS, "--set", "pre130=true"],
    "stateful": ["--set", "stateful=true", "--kube-version", "1.30.0-eks-036c24b"],
}


def run(tool, *arguments):
    return subprocess.run([os.environ[tool], *arguments], capture_output=True, text=True,
                          env={"HOME": str(HOME), "KUBECONFIG": "/dev/null"})


def objects_of(done):
    """By kind and name. A daemon's config is put in one place, because the two ways deliver it differently."""
    assert done.returncode == 0, done.stderr
    found = {(item["kind"], item["metadata"].get("namespace"), item["metadata"]["name"]): item
             for item in yaml.load_all(done.stdout, yaml.CSafeLoader)
             if item and "helm.sh/hook" not in item["metadata"].get("annotations", {})}
    for template in [item["spec"]["template"] for item in found.values()
                     if item["kind"] in ("DaemonSet", "Deployment")]:
        volumes, notes = {volume["name"]: volume
                          for volume in template["spec"]["volumes"]}, template["metadata"].setdefault("annotations", {})
        if "configMap" in volumes["config"]:
            [(file, text)] = found.pop(("ConfigMap", "lifeboat",
                                        volumes["config"]["configMap"]["name"]))["data"].items()
        else:
            file, text = volumes["config"]["downwardAPI"]["items"][0]["path"], notes.pop("lifeboat.dev/config")
        template["spec"]["volumes"] = {**volumes, "config": {file: yaml.safe_load(text)}}
    return found


def chart(*flags):
    return objects_of(run("HELM", "template", CHART, *flags))


def same(folder, *flags):
    wanted, made = objects_of(run("KUBECTL", "kustomize", folder)), chart(*flags)
    assert wanted.keys() == made.keys(), (folder, wanted.keys() ^ made.keys())
    for key in wanted:
        assert wanted[key] == made[key], (folder, wanted[key], made[key])


def test_the_chart_equals_the_manifests_and_each_overlay(world):
    same(REPO / "packaging/kubernetes")
    assert OVERLAYS.keys() == {path.name for path in (REPO / "packaging/overlays").iterdir()}
    for name, flags in OVERLAYS.items():
        same(REPO / "packaging/overlays" / name, *flags)


def test_the_chart_offers_each_component_and_keeps_the_users_config(world):
    base = shutil.copytree(REPO / "packaging/kubernetes", HOME / "kubernetes")
    write(base / "agent/agent.yaml", "cgroupRoot: /host/cgroup\nstopPods: false\n")
    write(base / "controller/controller.yaml", '{metricsAddress: ":9479", divertTraffic: true, makeBeforeBreak: false}')
    components = ["openshift", "pre-1.30", "old-kernel", "stateful", "read-only-etc", "monitoring", "agent-metrics",
                  "dashboard",
                  "divert-traffic", "network-policy"]
    assert {*components, "host-agents"} == {path.name for path in (base / "components").iterdir()}
    write(HOME / "all/kustomization.yaml", yaml.dump(
        {"resources": ["../kubernetes"], "components": [f"../kubernetes/components/{name}" for name in components]}))
    same(HOME / "all", "--set", "openshift=true,oldKernel=true,stateful=true,pre130=true,networkPolicy=true",
         "--set", "monitoring.enabled=true,monitoring.agents=true,monitoring.dashboard=true",
         "--set", "agent.hooksDir=/var/lib/lifeboat/hooks.d,agent.config.stopPods=false",
         "--set", "controller.config.divertTraffic=true,controller.config.makeBeforeBreak=false")


def test_the_chart_passes_its_lint_and_refuses_wrong_values(world):
    assert run("HELM", "lint", "--strict", CHART).returncode == 0
    for value, named in ("statefull=true", "statefull"), ("image.digest=abc", "digest"), ("openshift=maybe",
                                                                                          "openshift"):
        done = run("HELM", "template", CHART, "--set", value)
        assert done.returncode and named in done.stderr, done


def test_a_packaged_chart_stands_alone_and_can_live_in_lifeboats_namespace(world):
    assert run("HELM", "package", CHART, "-d", HOME).returncode == 0
    packaged = objects_of(run("HELM", "template", *HOME.glob("lifeboat-*.tgz"), "-n", "lifeboat"))
    assert {**packaged, ("Namespace", None, "lifeboat"): None}.keys() == chart().keys()
    assert ("Namespace", None, "lifeboat") not in packaged


def test_the_version_number_is_the_same_everywhere(world):
    version = subprocess.run([REPO / "scripts/version"], capture_output=True, text=True).stdout.strip()
    assert re.fullmatch(rf"lifeboat {re.escape(version)}(\+g[0-9a-f]+)?\n", world.run("--version").stdout)
    assert {yaml.safe_load((CHART / "Chart.yaml").read_text())[key] for key in ("version", "appVersion")} == {version}
    assert f"newTag: {version}}}" in (REPO / "packaging/kubernetes/kustomization.yaml").read_text()
