"""Run a command, and write its seconds and the peak bytes of its largest process: launch.py RESULT COMMAND...

A child's peak starts from its parent's, so the parent has to be a program as small as this one.
"""

import subprocess
import sys
import time
from pathlib import Path

result, *command = sys.argv[1:]
started = time.perf_counter()
status = subprocess.call(command)
seconds, peak = time.perf_counter() - started, 0
if sys.platform != "win32":
    import resource

    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
Path(result).write_text(f"{seconds} {peak}")
sys.exit(status)
