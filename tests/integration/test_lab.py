"""The lab itself: what every other integration test takes for granted."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.lab.driver import Lab, wait_until
from tests.lab.host import SOURCE, LabError

CLI = SOURCE / "lab"


def cli(lab, *argv, **options):
    environment = {**os.environ, "GPUOPS_LAB": lab.name}
    return subprocess.run([CLI, *argv], env=environment, capture_output=True, text=True, **options)


def cgroups(lab):
    return [path for pattern in ("", "*/") for path in Path("/sys/fs/cgroup").glob(f"{pattern}gpuops-{lab.name}")]


def processes(lab):
    """Zombies do not count: they wait only for this machine's init."""
    listing = subprocess.check_output(["ps", "-eww", "-o", "state=,pid=,cgroup="], text=True)
    return [line for line in listing.splitlines() if f"/gpuops-{lab.name}/" in line and line[0] not in "XZ"]


def traces(lab):
    mounts = [line for line in Path("/proc/mounts").read_text().splitlines() if f"/{lab.name}/" in line]
    return [*cgroups(lab), *processes(lab), *mounts, *lab.directory.parent.glob(lab.name)]


@pytest.fixture
def second(lab):
    second = Lab(f"{lab.name}-2")
    yield second
    second.down()


def test_commands_and_logins(lab, tmp_path):
    done = cli(lab, "run", "node12", "--", "sh", "-c", "hostname; cat; exit 7", input="piped")
    assert (done.returncode, done.stdout) == (7, "node12\npiped")
    assert cli(lab, "exec", "--", "pwd", cwd=tmp_path).stdout == f"{tmp_path}\n"
    assert "has no node node99" in cli(lab, "run", "node99", "--", "true").stderr

    assert lab.exec("ssh", f"admin@{lab.address('node12')}", "sudo", "-n", "whoami").stdout == "root\n"
    lab.exec("ssh", "bob@node11", "echo hello | tee note /shared/note")
    assert lab.run("ctl", "cat", "note", user="bob").stdout == (lab.shared / "note").read_text() == "hello\n"

    assert lab.module("node12", "ansible.builtin.ping", data="{{ 6 * 7 }}")["ping"] == "{{ 6 * 7 }}"
    assert lab.module("node12", "ansible.builtin.ping", data="crash")["failed"]


@pytest.mark.parametrize(
    "slurm",
    [
        "22.05",
        pytest.param("24.11", marks=pytest.mark.lab(slurm="24.11", slurm_prefix="/opt/slurm")),
    ],
)
def test_a_node_runs_jobs_and_survives_a_reboot(lab, slurm):
    assert slurm in lab.slurm("sinfo", "--version")
    assert (lab.run("ctl", "which", "scontrol", "slurmd", check=False).stdout == "") == (slurm == "24.11")

    job = lab.sbatch("--nodelist=node12", "--gres=gpu:1")
    assert lab.job(job)["JobState"] == "RUNNING"
    wait_until(lambda: job in lab.run("node12", lab.slurm_program("scontrol"), "listpids", check=False).stdout.split())
    lab.slurm("scancel", job)

    before = lab.boot_id("node12")
    lab.slurm("scontrol", "reboot", "node12")
    wait_until(lambda: lab.boot_id("node12") not in (None, before))
    wait_until(lambda: lab.node_state("node12") == {"IDLE"})
    assert len(lab.exec("ssh", "node12", "journalctl", "--quiet", "--list-boots").stdout.splitlines()) == 2


def test_a_replaced_node_is_a_new_machine(lab):
    lab.exec("ssh", "node12", "touch", "/etc/old")
    old_key = lab.run("node12", "cat", "/etc/ssh/ssh_host_ed25519_key.pub").stdout

    lab.remove_node("node12")
    lab.start_node("node12", "10.77.9.12")

    wait_until(lambda: lab.exec("ssh", "node12", "true", check=False).returncode == 0)
    assert lab.run("ctl", "getent", "hosts", "node12").stdout.split() == ["10.77.9.12", "node12"]
    assert lab.run("node12", "cat", "/etc/ssh/ssh_host_ed25519_key.pub").stdout != old_key
    assert lab.run("node12", "test", "-e", "/etc/old", check=False).returncode == 1


def test_labs_run_side_by_side_and_down_leaves_nothing(lab, second):
    second.up(nodes=1, cluster="other")
    second.sbatch()
    assert "ClusterName=other" in second.exec("ssh", "ctl", "cat", "/etc/slurm/slurm.conf").stdout
    assert "ClusterName=lab" in lab.exec("ssh", "ctl", "cat", "/etc/slurm/slurm.conf").stdout
    assert processes(second)

    second.down()

    assert traces(second) == []
    with pytest.raises(LabError, match="is not running"):
        second.run("ctl", "true")
    assert lab.node_state("node11") == {"IDLE"}


def test_down_clears_up_after_a_killed_up(second):
    with subprocess.Popen([CLI, "up"], env={**os.environ, "GPUOPS_LAB": second.name}) as up:
        wait_until((second.directory / "nodes/node11").exists, interval=0.005)
        up.kill()
    assert traces(second)

    second.down()

    assert traces(second) == []
