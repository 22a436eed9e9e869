"""Small files with one header are read as one text, with the result of reading them one by one."""

import random
from unittest import mock

import pytest

from rulebase import InputError
from rulebase.readers import Plan, read, reading

HEADER = "Order,Sku,Date,CustomerID,Total\n"


def bodies():
    rng = random.Random(0)
    return [
        "".join(
            f"{order},{rng.randrange(12):02},2026-01-2{day},{order % 7},{rng.randrange(-1, 9)}.5\n"
            for order in rng.choices(range(10 * day, 10 * day + 5), k=12)
        )
        for day in range(1, 6)
    ]


def outcome(folder, files, are_alike, **options):
    """Spaces in a heading keep files apart, and change nothing else."""
    folder.mkdir()
    for number, body in enumerate(files):
        (folder / f"{number}.csv").write_text(HEADER.replace("Sku", "Sku" + " " * number * (not are_alike)) + body)
    try:
        rows = read(folder, Plan.from_options(transaction="Order", item="Sku", **options)).transactions
    except InputError as error:
        return str(error).replace(str(folder), "")
    return rows.as_lists().to_list(), rows.columns.to_dicts()


@pytest.mark.parametrize("options", [{}, {"where": "Total > 2", "time": "Date"}])
def test_regular_files_are_read_at_once(options, tmp_path):
    files = [*bodies()[:3], "", *bodies()[3:]]
    with mock.patch.object(reading, "settle", wraps=reading.settle) as settle:
        joined = outcome(tmp_path / "alike", files, True, **options)
    assert settle.call_count == 2
    assert joined == outcome(tmp_path / "apart", files, False, **options)


@pytest.mark.parametrize(
    "third",
    [
        "{}Total,,,,99\n",
        "\n,,,,\n{}",
        '39,"a\nb",2026-01-23,1,2\n{}',
        "{}" + bodies()[3].partition("\n")[0],
        "39,7,2026-01-23,1,2\n",
        "{}39,07,2026-01-23,1,2,surplus\n",
        bodies()[1],
    ],
    ids=["totals", "blanks", "line end in a cell", "cut order", "lost zeros", "surplus cell", "copy"],
)
def test_an_irregular_file_is_read_as_by_itself(third, tmp_path):
    files = bodies()
    files[2] = third.format(files[2])
    assert outcome(tmp_path / "alike", files, True) == outcome(tmp_path / "apart", files, False)
