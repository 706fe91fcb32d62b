import pytest
from ansible_collections.gpuops.cluster.plugins.module_utils.incidents.decide import next_step

from tests.unit.module_utils.incidents.cases import NOW, SICK_IDX, case, finding, gpu, health, job


def holding(*indexes):
    holder = {"pid": 9, "name": "python", "user": "alice", "job": 1, "service": None}
    return [gpu(index, holders=[holder] if index in indexes else []) for index in range(4)]


@pytest.mark.parametrize(
    ("seen", "running", "why"),
    [
        (health(finding()), job(batch=False, requeue=False, requeue_obstacle="it is interactive"), "interactive"),
        (health(finding()), job(node_count=2), "runs on 2 nodes"),
        (health(finding()), job(indexes=range(4), asked_for_gpus=False), "did not ask for"),
        (health(finding()), job(start=int(NOW)), "started after the fault"),
        (health(finding(urgency="when_idle")), job(), "its work is not lost"),
        (health(finding()), job(indexes=None), "not certain"),
        (health(finding(), gpus=[gpu(index, gres_indexes=None) for index in range(4)]), job(), "not certain"),
        (health(finding(), gpus=holding(3)), job(), "not certain"),
        (health(finding(), gpus=holding(0, 1)), job(indexes=[3]), "its work is not lost"),
    ],
)
def test_by_default_a_job_stays_unless_its_gpu_has_failed_under_it(seen, running, why):
    step = next_step(case(seen, jobs=[running], wait=0))
    assert step.outcome == "waiting"
    assert "job 1 (alice)" in step.text
    assert why in step.text


def test_only_the_job_on_the_failed_gpu_moves():
    jobs = [job(index, [index]) for index in range(4)]
    step = next_step(case(health(finding()), jobs=jobs))
    assert (step.kind, step.jobs) == ("evict", (jobs[SICK_IDX],))


@pytest.mark.parametrize(("end", "kind"), [(None, "wait"), (NOW + 30, "wait"), (NOW + 7200, "finish")])
def test_it_does_not_wait_for_a_job_whose_limit_is_far_off(end, kind):
    assert next_step(case(health(finding()), jobs=[job(end=end, node_count=2)], wait=60)).kind == kind


def test_a_completing_job_is_awaited_whatever_the_wait():
    assert next_step(case(health(finding()), jobs=[job(indexes=None, state="COMPLETING")], wait=0)).kind == "wait"


def test_the_job_on_every_mig_slice_is_in_the_way():
    gpus = [gpu(0, gres_indexes=[0]), gpu(1, gres_indexes=[1, 2, 3], mig=True)]
    jobs = [job(index, [index]) for index in range(4)]
    step = next_step(case(health(finding(urgency="when_idle"), gpus=gpus), jobs=jobs, wait=0))
    assert (step.outcome, step.jobs) == ("waiting", tuple(jobs[1:]))
