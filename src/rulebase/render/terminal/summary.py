"""A model's sizes and settings."""

from collections.abc import Mapping
from typing import Any

from rulebase._core.spelling import counted, spelt, window_text
from rulebase.render.terminal.layout import Paragraph, View, facts


def summary(info: Mapping[str, Any]) -> View:
    data = f"{counted(info['transactions'], 'transaction')} with {counted(info['items'], 'item')}"
    window = "" if info["window"] is None else f", in a window of {window_text(info['window'])}"
    # At count 0 the generators are not counted, since the bottom concept can have very many.
    generators = "" if info["min_count"] == 0 else f" and {counted(info['generators'], 'generator')}"
    lattice = f"{counted(info['concepts'], 'concept')}{generators}"
    return [Paragraph(f"{data}{window}."), Paragraph(f"{lattice} at {threshold(info)}.")]


def details(info: Mapping[str, Any]) -> View:
    names = ("transactions", "items", "concepts", "generators", "occurring_generators")
    sizes = {name.replace("_", " "): f"{info[name]:,}" for name in names if info.get(name) is not None}
    settings = {
        "threshold": threshold(info),
        "window": "none" if info["window"] is None else window_text(info["window"]),
        "size limit": f"{info['max_size']:,}",
        **({"rows in": info["rows_in"]} if "rows_in" in info else {}),
    }
    return [facts({**sizes, **settings, "reading": _options(info["reading"]) or "no options"})]


def threshold(info: Mapping[str, Any]) -> str:
    text = str(info["threshold"])
    return f"{text} (count {info['min_count']:,})" if text.startswith("min support") else text


def _options(reading: Mapping[str, Any]) -> list[str]:
    """The remembered reading options as they would be typed."""
    return [spelt(name, value) for name, value in reading.items()]
