"""gpu_health_info, gpu_reset and gpu_verify, each on its own."""

import json
import signal

import pytest

from tests.lab.driver import wait_until

pytestmark = pytest.mark.lab(nodes=1)

NODE = "node11"
PCI = "0000:2a:00"  # NVML index 3, /dev/nvidia5, Slurm's IDX 7
NO_DISCOVERY = ("-e", "ansible_python_interpreter=/usr/bin/python3")


class Node:
    def __init__(self, lab, tmp_path):
        self.lab = lab
        self.tmp_path = tmp_path

    def health(self, **args):
        return self.call("gpu_health_info", **args)["health"]

    def reset(self, **args):
        return self.call("gpu_reset", **args)

    def verify(self, **args):
        return self.call("gpu_verify", **args)

    def call(self, module, *options, **args):
        return self.lab.module(NODE, module, *NO_DISCOVERY, *options, **args)

    def start_reset(self, **args):
        play = self.tmp_path / "reset.yml"
        tasks = [{"gpuops.cluster.gpu_reset": args}]
        play.write_text(json.dumps([{"hosts": NODE, "gather_facts": False, "tasks": tasks}]))
        return self.lab.start_playbook(play, *NO_DISCOVERY)

    def sh(self, script):
        return self.lab.run(NODE, "sh", "-ec", script).stdout.strip()

    def show(self):
        return json.loads(self.sh("lab-gpu show"))

    def resets(self):
        return [(sorted(reset["gpus"]), reset["outcome"]) for reset in self.show()["resets"]]

    def setup(self):
        """Everything that a reset has to put back."""
        units = self.sh("systemctl is-active nvidia-dcgm nvidia-fabricmanager nvidia-persistenced scraper || true")
        return [gpu["settings"] for gpu in self.show()["gpus"]], units, "nvidia_drm" in self.sh("lsmod")

    def customise(self):
        self.sh("""
            lab-gpu set --gpu 3 mig=3g,2g,1g
            nvidia-smi -i 3 -c EXCLUSIVE_PROCESS
            nvidia-smi -i 3 -pl 400
            nvidia-smi -i 4 -pm 0
            modprobe nvidia_drm
            printf '[Unit]\\nRequires=nvidia-dcgm.service\\n[Service]\\nExecStart=sleep infinity\\n' \
                >/run/systemd/system/scraper.service
            systemctl start nvidia-dcgm scraper
        """)
        return self.setup()


@pytest.fixture
def node(lab, tmp_path):
    return Node(lab, tmp_path)


def gpu_3(health):
    return next(gpu for gpu in health["gpus"] if gpu["pci"] == PCI)


def statuses(result, name):
    return {check["pci"]: check["status"] for check in result["checks"] if check["name"] == name}


def test_bad_input_changes_nothing(node):
    for result, cause in [
        (node.reset(gpus=[3, 8], force=True), "index '8'"),
        (node.reset(gpus=[3], force=True, timeout=0), "timeout must be above 0"),
        (node.call("gpu_reset", "-e", "ansible_user=alice", gpus=[3], force=True), "become: true"),
        (node.call("gpu_health_info", rules=[{"when": "gpu.[", "action": "reset"}]), "ule 1"),
    ]:
        assert result["failed"]
        assert cause in result["msg"]
        assert "outcome" not in result
    assert "no trace of an NVIDIA GPU" in node.lab.module("ctl", "gpu_health_info", slurm_conf="/absent")["msg"]
    assert node.resets() == []


def test_one_gpu_is_reset_once_and_all_is_put_back(node):
    before = node.customise()
    node.sh("lab-gpu fault --xid 95 --gpu 3; lab-gpu fault --xid 74 --gpu 4 --age 5")
    health = node.health()
    assert (health["action"], gpu_3(health)["minor"], gpu_3(health)["gres_indexes"]) == ("reset", 5, [7])

    planned = node.reset(gpus=[3, 5], check=True, diff=True)
    assert (planned["changed"], planned["diff"]["after"]) == (True, {f"GPU 3 ({PCI})": "reset"})
    assert node.resets() == []

    done = node.reset(gpus=[gpu_3(health)["uuid"], 5])
    assert (done["outcome"], done["gpus"], done["failed"]) == ("done", [PCI], False)
    assert node.resets()[-1] == ([3], "done")
    assert node.setup() == before

    assert node.reset(gpus=[3, 5])["outcome"] == "not_needed"
    verified = node.verify(gpus=[3])
    assert statuses(verified, "cuda") == {PCI: "pass"}
    assert [(event["code"], event["pci"]) for event in verified["health"]["events"]] == [(74, "0000:ab:00")]


