"""Other people's drains and reservations, and an admin who steps in."""

import pytest

from tests.lab.driver import wait_until

NHC = "NHC: check_nv_healthmon: GPU 4 failed"


@pytest.mark.lab(nodes=4)
def test_the_gpu_is_repaired_and_what_others_set_stays(lab, admin):
    admin.drain("node11", NHC)
    admin.drain("node12", NHC)
    admin.configure("node12", gpuops_adopt_reasons=["^NHC:"])
    in_mid_repair = ["scontrol", "update", "nodename=node13", "state=drain", "reason=bob: loose cable"]
    admin.configure("node13", gpu_remediation_verify_commands=[in_mid_repair])
    theirs = ["reservationname=course", "nodes=node14", "users=bob", "starttime=now", "duration=600"]
    lab.slurm("scontrol", "create", "reservation", *theirs)
    course = lab.reservations()["course"]
    nodes = "node11", "node12", "node13", "node14"
    for node in nodes:
        admin.xid(node, 95)

    run = admin.remediate()

    assert run.rc != 0
    assert [admin.resets(node) for node in nodes] == [[[4]]] * 4
    for node, reason in ("node11", NHC), ("node13", "bob: loose cable"):
        run.ended(node, "held", "verified", reason, f"scontrol update nodename={node} state=resume")
        assert (admin.standing(node), lab.node(node)["Reason"]) == ("drained", reason)
    for node in "node12", "node14":
        run.ended(node, "repaired")
        assert admin.standing(node) == "in service"
    assert lab.reservations() == {"course": course}


@pytest.mark.lab(nodes=1)
def test_an_admins_drain_outlasts_a_timeout_a_clean_result_and_a_release(lab, admin):
    reason = "bob: do not resume, see gpuops: notes"
    admin.drain("node11", reason)
    drain = admin.snapshot()["drains"]
    admin.sh("node11", "lab-gpu set init_hang=1")

    hung = admin.remediate(gpu_remediation_probe_timeout=2, gpu_remediation_max_action="reset")

    hung.ended("node11", "held", "hung")
    assert admin.snapshot()["drains"] == drain

    admin.sh("node11", "lab-gpu clear")
    for runbook in admin.remediate, admin.release:
        assert reason in runbook("node11").lines("node11")
        assert admin.snapshot()["drains"] == drain
    assert lab.reservations() == {}


@pytest.mark.lab(nodes=1)
def test_a_reboot_keeps_the_other_drain(lab, admin):
    admin.drain("node11", NHC)
    admin.xid("node11", 79)

    admin.remediate().ended("node11", "held", "verified", NHC, "state=resume")

    assert (admin.reboots("node11"), admin.standing("node11")) == (1, "drained")
    assert lab.node("node11")["Reason"].startswith(NHC)


def test_a_queued_reboot_is_dropped_when_an_admin_puts_the_node_back(lab, admin):
    nodes = "node11", "node12"
    jobs = [admin.submit(node, "--time=10") for node in nodes]
    admin.all_running()
    for node in nodes:
        admin.xid(node, 79, gpu=3)
    play = admin.start(gpu_remediation_wait=900)
    wait_until(lambda: all(f"{node}: waiting for job" in play.output for node in nodes), timeout=120)

    # One admin knows only of the drain. The other removes the reservations too.
    lab.slurm("scontrol", "update", "nodename=node11,node12", "state=resume")
    for name in admin.reservations("node12"):
        lab.slurm("scontrol", "delete", f"reservation={name}")
    admin.cancel(*jobs)
    run = admin.finish(play)

    for node in nodes:
        run.ended(node, "refused", "somebody returned the node")
        assert admin.repairs(node) == ([], 0)
        assert not lab.node_state(node) & {"DRAIN", "REBOOT_REQUESTED", "REBOOT_ISSUED"}
