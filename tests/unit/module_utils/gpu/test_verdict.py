import pytest
from ansible_collections.gpuops.cluster.plugins.module_utils.errors import GpuopsError
from ansible_collections.gpuops.cluster.plugins.module_utils.gpu import catalog
from ansible_collections.gpuops.cluster.plugins.module_utils.gpu.model import ACTIONS, Event, Gpu
from ansible_collections.gpuops.cluster.plugins.module_utils.gpu.rules import validate
from ansible_collections.gpuops.cluster.plugins.module_utils.gpu.verdict import judge, judge_event, judge_log
from hypothesis import given
from hypothesis import strategies as st

NOW = 1_000_000.0
WEEK = 7 * 86400
SICK, WELL = "0000:2a:00", "0000:3a:00"


def event(code, *signs, kind="xid", pci=SICK, age=0, count=1):
    seen = {"first_seen": NOW - age, "last_seen": NOW - age}
    return Event(kind=kind, code=code, pci=pci, count=count, signs=list(signs), message="", uuid=None, **seen)


def gpu(pci, **state):
    return {**dict.fromkeys(Gpu.__annotations__), "pci": pci, "state": "ok", "architecture": "hopper", **state}


def node(*events, driver="ok", gpus=None, **sick):
    return {
        "hostname": "node12",
        "uptime": 5.0,
        "time": NOW,
        "driver": {"state": driver, "version": "580.65", "error": None},
        "gpus": [gpu(SICK, **sick), gpu(WELL)] if gpus is None else gpus,
        "events": list(events),
        "slurm": {"cluster": "lab", "gpu_count": 2},
    }


def brief(verdict):
    return [" ".join(f[key] for key in ("label", "action", "urgency", "scope")) for f in verdict["findings"]]


@pytest.mark.parametrize(
    ("logged", "nvidia", "aws"),
    [
        *((event(code, count=10**6), "none", "none") for code in (13, 31, 43, 45, 63)),
        (event(94), "none", "reset"),
        (event(94, "drain_and_reset"), "reset", "reset"),
        (event(95), "reset", "reset"),
        *((event(code), "reset", "replace") for code in (48, 64, 120)),
        (event(79), "reboot", "reboot"),
        (event(54), "inspect", "inspect"),
        (event(999), "inspect", "inspect"),
        (event(74, "link_noise"), "none", "reset"),
        (event(149, "link_failed", "link_noise"), "reset", "reset"),
        (event(154, "recovery_none"), "none", "none"),
        (event(154, "recovery_recover_imex"), "inspect", "inspect"),
        (event(23001, "fatal", kind="sxid"), "reboot", "reboot"),
        (event(22012, "non_fatal", kind="sxid"), "none", "none"),
        (event(10003, "fatal", kind="sxid"), "reset", "reset"),
        (event(26006, kind="sxid"), "inspect", "inspect"),
    ],
)
def test_profiles(logged, nvidia, aws):
    assert (judge_event(logged), judge_event(logged, "aws")) == (nvidia, aws)


def test_every_xid_is_in_the_catalog():
    assert sorted(catalog.XIDS) == list(range(1, 177))


def test_unknown_codes_get_the_chosen_action():
    assert judge(node(event(999)), unknown="reset")["action"] == "reset"


@pytest.mark.parametrize("option", [{"profile": "gcp"}, {"unknown": "ignore"}])
def test_bad_options_are_refused_even_without_events(option):
    with pytest.raises(GpuopsError, match="Choose from"):
        judge(node(), **option)


@pytest.mark.parametrize(
    ("observation", "findings"),
    [
        (node(fabric="starting", uncorrected_errors=3, retired_pages=59, recovery_action="none"), []),
        (node(state="lost"), ["GPU lost reboot now gpu"]),
        (node(state="hung"), ["GPU hung reset now gpu"]),
        (node(state="error"), ["GPU error inspect when_idle gpu"]),
        (node(remap_pending=True, recovery_action="drain_and_reset"), ["row remap pending reset when_idle gpu"]),
        (node(remap_failure=True), ["row remap failed replace when_idle gpu"]),
        (node(retired_pages=60), ["retired pages replace when_idle gpu"]),
        (node(sram_threshold_exceeded=True), ["SRAM threshold replace when_idle gpu"]),
        (node(repair_pending=True), ["repair pending reset when_idle gpu"]),
        (node(recovery_action="reset"), ["recovery action reset now gpu"]),
        (node(recovery_action="reboot"), ["reboot required reboot when_idle node"]),
        (node(fabric="failed"), ["fabric failed inspect when_idle node"]),
        (node(gpus=[gpu(WELL)]), ["GPU missing reboot when_idle node"]),
        (node(driver="hung", gpus=[]), ["driver hung reboot when_idle node"]),
        (node(driver="missing", gpus=[]), ["driver missing inspect when_idle node"]),
        (node(driver="mismatch", state="lost"), ["driver mismatch inspect when_idle node"]),
        # Live state that confirms the log is not a second fault.
        (node(event(95), recovery_action="reset"), ["Xid 95 reset now gpu"]),
        (node(event(119), state="hung"), ["Xid 119 reset now gpu"]),
        (node(event(79), gpus=[gpu(WELL)]), ["Xid 79 reboot now gpu"]),
        (node(event(95), state="lost"), ["GPU lost reboot now gpu", "Xid 95 reset now gpu"]),
        (node(event(48)), ["Xid 48 reset now gpu"]),
        (node(event(48), event(63)), ["Xid 48 reset when_idle gpu", "Xid 63 none when_idle gpu"]),
        (node(event(48), remap_pending=True), ["Xid 48 reset when_idle gpu"]),
        (node(event(154, "recovery_reset"), event(79)), ["Xid 79 reboot now gpu", "Xid 154 reset now gpu"]),
        (node(event(20034, kind="sxid", pci="0000:05:00")), ["SXid 20034 reset when_idle all_gpus"]),
        (node(event(74, "link_noise"), architecture="ampere"), ["Xid 74 reset when_idle gpu"]),
        (node(event(None, kind="api_mismatch", pci=None)), ["API mismatch none when_idle node"]),
        (node(event(None, kind="init_failed")), ["init failed none when_idle gpu"]),
        (node(event(None, kind="init_failed"), gpus=[gpu(WELL)]), ["init failed reboot when_idle gpu"]),
    ],
)
def test_findings(observation, findings):
    assert brief(judge(observation)) == findings