def test_two_runs_make_one_reset(node):
    node.sh("lab-gpu fault --xid 95 --gpu 3; lab-gpu set reset_seconds=0.5")
    mark = node.health()["mark"]
    plays = [node.start_reset(gpus=[3], mark=mark) for _ in range(2)]
    assert [play.wait().rc for play in plays] == [0, 0]
    assert node.resets() == [([3], "done")]


def test_holders_are_named_and_left_alone(node):
    job = node.lab.sbatch(
        "--gres=gpu:8", wrap="cd; cp /bin/sleep nvidia-persistenced; exec ./nvidia-persistenced 99 </dev/nvidia5"
    )
    wait_until(lambda: len(node.show()["gpus"][3]["holders"]) == 3)
    busy = node.reset(gpus=["00000000:2A:00.0"], force=True, holder_wait=0)
    assert (busy["outcome"], busy["failed"]) == ("busy", True)
    assert f"user alice, job {job}" in busy["msg"]

    verified = node.verify()
    assert verified["passed"]
    assert len(statuses(verified, "cuda").keys() - {PCI}) == len(statuses(verified, "cuda")) == 7
    assert verified["health"]["resets"] == node.resets() == []
    assert node.lab.job(job)["JobState"] == "RUNNING"


@pytest.mark.parametrize("trouble", ["fail", "stuck"])
def test_a_failed_reset_puts_all_back_and_leaves_the_fault_open(node, trouble):
    before = node.customise()
    node.sh(f"lab-gpu fault --xid 109 --gpu 3; lab-gpu set --gpu 3 reset={trouble}")
    assert node.reset(gpus=[3], reset_timeout=3)["outcome"] == "failed"
    assert node.setup() == before
    health = node.health()
    assert (health["action"], [reset["outcome"] for reset in health["resets"]]) == ("reset", ["failed"])


def test_the_next_run_puts_back_what_a_killed_one_left(node):
    before = node.customise()
    node.sh("lab-gpu fault --xid 95 --gpu 3; lab-gpu set --gpu 3 reset=hang")
    play = node.start_reset(gpus=[3])
    wait_until(lambda: len(node.resets()) == 3)  # two refusals, then nvidia_drm is out of the way
    smi = node.sh("pgrep -f '[n]vidia-smi.*gpu-reset'")
    node.sh(f"kill -KILL $(ps -o ppid= -p {smi}) {smi}; lab-gpu set --gpu 3 reset=ok")
    assert play.wait().rc != 0
    assert node.setup() != before
    assert node.health()["unrestored"]

    verified = node.verify(gpus=[])
    assert (verified["changed"], verified["passed"], verified["health"]["unrestored"]) == (True, False, False)
    assert node.setup() == before


def test_a_reset_outlives_its_connection(node):
    before = node.setup()
    node.sh("lab-gpu fault --xid 95 --gpu 3; lab-gpu set --gpu 3 reset=hang")
    play = node.start_reset(gpus=[3])
    wait_until(node.resets)
    play.kill(signal.SIGKILL)
    node.sh("kill -HUP $(ps -o ppid= -p $(pgrep -f '[n]vidia-smi.*gpu-reset'))")
    assert "Another GPU reset" in node.call("gpu_health_info", lock_timeout=0.1)["msg"]
    node.sh("lab-gpu set --gpu 3 reset=ok")
    health = node.health()
    assert (health["action"], health["unrestored"]) == ("none", False)
    assert node.setup() == before


def test_hung_and_lost_gpus_hide_no_others(node):
    uuid = node.show()["gpus"][3]["uuid"]
    node.sh("lab-gpu set --gpu 3 hang=stuck; lab-gpu fault --xid 79 --gpu 0")
    health = node.health(timeout=3)
    assert sorted(gpu["state"] for gpu in health["gpus"]) == ["hung", "lost", *["ok"] * 6]
    assert (gpu_3(health)["state"], gpu_3(health)["uuid"]) == ("hung", uuid)
    # The stuck child still lives, and holds no lock.
    assert node.reset(gpus=[uuid], mark=health["mark"], timeout=3, lock_timeout=1)["outcome"] == "failed"


