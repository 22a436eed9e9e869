"""Real signals, at random moments."""

import random
import signal
import time
from contextlib import suppress

import pytest
from support.checks import assert_same_model
from support.routes import always, routed

import rulebase
from rulebase.state.interrupts import interruptible
from rulebase.state.policy import Route


def swallows():
    with suppress(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)


def disguises():
    swallows()
    raise TypeError


@pytest.fixture(autouse=True)
def usual_handler():
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


@pytest.mark.parametrize("callback", [swallows, disguises])
def test_an_interrupt_survives_a_library(callback):
    with pytest.raises(KeyboardInterrupt):
        interruptible(callback)()
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_swallowed_interrupt_still_stops_an_update():
    def rows():
        swallows()
        yield ["b"]

    model = rulebase.mine([["a"]], min_count=1)
    with pytest.raises(KeyboardInterrupt):
        interruptible(model.add)(rows())
    assert model.n_transactions == 1


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer")
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(("route", "n_rows"), [(Route.LIVE, 1), *((route, 9) for route in Route)])
def test_an_update_is_whole_or_undone_whenever_it_is_interrupted(route, n_rows):
    rng, n_stopped = random.Random(0), 0
    rows = [rng.sample("abcdefghijklmnop", rng.randrange(8)) for _ in range(100)]
    model = routed(rulebase.mine(rows, min_count=2, window=100), always(route))

    @interruptible
    def add(batch, delay):
        signal.setitimer(signal.ITIMER_REAL, delay)
        model.add(batch)
        time.sleep(1)

    earlier = signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        for _ in range(40):
            for _ in range(2):
                start = time.perf_counter()
                model.add(batch := rng.sample(rows, n_rows))
            seconds, last = time.perf_counter() - start, model._owner.now.next_id
            with pytest.raises(KeyboardInterrupt):
                add(batch, 1e-6 + rng.random() * min(seconds, 0.05))
            held = model.transactions()
            assert held["id"].to_list() in (list(range(end - 100, end)) for end in (last, last + n_rows))
            assert_same_model(model, rulebase.mine(held["items"].to_list(), min_count=2))
            n_stopped += held["id"][-1] < last
    finally:
        signal.signal(signal.SIGALRM, earlier)
    assert n_stopped
