import subprocess
import sys

import pytest

PROGRAM = """
import multiprocessing, sys, rulebase

def size():
    return rulebase.mine([["a", "b"], ["a"]], min_count=1).concepts().height

size() if sys.argv[1] == "used" else rulebase.mine
with multiprocessing.get_context("fork").Pool(1) as pool:
    try:
        print(pool.apply_async(size).get(120))
    except rulebase.RulebaseError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks by default")
@pytest.mark.parametrize(("parent", "expected"), [("imported", "2\n"), ("used", 'get_context("spawn").\n')])
def test_a_forked_child_works_or_says_at_once_why_not(parent, expected):
    done = subprocess.run([sys.executable, "-c", PROGRAM, parent], capture_output=True, text=True, check=True)
    assert done.stdout.endswith(expected)
