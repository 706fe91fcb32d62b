import pytest
from ansible_collections.gpuops.cluster.plugins.module_utils.incidents.decide import next_step
from ansible_collections.gpuops.cluster.plugins.module_utils.incidents.history import RUNGS, History
from ansible_collections.gpuops.cluster.plugins.module_utils.incidents.isolation import Isolation
from ansible_collections.gpuops.cluster.plugins.module_utils.incidents.model import Policy
from ansible_collections.gpuops.cluster.plugins.module_utils.incidents.plan import plan
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.unit.module_utils.incidents.cases import (
    ADDRESSES,
    NOW,
    RESERVED,
    SICK,
    case,
    entry,
    finding,
    gpu,
    health,
    job,
    sighted,
)

WEEK = 7 * 86400
DISRUPTIVE = ("isolate", "evict", "reset", "order", "issue", "reboot", "power_cycle")


def checked(situation, status="pass", on=ADDRESSES):
    checks = [{"name": "cuda", "pci": pci, "status": status if pci == SICK else "pass", "detail": "so"} for pci in on]
    return sighted(situation, step="verify", checks=checks)


@pytest.mark.parametrize(("status", "kind"), [("pass", "release"), ("unknown", "finish"), ("fail", "order")])
def test_after_a_reset_only_a_pass_returns_the_node_and_only_a_failure_climbs(status, kind):
    assert next_step(checked(case(health(resets=["done"])), status)).kind == kind


def test_a_failed_check_stands_in_a_later_run_that_sees_nothing_wrong():
    failed = checked(case(health(resets=["done"])), "fail")
    later = sighted(failed, started=NOW + 1, step="observe", checks=None, health=health(resets=["done"], uptime=900))
    assert next_step(later).rung == "reboot"


def test_an_observation_from_before_another_runs_repair_does_nothing():
    closed = entry("closed", incident=7, outcome="repaired")._replace(uptime=600.0)
    stale = case(health(finding()), jobs=[job()], isolated=False, earlier=[closed])
    assert next_step(stale).kind == "observe"


def test_an_observation_is_renewed_after_a_long_wait():
    assert next_step(case(health(finding()), jobs=[job()])._replace(now=NOW + 600)).kind == "observe"


def test_an_old_fault_is_reset_only_on_an_idle_gpu():
    seen = health(finding("reboot", age=WEEK))
    assert next_step(case(seen, jobs=[job()], isolated=False)).outcome == "healthy"
    assert plan(case(seen, isolated=False))[1][:4] == ("reset", "GPU 1 (an old fault)", None, (SICK,))


def test_a_fault_does_not_grow_old_in_isolation():
    waited = case(health(finding(age=WEEK)), jobs=[job(node_count=2)], wait=0)
    assert next_step(waited._replace(isolation=RESERVED._replace(since=NOW - WEEK + 60))).outcome == "waiting"


def test_a_topology_that_binds_the_gpus_resets_all():
    bound = [gpu(index, resets_alone=False) for index in range(4)]
    assert next_step(case(health(finding(), gpus=bound))).gpus == ADDRESSES


def test_a_run_stops_when_a_person_returns_its_node():
    working = sighted(case(health(finding()), past=[entry("isolated")]), has_seen_our_drain=True)
    resumed = working._replace(node=working.node._replace(reason=None))
    assert next_step(resumed).outcome == next_step(working._replace(isolation=Isolation())).outcome == "refused"


@pytest.mark.parametrize(("last", "outcome"), [("verified", "repaired"), ("held", None)])
def test_an_incident_whose_node_is_back_in_service_is_closed(last, outcome):
    left_open = case(health(finding()), isolated=False)._replace(history=History(1, (entry(last),)))
    assert next_step(left_open).kind == "forget"
    assert next_step(left_open).outcome == outcome


REBOOTED = (entry("reboot", [SICK], boot_id="boot-0", method="scontrol"), entry("booted"))


