"""nvidia-smi. Like the real one, it prints its errors on standard output."""

import os

from . import smi_fields
from .state import NODE, present

ALIASES = {
    "-h": "--help",
    "-i": "--id",
    "-L": "--list-gpus",
    "-r": "--gpu-reset",
    "-pm": "--persistence-mode",
    "-c": "--compute-mode",
    "-pl": "--power-limit",
}
FLAGS = ("--help", "--list-gpus", "--gpu-reset")
VALUED = ("--id", "--persistence-mode", "--compute-mode", "--power-limit", "--query-gpu", "--format")
PERSISTENCE_MODES = {"0": 0, "DISABLED": 0, "1": 1, "ENABLED": 1}
COMPUTE_MODES = {"0": 0, "DEFAULT": 0, "2": 2, "PROHIBITED": 2, "3": 3, "EXCLUSIVE_PROCESS": 3}
INVALID = "Invalid combination of input arguments. Please run 'nvidia-smi -h' for help."


class SmiError(Exception):
    def __init__(self, message, status, outcome=None):
        super().__init__(message)
        self.status = status
        self.outcome = outcome  # for the reset log


def main(argv):
    try:
        options = _parse(argv)
        if "--help" in options:
            print("nvidia-smi [-i IDS] [-L | -r | -pm MODE | -c MODE | -pl WATTS | --query-gpu=FIELDS --format=csv]")
            return 0
        _initialise()
        return _run(options, _select(options.pop("--id", None)))
    except SmiError as error:
        print(error)
        return error.status


def attach(gpu):
    """Take the GPU's handle, as NVML does."""
    gpu.open()
    gpu.hang_while("hang")
    if gpu.on("lost"):
        name = f"GPU{present().index(gpu)}: {gpu.pci.upper()}.0"
        raise SmiError(f"Unable to determine the device handle for {name}: Unknown Error", 255, "lost")


def _parse(argv):
    options, words = {}, iter(argv)
    for word in words:
        name, has_value, value = word.partition("=")
        name = ALIASES.get(name, name)
        if name not in FLAGS + VALUED:
            raise SmiError(f"ERROR: Option {word} is not recognized. Please run 'nvidia-smi -h'.", 2)
        options[name] = value if has_value or name in FLAGS else next(words, "")
        if name in VALUED and not options[name]:
            raise SmiError(f"Missing value for {word} argument. Please run 'nvidia-smi -h' for help.", 2)
    if len(options.keys() - {"--id", "--format"}) > 1:
        raise SmiError(INVALID, 2)
    return options


def _initialise():
    if not NODE["driver_version"]:
        raise SmiError(
            "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver. "
            "Make sure that the latest NVIDIA driver is installed and running.\n",
            9,
        )
    if NODE["driver"] == "mismatch":
        raise SmiError("Failed to initialize NVML: Driver/library version mismatch\nNVML library version: 580.95", 18)
    NODE.hang_while("init_hang")


def _select(ids):
    gpus = present()
    if ids is not None:
        names = {}
        for index, gpu in enumerate(gpus):
            spellings = (str(index), gpu["uuid"], gpu["serial"], gpu.bus_id, f"{gpu.pci}.0", gpu.pci)
            names.update((spelling.lower(), gpu) for spelling in spellings)
        gpus = list(dict.fromkeys(names.get(name) for name in ids.lower().split(",")))
    if not gpus or None in gpus:
        raise SmiError("No devices were found", 6)
    return gpus


def _run(options, gpus):
    if "--gpu-reset" in options:
        from .reset import reset

        return reset(gpus)
    for option, setter in SETTERS.items():
        if option in options:
            return _change(gpus, setter, options[option])
    if "--query-gpu" in options:
        return _query(gpus, options["--query-gpu"].split(","), options.get("--format", "").split(","))
    if "--list-gpus" in options:
        return _each(gpus, lambda gpu: f"GPU {present().index(gpu)}: {gpu['name']} (UUID: {gpu['uuid']})")
    return _summary(gpus)


