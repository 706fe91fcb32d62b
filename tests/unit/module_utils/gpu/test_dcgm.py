import json

import pytest
from ansible_collections.gpuops.cluster.plugins.module_utils.gpu.dcgm import judge_report, parse_discovery
from hypothesis import given
from hypothesis import strategies as st

LISTING = """\
2 GPUs found.
+--------+------------------------------------+
| GPU ID | Device Information                 |
+--------+------------------------------------+
| 0      | Name: NVIDIA H100                  |
|        | PCI Bus ID: 00000000:2B:00.0       |
|        | Device UUID: GPU-aa11              |
+--------+------------------------------------+
| 10     | Name: NVIDIA H100                  |
|        | PCI Bus ID: 00000000:3C:00.0       |
|        | Device UUID: GPU-bb22              |
+--------+------------------------------------+
1 NvSwitch found.
+-----------+
| Switch ID |
+-----------+
| 12        |
+-----------+
"""


def report(version, *tests):
    """Each test is its category, name, GPU, status and the severities of its warnings."""
    categories = []
    for category, name, gpu, status, *severities in tests:
        subject = {"gpu_id": str(gpu)} if version == 3 else {"entity_group": "GPU", "entity_id": gpu}
        warnings = [{"warning": "trouble", "error_severity": severity} for severity in severities]
        results = [{**subject, "status": status, "warnings": warnings}]
        categories.append({"category": category, "tests": [{"name": name, "results": results}]})
    return json.dumps({"DCGM GPU Diagnostic" if version == 3 else "DCGM Diagnostic": {"test_categories": categories}})


SOFTWARE = ("Deployment", "software", 2, "Pass")


@pytest.mark.parametrize("version", [3, 4])
@pytest.mark.parametrize(
    ("level", "tests", "status"),
    [
        (1, [SOFTWARE], "pass"),
        (1, [], "unknown"),
        (1, [("Deployment", "software", 2, "Skip")], "unknown"),
        (1, [("Deployment", "software", 2, "Fail", 5)], "pass"),
        (1, [("Deployment", "software", 2, "Fail", 5, 6)], "fail"),
        (1, [("Deployment", "software", 2, "Fail", 3)], "unknown"),
        (1, [("Deployment", "Inforom", 2, "Fail")], "fail"),
        (1, [("Deployment", "software", 1, "Pass")], "unknown"),
        (2, [SOFTWARE, ("Hardware", "memory", 2, "Skip")], "unknown"),
        (2, [SOFTWARE, ("Hardware", "memory", 2, "Fail", 5)], "unknown"),
        (2, [SOFTWARE, ("Hardware", "memory", 2, "Fail", 2)], "fail"),
        (2, [SOFTWARE, ("Hardware", "memory", 2, "Pass"), ("Hardware", "memory", 1, "Fail", 2)], "pass"),
        (3, [SOFTWARE, ("Hardware", "memory", 2, "Pass"), ("Hardware", "eud", 2, "Skip")], "pass"),
    ],
)
def test_reports(version, level, tests, status):
    assert judge_report(report(version, *tests), "0000:2b:00", 2, level)["status"] == status


def test_a_diagnostic_that_could_not_run_says_why():
    check = judge_report('{"DCGM Diagnostic": {"runtime_error": "no plugins"}}', "0000:2b:00", 0, 1)
    assert (check["status"], check["detail"]) == ("unknown", "dcgmi diag could not run: no plugins")


@given(st.text() | st.recursive(st.none() | st.text(), lambda inner: st.lists(inner, max_size=2), max_leaves=4))
def test_anything_else_proves_nothing(junk):
    for text in (str(junk), json.dumps({"DCGM Diagnostic": {"test_categories": junk}})):
        assert judge_report(text, "0000:2b:00", 0, 1)["status"] == "unknown"


def test_reports_from_the_field(tool_outputs):
    checks = [
        judge_report(row["output"], "0000:2b:00", 0, 3 if "-r 3" in row["tool"] else 1)
        for row in tool_outputs("dcgmi diag")
    ]
    assert [check["status"] for check in checks] == ["pass", "unknown", "pass", "pass"]
    assert "misconfigured: software: Persistence Mode" in checks[0]["detail"]


def test_discovery():
    assert parse_discovery(LISTING) == {"GPU-aa11": 0, "GPU-bb22": 10}
