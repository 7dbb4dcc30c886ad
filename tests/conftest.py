import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
pytest.register_assert_rewrite("support")


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    """So that a default run folder never lands in the repository."""
    monkeypatch.chdir(tmp_path)
