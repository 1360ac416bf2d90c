"""Black-box checks of the `hygra` command, with node-opcua as an independent OPC UA client.

`npm install` in this folder fetches the client. `node run.mjs GROUP` runs a group by hand; see run.mjs.
"""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.support import HYGRA, missing, program

HERE = Path(__file__).parent
CHECKS = {"basics": 14, "alarms": 18, "history": 15, "subscriptions": 12, "security": 9}


def own_ports(group):
    """Below the ports that the system hands out, so none is taken while a server restarts."""
    first = 20_000 + 10 * (os.getpid() % 200 * len(CHECKS) + list(CHECKS).index(group))
    return f"{first}-{first + 9}"


@pytest.mark.timeout(900)
@pytest.mark.parametrize("group", CHECKS)
def test_group(group):
    node = program("node")
    if not (HERE / "node_modules" / "node-opcua").exists():
        missing("node-opcua (run `npm install` in tests/acceptance)")
    environment = os.environ | {"HYGRA": shlex.join(HYGRA), "HYGRA_PORTS": own_ports(group)}
    done = subprocess.run([node, "run.mjs", group], cwd=HERE, env=environment, capture_output=True, text=True)
    assert done.stdout.splitlines()[-1:] == [f"{CHECKS[group]} passed, 0 failed"], done.stdout + done.stderr
