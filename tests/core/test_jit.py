"""The disk cache of compiled kernels, tried on a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rulebase

ASK = "from rulebase._engine.caller import ask; print(ask())"
CALLEE = "from rulebase._core.jit import step\n@step\ndef answer(): return {}"
CALLER = """
from rulebase._engine.callee import answer
from rulebase._core.jit import kernel
@kernel
def ask(): return answer()
"""


@pytest.fixture
def run(tmp_path):
    shutil.copytree(Path(rulebase.__file__).parent, tmp_path / "rulebase", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "rulebase/_engine/callee.py").write_text(CALLEE.format(1))
    (tmp_path / "rulebase/_engine/caller.py").write_text(CALLER)

    def run(code=ASK, **variables):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")} | variables
        done = subprocess.run(
            [sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
        )
        return done.stdout.strip(), done.stderr.count("Compiling")

    return run


def test_the_cache_is_reused_until_any_kernel_changes(run, tmp_path):
    assert run() == ("1", 1)
    assert run() == ("1", 0)
    (tmp_path / "rulebase/_engine/callee.py").write_text(CALLEE.format(22))
    assert run() == ("22", 1)


def test_bounds_checks_have_their_own_cache(run):
    code = """
import numpy as np
from rulebase._core.itemsets import _count_items
try:
    _count_items(np.array([1], np.int32), np.zeros(2, np.int64)[:1])
except IndexError:
    print("checked")
"""
    assert run(code) == ("", 1)
    assert run(code, NUMBA_BOUNDSCHECK="1") == ("checked", 1)
    assert run(code) == ("", 0)


def test_without_a_writable_cache_folder(run, tmp_path):
    (blocked := tmp_path / "rulebase/_core/__pycache__").touch()
    assert run(HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == ("1", 1)
