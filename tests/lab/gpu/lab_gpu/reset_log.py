"""Every attempted reset. Its start and its outcome are separate lines, as an attempt may hang or be killed."""

import json
import os
import time

from .state import LAYERS, boot_id, read

PATH = f"{LAYERS['replace']}/resets.jsonl"


def create():
    _append("")
    os.chmod(PATH, 0o666)  # a user's refused attempt counts too


def begin(gpus):
    attempt = os.urandom(4).hex()
    record = {"id": attempt, "time": time.time(), "boot_id": boot_id(), "gpus": [gpu.index for gpu in gpus]}
    _append(json.dumps({**record, "outcome": "unfinished"}) + "\n")
    return attempt


def end(attempt, outcome):
    _append(json.dumps({"id": attempt, "end_time": time.time(), "outcome": outcome}) + "\n")


def attempts():
    merged = {}
    for record in map(json.loads, read(PATH).splitlines()):
        merged.setdefault(record.pop("id"), {}).update(record)
    return list(merged.values())


def _append(text):
    with open(PATH, "a", encoding="utf-8") as file:
        file.write(text)
