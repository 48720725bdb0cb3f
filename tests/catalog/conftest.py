import pytest

from leadline.catalog import Catalog
from leadline.core.progress import Progress
from tests.support.catalogs import Described


@pytest.fixture
def catalog_of(home):
    """Open catalogs over lists of tables or over sources, and close them afterwards."""
    opened = []

    def open_catalog(*sources, **options):
        sources = [Described(each) if isinstance(each, list) else each for each in sources]
        opened.append(Catalog(sources, home=home, **options))
        return opened[-1]

    yield open_catalog
    for catalog in opened:
        catalog.close()


class _Notices(list, Progress):
    notice = list.append


@pytest.fixture
def notices():
    """A `Progress` that is the list of what it was told."""
    return _Notices()
