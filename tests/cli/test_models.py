"""The commands that look after model files: --save, merge, info, parts and prune."""

import subprocess
import sys

import pytest
from support import ROOT
from support.cli import BASKETS, MORE_BASKETS, command, info, mined, refusal, rows

import rulebase


@pytest.fixture
def grown(tmp_path):
    command("add", model := mined(tmp_path, BASKETS, "--min-count", 9), MORE_BASKETS)
    return model


def test_a_grown_model_is_replaced_only_without_loss_or_by_force(grown, tmp_path):
    other = mined(tmp_path, BASKETS, "--min-count", 9, name="other.rb")
    for making in (["mine", BASKETS], ["merge", other]):
        assert "lose 80 transactions" in refusal(*making, "--save", grown)
    assert info(grown)["transactions"] == 480
    command("mine", BASKETS, "--save", grown, "--force")
    assert info(grown)["transactions"] == 400


def test_a_model_may_be_mined_again_with_its_added_files(grown):
    command("mine", BASKETS, MORE_BASKETS, "--min-count", 5, "--save", grown)
    command("mine", MORE_BASKETS, "--min-count", 5, "--save", grown)
    assert info(grown)["transactions"] == 80


def test_added_transactions_may_return_inside_another_file(grown, tmp_path):
    (whole := tmp_path / "all.csv").write_bytes(BASKETS.read_bytes() + MORE_BASKETS.read_bytes())
    (most := tmp_path / "most.csv").write_bytes(b"".join(whole.read_bytes().splitlines(keepends=True)[:-3]))
    assert "lose 3 transactions" in refusal("mine", most, "--save", grown)
    command("mine", whole, "--min-count", 5, "--rows-in", tmp_path / "rows", "--save", grown)
    assert info(grown)["transactions"] == 480


def test_merge_asks_for_a_window_in_the_commands_words(tmp_path):
    models = [
        mined(tmp_path, file, "--min-count", 5, "--window", 80, name=file.stem) for file in (BASKETS, MORE_BASKETS)
    ]
    assert "--window 160 or --window none" in refusal("merge", *models, "--save", tmp_path / "all.rb")
    command("merge", *models, "--window", 160, "--save", tmp_path / "all.rb")
    assert info(tmp_path / "all.rb")["transactions"] == 160


@pytest.mark.parametrize("path", sorted((ROOT / "tests" / "fixtures").glob("*.rb")), ids=lambda path: path.stem)
def test_info_needs_neither_numba_nor_polars(path):
    code = "import sys; sys.modules.update(numba=None, polars=None); from rulebase.cli import main; main()"
    shown = subprocess.run([sys.executable, "-c", code, "info", path], capture_output=True, text=True, check=True)
    model = rulebase.load(path)
    assert {f"transactions {model.n_transactions}", f"concepts {model.n_concepts}"} <= set(rows(shown.stdout))


def test_parts_are_shown_moved_checked_and_pruned(tmp_path):
    model = mined(tmp_path, BASKETS, "--min-count", 9, "--rows-in", tmp_path / "rows")
    command("remove", model, 0)
    folder = (tmp_path / "rows").rename(tmp_path / "moved")
    assert "is missing" in refusal("add", model, MORE_BASKETS)
    assert "unused 1 part," in " ".join(rows(command("parts", model, "--rows-in", folder).out))
    assert command("prune", model).out.startswith("Deleted 1 part")
    (part,) = folder.glob("*.parquet")
    command("parts", model, "--check")
    part.write_bytes(part.read_bytes()[::-1])
    assert part.name in refusal("parts", model, "--check")
    assert "no folder" in refusal("prune", mined(tmp_path, BASKETS, name="whole.rb"))
