from pathlib import Path
from tempfile import TemporaryDirectory

from rulebase._core import kernel_cache
from rulebase._core.errors import RulebaseError
from rulebase.cli.results import Result
from rulebase.render.terminal.layout import Paragraph


def compile() -> Result:
    """Compile the whole engine now, so that no later run waits for it.

    This is for container images. The result suits this kind of processor, and may be made read-only.
    """
    from rulebase.cli.rehearsal import rehearse

    if not (folder := kernel_cache.writable_folder()):
        raise RulebaseError("No cache folder can be written. Set NUMBA_CACHE_DIR to a folder that you can write to.")
    with TemporaryDirectory() as scratch:
        rehearse(Path(scratch))
    return [Paragraph(f"The engine is compiled. Its cache is {folder}.")]
