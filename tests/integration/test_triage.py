"""triage.yml as a user runs it: from any directory, with no cluster."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.lab.host import CHECKOUT

LOG = b"Feb 23 16:24:18 node12 kernel: NVRM: Xid (PCI:0000:2a:00): 94, pid=1, name={{ 6*7 }}, Ch 00000008\n"


@pytest.fixture
def play(tmp_path):
    (tmp_path / "kern.log.gz").write_bytes(gzip.compress(LOG * 3))

    def run(*options, playbook=CHECKOUT / "triage.yml"):
        command = [Path(sys.executable).with_name("ansible-playbook"), playbook, *options]
        return subprocess.run(command, cwd=tmp_path, input="", capture_output=True, text=True)

    return run


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({}, "pass -e log=PATH"),
        ({"log": "absent.log"}, "Cannot read the log absent.log: No such file"),
        ({"log": "kern.log.gz", "gpuops_rules": [{"when": "event.code == 94", "action": "reset"}]}, "Rule 1: "),
    ],
)
def test_bad_input(play, tmp_path, variables, cause):
    done = play("-e", json.dumps({"report": "report.json", **variables}))
    assert done.returncode == 2
    assert cause in done.stdout
    assert not (tmp_path / "report.json").exists()


def test_verdict_is_printed_and_saved(play, tmp_path):
    done = play("-e", "log=kern.log.gz", "-e", "profile=aws", "-e", "report=report.json")
    assert done.returncode == 0
    assert "GPU 0000:2a:00: Xid 94 (3 times)" in done.stdout
    report = json.loads((tmp_path / "report.json").read_text())
    (event,) = report["events"]
    assert (report["action"], event["code"], event["pci"], event["count"]) == ("reset", 94, "0000:2a:00", 3)
    assert "{{ 6*7 }}" in event["message"]


def test_site_rules_apply_under_a_limit_and_no_host_is_contacted(play, tmp_path):
    variables = {"ansible_connection": "ssh", "ansible_ssh_executable": "/bin/false"}
    variables["gpuops_rules"] = [{"when": "event.code == `94`", "action": "reboot"}]
    (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": {"a": {}, "b": {}}, "vars": variables}}))
    done = play("-i", "hosts.json", "-l", "a,b", "--check", "-e", "log=kern.log.gz")
    assert done.returncode == 0
    assert done.stdout.count("Action: reboot") == 1


def test_filter_in_a_play(play, tmp_path):
    verdict = "text | gpuops.cluster.xid_triage(rules=rules, unknown_action='reset')"
    variables = {
        "text": ["NVRM: Xid (PCI:0000:2a:00): 79, off", "NVRM: Xid (PCI:0000:2a:00): 999, new"],
        "rules": [{"when": "event.code == `79`", "action": "none"}],
    }
    tasks = [{"ansible.builtin.assert": {"that": f"({verdict}).action == 'reset'"}}]
    playbook = tmp_path / "play.yml"
    playbook.write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "vars": variables, "tasks": tasks}]))
    (tmp_path / "collections").symlink_to(CHECKOUT / "collections")
    done = play(playbook=playbook)
    assert done.returncode == 0, done.stdout
