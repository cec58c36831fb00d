import pytest
from support.notes import Notes


@pytest.fixture
def notes(repo):
    """The directory in which Claude Code would keep the notes of `repo`."""
    return Notes(repo.root)
