import json

import pytest

from claude_memory.install.install_source import parse_direct_url

SETTINGS_PATHS = (".claude/settings.json", ".claude/settings.local.json")


def format_direct_url(url):
    return json.dumps({"url": url, "vcs_info": {"vcs": "git"}})


def create_install_environment(directory, url):
    metadata = directory / "claude_memory-0.1.0.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "direct_url.json").write_text(format_direct_url(url))
    return {"PYTHONPATH": str(directory)}


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://user:token@example.com/a.git", "git+https://example.com/a.git"),
        ("https://token@example.com:8443/a", "git+https://example.com:8443/a"),
        ("ssh://git@example.com/a", "git+ssh://git@example.com/a"),
        ("file:///home/user/a", None),
        ("https://example.com/a?token=1", None),
        ("https://example.com/a'$(id)", None),
    ],
)
def test_parse_direct_url_any_url_returns_shareable_source_or_none(url, expected):
    assert parse_direct_url(format_direct_url(url)) == expected


def test_init_second_install_source_keeps_first(repo, tmp_path):
    for name in ("first", "second"):
        env = create_install_environment(tmp_path / name, f"https://example.com/{name}")
        repo.run("init", env=env)
        for path in SETTINGS_PATHS:
            assert "3.14 git+https://example.com/first`" in (repo.root / path).read_text()
        (repo.root / SETTINGS_PATHS[1]).unlink()


def test_rollover_ignored_settings_adds_install_hint(repo):
    (repo.root / ".gitignore").write_text(".claude/\n")
    sections = (f"## Berth {n}\n\nThe gangway is {n} metres long.\n\n" for n in range(400))
    (repo.root / "CLAUDE.md").write_text("".join(sections))
    repo.run("init")
    repo.run("rollover", "--apply")
    assert "uv tool install --python 3.14" in (repo.root / "CLAUDE.md").read_text()