def test_the_reboot_flag_is_charged_to_no_gpu():
    flags = [event(154, "recovery_reboot", pci=pci) for pci in (SICK, WELL)]
    (finding,) = judge(node(*flags, recovery_action="reboot"))["findings"]
    assert (finding["action"], finding["scope"], finding["pci"]) == ("reboot", "node", None)


@pytest.mark.parametrize(
    ("observation", "action", "old"),
    [
        (node(event(95, age=3599)), "reset", [False]),
        (node(event(95, age=WEEK)), "none", [True]),
        (node(event(95, age=WEEK), recovery_action="reset"), "reset", [False]),
        (node(event(95, age=WEEK), remap_pending=True), "reset", [False, True]),
        (node(event(95, age=WEEK, pci=WELL), recovery_action="reset"), "reset", [False, True]),
        (node(event(79, age=WEEK), state="lost"), "reboot", [False]),
    ],
)
def test_old_faults_count_only_when_confirmed(observation, action, old):
    verdict = judge(observation)
    assert (verdict["action"], [finding["old"] for finding in verdict["findings"]]) == (action, old)


@given(st.lists(st.integers(1, 180).map(event), max_size=5), st.integers(1, 180).map(event))
def test_one_more_event_never_lowers_the_verdict(events, extra):
    assert ACTIONS.index(judge(node(*events, extra))["action"]) >= ACTIONS.index(judge(node(*events))["action"])


def test_the_first_matching_rule_raises_or_lowers_an_event():
    rules = [
        {"when": "event.code == `94` && gpu.architecture == 'ampere'", "action": "reset", "reason": "site policy"},
        {"when": "contains(`[94, 109]`, event.code)", "action": "none"},
    ]
    (raised,) = judge(node(event(94), architecture="ampere"), rules=rules)["findings"]
    assert (raised["action"], raised["meaning"], raised["source"]) == ("reset", "site policy", "rule")
    assert judge(node(event(94), event(109)), rules=rules)["action"] == "none"
    assert judge(node(event(109), recovery_action="reset"), rules=rules)["action"] == "reset"


def test_rules_on_live_state():
    rules = [
        {"when": "gpu.uncorrected_errors > `2`", "action": "reset", "urgency": "now"},
        {"when": "starts_with(driver.version, '580.')", "action": "inspect"},
    ]
    verdict = judge(node(uncorrected_errors=3), rules=rules)
    assert brief(verdict) == ["site rule 1 reset now gpu", "site rule 2 inspect when_idle node"]


def test_a_rule_that_needs_live_state_does_not_match_a_saved_log():
    rules = [{"when": "event.code == `95` && contains(gpu.name, 'A100')", "action": "reboot"}]
    assert judge_log([event(95)], rules=rules)["action"] == "reset"


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("event.code", "must be a dictionary"),
        ({"when": None}, "needs `when`"),
        ({"then": "reset"}, "unknown key 'then'"),
        ({"action": "restart"}, "unknown action 'restart'"),
        ({"urgency": "soon"}, "unknown urgency 'soon'"),
        ({"when": ""}, "bad JMESPath syntax"),
        ({"when": "event.code = `94`"}, "bad JMESPath syntax near character"),
        ({"when": "event.code == 94"}, "write `94`"),
        ({"when": "'94' == event.code"}, "write `94`"),
        ({"when": "gpu.mig == true"}, "write `true`"),
        ({"when": "driver.version == `580`"}, "write '580'"),
        ({"when": "event.signs == 'sram'"}, "is a list"),
        ({"when": 'event.kind == "xid"'}, "single quotes"),
        ({"when": "code == `94`"}, "unknown name 'code'"),
        ({"when": "event.xid == `94`"}, "unknown event field 'xid'"),
        ({"when": "event.sings[?@ == 'sram']"}, "unknown event field 'sings'"),
        ({"when": "contains(event.message, 'x')"}, "unknown event field 'message'"),
        ({"when": "matches(gpu.name, 'H100')"}, "unknown function 'matches'"),
        ({"when": "contains(gpu.name)"}, "takes 2"),
        ({"when": "`true`"}, "names none of"),
        ({"when": "gpu.remap_pending", "action": "none"}, "live state cannot be overruled"),
    ],
)
def test_a_bad_rule_is_named_with_its_cause(rule, cause):
    good = {"when": "event.signs[?@ == 'sram'] | length(@) > `0`", "action": "reset"}
    with pytest.raises(GpuopsError, match=f"^Rule 2: .*{cause}"):
        validate([good, {**good, **rule} if isinstance(rule, dict) else rule])
