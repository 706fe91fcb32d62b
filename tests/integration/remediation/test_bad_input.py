"""Bad input gets one clear error, and a faulty node under it stays untouched."""

import pytest

pytestmark = pytest.mark.lab(nodes=1)


@pytest.fixture(autouse=True)
def _nothing_changes(admin):
    admin.xid("node11", 95)
    before = admin.snapshot()
    yield
    assert admin.snapshot() == before


@pytest.mark.parametrize("runbook", ["remediate.yml", "release.yml"])
def test_a_runbook_needs_a_limit_that_names_nodes(admin, runbook):
    admin.play(runbook).refused("needs a limit", "-l node12")
    admin.play(runbook, "-l", "").refused("needs a limit")
    admin.play(runbook, "-l", "all").refused("all hosts")


def test_a_limit_cannot_be_mistyped_or_skipped_by_tags(admin):
    admin.remediate("node99").refused("node99")
    admin.remediate("node11,node99").refused("node99")
    admin.play("remediate.yml", "--tags", "repair").refused("needs a limit")


def test_a_bad_value_is_named(admin):
    admin.remediate(gpu_remediation_jobs="reqeue").refused("gpu_remediation_jobs", "reqeue", "requeue")
    admin.remediate(gpuops_profile="amazon").refused("profile", "amazon", "aws")
    admin.remediate(gpuops_max_isolated="ten").refused("gpuops_max_isolated", "ten")
    admin.remediate(gpuops_rules=[{"when": "event.code ==", "action": "none"}]).refused("Rule 1", "event.code ==")
    admin.remediate(gpuops_adopt_reasons=["NHC("]).refused("NHC(")
    admin.remediate(gpu_remediation_action="reboot", gpu_remediation_max_action="reset").refused("max_action")
    admin.remediate(report="/nowhere/report.json").refused("/nowhere")


def test_a_host_that_slurm_does_not_know_is_refused(lab, admin):
    lab.inventory.write_text(lab.inventory.read_text() + "[gpu_nodes]\nnode99 ansible_host=ctl\n")
    admin.remediate("node99").ended("node99", "refused", "Slurm")


def test_a_user_who_cannot_become_root_is_told_so(admin):
    admin.remediate(ansible_user="alice").refused("node11: refused", "sudo")
    admin.remediate(ansible_user="alice", ansible_become=False).refused("node11: refused", "root")


def test_a_slurm_host_without_scontrol_is_named(admin):
    admin.sh("ctl", "mv /usr/bin/scontrol /root")
    run = admin.remediate()
    admin.sh("ctl", "mv /root/scontrol /usr/bin")
    run.ended("node11", "refused", "scontrol", "ctl", "slurm_bin_dir")