def test_after_a_boot_a_gpu_that_ran_no_kernel_is_not_verified():
    step = next_step(checked(case(health(), past=REBOOTED), on=ADDRESSES[1:]))
    assert (step.kind, step.gpus) == ("verify", ADDRESSES)


def test_a_node_is_not_verified_on_no_gpu_at_all():
    assert next_step(case(health(), jobs=[job(indexes=range(4))], wait=0)).outcome == "waiting"


def test_a_release_after_a_switch_fault_checks_every_gpu():
    seen = health(finding(pci="0000:99:00", scope="all_gpus"))
    assert next_step(case(seen, jobs=[job()], goal="release", wait=0)).outcome == "waiting"


@pytest.mark.parametrize(("uuid", "kind"), [("GPU-1", "finish"), ("GPU-new", "verify")])
def test_a_reboot_does_not_acquit_a_gpu_that_is_to_be_replaced(uuid, kind):
    held = case(health(finding("replace")))
    held = held._replace(history=held.history._replace(entries=(*held.history.entries, entry("bug_report"))))
    assert next_step(sighted(held, health=health(boot_id="boot-2", gpus=[gpu(1, uuid=uuid)]))).kind == kind


def test_a_gpu_that_does_not_come_back_from_a_reset_of_all_is_missed():
    reset = entry("reset", ADDRESSES, resets=1, outcome="done", faulty=[])
    faulty = case(health(finding(pci="0000:99:00", scope="all_gpus")))
    faulty = faulty._replace(history=faulty.history._replace(entries=(*faulty.history.entries, reset)))
    three = sighted(faulty, health=health(resets=["done"], gpus=[gpu(index) for index in range(3)]))
    assert next_step(checked(three, on=ADDRESSES[:3])).rung == "reboot"


@pytest.mark.parametrize(("stuck", "outcome"), [("", "repaired"), (" (JobId=1 ", "repaired"), (" (JobId=77 ", "held")])
def test_slurms_drain_for_a_stuck_job_is_ours_only_if_we_moved_that_job(stuck, outcome):
    situation = case(health(resets=["done"]), past=[entry("requeued", number=1)], reason=f"Kill task failed{stuck}")
    assert next_step(checked(situation)).outcome == outcome


def ordered_earlier(rung, method, seconds_ago, *then, **options):
    order = entry(rung, [SICK], method=method, run=0, boot_time=int(NOW - 500))._replace(time=NOW - seconds_ago)
    return case(health(finding("reboot")), past=[order, *then], **options)


@pytest.mark.parametrize(("seconds_ago", "kind"), [(10, "wait"), (400, "withdraw")])
def test_a_killed_runs_power_cycle_is_never_given_blindly(seconds_ago, kind):
    assert next_step(ordered_earlier("power_cycle", "command", seconds_ago, can_power_cycle=True)).kind == kind


@pytest.mark.parametrize(("max_action", "kind"), [("reboot", "issue"), ("reset", "withdraw")])
def test_a_killed_runs_reboot_is_given_if_this_run_may(max_action, kind):
    assert next_step(ordered_earlier("reboot", "scontrol", 10, max_action=max_action)).kind == kind


def test_a_withdrawn_order_does_not_spend_its_rung():
    assert next_step(ordered_earlier("reboot", "scontrol", 10, entry("withdrawn", order=NOW - 10))).rung == "reboot"


@pytest.mark.parametrize(("goal", "seconds_ago", "kind"), [("release", 10, "withdraw"), ("repair", WEEK, "give_up")])
def test_a_replacement_that_never_comes_can_end(goal, seconds_ago, kind):
    stuck = ordered_earlier("replace", "drain", seconds_ago, entry("ordered"), goal=goal, platform="parallelcluster")
    assert next_step(stuck).kind == kind