def _each(gpus, action):
    """Print each GPU's answer. An error on one does not stop the rest."""
    status = 0
    for gpu in gpus:
        try:
            attach(gpu)
            print(action(gpu))
        except SmiError as error:
            print(error)
            status = error.status
    return status


def _query(gpus, fields, form):
    if "csv" not in form:
        raise SmiError("\"--format=\" switch is missing. Please run 'nvidia-smi -h' for help.", 2)
    fields = [field.strip() for field in fields]
    for field in fields:
        if not smi_fields.exists(field):
            raise SmiError(f'Field "{field}" is not a valid field to query.\n', 2)
    if "noheader" not in form:
        print(", ".join(map(smi_fields.heading, fields)))
    return _each(gpus, lambda gpu: ", ".join(smi_fields.cell(gpu, field, "nounits" not in form) for field in fields))


def _summary(gpus):
    fields = (
        "index",
        "name",
        "persistence_mode",
        "pci.bus_id",
        "ecc.errors.uncorrected.volatile.total",
        "compute_mode",
    )
    row, rule = "| {:>3}  {:<22} {:<13} | {:<16} | {:>11} {:>17} |".format, f"+{'-' * 94}+"
    title = f"NVIDIA-SMI {NODE['driver_version']}    Driver Version: {NODE['driver_version']}"
    print(rule, f"| {title:<92} |", rule, sep="\n")
    print(row("GPU", "Name", "Persistence-M", "Bus-Id", "Uncorr. ECC", "Compute M."), rule, sep="\n")
    status = _each(gpus, lambda gpu: row(*(smi_fields.cell(gpu, field) for field in fields)))
    print(rule)
    return status


def _change(gpus, setter, value):
    status = _each(gpus, lambda gpu: setter(gpu, value))
    print("Terminating early due to previous errors." if status else "All done.")
    return status


def _need_root(gpu, setting):
    if os.geteuid():
        raise SmiError(f"Unable to set {setting} for GPU {gpu.bus_id}: Insufficient Permissions", 4)


def _choose(modes, value):
    if value.upper() not in modes:
        raise SmiError(INVALID, 2)
    return modes[value.upper()]


def _set_persistence(gpu, value):
    mode = _choose(PERSISTENCE_MODES, value)
    _need_root(gpu, "persistence mode")
    word = "Enabled" if mode else "Disabled"
    if mode == gpu.number("persistence"):
        return f"Persistence mode is already {word} for GPU {gpu.bus_id}."
    gpu.set_persistence(mode)
    return f"{word} persistence mode for GPU {gpu.bus_id}."


def _set_compute_mode(gpu, value):
    mode = _choose(COMPUTE_MODES, value)
    _need_root(gpu, "the compute mode")
    gpu.set("compute_mode", mode, "reset")
    return f"Set compute mode to {smi_fields.cell(gpu, 'compute_mode').upper()} for GPU {gpu.bus_id}."


def _set_power_limit(gpu, value):
    if not value.replace(".", "", 1).isdecimal():
        raise SmiError(INVALID, 2)
    watts, lowest, highest = float(value), NODE.number("min_power") / 1000, NODE.number("max_power") / 1000
    if not lowest <= watts <= highest:
        raise SmiError(
            f"Provided power limit {watts:.2f} W is not a valid power limit which should be between "
            f"{lowest:.2f} W and {highest:.2f} W for GPU {gpu.bus_id}",
            2,
        )
    _need_root(gpu, "the power limit")
    before = smi_fields.cell(gpu, "power.limit")
    gpu.set("power_limit", round(watts * 1000), "reset")
    return f"Power limit for GPU {gpu.bus_id} was set to {watts:.2f} W from {before}."


SETTERS = {
    "--persistence-mode": _set_persistence,
    "--compute-mode": _set_compute_mode,
    "--power-limit": _set_power_limit,
}
