"""What the tests of the readers share."""

import re
import shlex

from rulebase._core.messages import InputError, for_command
from rulebase.readers import Plan, read


def baskets(transactions):
    labels = transactions.labels.to_list()
    return [{labels[code] for code in transactions.rows.at(row)} for row in range(transactions.n)]


def sets(text):
    """`a,b/c` is the baskets {a, b} and {c}."""
    return [set(filter(None, row.split(","))) for row in text.split("/")]


def read_content(folder, content, plan=None, file="data.csv", **options):
    path = folder / file
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with for_command():
        return read(path, plan, options) if plan else read(path, Plan.from_options(**options))


def first_advice(message):
    """The options that a refusal names first, as keywords."""
    words, options = shlex.split(re.search(r"\n  (.*?) for ", message)[1]), {}
    while words:
        name = words.pop(0).removeprefix("--").replace("-", "_")
        if name.endswith("header"):
            options["header"] = name == "header"
        elif name == "transaction":
            options.setdefault(name, []).append(words.pop(0))
        else:
            options[name] = int(words.pop(0)) if name.endswith("_rows") else words.pop(0)
    return options


def read_as_advised(path):
    """The reading without options, or else by the first advice, and that advice."""
    with for_command():
        try:
            return read(path, Plan()), {}
        except InputError as error:
            advice = first_advice(str(error))
        return read(path, Plan.from_options(**advice)), advice
