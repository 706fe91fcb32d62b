"""The journal reader on a real journald."""

import json
import shutil

import pytest

from tests.lab.driver import wait_until
from tests.lab.host import CHECKOUT

pytestmark = pytest.mark.lab(nodes=1)

NODE = "node11"
STORM = 12000  # past the point where the reader changes from JSON to text
XID_95 = "NVRM: Xid (PCI:0000:2a:00): 95, pid=7, name=python3, Uncontained: FBHUB. RST: Yes, D-RST: No"
XID_79 = "NVRM: Xid (PCI:0000:3a:00): 79, GPU has fallen off the bus."

READ = """
import json, sys
sys.path.insert(0, "/shared")
from module_utils.gpu.journal import read_kernel_log
print(json.dumps(read_kernel_log(sys.argv[1] or None, 120)))
"""


@pytest.fixture(autouse=True)
def reader(lab):
    shutil.copytree(CHECKOUT / "plugins/module_utils", lab.shared / "module_utils")


def read(lab, cursor=""):
    return json.loads(lab.run(NODE, "python3", "-c", READ, cursor).stdout)


def brief(events):
    return [(event["code"], event["count"], event["first_seen"], event["last_seen"]) for event in events]


def recorded(lab, code, message):
    """An event as journalctl itself shows it."""
    output = lab.run(NODE, "journalctl", "-k", "-q", "-o", "short-unix", f"MESSAGE={message}").stdout
    times = [float(line.split()[0]) for line in output.splitlines()]
    return code, len(times), times[0], times[-1]


def test_only_new_kernel_records_count(lab):
    lab.run(NODE, "logger", "-t", "kernel", "-p", "kern.err", XID_79, user="alice")
    wait_until(lambda: XID_79 in lab.run(NODE, "journalctl", "-t", "kernel").stdout)
    assert read(lab)[0] == []

    # She now has a journal of her own, which journalctl reads without failing.
    refused = lab.run(NODE, "python3", "-c", READ, "", user="alice", check=False)
    assert "may not read the system journal" in refused.stderr

    lab.fault(NODE, "--line", XID_95, "--count", 3)
    events, cursor = read(lab)
    assert brief(events) == [recorded(lab, 95, XID_95)]
    assert read(lab, cursor) == [[], cursor]

    lab.fault(NODE, "--line", XID_79)
    assert brief(read(lab, cursor)[0]) == [recorded(lab, 79, XID_79)]


def test_an_absent_journal_is_an_error(lab):
    hide = "for d in /var/log /run/log; do mount -t tmpfs none $d; done; exec python3 -c \"$0\" ''"
    refused = lab.run(NODE, "unshare", "--mount", "sh", "-c", hide, READ, check=False)
    assert "No journal files were found" in refused.stderr


def test_a_storm_is_counted_and_dated_exactly_and_hides_nothing(lab):
    lab.fault(NODE, "--line", XID_95, "--count", STORM)
    lab.fault(NODE, "--line", XID_79, "--count", 2)
    lab.fault(NODE, "--line", XID_95, "--count", 5)
    events, cursor = read(lab)
    assert brief(events) == [recorded(lab, 95, XID_95), recorded(lab, 79, XID_79)]
    assert read(lab, cursor) == [[], cursor]

    # As bare text, a file name with newlines in it looks like a record of its own.
    lab.fault(NODE, "--line", f"a.out[9]: segfault at 0 in x\n{XID_79.replace('3a', '5d')}\n[400000+1000]")
    assert read(lab)[0] == events