def test_settings_that_cannot_be_put_back_are_not_health():
    situation = case({**health(), "unrestored": True}, isolated=False)
    assert next_step(situation).kind == "verify"
    assert next_step(sighted(situation, checks=[])).outcome == "refused"


findings = st.builds(
    finding,
    action=st.sampled_from(["none", "inspect", "reset", "reset", "reboot", "replace"]),
    urgency=st.sampled_from(["now", "when_idle"]),
    pci=st.sampled_from([*ADDRESSES, None]),
    age=st.sampled_from([10, 200, WEEK]),
    scope=st.sampled_from(["gpu", "gpu", "all_gpus", "node"]),
)
jobs = st.builds(
    job,
    number=st.integers(1, 99),
    indexes=st.none() | st.sets(st.integers(0, 3), max_size=2),
    node_count=st.integers(1, 2),
    asked_for_gpus=st.booleans(),
    state=st.sampled_from(["RUNNING", "RUNNING", "COMPLETING"]),
)


@st.composite
def cases(draw):
    resets = draw(st.lists(st.sampled_from(["done", "failed", "needs_all"]), max_size=2))
    situation = case(
        health(*draw(st.lists(findings, max_size=3)), resets=resets),
        jobs=draw(st.lists(jobs, max_size=3)),
        isolated=draw(st.booleans()),
        reason=draw(st.sampled_from([None, None, "NHC: disk full"])),
        platform=draw(st.sampled_from(["baremetal", "parallelcluster", "hyperpod"])),
    )
    policy = Policy(
        jobs=draw(st.sampled_from(["auto", "requeue", "cancel", "wait"])),
        max_action=draw(st.sampled_from(RUNGS)),
        can_power_cycle=draw(st.booleans()),
    )
    situation = situation._replace(policy=policy)
    if draw(st.booleans()):
        situation = checked(situation, draw(st.sampled_from(["pass", "fail", "unknown"])))
    return situation._replace(history=History(error="locked")) if draw(st.integers(0, 9)) == 9 else situation


@settings(max_examples=600)
@given(cases())
def test_no_decision_breaks_a_promise(situation):
    step = next_step(situation)
    fresh = [each for each in situation.health["findings"] if not each["old"] and each["action"] != "none"]
    running = {each.gpus["node12"] for each in situation.jobs}
    if step.kind == "release":
        assert not fresh
        assert {check["status"] for check in situation.sighting.checks} == {"pass"}
    if step.kind in DISRUPTIVE[1:]:
        assert situation.isolation.reserved
        assert not situation.history.error
    if step.kind == "reset":
        assert None not in running
        assert not {3 - ADDRESSES.index(pci) for pci in step.gpus} & set().union(*running)
    if step.kind == "order":
        assert not situation.jobs
        assert RUNGS.index(step.rung) <= RUNGS.index(situation.policy.max_action)
    if step.kind == "evict":
        assert situation.policy.jobs != "wait"
    if step.kind == "evict" and situation.policy.jobs == "auto":
        for moved in step.jobs:
            its_gpus = [ADDRESSES[3 - index] for index in moved.gpus["node12"]]
            assert (moved.node_count, moved.asked_for_gpus) == (1, True)
            assert any(f["pci"] in its_gpus and f["urgency"] == "now" and f["last_seen"] >= moved.start for f in fresh)
    if step.outcome in ("healthy", "repaired") and step.kind == "finish":
        assert not fresh
        assert not situation.isolation.exists


@given(cases())
def test_the_plan_starts_with_the_step_that_a_real_run_takes(situation):
    lines, _ = plan(situation)
    assert bool(lines) == (next_step(situation).kind != "finish")


@given(st.lists(findings.filter(lambda each: each["action"] in ("none", "inspect")), max_size=4), st.lists(jobs))
def test_what_no_rung_cures_never_takes_a_node_out(harmless, running):
    assert next_step(case(health(*harmless), jobs=running, isolated=False)).kind == "finish"
