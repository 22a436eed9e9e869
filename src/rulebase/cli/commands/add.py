from rulebase.cli.changes import ChangeOptions, update
from rulebase.cli.options import Again, DataFiles, ModelFile
from rulebase.cli.reading import Reading
from rulebase.cli.results import Result
from rulebase.cli.targets import data_files


def add(path: ModelFile, files: DataFiles, *, again: Again = False, shown: ChangeOptions, reading: Reading) -> Result:
    """Add transactions to a model, and show what changed.

    Files are read as the model's first were. What was already added is skipped.
    """
    files = data_files(files)
    return update(path, lambda model: model.add(files, again=again, **reading.given()), shown, files)
