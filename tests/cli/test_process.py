"""What only a real process shows."""

import os
import signal
import subprocess
import sys

import pytest
from support.cli import BASKETS, MORE_BASKETS, info, mined

from rulebase.state.storage.files import locked

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def heed_signals():
    """A test run in the background or under nohup would hand them down as ignored."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def start(*arguments, python=("-m", "rulebase"), **settings):
    return subprocess.Popen(
        [sys.executable, *python, *map(str, arguments)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=heed_signals if os.name == "posix" else None,
        **settings,
    )


def wait_for(process, words):
    assert any(words in line for line in process.stderr)


def assert_stops_quietly(process):
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    assert "Traceback" not in process.communicate()[1]


def test_help_imports_neither_numba_nor_polars():
    out, err = start("--help", python=("-X", "importtime", "-m", "rulebase")).communicate()
    imported = {line.rpartition("|")[2].strip() for line in err.splitlines()}
    assert "recommend" in out
    assert "click" in imported
    assert not imported & {"numba", "polars", "numpy"}


@posix_only
def test_ctrl_c_while_importing():
    process = start("mine", "-", python=("-X", "importtime", "-m", "rulebase"))
    wait_for(process, "numpy")
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130


@posix_only
def test_ctrl_c_while_compiling_leaves_the_model(tmp_path):
    model = mined(tmp_path, BASKETS)
    content = model.read_bytes()
    process = start("add", model, MORE_BASKETS, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")})
    wait_for(process, "Compiling")
    assert_stops_quietly(process)
    assert model.read_bytes() == content


@posix_only
def test_ctrl_c_inside_a_call_that_never_returns_to_python():
    script = (
        "import hashlib, sys, rulebase.cli, rulebase.cli.app as app\n"
        "app.run = lambda _: (print('busy', file=sys.stderr), hashlib.pbkdf2_hmac('sha512', b'', b'', 2**31 - 1))\n"
        "import polars\n"
        "rulebase.cli.main()"
    )
    process = start(python=("-c", script))
    wait_for(process, "busy")
    assert_stops_quietly(process)


def test_two_adds_at_once_both_land(tmp_path):
    model = mined(tmp_path, BASKETS, "--min-count", 4)
    (tmp_path / "one.csv").write_text("milk,tea\n")
    with locked(model):
        processes = [start("add", model, file) for file in (MORE_BASKETS, tmp_path / "one.csv")]
        for process in processes:
            wait_for(process, "Waiting")
    for process in processes:
        process.communicate()
        assert process.returncode == 0
    assert info(model)["transactions"] == 481


@pytest.mark.parametrize("arguments", [["--output", "-"], []])
def test_a_closed_pipe_is_quiet(tmp_path, arguments):
    with start("rules", mined(tmp_path, BASKETS), *arguments) as process:
        process.stdout.close()
        assert [line for line in process.stderr if not line.startswith("Compiling")] == []
    assert process.returncode == 0


def test_standard_input_to_standard_output():
    out, _ = start("mine", "-", "--basis", "generic", "--output", "-").communicate("a b\na b\nb c\nd\n")
    assert out.splitlines()[0] == "antecedent,consequent,count,support,confidence,lift"
    assert any(line.startswith("{a},{b},2,0.5,1.0,") for line in out.splitlines())


def test_the_thread_count_holds_for_polars_too():
    script = (
        "import rulebase.cli, rulebase.cli.app as app\n"
        "app.run = lambda _: __import__('polars').thread_pool_size()\n"
        "rulebase.cli.main()"
    )
    environment = {name: value for name, value in os.environ.items() if name != "POLARS_MAX_THREADS"}
    with start(python=("-c", script), env=environment | {"RULEBASE_THREADS": "7"}) as process:
        assert process.wait() == 7


HALF_WRITTEN = """
import hashlib, sys, time, rulebase.cli, rulebase.cli.app as app
from rulebase.state.storage.files import replacing

def write(_):
    with replacing(sys.argv[1]) as draft:
        draft.write_text("half")
        print("busy", file=sys.stderr)
        if sys.argv[2] == "stuck command":
            hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)
        for _ in range(1200):  # Python misses a signal that comes just before a sleep until that has ended.
            time.sleep(0.05)

app.run = write
write(None) if sys.argv[2] == "library" else rulebase.cli.main()
"""


@posix_only
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT"])
@pytest.mark.parametrize("writer", ["command", "stuck command", "library"])
def test_a_signal_leaves_the_old_file_and_no_draft(tmp_path, writer, name):
    (path := tmp_path / "out.cxt").write_text("old")
    with start(path, writer, python=("-c", HALF_WRITTEN)) as process:
        wait_for(process, "busy")
        process.send_signal(number := signal.Signals[name])
        assert process.wait(60) == (-number if writer == "library" else 128 + number)
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "old")]
