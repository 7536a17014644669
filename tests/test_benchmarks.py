"""The benchmark's own logic. Nothing here is timed."""

import json
import sys

import numpy as np
import pytest

from benchmarks.__main__ import GROUPS, MANUAL
from benchmarks.soak import FEWEST_CALLS, MOST_BYTES_A_CALL, SAMPLES, growth
from benchmarks.table import Table, with_block
from benchmarks.timing import measure

PAGE = """Before.
<!-- benchmark: run -->
old
<!-- end: run -->
Between.
<!-- benchmark: runs -->
other
<!-- end: runs -->
After.
"""


def test_a_table_replaces_only_its_own_block():
    assert with_block(PAGE, "run", r"new \1") == PAGE.replace("old", "\nnew \\1\n")
    assert with_block(PAGE, "runs", "new") == PAGE.replace("other", "\nnew\n")


@pytest.mark.parametrize("page", ["No markers.", PAGE.replace("<!-- end: run -->", ""), PAGE + PAGE])
def test_missing_or_repeated_markers_are_refused(page):
    with pytest.raises(ValueError, match="benchmark: run"):
        with_block(page, "run", "new")


def test_the_manual_has_a_block_for_each_group():
    page = MANUAL.read_text(encoding="utf-8")
    assert [name for name in GROUPS if "a new table" in with_block(page, name, "a new table")] == list(GROUPS)


def test_a_failed_step_is_named_and_loses_no_other_row(tmp_path):
    table = Table(tmp_path / "raw.json", "Here.", ["Step", "Seconds"])
    for name, status in {"first": 0, "second": 3, "third": 0}.items():
        with table.step(name):
            measure([sys.executable, "-c", f"print('the' + ' cause'); raise SystemExit({status})"])
            table.add(name, 12.345)
    assert table.markdown().splitlines() == [
        "| Step | Seconds |",
        "|---|--:|",
        "| first | 12.3 |",
        "| third | 12.3 |",
        "",
        "Here. These steps failed: second.",
    ]
    raw = json.loads(table.raw.read_text(encoding="utf-8"))
    assert raw["rows"] == [["first", 12.345], ["third", 12.345]] and "the cause" in raw["failures"]["second"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows keeps no peak of a process that has ended")
def test_the_peak_is_the_commands_own_however_short():
    ours = b"x" * 200_000_000
    assert measure([sys.executable, "-c", "pass"]).gigabytes < 0.1 < len(ours) / 1e9
    assert 0.1 < measure([sys.executable, "-c", "b'x' * 100_000_000"]).gigabytes < 0.2


@pytest.mark.parametrize(("leak", "passes"), [(0, True), (50_000, False)])
def test_the_soak_tells_50_kb_a_call_from_warming_up_and_noise(leak, passes):
    calls = np.linspace(0, FEWEST_CALLS, SAMPLES)
    for seed in range(20):
        noise = np.random.default_rng(seed).normal(0, 25e6, SAMPLES)
        memory = 700e6 - 200e6 * np.exp(-calls / 200) + noise + leak * calls
        assert (growth(calls, memory) <= MOST_BYTES_A_CALL) == passes
