import subprocess
import sys

from support.cli import command

UNUSED_KERNELS = """
import importlib, pkgutil, rulebase
from rulebase._core import jit
from rulebase.cli.app import run

assert run(["compile"]) == 0
modules = [importlib.import_module(each.name) for each in pkgutil.walk_packages(rulebase.__path__, "rulebase.")]
kernels = {each for module in modules for each in vars(module).values() if hasattr(each, "py_func")}
cached = [each for each in kernels if isinstance(each._cache, jit._Cache)]
print(len(cached), *(each.py_func.__name__ for each in cached if not each.overloads))
"""


def test_compile_reaches_every_kernel():
    done = subprocess.run([sys.executable, "-c", UNUSED_KERNELS], capture_output=True, text=True, check=True)
    n_kernels, *unused = done.stdout.splitlines()[-1].split()
    assert int(n_kernels) > 40
    assert not unused


def test_compile_names_its_cache_and_says_nothing_of_its_made_up_data():
    outcome = command("compile")
    assert "The engine is compiled." in outcome.out
    assert "threshold" not in outcome.err
