"""The installed command, as a process of its own."""

import os
import signal
import subprocess
import sysconfig
from pathlib import Path

COMMAND = Path(sysconfig.get_path("scripts"), "pyaml-states")


def start(*arguments, folder, **variables):
    command = [COMMAND, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8", "errors": "replace"}
    return subprocess.Popen(command, cwd=folder, env=os.environ | variables, preexec_fn=_heed_signals, **pipes)


def _heed_signals():
    """Tests that run in the background, or under nohup, would pass on that these are ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


def run(*arguments, folder, status=0, **variables):
    """What the command printed."""
    with start(*arguments, folder=folder, **variables) as process:
        output = process.communicate()[0]
    assert process.returncode == status, output
    assert "Traceback" not in output, output
    return output
