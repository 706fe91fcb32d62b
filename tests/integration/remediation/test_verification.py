"""A node returns only on proof, and with everything that the repair had to stop."""

import pytest

SHORT_LADDER = {"gpu_remediation_max_action": "reset"}


@pytest.mark.lab(nodes=5)
def test_dcgm_must_pass_where_it_runs_and_its_pass_is_not_enough(admin):
    settings = {
        "node11": "dcgm=3",
        "node12": "dcgm=4",
        "node13": "dcgm=4 diag=fail",
        "node14": "dcgm=3 diag=skip",
        "node15": "dcgm=4",
    }
    for node, setting in settings.items():
        admin.sh(node, f"lab-gpu set {setting}; systemctl start nvidia-dcgm")
        admin.xid(node, 95)
    admin.sh("node15", "lab-gpu set --gpu 4 --until replace recovery_action=reset")

    run = admin.remediate(**SHORT_LADDER)

    for node in "node11", "node12":
        run.ended(node, "repaired", "dcgm")
    run.ended("node13", "held", "dcgm")
    run.ended("node14", "held", "dcgm", "not verified")
    run.ended("node15", "held", "reset did not cure")
    assert [admin.standing(node) for node in settings] == ["in service"] * 2 + ["isolated"] * 3


@pytest.mark.lab(nodes=4)
def test_a_check_that_fails_or_cannot_run_is_no_pass(admin):
    admin.sh("node11", "lab-gpu set --gpu 4 wrong_result=1")
    admin.configure("node11", **SHORT_LADDER)
    admin.configure("node12", gpu_remediation_verify_commands=["sh -c 'echo link 3 is slow; exit 1'"], **SHORT_LADDER)
    # These two may climb, and must not: a check that cannot run says nothing against the GPU.
    admin.configure("node13", gpu_remediation_verify_commands=["/opt/site/burn-in"])
    admin.sh("node14", "lab-gpu set dcgm=4; systemctl enable nvidia-dcgm")
    admin.configure("node14", gpu_remediation_verify_wait=1)
    nodes = "node11", "node12", "node13", "node14"
    for node in nodes:
        admin.xid(node, 95)

    run = admin.remediate()

    run.ended("node11", "held", "cuda")
    run.ended("node12", "held", "link 3 is slow")
    run.ended("node13", "held", "not verified", "/opt/site/burn-in")
    run.ended("node14", "held", "not verified", "dcgm")
    assert [(admin.standing(node), admin.repairs(node)) for node in nodes] == [("isolated", ([[4]], 0))] * 4

    # The outage is over, and the same command finishes without another reset.
    admin.sh("node14", "systemctl start nvidia-dcgm")
    admin.remediate("node14").ended("node14", "repaired")
    assert admin.repairs("node14") == ([[4]], 0)


def test_holders_and_settings_are_put_back_after_a_reset_that_works_and_one_that_fails(admin):
    def setup(node):
        services = admin.sh(node, "systemctl is-active nvidia-dcgm nvidia-persistenced nvidia-fabricmanager || true")
        return services, "nvidia_drm" in admin.sh(node, "lsmod"), [gpu["settings"] for gpu in admin.gpus(node)["gpus"]]

    nodes = "node11", "node12"
    for node in nodes:
        admin.sh(node, "nvidia-smi -i 4 -c EXCLUSIVE_PROCESS; nvidia-smi -i 4 -pl 400; modprobe nvidia_drm")
        admin.sh(node, "systemctl start nvidia-dcgm")
        admin.xid(node, 95)
    admin.sh("node12", "lab-gpu set --gpu 4 reset=fail")
    before = [setup(node) for node in nodes]

    run = admin.remediate(**SHORT_LADDER)

    run.ended("node11", "repaired")
    run.ended("node12", "held", "could not be reset")
    assert [setup(node) for node in nodes] == before
