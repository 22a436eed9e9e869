"""The disk cache of compiled kernels, tried on a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from numba.core import caching

import rulebase
from rulebase._core import jit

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
        environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
        environment |= {"XDG_CACHE_HOME": str(tmp_path / "personal")} | variables
        done = subprocess.run(
            [sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
        )
        run.notices = done.stderr
        return done.stdout.strip(), done.stderr.count("Compiling")

    return run


def test_the_cache_is_reused_until_a_callee_changes(run, tmp_path):
    assert run() == ("1", 1)
    (tmp_path / "rulebase/stats/fisher.py").write_text("# No callee is here.")
    assert run() == ("1", 0)
    (tmp_path / "rulebase/_engine/callee.py").write_text(CALLEE.format(22))
    assert run() == ("22", 1)


def test_a_new_kernel_can_call_a_cached_one(run):
    assert run() == ("1", 1)
    code = "from rulebase._engine.caller import ask, kernel; print(kernel(lambda: ask() + 1)())"
    assert run(code) == ("2", 1)


def test_bounds_checks_have_their_own_cache(run):
    code = """
import numpy as np
from rulebase._core.jit import kernel

@kernel
def second(cells):
    return cells[1]

try:
    second(np.zeros(2)[:1])
except IndexError:
    print("checked")
"""
    assert run(code) == ("", 1)
    assert run(code, NUMBA_BOUNDSCHECK="1") == ("checked", 1)
    assert run(code) == ("", 0)


def test_without_a_writable_cache_folder(run, tmp_path):
    (blocked := tmp_path / "rulebase/__pycache__").touch()
    assert run(XDG_CACHE_HOME=str(blocked)) == ("1", 1)
    assert "NUMBA_CACHE_DIR" in run.notices
    assert "Later runs" not in run.notices


@pytest.mark.parametrize("kept", [0, 100])
def test_a_damaged_cache_file_is_a_miss(run, tmp_path, kept):
    run()
    (file,) = tmp_path.rglob("*.kernel")
    file.write_bytes(file.read_bytes()[:kept])
    assert run() == ("1", 1)
    assert run() == ("1", 0)


def test_a_failed_cache_write_is_a_miss(run, tmp_path):
    full_disk = "import resource, signal; signal.signal(signal.SIGXFSZ, signal.SIG_IGN); "
    full_disk += "resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)); "
    assert run(full_disk + ASK, PYTHONDONTWRITEBYTECODE="1") == ("1", 1)
    assert not list(tmp_path.rglob("*.kernel*"))


def test_a_warm_cache_is_used_though_it_is_read_only(run):
    run()
    assert run(f"import os; os.access = lambda *_, **__: False; {ASK}") == ("1", 0)


def test_a_step_is_compiled_once_and_only_into_its_callers():
    @jit.step
    def double(number):
        return 2 * number

    @jit.kernel
    def ten():
        return double(2) + double(3)

    ten._cache = caching.NullCache()
    assert ten() == 10
    (compiled,) = double.overloads.values()
    assert compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name) == 0


USERS_OWN_CODE = """
import gc, numba, numpy as np
from numba.experimental import jitclass
from rulebase._engine.caller import ask

thresholds = gc.get_threshold()
ask()

@jitclass([("cells", numba.float64[:])])
class Zeros:
    def __init__(self, n):
        self.cells = np.zeros(n)

generated = {}
exec("def ratio(one, other): return max(one, other) / other", generated)
ratio = numba.njit(generated["ratio"])
try:
    ratio(1, 0)
except ZeroDivisionError:
    print(len(Zeros(3).cells), ratio(4, 2), gc.get_threshold() == thresholds)
"""


def test_the_users_own_numba_code_is_left_alone(run):
    assert run(USERS_OWN_CODE) == ("3 2.0 True", 1)
    assert run(USERS_OWN_CODE) == ("3 2.0 True", 0)
