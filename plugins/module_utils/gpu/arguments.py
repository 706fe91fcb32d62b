"""Options that several modules share. Their documentation is in plugins/doc_fragments/diagnosis.py."""

from __future__ import annotations

from typing import Any

from .model import ACTIONS

PROFILES = ("nvidia", "aws")

DIAGNOSIS_ARGUMENTS: dict[str, dict[str, Any]] = {
    "profile": {"type": "str", "choices": list(PROFILES), "default": "nvidia"},
    "rules": {"type": "list", "elements": "dict", "default": []},
    "unknown_action": {"type": "str", "choices": list(ACTIONS), "default": "inspect"},
}
