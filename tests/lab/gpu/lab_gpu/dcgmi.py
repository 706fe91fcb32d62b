"""dcgmi, in the layouts of DCGM 3 and 4. Like the real one, its diagnostic passes a GPU that only awaits a reset."""

import argparse
import json
import time

from .state import NODE, present

VERSIONS = {"3": "3.3.9", "4": "4.2.3"}
LEVELS = {"1": 1, "2": 2, "3": 3, "4": 4, "quick": 1, "short": 1, "medium": 2, "long": 3, "xlong": 4}
TEST_FAILED, ISOLATE, NO_ENGINE, BAD_PARAMETER = 226, 205, 235, 255
SEVERITY_ISOLATE, SEVERITY_TRIAGE, SEVERITY_CONFIGURATION = 2, 4, 5


def _warning(text, error_id, category, severity):
    return {"warning": text, "error_id": error_id, "error_category": category, "error_severity": severity}


def _persistence(gpu, number):
    if not gpu.on("persistence"):
        return _warning(f"Persistence mode for GPU {number} is disabled.", 29, 8, SEVERITY_CONFIGURATION)
    return None


def _health(gpu, number):
    if gpu.on("remap_failure"):
        return _warning(
            f"GPU {number} had uncorrectable memory errors and row remapping failed.", 80, 10, SEVERITY_ISOLATE
        )
    if gpu["diag"] in ("fail", "isolate"):
        severity = SEVERITY_ISOLATE if gpu["diag"] == "isolate" else SEVERITY_TRIAGE
        return _warning(f"An uncorrectable memory error was detected on GPU {number}.", 4, 10, severity)
    return None


# Lowest level, category, name in DCGM 3, name in DCGM 4, and what can make the test fail.
TESTS = (
    (1, "Deployment", "NVML Library", "software", None),
    (1, "Deployment", "Persistence Mode", "software", _persistence),
    (1, "Deployment", "Page Retirement/Row Remap", "software", _health),
    (2, "Integration", "PCIe", "pcie", None),
    (2, "Hardware", "GPU Memory", "memory", _health),
    (3, "Hardware", "Diagnostic", "diagnostic", None),
    (3, "Stress", "Targeted Power", "targeted_power", None),
    (4, "Stress", "Memtest", "memtest", _health),
)


def main(argv):
    if argv in (["--version"], ["-v"]):
        print(f"\ndcgmi  version: {VERSIONS[NODE['dcgm']]}")
        return 0
    parser = argparse.ArgumentParser(prog="dcgmi")
    subsystems = parser.add_subparsers(dest="subsystem", required=True)
    subsystems.add_parser("discovery").add_argument("-l", "--list", required=True, action="store_true")
    diag = subsystems.add_parser("diag")
    diag.add_argument("-r", "--run", required=True, choices=LEVELS)
    diag.add_argument("-j", "--json", required=True, action="store_true")
    diag.add_argument("-i", "--gpuList", "--entity-id", dest="ids")
    options = parser.parse_args(argv)
    if not NODE.on("host_engine"):
        print("Error: unable to establish a connection to the specified host: localhost")
        print("Error: Unable to connect to host engine. Host engine connection invalid/disconnected.")
        return NO_ENGINE
    gpus = dict(enumerate(present()))
    if options.subsystem == "discovery":
        return _list(gpus)
    if options.ids is not None:
        ids = options.ids.split(",")
        if not set(ids) <= set(map(str, gpus)):
            return _cannot_run(f"Error: invalid GPU list '{options.ids}'", BAD_PARAMETER)
        gpus = {number: gpu for number, gpu in gpus.items() if str(number) in ids}
    return _diagnose(gpus, LEVELS[options.run])


def _list(gpus):
    rule = f"+{'-' * 8}+{'-' * 70}+"
    print(f"{len(gpus)} GPUs found.", rule, f"| GPU ID | {'Device Information':69}|", rule, sep="\n")
    for number, gpu in gpus.items():
        rows = (number, f"Name: {NODE['name']}"), ("", f"PCI Bus ID: {gpu.bus_id}"), ("", f"Device UUID: {gpu['uuid']}")
        print(*(f"| {left:<7}| {right:69}|" for left, right in rows), rule, sep="\n")
    return 0


def _root():
    return "DCGM GPU Diagnostic" if NODE["dcgm"] == "3" else "DCGM Diagnostic"


def _cannot_run(message, status):
    print(json.dumps({_root(): {"version": VERSIONS[NODE["dcgm"]], "runtime_error": message}}, indent="\t"))
    return status


def _diagnose(gpus, level):
    time.sleep(float(NODE["diag_seconds"] or 0))
    for number, gpu in gpus.items():
        gpu.hang_while("hang")
        if gpu["diag"] == "error" or gpu.on("lost"):
            return _cannot_run(f"Unable to run the diagnostic on GPU {number}: the plugin did not start", TEST_FAILED)
    version_3 = NODE["dcgm"] == "3"
    found = {}  # category, then test, then GPU: its warnings
    for lowest, category, name_3, name_4, check in TESTS:
        if lowest <= level:
            test = found.setdefault(category, {}).setdefault(name_3 if version_3 else name_4, {})
            for number, gpu in gpus.items():
                test.setdefault(number, []).extend(filter(None, [check and check(gpu, number)]))
    layout = _test_3 if version_3 else _test_4
    categories = [
        {
            "category": category,
            "tests": [{"name": name, **layout(category, test, gpus)} for name, test in tests.items()],
        }
        for category, tests in found.items()
    ]
    print(json.dumps({_root(): {"test_categories": categories}, **_inventory(gpus, version_3)}, indent="\t"))
    warnings = [each for tests in found.values() for test in tests.values() for some in test.values() for each in some]
    if any(warning["error_severity"] == SEVERITY_ISOLATE for warning in warnings):
        return ISOLATE
    return TEST_FAILED if warnings else 0


def _result(gpus, warnings):
    if warnings:
        return {"status": "Fail", "warnings": warnings}
    return {"status": "Skip" if all(gpu["diag"] == "skip" for gpu in gpus) else "Pass"}


def _test_3(category, test, gpus):
    if category != "Deployment":
        return {"results": [{"gpu_id": str(number), **_result([gpus[number]], test[number])} for number in test]}
    # Deployment tests name only the GPUs that fail, by an integer, and spell the text's key differently.
    failures = [
        {"gpu_id": number, "status": "Fail", "warnings": [{"warnings": rest.pop("warning"), **rest}]}
        for number, warnings in test.items()
        for rest in map(dict, warnings)
    ]
    return {"results": failures or [_result(gpus.values(), [])]}


def _test_4(_category, test, gpus):
    results = [
        {"entity_group": "GPU", "entity_group_id": 1, "entity_id": number, **_result([gpus[number]], test[number])}
        for number in test
    ]
    statuses = [result["status"] for result in results]
    return {"results": results, "test_summary": {"status": min(statuses, key=("Fail", "Pass", "Skip").index)}}


def _inventory(gpus, version_3):
    device = f"{NODE.number('pci_device'):x}"
    versions = {"version": VERSIONS[NODE["dcgm"]], "Driver Version Detected": NODE["driver_version"]}
    if version_3:
        serials = {number: gpu["serial"] for number, gpu in gpus.items()}
        return {**versions, "GPU Device IDs": [device] * len(gpus), "GPU Device Serials": serials}
    entities = [{"entity_id": number, "device_id": device, "serial_num": gpu["serial"]} for number, gpu in gpus.items()]
    return {
        "entity_groups": [{"entity_group": "GPU", "entity_group_id": 1, "entities": entities}],
        "metadata": versions,
    }
