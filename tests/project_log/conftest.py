import pytest

from claude_memory.project.project import Project
from claude_memory.project_log.rules import check_log

LOG_PATH = ".claude/memory/active_memory_log.md"


class LogFixture:
    def __init__(self, repo):
        self.repo = repo
        self.project = Project(repo.root)
        self.path = repo.root / LOG_PATH
        self.archive_path = self.path.with_name("permanent_archive.md")

    def write(self, text):
        self.repo.write(LOG_PATH, text)

    def read(self):
        return self.repo.read(LOG_PATH)

    def list_findings(self):
        findings = check_log(self.repo.root, ".claude/memory")
        return [(finding.rule, finding.severity, finding.line) for finding in findings]


@pytest.fixture
def log(repo):
    repo.write(".claude/memory/manifest.json", '{"version": 1, "hooks": false}\n')
    return LogFixture(repo)
