import json
import shutil
from pathlib import Path

import ansible
import pytest

from tests.lab.host import CHECKOUT

PACKAGE = "ansible_collections.gpuops.cluster.plugins"


class Direct:
    """Runs the collection's code on a lab node without ansible-playbook, which would take ten times as long."""

    def __init__(self, lab):
        self.lab = lab
        library = lab.shared / "library"
        shutil.copytree(CHECKOUT / "plugins", library / PACKAGE.replace(".", "/"))
        shutil.copytree(Path(ansible.__file__).parent / "module_utils", library / "ansible/module_utils")
        (library / "ansible/__init__.py").touch()

    def module(self, name, /, check=False, user="root", env=(), **args):
        arguments = json.dumps({"ANSIBLE_MODULE_ARGS": {**args, "_ansible_check_mode": check}})
        return self._python("ctl", user, env, ["-m", f"{PACKAGE}.modules.{name}"], arguments)

    def evaluate(self, code, node="ctl", user="root"):
        """The value that the code gives to `result`."""
        imports = f"from {PACKAGE}.module_utils.slurm import client, jobs, local, nodes, reservations"
        script = f"import json\n{imports}\nslurm = client.Slurm()\n{code}\nprint(json.dumps(result))"
        return self._python(node, user, (), ["-"], script)

    def _python(self, node, user, env, argv, stdin):
        command = ["env", "PYTHONPATH=/shared/library", *env, "python3", *argv]
        done = self.lab.run(node, *command, user=user, check=False, input=stdin)
        assert done.stdout.strip(), done.stderr
        return json.loads(done.stdout)


@pytest.fixture(
    params=[
        "22.05",
        pytest.param("24.11", marks=pytest.mark.lab(slurm="24.11", slurm_prefix="/opt/slurm")),
    ]
)
def direct(lab):
    return Direct(lab)
