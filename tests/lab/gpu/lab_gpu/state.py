"""The stand-in's state: one small file per attribute, which driver/state.c reads too.

An attribute lives in one of three directories, by how long it lasts. Without a file it is "" or 0.
"""

import os
import time

LAYERS = {"reset": "/run/lab-gpu/until-reset", "reboot": "/run/lab-gpu/until-reboot", "replace": "/var/lib/lab-gpu"}
PERSISTENCE_SOCKET = "/run/nvidia-persistenced/socket"

# By NVML index. No two of the four orders agree.
MINORS = (1, 0, 7, 5, 6, 4, 2, 3)
BUSES = (0x3A, 0x5D, 0x18, 0x2A, 0xAB, 0xDB, 0x9A, 0xBA)
GRES_MINORS = (6, 7, 2, 3, 0, 1, 4, 5)  # by Slurm's IDX


def read(path):
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read()


def write(path, text):
    """Readers see the old text or the new, never a part."""
    draft = f"{path}.{os.getpid()}"
    with open(draft, "w", encoding="utf-8") as file:
        file.write(text)
    os.rename(draft, path)


def remove(path):
    if os.path.lexists(path):
        os.unlink(path)


def boot_id():
    return read("/proc/sys/kernel/random/boot_id").strip()


class Attributes:
    def __init__(self, name):
        self.directories = {until: f"{layer}/{name}" for until, layer in LAYERS.items()}

    def __getitem__(self, key):
        for directory in self.directories.values():
            try:
                return read(f"{directory}/{key}")
            except FileNotFoundError:
                continue
        return ""

    def number(self, key):
        return int(self[key] or 0)

    def on(self, key):
        return self[key] not in ("", "0")

    def set(self, key, value, until):
        write(f"{self.directories[until]}/{key}", str(value))
        self.unset(key, keep=until)

    def unset(self, key, keep=None):
        for until, directory in self.directories.items():
            if until != keep:
                remove(f"{directory}/{key}")

    def names(self, until):
        return os.listdir(self.directories[until])

    def hang_while(self, key, values=("1", "stuck")):
        """Block as hang_while of driver/state.c does."""
        if self[key] not in values:
            return
        import signal

        twin = self[key] == "stuck" and os.fork() == 0
        if twin:
            os.setsid()
        before = signal.pthread_sigmask(signal.SIG_BLOCK, () if twin else signal.valid_signals())
        while self[key] in values:
            time.sleep(0.1)
        if twin:
            os._exit(0)
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class Gpu(Attributes):
    def __init__(self, index):
        super().__init__(index)
        self.index = index  # NVML's, with all GPUs present
        self.minor = MINORS[index]
        self.pci = f"0000:{BUSES[index]:02x}:00"
        self.bus_id = f"0000{self.pci.upper()}.0"
        self.pci_order = sorted(BUSES).index(BUSES[index])
        self.slurm_index = GRES_MINORS.index(self.minor)
        self.device = f"/dev/nvidia{self.minor}"

    def open(self):
        return os.open(self.device, os.O_RDWR)

    def set_persistence(self, mode):
        """Returns once the daemon, if it runs, has taken or dropped the device file."""
        import _socket  # `socket` takes longer to import than nvidia-smi takes to run

        self.set("persistence", mode, "reboot")
        daemon = _socket.socket(_socket.AF_UNIX)
        if daemon.connect_ex(PERSISTENCE_SOCKET) == 0:
            daemon.send(b"%d" % self.index)
            daemon.recv(1)
        daemon.close()


NODE = Attributes("node")
GPUS = [Gpu(index) for index in range(len(MINORS))]


def present():
    """The GPUs that NVML counts, in its order."""
    return [gpu for gpu in GPUS if not gpu.on("missing")]


def holders():
    """The ids of the processes that have each GPU's device file open, by path."""
    found = {gpu.device: set() for gpu in GPUS}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            descriptors = os.listdir(f"/proc/{pid}/fd")
        except OSError:
            continue
        for descriptor in descriptors:
            try:
                found[os.readlink(f"/proc/{pid}/fd/{descriptor}")].add(int(pid))
            except (OSError, KeyError):
                continue
    return found
