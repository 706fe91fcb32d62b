import os
import signal
import time

import pytest
from ansible_collections.gpuops.cluster.plugins.module_utils.slurm import job_output
from ansible_collections.gpuops.cluster.plugins.module_utils.slurm.job_output import OutputFile

ROW = {
    "JobID": "12",
    "JobArrayID": "12",
    "ArrayJobID": "12",
    "ArrayTaskID": "N/A",
    "RestartCnt": "0",
    "UserName": "alice",
    "Name": "100%j",
    "BatchHost": "n1",
    "WorkDir": "/w",
    "StdOut": "",
    "StdErr": "",
}
TASK = {"JobArrayID": "7_13", "ArrayJobID": "7", "ArrayTaskID": "13"}
OWNER = os.getuid(), os.getgid()


@pytest.mark.parametrize(
    ("pattern", "name"),
    [
        ("%A_%3a.%b.%j.%J", "7_013.3.12.12"),
        ("%u-%x-%N-%s-%n%t", "alice-100%j-n1-batch-00"),
        ("%%j-%q-%99j", "%j-%q-0000000012"),
        (r"a\%j-%j", "a%j-%j"),
    ],
)
def test_expand_pattern(pattern, name):
    assert job_output.expand_pattern(pattern, {**ROW, **TASK}) == name


@pytest.mark.parametrize(
    ("row", "file"),
    [
        ({}, ("/w/slurm-12.out", "/w/slurm-12.out.run1", "slurm-%j.out.run2")),
        ({"StdOut": "/o/%j", "RestartCnt": "2"}, ("/o/12", "/o/12.run3", "/o/%j.run4")),
        ({"StdOut": "/o.run2", "RestartCnt": "1"}, ("/o.run2", None, "/o.run3")),
        (
            {**TASK, "StdOut": "/w/slurm-12.out"},
            ("/w/slurm-7_13.out", "/w/slurm-7_13.out.run1", "slurm-%A_%a.out.run2"),
        ),
        ({**TASK, "StdOut": "%A.log"}, ("/w/7.log", None, "%A.log.7_13.run2")),
    ],
)
def test_output_files(row, file):
    assert job_output.output_files({**ROW, **row}) == {"StdOut": file, "StdErr": file}


def test_devices_are_left_alone():
    assert list(job_output.output_files({**ROW, "StdOut": "/dev/null", "StdErr": "err"})) == ["StdErr"]


@pytest.fixture
def file(tmp_path):
    (tmp_path / "out").write_text("printed")
    return OutputFile(str(tmp_path / "out"), str(tmp_path / "out.run1"), "")


def test_set_aside_survives_a_repeat_and_can_be_undone(file, tmp_path):
    for _ in range(2):
        assert job_output.set_aside(file, *OWNER, 0)
        assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.run1", "printed")]
    assert job_output.put_back(file, *OWNER)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_nothing_is_overwritten(file, tmp_path):
    (tmp_path / "out.run1").write_text("older")
    assert not job_output.set_aside(file, *OWNER, 0)
    assert (tmp_path / "out.run1").read_text() == "older"


def test_only_the_jobs_own_regular_file_moves(file, tmp_path):
    (tmp_path / "link").symlink_to("out")
    assert not job_output.set_aside(file._replace(path=str(tmp_path / "link")), *OWNER, 0)
    assert not job_output.set_aside(file._replace(path=str(tmp_path / "elsewhere")), *OWNER, 0)
    assert not job_output.set_aside(file, *OWNER, int(time.time()) + 3600)


def test_it_has_only_the_users_rights(file):
    assert not job_output.set_aside(file, 65534, 65534, 0)


def test_a_hung_mount_is_abandoned(file, monkeypatch):
    monkeypatch.setattr(job_output, "_FILE_SECONDS", 0.01)
    monkeypatch.setattr(os.path, "lexists", lambda path: signal.pause())
    assert not job_output.set_aside(file, *OWNER, 0)
