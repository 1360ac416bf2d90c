import pytest

from hygra.sensors import runner
from tests.sensors.rig import Cable


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(runner, "FIRST_RETRY_S", 0.05)
    monkeypatch.setattr(runner, "LAST_RETRY_S", 0.2)


@pytest.fixture
async def cable(tmp_path):
    cable = Cable(tmp_path / "tty")
    yield cable
    cable.unplug()
