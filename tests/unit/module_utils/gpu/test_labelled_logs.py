"""Excerpts of public logs, with model-labelled events and actions. They are kept outside the repository."""

import csv
import json
from pathlib import Path

import pytest
from ansible_collections.gpuops.cluster.plugins.module_utils.gpu import catalog
from ansible_collections.gpuops.cluster.plugins.module_utils.gpu.kernel_log import parse_log
from ansible_collections.gpuops.cluster.plugins.module_utils.gpu.verdict import judge_log

DATA = Path(__file__).resolve().parents[5] / "shared" / "data"


def lines(name):
    path = DATA / name
    return path.read_text().splitlines() if path.exists() else []


@pytest.mark.parametrize("row", [json.loads(line) for line in lines("kernel_logs.jsonl")], ids=lambda row: row["id"])
def test_row_gives_its_events_and_action(row):
    events = parse_log([row["log"].encode()])
    assert [{key: event[key] for key in ("kind", "code", "pci")} for event in events] == row["events"]
    assert row["action"] in (None, judge_log(events)["action"])


@pytest.mark.skipif(not DATA.exists(), reason="the reference tables are absent")
def test_catalog_agrees_with_the_reference_tables():
    buckets = {"IGNORE": "none", "RESTART_APP": "none", "RESET_GPU": "reset", "CONTACT_SUPPORT": "inspect"}
    buckets |= {"RESTART_BM": "reboot", "RESTART_VM": "reboot"}
    for row in csv.DictReader(lines("xid_catalog.csv")):
        action = catalog.XIDS[int(row["code"])].action
        assert action == buckets.get(row["nvidia_immediate"], action), row["code"]

    classes = {"notable": "none", "non_fatal": "none", "fatal": "reset", "always_fatal": "reboot"}
    expected = {int(row["code"]): classes[row["class"]] for row in csv.DictReader(lines("sxid_catalog.csv"))}
    assert {code: advice.action for code, advice in catalog.SXIDS.items()} == expected
