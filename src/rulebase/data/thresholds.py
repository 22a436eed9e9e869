"""Thresholds and windows as users give them. Shares are exact fractions: 0.07 means 7/100."""

import numbers
import re
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Literal, Self

import numpy as np

from rulebase._core.arrays import Flags, Indices
from rulebase._core.messages import InputError, flag, is_for_command, spelt

Share = float | str | Fraction | Decimal
Window = int | timedelta

# Counts stay below this, so a count times a number below it fits in 64 bits.
_COUNT_BOUND = 2**31
_UNITS = {"w": "weeks", "d": "days", "h": "hours", "min": "minutes", "s": "seconds"}


def _named(name: str) -> str:
    return flag(name) if is_for_command() and name.isidentifier() else name


@lru_cache(64)
def _parsed_share(text: str, is_float: bool) -> Fraction:
    """Cached, since a stream reads its rules with the same shares after every row."""
    # Bare Fraction() would spend minutes on an exponent such as 1e-999999999.
    if re.search(r"[eE][-+]?\d{4}", text):
        raise ValueError
    share = Fraction(text[:-1].strip()) / 100 if text.endswith("%") else Fraction(text)
    return simple if is_float and float(simple := share.limit_denominator(10**7)) == float(text) else share


def exact_share(name: str, value: Share) -> Fraction:
    """A share from 0 to 1. A float stands for the simple fraction that it rounds from, so 5/6 is five sixths."""
    try:
        share = _parsed_share(text := str(value).strip(), isinstance(value, float))
    except (ValueError, ZeroDivisionError):
        raise InputError(f"{_named(name)} must be a share such as 0.05 or 5%, not {value!r}.") from None
    if not 0 <= share.numerator <= share.denominator:
        advice = f" For {value} percent write {value}%." if 1 < share <= 100 and not text.endswith("%") else ""
        advice += f" For a number of transactions use {spelt('min_count')}." if "support" in name else ""
        raise InputError(f"{_named(name)} must be a share from 0 to 1, not {value}.{advice}")
    return share


def whole_number(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) < 2**62:
        raise InputError(f"{_named(name)} must be a whole number from {least} up, not {value!r}.")
    return int(value)


def reaches(share: Fraction, parts: Indices, wholes: Indices) -> Flags:
    """Where `part / whole` is at least `share`, exactly. So it is where both are 0."""
    near = share if share.denominator < _COUNT_BOUND else share.limit_denominator(_COUNT_BOUND)
    # No ratio of counts lies between `near` and `share`.
    margin = parts.astype(np.int64) * near.denominator - wholes.astype(np.int64) * near.numerator
    return margin >= 0 if near is share or near >= share else (margin > 0) | (wholes == 0)


@dataclass(frozen=True)
class Threshold:
    """A fixed count, a share of the current transactions, or a count that rulebase chose and may move."""

    kind: Literal["count", "support", "auto"]
    value: Fraction

    @classmethod
    def given(cls, min_support: Share | None, min_count: int | None) -> Self | None:
        if min_support is not None and min_count is not None:
            raise InputError(f"Give either {spelt('min_support')} or {spelt('min_count')}, not both.")
        if min_support is not None:
            return cls("support", exact_share("min_support", min_support))
        return None if min_count is None else cls("count", Fraction(whole_number("min_count", min_count, 0)))

    def count_for(self, n_transactions: int) -> int:
        if self.kind != "support":
            return self.value.numerator
        return max(1, -(-self.value.numerator * n_transactions // self.value.denominator))

    def __str__(self) -> str:
        if self.kind == "support":
            return f"min support {float(100 * self.value):g}%"
        return f"min count {self.value}" + (" (chosen automatically)" if self.kind == "auto" else "")


AUTOMATIC = Threshold("auto", Fraction(1))


def as_window(window: Window | str | None, option: str = "window") -> Window | None:
    """A number of transactions, or a span of time such as `90d`."""
    if isinstance(window, str):
        match = re.fullmatch(rf"(\d{{1,18}})|(\d{{1,6}}) ?({'|'.join(_UNITS)})", window.strip())
        if not match:
            raise InputError(
                f"{_named(option)} must be a number of transactions or a span such as 90d "
                f"(units: {', '.join(_UNITS)}), not {window!r}."
            )
        window = int(match[1]) if match[1] else timedelta(**{_UNITS[match[3]]: int(match[2])})
    if isinstance(window, timedelta):
        if window <= timedelta(0):
            raise InputError(f"{_named(option)} must be longer than zero.")
        return window
    return None if window is None else whole_number(option, window, 1)
