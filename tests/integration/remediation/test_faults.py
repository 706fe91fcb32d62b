"""What takes a node out of service, and what must not."""

import pytest

from tests.lab.driver import wait_until

PCI = "0000:ab:00"  # GPU 4
XID = f"NVRM: Xid (PCI:{PCI}):"
A_WEEK = 7 * 86400


@pytest.mark.lab(nodes=4)
def test_harmless_forged_and_old_faults_disturb_nobody(lab, admin):
    for node in "node11", "node12", "node13", "node14":
        admin.submit(node)
    admin.all_running()
    for code in 13, 31, 43:
        admin.xid("node11", code)
    admin.xid("node11", 45, "--count", 5000)
    admin.xid("node12", 94)  # contained, "RST: No"
    lab.fault("node12", "--line", f"{XID} 149, NETIR_BER_EVENT Nonfatal XC0 i0 Link 00 (0x00000013 0x00000000)")
    lab.run("node13", "logger", "--tag=kernel", "--priority=kern.crit", f"{XID} 79, GPU has fallen off", user="bob")
    lab.run("node13", "systemd-cat", "--identifier=kernel", "echo", f"{XID} 95, Uncontained: FBHUB", user="bob")
    admin.xid("node14", 95, "--log-only", "--age", A_WEEK)
    admin.xid("node14", 79, "--log-only", "--age", A_WEEK)
    before = admin.snapshot()

    run = admin.remediate()

    run.ended("node11", "healthy", "Xid 13", "Xid 31", "Xid 43", "5,000")
    run.ended("node12", "healthy", "Xid 94", "Xid 149")
    run.ended("node13", "healthy")
    assert run.node("node13")["findings"] == []
    run.ended("node14", "healthy", "old", "Xid 95", "Xid 79")
    assert run.rc == 0
    assert admin.snapshot() == before


@pytest.mark.lab(nodes=4)
def test_real_faults_are_found_in_a_storm_without_an_xid_and_by_a_site_rule(lab, admin):
    admin.xid("node11", 45, "--count", 2000, gpu=1)
    admin.xid("node11", 95, "--count", 30000)
    lab.fault("node12", "--line", f"{XID} 149, NETIR Fatal XC0 i0 Link 00 (0x000fe406 0x00000000)")
    lab.fault(
        "node13",
        "--line",
        f"NVRM: The NVIDIA GPU {PCI}.0\nNVRM: (PCI ID: 10de:2330) installed in this system has\n"
        "NVRM: fallen off the bus and is not responding to commands.",
    )
    admin.xid("node14", 31)
    admin.configure("node14", gpuops_rules=[{"when": "event.code == `31`", "action": "reset"}])

    run = admin.remediate(gpu_remediation_max_action="reset")

    run.ended("node11", "repaired", "Xid 95", "30,000")
    assert [finding["label"] for finding in run.node("node11")["findings"]].count("Xid 95") == 1
    assert admin.resets("node11") == [[4]]
    assert len(run.output) < 50_000
    run.ended("node12", "repaired", "Xid 149")
    run.ended("node13", "held", PCI, "gpu_remediation_max_action")
    assert (run.node("node13")["action"], admin.repairs("node13")) == ("reboot", ([], 0))
    run.ended("node14", "repaired", "Xid 31")


def test_an_old_fault_on_an_idle_gpu_is_reset_and_never_rebooted(admin):
    admin.xid("node11", 79, "--log-only", "--age", A_WEEK)
    admin.submit("node12")
    jobs = admin.all_running()
    admin.xid("node12", 95, "--log-only", "--age", A_WEEK, gpu=3)

    run = admin.remediate()

    assert run.rc == 0, run.output
    assert [admin.repairs(node) for node in ("node11", "node12")] == [([[4]], 0), ([[3]], 0)]
    assert admin.disturbed(jobs) == set()


@pytest.mark.lab(nodes=3)
def test_trouble_that_no_repair_cures_is_named_and_nothing_is_tried(lab, admin):
    admin.sh("node11", "lab-gpu set driver=mismatch")
    admin.sh("node12", "lab-gpu set driver=absent")
    admin.xid("node13", 999)
    before = admin.snapshot()

    run = admin.remediate()

    run.ended("node11", "refused", "mismatch")
    run.ended("node12", "refused", "driver")
    run.ended("node13", "refused", "Xid 999")
    assert run.rc != 0
    assert admin.snapshot() == before


def test_a_hung_driver_gets_a_verdict_and_its_node_takes_no_more_work(admin):
    admin.sh("node11", "lab-gpu set --gpu 4 hang=stuck")
    admin.sh("node12", "lab-gpu set init_hang=stuck")

    run = admin.remediate(gpu_remediation_probe_timeout=3, gpu_remediation_max_action="reset")

    for node in "node11", "node12":
        run.ended(node, "held", "hung")
        assert admin.standing(node) == "isolated"


@pytest.mark.lab(nodes=1)
def test_text_from_logs_and_jobs_stays_text(lab, admin):
    text = "{{ 1000 + 337 }}x$(touch /shared/ran)`touch /shared/ran`';\" State=IDLE"
    job = admin.submit("node11", f"--job-name={text}", f"--comment={text}", "--output={{ 1000 + 337 }}x;$(id) .out")
    admin.all_running()
    wait_until(lambda: list((lab.home / "alice").glob("*.out")))
    admin.xid("node11", 95, "--process", text)

    run = admin.remediate()

    run.ended("node11", "repaired", f"job {job} (alice)")
    assert "1337x" not in run.output + str(run.report)
    assert not (lab.shared / "ran").exists()
    assert lab.job(job)["Comment"].strip() == text
    assert text in admin.sh("ctl", f"cat {run.node('node11')['evidence']}/*.json").replace('\\"', '"')
