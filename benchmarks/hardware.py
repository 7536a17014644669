"""The machine, in words."""

import os
import platform
import re
from pathlib import Path

import joblib
import psutil

_FEATURES = {"avx2": "AVX2", "avx512f": "AVX-512", "avx512_bf16": "bfloat16", "amx_bf16": "AMX"}


def cores() -> int:
    """Those that this process may use, which a container can limit."""
    return joblib.cpu_count()


def described() -> str:
    file = Path("/proc/cpuinfo")
    details = file.read_text() if file.exists() else ""
    model = re.search(r"^model name\s*: (.+)", details, re.MULTILINE)
    name = model[1] if model else platform.processor() or platform.machine()
    if features := [words for flag, words in _FEATURES.items() if flag in details.split()]:
        name += f" ({', '.join(features)})"
    limit = f", OMP_NUM_THREADS={os.environ['OMP_NUM_THREADS']}" if "OMP_NUM_THREADS" in os.environ else ""
    memory = psutil.virtual_memory().total / 1e9
    return f"{cores()} cores of {name}, {memory:.0f} GB, {platform.system()}, Python {platform.python_version()}{limit}"
