"""Every test runs in a temporary home directory, so none can reach the real one."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from support.environment import isolate_environment
from support.project_template import build_template, copy_template, initialize_project
from support.repo import CHECKOUT, Repo

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--update-golden", action="store_true", help="Rewrite the golden files.")


def pytest_xdist_auto_num_workers():
    return os.process_cpu_count() + 1  # Many tests wait for a client or a timeout.


def pytest_collection_modifyitems(items):
    """Run the crash tests first: they fork thousands of times, which is slow in a grown process."""
    items.sort(key=lambda item: item.path.name != "test_crashes.py")


@pytest.fixture(scope="session")
def shared_directory(tmp_path_factory):
    """A temporary directory that all xdist workers of one run share."""
    directory = tmp_path_factory.getbasetemp().resolve()
    return directory.parent if "PYTEST_XDIST_WORKER" in os.environ else directory


@pytest.fixture(scope="session")
def rule_cache_directory(shared_directory):
    """The secret scanner takes seconds to compile its rules into an empty cache."""
    return Path(os.environ.get("KF_RULE_CACHE_DIR") or shared_directory / "secret-rules")


@pytest.fixture(autouse=True)
def home(tmp_path, rule_cache_directory, monkeypatch):
    home = tmp_path.resolve() / "home"
    isolate_environment(monkeypatch, home, rule_cache_directory)
    monkeypatch.chdir(tmp_path)
    yield home
    for path in (CHECKOUT / ".claude" / name for name in ("settings.json", "settings.local.json")):
        assert not path.exists() or b"claude_memory_hook" not in path.read_bytes()


@pytest.fixture
def repo(tmp_path):
    """An empty git repository, with a space and an accent in its path."""
    return Repo.create(tmp_path.resolve() / "ferry café")


@pytest.fixture(scope="session")
def project_template(shared_directory, rule_cache_directory):
    return build_template(shared_directory / "project-template", rule_cache_directory)


@pytest.fixture
def initialized_project(repo, project_template):
    """A small project on which `init` has run."""
    if repo.take_snapshot():  # Another fixture has added files, which `init` must see.
        initialize_project(repo)
    else:
        copy_template(project_template, repo)
    return repo
