import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.gpuops.cluster.plugins.filter.xid_triage import xid_triage

LINES = ["eth0: link up", "NVRM: Xid (PCI:0000:2a:00): 48, pid=1, name=\udcff, Ch 00000008"]


def test_text_and_lines_give_the_same():
    assert xid_triage(LINES) == xid_triage("\n".join(LINES))
    assert xid_triage(LINES, profile="aws")["action"] == "replace"


def test_no_text_is_no_fault():
    assert xid_triage("") == {"action": "none", "events": [], "findings": []}


@pytest.mark.parametrize(
    ("log", "options", "cause"),
    [
        ({"stdout": ""}, {}, "needs text"),
        ([1], {}, "needs text"),
        ("", {"profile": "awz"}, "Unknown profile"),
        ("", {"rules": {"when": "event"}}, "must be a list"),
    ],
)
def test_bad_input(log, options, cause):
    with pytest.raises(AnsibleFilterError, match=cause):
        xid_triage(log, **options)
