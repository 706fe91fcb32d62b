import pytest
from ansible_collections.gpuops.cluster.plugins.module_utils.incidents.faults import open_faults
from ansible_collections.gpuops.cluster.plugins.module_utils.incidents.ladder import choose

from tests.unit.module_utils.incidents.cases import ADDRESSES, SICK, case, entry, finding, health

REBOOTED = (entry("reboot", [SICK], boot_id="boot-0", method="scontrol"), entry("booted"))


def rung(situation):
    return choose(situation, open_faults(situation)).rung


def earlier(kind, times, uuid="GPU-1"):
    return [entry(kind, [SICK], incident=-number, faulty=[uuid], method="scontrol") for number in range(1, times + 1)]


@pytest.mark.parametrize(
    ("situation", "expected"),
    [
        (case(health(finding())), "reset"),
        (case(health(finding(), resets=["done"])), "reboot"),
        (case(health(finding(), resets=["failed"])), "reboot"),
        (case(health(finding(), resets=["needs_all"])), "reset"),
        (case(health(finding(pci=ADDRESSES[0]), resets=["done"])), "reset"),
        (case(health(finding(), resets=["done"]), max_action="reset"), None),
        (case(health(finding("reboot"), finding(pci=ADDRESSES[0]))), "reboot"),
        (case(health(finding()), past=REBOOTED), None),
        (case(health(finding()), past=REBOOTED, can_power_cycle=True), "power_cycle"),
        (case(health(finding()), past=REBOOTED, can_power_cycle=True, platform="parallelcluster"), "replace"),
        (case(health(finding("reboot", pci=ADDRESSES[0])), past=REBOOTED), None),
        (case(health(finding("replace")), can_power_cycle=True), None),
        (case(health(finding("replace")), platform="hyperpod"), "replace"),
        (case(health(finding()), earlier=earlier("reset", 2)), "reset"),
        (case(health(finding()), earlier=earlier("reset", 3)), "reboot"),
        (case(health(finding()), earlier=earlier("reset", 3, uuid="GPU-that-was-swapped")), "reset"),
        (case(health(finding("reboot")), earlier=earlier("reboot", 3)), None),
        (case(health(finding("reboot")), earlier=[*earlier("reboot", 3), *earlier("replace", 1)]), "reboot"),
        (case(health(finding("reboot")), action="reset"), "reset"),
        (case(health(finding()), past=[*REBOOTED, entry("held")], action="reboot"), "reboot"),
        (case(health(finding()), past=[entry("forced", rung="reboot"), *REBOOTED], action="reboot"), None),
    ],
)
def test_the_lowest_rung_that_has_not_failed(situation, expected):
    assert rung(situation) == expected
