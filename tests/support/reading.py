"""What the tests of the readers share."""

from rulebase.readers import Recipe, read


def baskets(transactions):
    labels = transactions.labels.to_list()
    return [{labels[code] for code in transactions.rows.at(row)} for row in range(transactions.n)]


def sets(text):
    """`a,b/c` is the baskets {a, b} and {c}."""
    return [set(filter(None, row.split(","))) for row in text.split("/")]


def read_content(folder, content, recipe=None, file="data.csv", **options):
    path = folder / file
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read(path, (recipe or Recipe()).updated(**options))
