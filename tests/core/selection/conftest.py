from itertools import count

import pytest

from hillclimb import registry
from support import fake_install

NUMBERS = count()


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a package for this test, and returns its name."""

    def install(source, **entry_points):
        name = f"package-{next(NUMBERS)}"
        fake_install(tmp_path / name, name, source, **entry_points)
        monkeypatch.syspath_prepend(tmp_path / name)
        registry.installed.cache_clear()
        return name

    yield install
    registry.installed.cache_clear()
