"""The stand-in GPU itself: every other test of a repair is only as good as its refusals."""

import gzip
import json
import textwrap
from pathlib import Path

import pynvml
import pytest

from tests.lab.driver import wait_until

pytestmark = pytest.mark.lab(nodes=1)

NODE = "node11"
PRELUDE = """
import json, sys
from ctypes import *
sys.path.insert(0, "/tmp")
from pynvml import *

def error(call, *arguments):
    try:
        call(*arguments)
    except NVMLError as failure:
        return failure.value

nvmlInit()
gpu = nvmlDeviceGetHandleByIndex(3)
"""


def sh(lab, command, user="root"):
    return lab.run(NODE, "sh", "-c", command, user=user, check=False)


def nvml(lab, code, user="root"):
    """Run code under the real pynvml, with `gpu` the handle of GPU 3, and return what it puts in `result`."""
    lab.run(NODE, "dd", "of=/tmp/pynvml.py", input=Path(pynvml.__file__).read_text())
    script = f"{PRELUDE}{textwrap.dedent(code)}\nprint(json.dumps(result))"
    return json.loads(lab.run(NODE, "python3", "-", input=script, user=user).stdout)


def show(lab):
    return json.loads(lab.run(NODE, "lab-gpu", "show").stdout)


def xids(lab, *options):
    lines = lab.run(NODE, "journalctl", "-k", "-o", "cat", *options).stdout.splitlines()
    return [int(line.split("): ")[1].split(",")[0]) for line in lines if line.startswith("NVRM: Xid")]


def test_pynvml_reads_identity_and_health(lab):
    lab.fault(NODE, "--xid", 48, "--gpu", 3)
    lab.run(NODE, "lab-gpu", "set", "--gpu", 3, "sram_threshold=1")
    lab.fault(NODE, "--xid", 79, "--gpu", 4)

    seen = nvml(
        lab,
        """
        sram, fabric = c_nvmlEccSramErrorStatus_v1_t(), c_nvmlGpuFabricInfo_v3_t()
        nvmlDeviceGetSramEccErrorStatus(gpu, byref(sram))
        nvmlDeviceGetGpuFabricInfoV(gpu, byref(fabric))
        result = {
            "identity": [nvmlDeviceGetUUID(gpu), nvmlDeviceGetMinorNumber(gpu), nvmlDeviceGetPciInfo(gpu).busId],
            "fields": [[field.nvmlReturn, field.value.uiVal] for field in nvmlDeviceGetFieldValues(gpu, [230, 147])],
            "rows": nvmlDeviceGetRemappedRows(gpu),
            "repair": [*nvmlDeviceGetRepairStatus(gpu), nvmlDeviceGetUnrepairableMemoryFlag_v1(gpu)],
            "sram": sram.bThresholdExceeded,
            "fabric": [fabric.state, fabric.status, fabric.healthSummary],
            "pages": error(nvmlDeviceGetRetiredPages, gpu, 1),
            "lost": error(nvmlDeviceGetHandleByIndex, 4),
            "setter": error(nvmlDeviceSetComputeMode, gpu, 3),
        }
        """,
        user="alice",
    )

    gpu = show(lab)["gpus"][3]
    assert seen == {
        "identity": [gpu["uuid"], 5, "00000000:2A:00.0"],
        "fields": [[0, 4], [0, 18]],
        "rows": [0, 1, 1, 0],
        "repair": [0, 0, 0],
        "sram": 1,
        "fabric": [pynvml.NVML_GPU_FABRIC_STATE_COMPLETED, 0, 1],
        "pages": pynvml.NVML_ERROR_NOT_SUPPORTED,
        "lost": pynvml.NVML_ERROR_GPU_IS_LOST,
        "setter": pynvml.NVML_ERROR_NO_PERMISSION,
    }
    assert gpu["uuid"] in sh(lab, "cat /proc/driver/nvidia/gpus/0000:2a:00.0/information").stdout


def test_a_reset_is_refused_until_every_holder_has_gone(lab):
    def reset():
        return sh(lab, "nvidia-smi --gpu-reset -i 3").returncode

    lab.fault(NODE, "--xid", 95, "--gpu", 3)
    assert sh(lab, "nvidia-smi -r -i 3", user="alice").returncode == 4
    assert reset() == 255
    own_handle = """
        import os
        nvmlDeviceSetPersistenceMode(gpu, 0)
        result = os.waitstatus_to_exitcode(os.system("nvidia-smi -r -i 3 >&2"))
    """
    assert nvml(lab, own_handle) == 255
    for hold, release, status in [
        ("systemctl start nvidia-dcgm", "systemctl stop nvidia-dcgm", 255),
        ("modprobe nvidia_drm", "modprobe -r nvidia_drm", 255),
        ("lab-gpu set topology=ampere; systemctl stop nvidia-fabricmanager", "systemctl start nvidia-fabricmanager", 3),
    ]:
        sh(lab, hold)
        assert reset() == status
        sh(lab, release)
    sh(lab, "nvidia-smi -i 3 -c 3; nvidia-smi -i 3 -pl 300")

    assert reset() == 0

    node = show(lab)
    assert [each["outcome"] for each in node["resets"]] == ["no_permission", *["in_use"] * 4, "needs_all", "done"]
    assert node["gpus"][3]["state"] == {"ecc_aggregate": 1}
    assert node["gpus"][3]["settings"] == {**node["gpus"][2]["settings"], "persistence": False}
    assert xids(lab) == [95, 154, 45]


