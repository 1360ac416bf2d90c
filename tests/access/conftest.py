import pytest


@pytest.fixture
def plant_file(tmp_path):
    path = tmp_path / "plant.toml"
    path.write_text('[[line]]\nname = "Line1"\ninput = [{ name = "Moisture", range = [0, 30] }]\n')
    return path
