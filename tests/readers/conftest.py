from functools import partial

import pytest
from support.reading import read_content


@pytest.fixture
def load(tmp_path):
    return partial(read_content, tmp_path)