def test_a_job_holds_the_device_that_slurm_gave_it(lab):
    sh(lab, "nvidia-smi -pm 0; nvidia-smi -c EXCLUSIVE_PROCESS")
    job = lab.sbatch("--gres=gpu:1", "--output=/shared/out", wrap="gpu-work")
    wait_until(lambda: "started" in sh(lab, "cat /shared/out").stdout)

    assert "IDX:0" in lab.slurm("scontrol", "-d", "show", "job", job)
    assert [(gpu["index"], gpu["minor"]) for gpu in show(lab)["gpus"] if len(gpu["holders"]) > 1] == [(4, 6)]
    assert "CUDA_ERROR_DEVICE_UNAVAILABLE" in sh(lab, "gpu-work 0").stderr
    assert sh(lab, "nvidia-smi -r -i 4").returncode == 255
    assert sh(lab, "nvidia-smi -r -i 3,5").returncode == 0


def test_an_armed_fault_strikes_a_users_kernel_and_survives_a_reboot(lab):
    lab.fault(NODE, "--xid", 95, "--gpu", 3, "--during", "cuda", "--survives", "reboot")
    lab.fault(NODE, "--xid", 119, "--gpu", 2, "--log-only")
    before = show(lab)
    cursor = json.loads(sh(lab, "journalctl -k -n 1 -o json").stdout)["__CURSOR"]

    work = sh(lab, f"CUDA_VISIBLE_DEVICES={before['gpus'][3]['uuid']} gpu-work 0", user="alice")

    assert "cuCtxSynchronize: CUDA_ERROR_ECC_UNCORRECTABLE" in work.stderr
    assert xids(lab, f"--after-cursor={cursor}") == [95, 154]

    sh(lab, "systemd-run --on-active=0.2 --timer-property=AccuracySec=10ms systemctl reboot")
    # Over ssh, which starts after the GPUs: entering a node while it shuts down can block.
    ask = ("timeout", 3, "ssh", "-S", "none", NODE, "cat", "/proc/sys/kernel/random/boot_id")
    wait_until(lambda: lab.exec(*ask, check=False).stdout.strip() not in ("", before["boot_id"]))

    after = show(lab)["gpus"][3]
    assert (after["uuid"], after["state"]["recovery_action"]) == (before["gpus"][3]["uuid"], "reset")
    assert xids(lab) == [95, 154]


def test_a_mig_layout_is_lost_in_a_reset_and_can_be_made_again(lab):
    sh(lab, "lab-gpu set --gpu 3 mig=3g,2g; nvidia-smi -pm 0")
    layout = show(lab)["gpus"][3]["settings"]["mig_instances"]
    assert nvml(lab, "result = error(nvmlDeviceGetRemappedRows, gpu)") == pynvml.NVML_ERROR_NOT_SUPPORTED
    second_slice = nvml(lab, "result = nvmlDeviceGetUUID(nvmlDeviceGetMigDeviceHandleByIndex(gpu, 1))")
    assert second_slice.startswith("MIG-")
    assert sh(lab, f"CUDA_VISIBLE_DEVICES={second_slice} gpu-work 0").returncode == 0
    sh(lab, "nvidia-smi -r -i 3")
    assert not show(lab)["gpus"][3]["settings"]["mig"]

    overfull = nvml(
        lab,
        """
        nvmlDeviceSetMigMode(gpu, 1)
        for kind, start, size in [(2, 0, 4), (1, 4, 2)]:
            profile, place = nvmlDeviceGetGpuInstanceProfileInfo(gpu, kind), c_nvmlGpuInstancePlacement_t(start, size)
            instance = nvmlDeviceCreateGpuInstanceWithPlacement(gpu, profile.id, byref(place))
            profile = nvmlGpuInstanceGetComputeInstanceProfileInfo(instance, kind, 0)
            nvmlGpuInstanceCreateComputeInstance(instance, profile.id)
        result = error(nvmlDeviceCreateGpuInstance, gpu, 9)
        """,
    )

    assert overfull == pynvml.NVML_ERROR_INSUFFICIENT_RESOURCES
    assert show(lab)["gpus"][3]["settings"]["mig_instances"] == layout == ["9@0:2@0", "14@4:1@0"]


def test_dcgmi_and_the_bug_report(lab):
    assert sh(lab, "dcgmi diag -r 1 -j").returncode == 127
    assert sh(lab, "lab-gpu set dcgm=3; dcgmi diag -r 1 -j").returncode == 235
    sh(lab, "systemctl start nvidia-dcgm; lab-gpu set --gpu 3 diag=fail")
    for version, root in [(3, "DCGM GPU Diagnostic"), (4, "DCGM Diagnostic")]:
        diag = sh(lab, f"lab-gpu set dcgm={version}; dcgmi diag -r 2 -j -i 2,3")
        memory = json.loads(diag.stdout)[root]["test_categories"][-1]["tests"][0]
        assert (diag.returncode, [result["status"] for result in memory["results"]]) == (226, ["Pass", "Fail"])

    lab.fault(NODE, "--xid", 119, "--gpu", 3)
    sh(lab, "lab-gpu set hang=1; nvidia-bug-report.sh --safe-mode --output-file /shared/report")
    assert b"): 119, " in gzip.decompress((lab.directory / "shared/report.gz").read_bytes())
