import pytest

from claude_memory.operations.records import save_record
from claude_memory.project.project import Project


@pytest.fixture
def add_record(initialized_project):
    """Return a function that saves a record in `initialized_project`."""

    def add_record(title, summary="Something was learned.", **fields):
        return save_record(Project(initialized_project.root), title, summary, **fields)

    return add_record
