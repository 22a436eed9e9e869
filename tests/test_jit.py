"""The disk cache of compiled kernels, tried on a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rulebase

SORT = """
import numpy as np
from rulebase._engine.lattice import dictionary_ranks
from rulebase.arrays import ragged
print(dictionary_ranks(ragged([[1, 3], [1, 2]])))
"""


@pytest.fixture
def run(tmp_path):
    shutil.copytree(Path(rulebase.__file__).parent, tmp_path / "rulebase", ignore=shutil.ignore_patterns("__pycache__"))

    def run(code=SORT, **variables):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")} | variables
        done = subprocess.run(
            [sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
        )
        return done.stdout.strip(), done.stderr.count("Compiling")

    return run


def test_the_cache_is_reused_until_any_kernel_changes(run, tmp_path):
    assert run() == ("[1 0]", 1)
    assert run() == ("[1 0]", 0)
    callee = tmp_path / "rulebase/_engine/itemsets.py"
    callee.write_text(callee.read_text().replace("left[i] < right[i]", "left[i] > right[i]"))
    assert run() == ("[0 1]", 1)


def test_bounds_checks_have_their_own_cache(run):
    code = """
import numpy as np
from rulebase._engine.itemsets import _count_items
try:
    _count_items(np.array([1], np.int32), np.zeros(2, np.int64)[:1])
except IndexError:
    print("checked")
"""
    assert run(code) == ("", 1)
    assert run(code, NUMBA_BOUNDSCHECK="1") == ("checked", 1)
    assert run(code) == ("", 0)


def test_without_a_writable_cache_folder(run, tmp_path):
    (blocked := tmp_path / "rulebase/_engine/__pycache__").touch()
    assert run(HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == ("[1 0]", 1)
