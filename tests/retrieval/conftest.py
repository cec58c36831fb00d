import pytest

from claude_memory.project.corpus import ProjectCorpus
from claude_memory.project.queries import route_prompt, search_memory


@pytest.fixture
def repo(repo):
    """A project with a manifest, whose `route_prompt` and `search_memory` run in this process."""
    repo.write(".claude/memory/manifest.json", '{"version": 1}')
    root = str(repo.root)
    repo.route_prompt = lambda text: route_prompt(ProjectCorpus(root), text, repo.root).passages
    repo.search_memory = lambda text: search_memory(ProjectCorpus(root), text)
    return repo
