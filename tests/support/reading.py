"""What the tests of the readers share."""

from rulebase._core.messages import AmbiguousError, for_command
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


def read_as_advised(path):
    """The reading without options, or else by the first advice, and that advice."""
    with for_command():
        try:
            return read(path, Plan()), {}
        except AmbiguousError as error:
            advice = dict(error.offers[0].options)
        return read(path, Plan.from_options(**advice)), advice