def test_driver_trouble_is_a_finding(node):
    node.sh("lab-gpu set driver=absent")
    health = node.health()
    assert (health["driver"]["state"], health["action"]) == ("missing", "inspect")
    node.sh("lab-gpu set driver=old")
    gpu = gpu_3(node.health())
    assert (gpu["state"], gpu["recovery_action"], gpu["fabric"]) == ("ok", None, "ready")
    node.sh("lab-gpu set driver=ok init_hang=stuck")
    assert node.health(timeout=1)["driver"]["state"] == "hung"


def test_fabric_manager_stops_only_for_a_reset_of_all(node):
    node.sh("lab-gpu set topology=ampere; systemctl stop nvidia-fabricmanager")
    assert node.reset(gpus=[3], force=True)["outcome"] == "needs_all"
    node.sh("systemctl start nvidia-fabricmanager; lab-gpu fault --sxid 20034")
    before = node.setup()
    started = node.sh("systemctl show -p InvocationID nvidia-fabricmanager")
    assert node.reset(gpus=[3], force=True)["outcome"] == "done"
    assert node.sh("systemctl show -p InvocationID nvidia-fabricmanager") == started
    assert node.reset(gpus="all")["outcome"] == "done"
    assert node.resets() == [([3], "done"), (list(range(8)), "done")]
    assert node.setup() == before
    assert node.verify()["passed"]


def test_a_reset_handles_neither_what_survives_it_nor_what_nobody_has_seen(node):
    node.sh("lab-gpu fault --xid 109 --gpu 3 --survives reset; lab-gpu fault --xid 74 --gpu 3 --during reset")
    seen = node.health()
    node.sh("lab-gpu fault --xid 79 --gpu 3 --log-only")
    assert node.reset(gpus=[3], mark=seen["mark"], observed_at=seen["time"])["outcome"] == "done"
    assert {event["code"] for event in node.health()["events"]} - {None} == {79, 109}


def test_verification_blames_only_what_it_can_prove(node):
    node.sh("""
        lab-gpu set --gpu 0 wrong_result=1
        nvidia-smi -i 1 -c PROHIBITED
        lab-gpu set --gpu 2 mig=on
        lab-gpu fault --xid 109 --gpu 3 --during cuda
    """)
    result = node.verify(gpus=[0, 1, 2, 3], commands=[["sh", "-c", "echo $GPUOPS_GPUS; exit 3"], "true"])
    assert (result["failed"], result["passed"], result["health"]["action"]) == (True, False, "reset")
    expected = {"0000:3a:00": "fail", "0000:5d:00": "unknown", "0000:18:00": "unknown", PCI: "pass"}
    assert statuses(result, "cuda") == expected
    commands = [check for check in result["checks"] if check["name"] == "command"]
    assert [check["status"] for check in commands] == ["unknown", "pass"]
    assert gpu_3(result["health"])["uuid"] in commands[0]["detail"]

    node.sh("lab-gpu clear; lab-gpu set fabric=starting")
    result = node.verify(gpus=[4], wait=0.3)
    assert statuses(result, "fabric") | statuses(result, "cuda") == {None: "unknown", "0000:ab:00": "unknown"}


@pytest.mark.parametrize("version", [3, 4])
def test_dcgm_neither_hides_a_fault_nor_invents_one(node, version):
    node.sh(f"""
        lab-gpu set dcgm={version}
        systemctl start nvidia-dcgm
        nvidia-smi -i 0 -pm 0
        lab-gpu set --gpu 1 diag=isolate
        lab-gpu set --gpu 3 recovery_action=reset
        lab-gpu set --gpu 4 diag=skip
    """)
    result = node.verify(gpus=[0, 1, 3, 4], dcgm_level=2, wait=20)
    assert statuses(result, "dcgm") == {
        "0000:3a:00": "pass",
        "0000:5d:00": "fail",
        PCI: "pass",
        "0000:ab:00": "unknown",
    }
    assert f"recovery action on {PCI}" in result["msg"]
