import tempfile
from pathlib import Path

import pytest

from support.user import User


@pytest.fixture
def user():
    with tempfile.TemporaryDirectory() as root:
        yield User(Path(root))
