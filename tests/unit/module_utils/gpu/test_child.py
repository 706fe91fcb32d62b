import fcntl
import os
import signal
import time

from ansible_collections.gpuops.cluster.plugins.module_utils.gpu.child import Answer, run_in_children, run_thriftily


def works():
    yield {"first": 1}
    yield {"long": "x" * 200_000}


def raises():
    yield {"first": 1}
    raise ValueError("no")


def dies():
    yield {"first": 1}
    os.kill(os.getpid(), signal.SIGKILL)


def hangs():
    yield {"first": 1}
    signal.pause()


def test_each_child_answers_for_itself():
    answers = run_in_children({task.__name__: task for task in (works, raises, dies)}, 60)
    assert answers == {
        "works": Answer({"first": 1, "long": "x" * 200_000}, None, hung=False),
        "raises": Answer({"first": 1}, "no", hung=False),
        "dies": Answer({"first": 1}, "the driver's library crashed", hung=False),
    }


def test_a_hang_keeps_what_was_learnt_and_hides_nobody():
    answers = run_in_children({"hangs": hangs, "works": works}, 2)
    assert answers["hangs"] == Answer({"first": 1}, "no answer from the driver in 2 s", hung=True)
    assert answers["works"].error is None


def test_a_child_holds_none_of_our_locks_or_streams(tmp_path):
    def look():
        links = [os.path.realpath(entry.path) for entry in os.scandir("/proc/self/fd")]
        yield {"links": links, "leads_session": os.getsid(0) == os.getpid()}

    with (tmp_path / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        facts = run_in_children({"look": look}, 60)["look"].facts
    assert facts["links"][:3] == [os.devnull] * 3
    assert lock.name not in facts["links"]
    assert facts["leads_session"]


def test_a_task_that_hangs_in_the_shared_child_hides_no_other():
    tasks = {"first": lambda: [{"n": 1}], "hung": lambda: time.sleep(60), "last": lambda: [{"n": 2}, {"m": 3}]}
    answers = run_thriftily(tasks, 2)
    assert {name: (answer.facts, answer.hung) for name, answer in answers.items()} == {
        "first": ({"n": 1}, False),
        "hung": ({}, True),
        "last": ({"n": 2, "m": 3}, False),
    }
