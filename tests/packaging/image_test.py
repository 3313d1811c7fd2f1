"""The image, the plugin and the packages of both architectures. `./dev test package` builds what they need."""
import hashlib
import json
import shutil
import subprocess
import tarfile

import yaml

from waiting import slow
from world import HOME, REPO

MACHINES = {"amd64": "x86-64", "arm64": "aarch64"}
DIST = HOME / "dist"


def said(*command, cwd=REPO):
    done = subprocess.run(command, cwd=cwd, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert done.returncode == 0, done.stdout
    return done.stdout


def package(*arguments):
    said("packaging/build", "--no-compile", "--out", DIST, *arguments)


def unpack(archive, name):
    with tarfile.open(archive) as files:
        files.extractall(HOME / name)
    return HOME / name


def test_the_image_has_both_architectures_few_libraries_and_a_notice_for_each(world):
    package("image")
    layout = unpack(*DIST.glob("*.oci.tar"), "layout")

    def blob(descriptor):
        path = layout / "blobs" / descriptor["digest"].replace(":", "/")
        assert hashlib.sha256(path.read_bytes()).hexdigest() == path.name
        return path

    [top] = json.loads((layout / "index.json").read_text())["manifests"]
    assert next(DIST.glob("*.digest")).read_text() == top["digest"] + "\n"
    manifests = {each["platform"]["architecture"]: each for each in json.loads(blob(top).read_text())["manifests"]}
    assert manifests.keys() == MACHINES.keys()
    for arch, manifest in manifests.items():
        root = unpack(blob(json.loads(blob(manifest).read_text())["layers"][0]), arch)
        libraries = list(root.rglob("*.so*"))
        assert 0 < len(libraries) <= 12, libraries
        for program in *libraries, root / "opt/lifeboat/bin/lifeboat", root / "bin/busybox":
            assert MACHINES[arch] in said("file", "-b", program), program
        listed = json.loads((root / "opt/lifeboat/lib/sbom.spdx.json").read_text())["packages"][1:]
        assert all((root / "opt/lifeboat/lib" / each["copyrightText"].split()[1]).stat().st_size for each in listed)
        names = " ".join(each["name"] for each in listed)
        for stem in [library.name.split(".")[0] for library in libraries
                     if library.name.startswith("lib")] + ["libcurl", "libssl"]:
            assert stem in names.replace("libc6", "libc libm"), stem
    assert b"ftp://" not in (root / "opt/lifeboat/bin/lifeboat").read_bytes()


def test_the_plugin_is_static_and_the_krew_manifest_has_its_sums(world):
    package("plugin", "--url", "https://example.com/v")
    platforms = yaml.safe_load((DIST / "lifeboat.krew.yaml").read_text())["spec"]["platforms"]
    assert [each["selector"]["matchLabels"]["arch"] for each in platforms] == list(MACHINES)
    for each, (arch, machine) in zip(platforms, MACHINES.items()):
        archive = DIST / each["uri"].removeprefix("https://example.com/v/")
        assert hashlib.sha256(archive.read_bytes()).hexdigest() == each["sha256"]
        kind = said("file", "-b", unpack(archive, arch) / each["bin"])
        assert machine in kind and "static" in kind, kind


def test_the_arm64_packages_hold_arm64_programs(world):
    package("deb", "rpm", "--arch", "arm64")
    said("dpkg-deb", "-x", *DIST.glob("*_arm64.deb"), HOME / "deb")
    (HOME / "rpm").mkdir()
    said("sh", "-c", f"rpm2cpio {DIST}/*.aarch64.rpm | cpio --quiet -id", cwd=HOME / "rpm")
    for root in "deb", "rpm":
        assert "aarch64" in said("file", "-b", HOME / root / "usr/bin/lifeboat")
    assert "libcurl.so" in said("patchelf", "--print-needed", HOME / "deb/usr/bin/lifeboat")


def test_no_machineconfig_is_built_for_an_image_that_nodes_cannot_pull(world):
    done = subprocess.run([REPO / "packaging/build", "--out", DIST, "machineconfig"], capture_output=True, text=True)
    assert done.returncode and "--image" in done.stderr


def test_machineconfig_does_not_take_a_misplaced_flag_for_a_pool(world):
    done = subprocess.run([REPO / "packaging/openshift/machineconfig", "mirror.example/lifeboat:1", "--rhel8"],
                          capture_output=True, text=True)
    assert done.returncode == 2 and not done.stdout and '"--rhel8" is not the name of a pool' in done.stderr


@slow
def test_a_second_build_in_another_folder_gives_the_same_digest(world):
    other = shutil.copytree(REPO, HOME / "other", symlinks=True, ignore=lambda folder,
                            names: ["build"] * (folder == str(REPO)))
    package("image", "--arch", "amd64")
    said("env", "LIFEBOAT_OFFLINE=1", "packaging/slim/build", "amd64", "lifeboat", cwd=other)
    said("packaging/build", "--no-compile", "--arch", "amd64", "image", cwd=other)
    assert next(DIST.glob("*.digest")).read_text() == next(other.glob("build/dist/*.digest")).read_text()
