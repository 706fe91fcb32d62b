import pytest
from ansible_collections.gpuops.cluster.plugins.module_utils.errors import GpuopsError
from ansible_collections.gpuops.cluster.plugins.module_utils.slurm import reservation_plan, times
from ansible_collections.gpuops.cluster.plugins.module_utils.slurm.reservations import Reservation, parse_reservations
from hypothesis import given
from hypothesis import strategies as st

NOW = 1_900_000_000
ACTIVE = Reservation("r", ("n1",), ("root",), (), frozenset({"MAINT", "SPEC_NODES"}), NOW - 600, NOW + 3000)
FUTURE = ACTIVE._replace(start=NOW + 600, active=False)
DAILY = FUTURE._replace(flags=frozenset({"DAILY"}))


def test_parse():
    text = (
        f"ReservationName=a Users=x StartTime={NOW} EndTime={NOW + 60} Duration=00:01:00\n"
        "   Nodes=n[1-2] NodeCnt=2 PartitionName=(null) Flags=\n     NodeName=n1 CoreIDs=0\n"
        "   Users=alice,bob Groups=(null) Accounts=(null) State=INACTIVE\n   Comment=Nodes=n9\n\n"
    )
    expected = ("a Users=x", ("n1", "n2"), ("alice", "bob"), (), set(), NOW, NOW + 60, (), None, False)
    assert parse_reservations(text) == {"a Users=x": expected}
    assert parse_reservations("No reservations in the system\n") == {}


@pytest.mark.parametrize(
    ("text", "minutes"),
    [("90", 90), ("1:30", 2), ("1:30:00", 90), ("1-2", 1560), ("1-0:5", 1445), ("INFINITE", 525600)],
)
def test_duration(text, minutes):
    assert times.duration_minutes(text) == minutes


@given(st.integers(1, 999), st.integers(0, 23), st.integers(0, 59), st.integers(0, 59))
def test_a_duration_is_rounded_up(days, hours, minutes, seconds):
    expected = days * 1440 + hours * 60 + minutes + bool(seconds)
    assert times.duration_minutes(f"{days}-{hours:02}:{minutes:02}:{seconds:02}") == expected


@pytest.mark.parametrize("text", ["2030-03-17T17:46:40Z", "2030-03-17 18:46:40+01:00", str(NOW)])
def test_moment(text):
    assert times.moment(text, "start") == NOW


def changes(current, **options):
    unset = dict.fromkeys(["users", "accounts", "groups", "partition", "flags", "start", "end", "duration"])
    request = reservation_plan.parse_request({"name": "r", **unset, **options})
    return reservation_plan.changes(request, current, reservation_plan.plan(request, current, NOW))


@pytest.mark.parametrize(
    ("current", "options", "expected"),
    [
        (ACTIVE, {}, []),
        (ACTIVE, {"flags": ["Maintenance"], "start": "now+2hours", "duration": "60"}, []),
        (ACTIVE, {"start": str(NOW - 1200), "duration": "70"}, []),
        (ACTIVE, {"flags": ["flex"]}, ["flags=-MAINT,+FLEX"]),
        (ACTIVE, {"users": [], "accounts": ["a"]}, ["users=", "accounts=a"]),
        (ACTIVE, {"duration": "120"}, ["duration=120"]),
        (FUTURE, {"start": str(NOW + 60)}, [f"starttime=uts{NOW + 60}", f"endtime=uts{NOW + 2460}"]),
        (DAILY, {"start": str(NOW - 85800), "end": str(NOW - 83400)}, []),
    ],
)
def test_only_what_differs_is_sent(current, options, expected):
    assert changes(current, **options) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "a b"}, "Invalid reservation name"),
        ({"users": ["a b"]}, "Invalid user name"),
        ({"flags": ["mant"]}, "Unknown flag"),
        ({"flags": ["daily", "weekly"]}, "only one way"),
        ({"duration": "0"}, "Invalid duration"),
        ({"duration": "2h"}, "Invalid duration"),
        ({"start": "2030-02-30"}, "Invalid start"),
        ({"start": str(NOW + 60)}, "already started"),
        ({"end": str(NOW - 1)}, "in the past"),
        ({"users": []}, "needs users"),
        ({"groups": ["g"]}, "not both"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(GpuopsError, match=message):
        changes(ACTIVE, **options)
