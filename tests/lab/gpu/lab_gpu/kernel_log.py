"""Kernel records for the real journal. journald takes none from user space, so they go in a file beside its own."""

import _socket
import fcntl
import itertools
import os
import struct
import time

from .state import boot_id, read

JOURNAL_REMOTE = "/usr/lib/systemd/systemd-journal-remote"
SYSLOG_LIMIT = 1000  # lines of one call; journald would drop most of a storm anyway


def write(lines, age=0.0):
    """Append lines to this boot's kernel log, dated `age` seconds back."""
    lines = iter(lines)
    head = list(itertools.islice(lines, SYSLOG_LIMIT))
    directory = f"/var/log/journal/{read('/etc/machine-id').strip()}"
    boot = boot_id().replace("-", "")
    os.makedirs(directory, exist_ok=True)
    with open("/run/lab-gpu/journal.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        realtime = int((time.time() - age) * 1e6)
        monotonic = max(1, int((time.monotonic() - age) * 1e6))
        records = _export(itertools.chain(head, lines), boot, realtime, monotonic)
        _import(records, f"{directory}/kernel-{boot}.journal")
    syslog = _socket.socket(_socket.AF_UNIX, _socket.SOCK_DGRAM)
    if syslog.connect_ex("/dev/log") == 0:
        for line in head:
            syslog.send(os.fsencode(f"<4>kernel: [{monotonic / 1e6:12.6f}] {line}"))
    syslog.close()


def _export(lines, boot, realtime, monotonic):
    """The journal's export format, with lines a microsecond apart."""
    shared = (
        f"_BOOT_ID={boot}\n_MACHINE_ID={read('/etc/machine-id').strip()}\n_HOSTNAME={os.uname().nodename}\n"
        "_TRANSPORT=kernel\nPRIORITY=4\nSYSLOG_FACILITY=0\nSYSLOG_IDENTIFIER=kernel\n"
    ).encode()
    for offset, line in enumerate(lines):
        message = os.fsencode(line)
        yield (
            b"__REALTIME_TIMESTAMP=%d\n__MONOTONIC_TIMESTAMP=%d\n_SOURCE_MONOTONIC_TIMESTAMP=%d\n%bMESSAGE\n%b%b\n\n"
            % (
                realtime + offset,
                monotonic + offset,
                monotonic + offset,
                shared,
                struct.pack("<Q", len(message)),
                message,
            )
        )


def _import(records, journal):
    source, sink = os.pipe()
    child = os.posix_spawn(
        JOURNAL_REMOTE,
        [JOURNAL_REMOTE, "--compress=no", "--seal=no", f"--output={journal}", "-"],
        {"SYSTEMD_LOG_LEVEL": "warning"},
        file_actions=[(os.POSIX_SPAWN_DUP2, source, 0)],
    )
    os.close(source)
    with open(sink, "wb", buffering=1 << 16) as pipe:
        pipe.writelines(records)
    if os.waitpid(child, 0)[1]:
        raise SystemExit(f"lab-gpu: cannot write {journal}")
