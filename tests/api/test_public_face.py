"""Every public function shows an example that runs, and takes keywords that an editor can complete."""

import ast
import doctest
import inspect
import subprocess
import sys
from pathlib import Path
from typing import Unpack, get_origin

import pytest

import rulebase

FUNCTIONS = {name: value for name in rulebase.__all__ if inspect.isfunction(value := getattr(rulebase, name))}
FUNCTIONS |= {
    f"{kind.__name__}.{name}": value
    for kind in (rulebase.Model, rulebase.Change)
    for name, value in vars(kind).items()
    if inspect.isfunction(value) and not name.startswith("_")
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_its_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"rulebase": rulebase, "Path": Path}
    exec(doctest.script_from_examples(rulebase.Model.__doc__), names)
    example = doctest.DocTestParser().get_doctest(FUNCTIONS[name].__doc__, names, name, None, None)
    failed, tried = doctest.DocTestRunner().run(example)
    assert tried and not failed


@pytest.mark.parametrize("name", FUNCTIONS)
def test_its_keywords_are_typed(name):
    parameters = inspect.signature(FUNCTIONS[name]).parameters.values()
    assert all(get_origin(each.annotation) is Unpack for each in parameters if each.kind is each.VAR_KEYWORD)


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda: rulebase.mine([], min_suport=0.1), "Did you mean 'min_support'"),
        (lambda: rulebase.mine([], skiprows=1), "Did you mean 'skip_rows'"),
        (lambda: rulebase.mine([]).add([], agian=True), "Did you mean 'again'"),
        (lambda: rulebase.mine([]).score([], seperator=";"), "Did you mean 'separator'"),
        (lambda: rulebase.mine([], skip_rows=-1), "^skip_rows="),
    ],
)
def test_a_slip_is_answered_in_pythons_spelling(call, advice):
    with pytest.raises(rulebase.InputError, match=advice):
        call()


def test_no_layer_above_or_below_reaches_into_a_model_or_a_change():
    """`snapshot_of` and `comparison_of` are the way in."""
    model = rulebase.mine([])
    names = [name for value in (model, model.add([])) for name in dir(value)]
    private = {name for name in names if name.startswith("_") and not name.endswith("_")}
    assert {"_owner", "_snapshot", "_source"} <= private
    package = Path(rulebase.__file__).parent
    uses = [
        f"{path.relative_to(package)}:{node.lineno}"
        for path in package.rglob("*.py")
        if path.parent != package / "api"
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Attribute) and node.attr in private and ast.unparse(node.value) != "self"
    ]
    assert not uses


FORKING = """
import operator, os, sys, rulebase

functions = {name: operator.attrgetter(name)(rulebase) for name in sys.argv[1:]}
rulebase.mine([["a", "b"], ["a"]], min_count=1).concepts()
if os.fork():
    os.wait()
else:
    for name, function in functions.items():
        try:
            function()
        except rulebase.RulebaseError as error:
            print(name if "spawn" in str(error) else error, flush=True)
    os._exit(0)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks by default")
def test_each_refuses_a_forked_child_before_anything_else():
    names = [name for name in FUNCTIONS if name != "updating"]  # That one calls `load`.
    done = subprocess.run([sys.executable, "-c", FORKING, *names], capture_output=True, text=True, check=True)
    assert done.stdout.split() == names
