"""A killed run, two runs at once, and a dead controller."""

import pytest

from tests.lab.driver import wait_until


@pytest.mark.lab(nodes=1)
def test_a_run_killed_during_the_reset_is_finished_by_the_same_command(lab, admin):
    job = admin.submit("node11")
    admin.all_running()
    admin.sh("node11", "lab-gpu set --gpu 4 reset_seconds=3; systemctl start nvidia-dcgm")
    settings = admin.gpus("node11")["gpus"][4]["settings"]
    admin.xid("node11", 95)

    play = admin.start()
    wait_until(lambda: admin.gpus("node11")["resets"], timeout=120, interval=0.2)
    play.kill()

    assert admin.standing("node11") == "isolated"
    admin.remediate().ended("node11", "repaired", f"job {job} (alice)")
    assert (admin.standing("node11"), admin.repairs("node11")) == ("in service", ([[4]], 0))
    assert lab.job(job)["Restarts"] == "1"
    assert admin.gpus("node11")["gpus"][4]["settings"] == settings
    assert admin.sh("node11", "systemctl is-active nvidia-dcgm") == "active"


def test_two_runs_at_once_make_one_requeue_one_reset_and_one_reboot(lab, admin):
    job = admin.submit("node11")
    admin.all_running()
    admin.xid("node11", 95)
    admin.xid("node12", 79)

    runs = [admin.finish(play) for play in [admin.start(), admin.start()]]

    for run in runs:
        assert run.rc == 0, run.lines("node11") + "\n" + run.lines("node12")
    assert [admin.repairs(node) for node in ("node11", "node12")] == [([[4]], 0), ([], 1)]
    assert [admin.standing(node) for node in ("node11", "node12")] == ["in service"] * 2
    assert lab.job(job)["Restarts"] == "1"


@pytest.mark.lab(nodes=1)
def test_a_dead_controller_is_named_and_no_gpu_is_touched(admin):
    admin.xid("node11", 95)
    admin.sh("ctl", "systemctl stop slurmctld")

    run = admin.remediate()

    run.ended("node11", "refused", "ctl", "controller")
    assert (run.rc != 0, admin.repairs("node11")) == (True, ([], 0))
