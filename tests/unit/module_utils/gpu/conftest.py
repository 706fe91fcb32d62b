import json
from pathlib import Path

import pytest

TOOL_OUTPUTS = Path(__file__).resolve().parents[5] / "shared" / "data" / "tool_outputs.jsonl"


@pytest.fixture
def tool_outputs():
    """Finds real outputs by the start of their command line, when they lie beside the checkout."""
    if not TOOL_OUTPUTS.exists():
        pytest.skip(f"{TOOL_OUTPUTS} is absent")
    rows = [json.loads(line) for line in TOOL_OUTPUTS.read_text().splitlines()]
    return lambda command: [row for row in rows if row["tool"].startswith(command)]
