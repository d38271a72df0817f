import pytest


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """No test finds the rows of another."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "botrail_usd" / "sweeps"
