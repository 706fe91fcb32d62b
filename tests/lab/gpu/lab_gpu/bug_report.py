"""nvidia-bug-report.sh."""

import argparse
import glob
import gzip
import os
import subprocess
import sys


def main(argv):
    parser = argparse.ArgumentParser(prog="nvidia-bug-report.sh")
    parser.add_argument("--output-file", default="nvidia-bug-report.log", help=".gz is appended")
    parser.add_argument("--safe-mode", action="store_true", help="skip the queries that can hang")
    parser.add_argument("--extra-system-data", action="store_true")
    options = parser.parse_args(argv)
    if os.geteuid():
        sys.exit("ERROR: Please run nvidia-bug-report.sh as root.")
    commands = [["uname", "-a"]]
    commands += [["cat", path] for path in glob.glob("/proc/driver/nvidia/version")]
    commands += [["cat", path] for path in sorted(glob.glob("/proc/driver/nvidia/gpus/*/information"))]
    commands += [["journalctl", "--boot", "--dmesg", "--no-pager"]]
    if not options.safe_mode:
        commands += [["/usr/local/bin/nvidia-smi"]]
    print("Running nvidia-bug-report.sh...", end="", flush=True)
    with gzip.open(f"{options.output_file}.gz", "wb", compresslevel=1) as report:
        report.write(b"Start of NVIDIA bug report log file.\n")
        for command in commands:
            report.write(f"{'_' * 44}\n\n*** {' '.join(command)}\n".encode())
            report.flush()  # a run that hangs leaves what it had
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as child:
                report.writelines(iter(lambda: child.stdout.read(1 << 16), b""))
        report.write(b"\nEnd of NVIDIA bug report log file.\n")
    print(" complete.")
    return 0
