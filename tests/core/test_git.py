import os

import pytest
from support.repo import Repo

from claude_memory.core import git
from claude_memory.core.git import GitError, NoRepositoryError
from claude_memory.core.hashing import compute_blob_id

QUERIES = {
    "query_git": lambda root: git.query_git(root, "show", "HEAD:a.md"),
    "list_files": git.list_files,
    "get_ignore_rules": lambda root: git.get_ignore_rules(root, ["a.md"]),
    "find_git_path": lambda root: git.find_git_path(root, "HEAD"),
    "find_exclude_files": git.find_exclude_files,
}


@pytest.fixture
def committed_repo(repo):
    repo.write("a.md", "tides\n")
    repo.commit()
    return repo


@pytest.mark.parametrize("query", QUERIES)
def test_query_timeout_raises_git_error(repo, monkeypatch, query):
    config_path = repo.root / ".git/config"
    config_path.unlink()
    os.mkfifo(config_path)  # Git blocks when it opens this, as on an unresponsive drive.
    monkeypatch.setattr(git, "TIMEOUT_SECONDS", 0.3)
    with pytest.raises(GitError, match="timed out") as error:
        QUERIES[query](repo.root)
    assert error.value.exit_code is None


@pytest.mark.parametrize("query", QUERIES)
@pytest.mark.parametrize("cause", ["invalid config", "newer format", "other owner"])
def test_query_unusable_repository_raises_git_error(committed_repo, monkeypatch, query, cause):
    if cause == "invalid config":
        committed_repo.write(".git/config", "[core\n")
    elif cause == "newer format":
        committed_repo.git("config", "core.repositoryformatversion", "99")
    else:
        monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    with pytest.raises(GitError) as error:
        QUERIES[query](committed_repo.root)
    assert not isinstance(error.value, NoRepositoryError)
    assert error.value.exit_code == 128
    assert error.value.stderr and error.value.stderr in str(error.value)


@pytest.mark.parametrize("cause", ["no repository", "no directory", "no git"])
def test_query_without_repository_returns_empty_result(repo, tmp_path, monkeypatch, cause):
    root = {"no repository": tmp_path, "no directory": repo.root / "absent", "no git": repo.root}
    if cause == "no git":
        monkeypatch.setenv("PATH", str(tmp_path / "absent"))
    with pytest.raises(NoRepositoryError):
        git.run_git(root[cause], "status")
    assert [query(root[cause]) for query in QUERIES.values()] == [None, [], {}, None, []]


@pytest.mark.parametrize("name", ["HEAD:absent.md", "absent-branch:a.md", "1" * 40])
def test_query_git_missing_object_returns_none(committed_repo, name):
    assert git.query_git(committed_repo.root, "cat-file", "blob", name) is None


def test_query_git_existing_object_returns_content(committed_repo):
    blob_id = compute_blob_id(b"tides\n")
    assert git.query_git(committed_repo.root, "cat-file", "blob", blob_id) == b"tides\n"


def test_list_files_untracked_adds_files_that_are_not_ignored(committed_repo):
    for name, content in {".gitignore": "*.log\n", "b.log": "", "café\nmenu.md": ""}.items():
        committed_repo.write(name, content)
    assert git.list_files(committed_repo.root) == ["a.md"]
    expected = [".gitignore", "a.md", "café\nmenu.md"]
    assert git.list_files(committed_repo.root, untracked=True) == expected


def test_get_ignore_rules_tracked_or_negated_path_is_omitted(committed_repo):
    committed_repo.write(".gitignore", "# Notes\n*.md\n!kept.md\n")
    paths = ["a.md", "kept.md", "b.txt", "b.md", ":b.md", "*.md"]
    expected = dict.fromkeys(["b.md", ":b.md", "*.md"], ".gitignore:2: *.md")
    assert git.get_ignore_rules(committed_repo.root, paths) == expected


def test_get_ignore_rules_many_tracked_paths_are_all_omitted(repo):
    paths = [f"{number}.md" for number in range(git.MAX_PATHSPECS + 1)]
    for path in paths:
        repo.write(path, "")
    repo.commit()
    repo.write(".gitignore", "*.md\n")
    assert list(git.get_ignore_rules(repo.root, [*paths, "new.md"])) == ["new.md"]


@pytest.mark.parametrize(
    "other_path", ["vendor/a.md", "link/a.md", "link/b/a.md", "../a.md", "b/../../a.md", "/a.md"]
)
def test_get_ignore_rules_submodule_symlink_or_external_path_keeps_other_results(
    repo, home, other_path
):
    submodule = Repo.create(repo.root / "vendor")
    submodule.write("a.md", "tides\n")
    submodule.commit()
    (repo.root / "link").symlink_to(home)
    repo.write(".gitignore", "*.log\n")
    repo.commit()
    assert repo.git("ls-files", "--stage", "vendor").startswith("160000")
    rules = git.get_ignore_rules(repo.root, ["a.log", other_path, "b.log"])
    assert rules == dict.fromkeys(["a.log", "b.log"], ".gitignore:1: *.log")


def test_get_ignore_rules_ignored_symlink_is_reported(repo, home):
    (repo.root / "link").symlink_to(home)
    repo.write(".gitignore", "link\n")
    assert git.get_ignore_rules(repo.root, ["link"]) == {"link": ".gitignore:1: link"}


def test_exclude_locally_repeated_call_appends_pattern_once(repo):
    repo.write(".git/info/exclude", "*.log")
    for _ in range(2):
        git.exclude_locally(repo.root, ["*.log", "/drafts"])
    assert repo.read(".git/info/exclude") == "*.log\n/drafts\n"
