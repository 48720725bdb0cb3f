import pytest

from tests.cases import traps


@pytest.fixture(scope="session")
def shop_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("traps") / "shop.duckdb"
    traps.build(str(path))
    return path
