"""The fields of nvidia-smi --query-gpu. None is a value that this GPU does not have."""

from .state import NODE, present

COMPUTE_MODES = {0: "Default", 2: "Prohibited", 3: "Exclusive_Process"}
RECOVERY_ACTIONS = {
    "reset": "Reset",
    "reboot": "Reboot",
    "drain_p2p": "Drain P2P",
    "drain_and_reset": "Drain and Reset",
}


def _volta():
    return NODE["topology"] == "volta"


def _enabled(gpu, key):
    return "Enabled" if gpu.on(key) else "Disabled"


def _yes(gpu, key):
    return "Yes" if gpu.on(key) else "No"


def _remapping(gpu, value):
    return None if _volta() or gpu["mig_instances"] else value


def _watts(milliwatts):
    return f"{milliwatts / 1000:.2f}"


FIELDS = {
    "index": lambda gpu: present().index(gpu),
    "count": lambda gpu: len(present()),
    "name": lambda gpu: gpu["name"],
    "uuid": lambda gpu: gpu["uuid"],
    "serial": lambda gpu: gpu["serial"],
    "pci.bus_id": lambda gpu: gpu.bus_id,
    "pcie.link.width.current": lambda gpu: 16,
    "driver_version": lambda gpu: NODE["driver_version"],
    "persistence_mode": lambda gpu: _enabled(gpu, "persistence"),
    "compute_mode": lambda gpu: COMPUTE_MODES[gpu.number("compute_mode")],
    "power.limit": lambda gpu: _watts(gpu.number("power_limit") or NODE.number("max_power")),
    "power.default_limit": lambda gpu: _watts(NODE.number("max_power")),
    "memory.total": lambda gpu: NODE["memory"],
    "temperature.gpu": lambda gpu: 31 + gpu.minor,
    "clocks_event_reasons.hw_slowdown": lambda gpu: "Not Active",
    "mig.mode.current": lambda gpu: None if _volta() else _enabled(gpu, "mig_mode"),
    "ecc.mode.current": lambda gpu: "Enabled",
    "ecc.errors.corrected.volatile.total": lambda gpu: 0,
    "ecc.errors.uncorrected.volatile.total": lambda gpu: gpu.number("ecc_volatile"),
    "ecc.errors.uncorrected.aggregate.total": lambda gpu: gpu.number("ecc_aggregate"),
    "remapped_rows.correctable": lambda gpu: _remapping(gpu, 0),
    "remapped_rows.uncorrectable": lambda gpu: _remapping(gpu, gpu.number("remapped_rows")),
    "remapped_rows.pending": lambda gpu: _remapping(gpu, _yes(gpu, "remap_pending")),
    "remapped_rows.failure": lambda gpu: _remapping(gpu, _yes(gpu, "remap_failure")),
    "retired_pages.sbe": lambda gpu: 0 if _volta() else None,
    "retired_pages.dbe": lambda gpu: gpu.number("retired_pages") if _volta() else None,
    "retired_pages.pending": lambda gpu: _yes(gpu, "retirement_pending") if _volta() else None,
    "gpu_recovery_action": lambda gpu: RECOVERY_ACTIONS.get(gpu["recovery_action"], "None"),
}
ALIASES = {"gpu_name": "name", "gpu_uuid": "uuid", "gpu_serial": "serial", "gpu_bus_id": "pci.bus_id"}
UNITS = {"power.limit": "W", "power.default_limit": "W", "memory.total": "MiB"}


def exists(field):
    return ALIASES.get(field, field) in FIELDS and (field, NODE["driver"]) != ("gpu_recovery_action", "old")


def heading(field):
    return f"{field} [{UNITS[field]}]" if field in UNITS else ALIASES.get(field, field)


def cell(gpu, field, units=True):
    value = FIELDS[ALIASES.get(field, field)](gpu)
    if value is None:
        return "[N/A]"
    return f"{value} {UNITS[field]}" if units and field in UNITS else str(value)
