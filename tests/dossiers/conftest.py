import pytest

from tests.cli.conftest import cli
from tests.support.open_mail import synced

__all__ = ["cli"]

KITCHEN = {"name": "Kitchen", "domains": ["joinery.test"], "subjects": ["worktop"]}
JO = "jo@joinery.test"


@pytest.fixture
def home(home):
    """Freshly synced, with one project."""
    home.configure(dossiers={"projects": [KITCHEN]})
    synced(home)
    return home


async def read(home, name, **options):
    return await home.reviewer.dossiers.read(name, **options)


async def subjects(home, name):
    return [thread.subject.removeprefix("Re: ") for thread in (await read(home, name)).threads]
