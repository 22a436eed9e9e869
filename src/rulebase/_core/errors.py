"""The errors that a user can cause, and where notices go."""

import difflib
import logging
import re
from collections.abc import Iterable

from rulebase._core.spelling import spelt

notices = logging.getLogger("rulebase")


class RulebaseError(Exception):
    """A mistake or a refusal. Its message says what to do."""


class InputError(RulebaseError, ValueError):
    """The data or an option is not usable."""


class ModelFileError(RulebaseError, ValueError):
    """A model file cannot be read or written."""


class TooLargeError(RulebaseError):
    """The size guard stopped a search or a listing."""


class LimitExceededError(Exception):
    """A search passed the size that its caller allows. The caller turns this into advice."""


def advice_on_lengths(option: str) -> str:
    """For other tools' `max_len`. The nearest of our names is `max_items`, which would drop transactions."""
    if not (match := re.fullmatch(r"-*(min|max)[-_]?len(gth)?", option)):
        return ""
    sides = " and ".join(spelt(f"{match[1]}_{side}") for side in ("antecedent", "consequent"))
    return f"Lengths are limited in a listing: by {sides} for rules, and {spelt(match[1] + '_length')} for itemsets."


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among `known`, with the nearest ones."""
    if kind == "option" and (advice := advice_on_lengths(str(name))):
        return InputError(f"Unknown option {name!r}. {advice}")
    names = [str(each) for each in known]
    if len(names) <= 12:
        advice = f"Choose from: {', '.join(names)}." if names else "There are none."
    else:
        advice = "No name is close to it."
    folded = {each.casefold(): each for each in names}
    wanted = str(name).casefold()
    nearest = difflib.get_close_matches(wanted, folded, n=3) or [each for each in folded if wanted in each][:3]
    if nearest:
        suggestion = f"Did you mean {' or '.join(repr(folded[each]) for each in nearest)}?"
        advice = f"{suggestion} {advice}" if len(names) <= 12 else suggestion
    return InputError(f"Unknown {kind} {name!r}. {advice}")
