import pytest
from ansible_collections.gpuops.cluster.plugins.module_utils.gpu.smi import parse_reset
from hypothesis import given
from hypothesis import strategies as st

DONE = "GPU 00000000:2B:00.0 was successfully reset.\n"
REFUSED = "The following GPUs could not be reset:\n  "


@pytest.mark.parametrize(
    ("status", "text", "kind"),
    [
        (0, DONE + "All done.", "done"),
        (0, "All done.", "failed"),
        (0, DONE + REFUSED + "GPU 00000000:3C:00.0: Unknown Error", "failed"),
        (255, DONE, "failed"),
        (255, REFUSED + "GPU 00000000:2B:00.0: In use by another client\n\nAdvice.", "in_use"),
        (3, REFUSED + "GPU 00000000:2B:00.0: Not Supported", "failed"),
        (3, REFUSED + "Unlisted GPU 00000000:3C:00.0: Not Supported", "needs_all"),
        (-11, "", "failed"),
    ],
)
def test_answers(status, text, kind):
    assert parse_reset(status, text).kind == kind


@given(st.integers(1, 255), st.text())
def test_an_error_status_is_never_success_and_has_one_short_line(status, text):
    reply = parse_reset(status, DONE + text)
    assert reply.kind != "done"
    assert reply.detail.isprintable()
    assert 0 < len(reply.detail) <= 300


def test_answers_from_the_field(tool_outputs):
    rows = tool_outputs("nvidia-smi --gpu-reset")
    kinds = [parse_reset(row.get("exit_code", 0), row["output"]).kind for row in rows]
    assert kinds == ["done"] * 2 + ["in_use"] * 5 + ["failed"] * 5 + ["needs_all"]
