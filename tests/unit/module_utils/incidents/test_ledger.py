import contextlib
import sqlite3
from pathlib import Path

import pytest
from ansible_collections.gpuops.cluster.plugins.module_utils.incidents import ledger as ledger_module
from ansible_collections.gpuops.cluster.plugins.module_utils.incidents.faults import open_faults
from ansible_collections.gpuops.cluster.plugins.module_utils.incidents.history import Entry
from ansible_collections.gpuops.cluster.plugins.module_utils.incidents.ladder import choose
from ansible_collections.gpuops.cluster.plugins.module_utils.incidents.ledger import FORMAT_VERSION, Ledger, LedgerError
from ansible_collections.gpuops.cluster.plugins.module_utils.incidents.summary import story
from hypothesis import given
from hypothesis import strategies as st

from tests.unit.module_utils.incidents.cases import case, gpu, health

CLOSED = Entry("closed", "", data={"outcome": "repaired"}, time=20)


def opened(path, write=True, cluster="lab"):
    return contextlib.closing(Ledger(path, cluster, write))


def sql(path, script):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(script)


@given(text=st.text(), node=st.text(min_size=1))
def test_any_text_comes_back_as_it_went_in(text, node):
    with opened(Path("/nonexistent"), write=False) as in_memory:
        in_memory.append(node, [Entry("found", text, {text: text}, {text: [text]})])
        assert in_memory.history(node, 0).entries == (Entry("found", text, {text: text}, {text: [text]}, incident=1),)


def test_incidents_are_kept_by_cluster_and_node_and_fade_after_a_week(tmp_path):
    path = tmp_path / "new" / "ledger.db"
    with opened(path) as ledger:
        ledger.append("node12", [Entry("opened", "", time=10), CLOSED, Entry("opened", "", time=30)])
        assert [len(part) for part in ledger.history("node12", 40)[1:3]] == [1, 2]
        assert ledger.history("node12", 8 * 86400)[:3] == (2, (Entry("opened", "", incident=2, time=30),), ())
        assert ledger.history("node11", 40).incident is None
    with opened(path, cluster="other") as ledger:
        assert ledger.incidents(0) == []
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_reading_creates_nothing(tmp_path):
    with opened(tmp_path / "absent" / "ledger.db", write=False) as ledger:
        assert ledger.incidents(0) == []
    assert not list(tmp_path.iterdir())


def test_a_writer_keeps_others_out_between_its_commits(tmp_path, monkeypatch):
    monkeypatch.setattr(ledger_module, "LOCK_SECONDS", 0.01)
    with opened(tmp_path / "ledger.db") as ledger:
        ledger.append("node12", [Entry("opened", "")])
        with pytest.raises(LedgerError, match="locked"):
            Ledger(tmp_path / "ledger.db", "lab", write=True)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("not a database" * 100), "is corrupt"),
        (lambda path: sql(path, f"PRAGMA user_version = {FORMAT_VERSION + 1}"), "Upgrade gpuops.cluster"),
        (lambda path: sql(path, "PRAGMA application_id = 0"), "another program's database"),
    ],
)
def test_a_ledger_that_is_not_ours_to_write_is_left_as_it_is(tmp_path, spoil, message):
    path = tmp_path / "ledger.db"
    Ledger(path, "lab", write=True).close()
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(LedgerError, match=message):
        Ledger(path, "lab", write=True)
    assert path.read_bytes() == before


def test_a_ledger_of_format_1_opens_whole_and_its_hold_still_stands(tmp_path):
    path = tmp_path / "ledger.db"
    sql(path, Path(__file__).with_name("ledger-format-1.sql").read_text())
    with opened(path) as ledger:
        incidents = {incident.node: incident for incident in ledger.incidents(0)}
        history = ledger.history("node13", 0)
    assert sum(len(incident.entries) for incident in incidents.values()) == 30
    assert {node: each.outcome for node, each in incidents.items()} == {
        "node11": "repaired",
        "node12": "repaired",
        "node13": None,
    }
    assert "reset        GPU 3" in story(incidents["node11"].entries)

    ((pci, uuid),) = history.all("found")[0].gpus.items()
    rebooted = case(health(gpus=[gpu(0, pci=pci, uuid=uuid)]))._replace(history=history)
    assert choose(rebooted, open_faults(rebooted)).rung is None
