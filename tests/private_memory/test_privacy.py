import os
import random
import string
import traceback

import pytest
from support.repo import Repo

from claude_memory.core.errors import ClaudeMemoryError
from claude_memory.private_memory.leak_detection import validate_no_private_text

API_KEY = "sk-ant-api03-" + "".join(
    random.Random(1).choices(string.ascii_letters + "0123456789", k=60)
)
SENTENCE = "My landlord agreed to delay the rent until the harvest is sold"


def scan_locations(repo, *args):
    findings = repo.run_json("private", "scan", *args, expect=1)["findings"]
    return [(finding["path"], finding["line"]) for finding in findings]


@pytest.mark.parametrize(
    "label",
    [
        "**Sensitivity:** high",
        "**Sensitivity**: HIGH",
        "- sensitivity: very high",
        "Sensitivity：secret",
        "| Sensitivity | high |",
        "Sensitivity\u00a0: 🔴 high",
        "Sensitivity level - medium/high",
        "It hurts [sensitivity: high]",
        "_Sensitivity:_ `high`",
        "**Sensitivity:** high\n---",
        "### Sensitivity\n\nHigh",
        "**Sensitivity:** low\n**Sensitivity:** high",
    ],
)
def test_cache_manual_high_label_removes_entry(private_home, label):
    private_home.run("add", "project", "quokka clinic", "Wombat dosage", "--alias", "numbat visit")
    private_home.run("add", "preference", "dingo diet", "Echidna broth")
    assert b"wombat" in private_home.read_cache_bytes()
    for path in ("projects/active/quokka-clinic.md", "preferences/stable.md"):
        private_home.write(path, f"{private_home.read(path)}\n{label}\n")
    private_home.write(
        "preferences/stable.md", private_home.read("preferences/stable.md") + "## Tea\nGreen"
    )
    assert private_home.retrieve_text("quokka clinic, numbat visit, dingo diet") == ""
    assert private_home.retrieve_text("my preferences") == "## Tea\nGreen"
    for word in (b"quokka", b"wombat", b"numbat", b"dingo", b"echidna"):
        assert word not in private_home.read_cache_bytes()


def test_add_high_project_is_absent_from_index(private_home):
    private_home.run("add", "project", "quokka clinic", "Booked")
    private_home.run("add", "project", "quokka clinic", "Booked", "--sensitivity", "high")
    assert "quokka" not in private_home.read("INDEX.md")
    assert b"quokka" not in private_home.read_cache_bytes()


def test_add_inside_dotfiles_repository_shares_nothing(home, uninitialized_home):
    dotfiles = Repo(home)
    dotfiles.git("init", "-q")
    uninitialized_home.run("add", "project", "rent", SENTENCE)
    assert ".claude/memory" not in dotfiles.git("status", "--porcelain", "-uall")
    dotfiles.git("add", "-f", ".claude/memory/projects")
    assert "git would share" in uninitialized_home.run_expecting_error(
        "add", "project", "rent", "More"
    )
    assert ("shared-by-git", "projects/active/rent.md", None) in uninitialized_home.run_check()
    uninitialized_home.write(".gitignore", "*\n!RESUME.md\n")
    assert "git would share" in uninitialized_home.run_expecting_error(
        "resume", "save", "x", "--next", "y"
    )


@pytest.mark.parametrize("name", ["workflows", ".journal"])
def test_add_external_symlink_is_not_followed(private_home, tmp_path, name):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "tide-watch.md").write_text("# Tide watch\nOutside\n")
    (private_home.root / name).rename(tmp_path / "moved")
    (private_home.root / name).symlink_to(outside)
    private_home.run_expecting_error("add", "workflow", "tide watch", "Inside")
    assert private_home.retrieve_text("tide watch") == ""
    assert [path.read_text() for path in outside.iterdir()] == ["# Tide watch\nOutside\n"]


def test_hook_symlinked_cache_is_not_used(private_home, repo):
    private_home.run("add", "project", "night boat", "A trial")
    (private_home.root / ".cache").rename(private_home.root / ".old")
    (private_home.root / ".cache").symlink_to(repo.root)
    assert "A trial" in repo.submit_prompt("night boat")
    assert [path.name for path in repo.root.iterdir()] == [".git"]


def test_secret_in_entry_is_rejected_or_masked(private_home):
    for args in (
        ("add", "project", "x", f"Use {API_KEY}"),
        ("add", "project", "x", "t", "--alias", API_KEY[:55]),
        ("resume", "save", "x", "--next", "n", "--refs", API_KEY),
    ):
        message = private_home.run_expecting_error(*args)
        assert "secret" in message and API_KEY not in message
    private_home.write("projects/active/night-boat.md", f"# Night boat\nUse {API_KEY}\n")
    assert private_home.retrieve_text("night boat").endswith("[secret]")
    assert API_KEY[13:].lower().encode() not in private_home.read_cache_bytes()
    assert private_home.run_check() == [("secret", "projects/active/night-boat.md", 2)]


def test_validate_no_private_text_rejects_quotations_but_not_common_words(private_home):
    private_home.run(
        "add", "project", "rent", f"{SENTENCE}. Call +44 7700 900123 or a@example.invalid"
    )
    private_home.run(
        "add", "decision", "visa", "Case QX48213B. 我的房东同意推迟房租", "--sensitivity", "high"
    )
    private_home.run(
        *("resume", "save", "x", "--next", "Run the tests.", "--refs", "4f2a9c1 PR 12"),
        *("--status", "ABC-1234 needs TideTableRepository in src/kiosk/tide_table/cache.py"),
    )
    for text in (
        f"Note: {SENTENCE.upper()}!",
        "the **landlord** agreed to\n  delay the rent",
        "ring 447700900123",
        "mail A@example.invalid.",
        "see qx48213b",
        "因为我的房东同意推迟房租了",
    ):
        with pytest.raises(ClaudeMemoryError, match="private memory"):
            validate_no_private_text(text)
    validate_no_private_text(
        "Run the tests.",
        "The rent is due; the harvest is late",
        "Fixed ABC-1234 in 4f2a9c1, PR 12",
        "TideTableRepository moved to src/kiosk/tide_table/cache.py",
        "**Sensitivity:** high",
    )


def test_scan_as_pre_commit_hook_rejects_only_new_private_text(private_home, repo):
    repo.write("old.md", "The kiosk prints amber tickets on weekdays\n")
    repo.commit()
    private_home.run(
        "add", "project", "rent", f"{SENTENCE}. The kiosk prints amber tickets on weekdays"
    )
    hook = repo.write(".git/hooks/pre-commit", "#!/bin/sh\nclaude_memory private scan --staged\n")
    hook.chmod(0o755)
    repo.write("old.md", "The kiosk prints amber tickets on weekdays\nMore\n")
    repo.commit()
    repo.write("café notes.txt", f"Fine\n{SENTENCE}\n".encode("utf-16"))
    repo.git("add", "-A")
    repo.write("café notes.txt", "Fine\n")
    repo.git("commit", "-m", "leak", check=False)
    assert "leak" not in repo.git("log")
    assert scan_locations(repo, "--staged") == [("café notes.txt", 2)]
    assert "landlord" not in repo.run("private", "scan", "--staged", expect=1).stdout
    repo.run("private", "scan", "café notes.txt")
    assert scan_locations(repo, ".") == [("old.md", 1)]


def test_command_unexpected_exception_omits_private_text(private_home, monkeypatch):

    monkeypatch.setattr("claude_memory.private_memory.planner.validate_name", {}.__getitem__)
    name = os.urandom(8).hex()
    with pytest.raises(RuntimeError) as raised:
        private_home.run("add", "project", name, "t")
    assert name not in "".join(traceback.format_exception(raised.value))


def test_init_directory_with_manifest_is_rejected(uninitialized_home):
    uninitialized_home.write("manifest.json", '{"version": 1}')
    assert "shared memory" in uninitialized_home.run_expecting_error("init")
    assert [path.name for path in uninitialized_home.root.iterdir()] == ["manifest.json"]


def test_sensitivity_under_title_applies_to_its_subsections(private_home):
    private_home.write(
        "preferences/stable.md",
        "# Everyday\n\n## Tea\nOolong\n\n# Health\n**Sensitivity:** high\n\n"
        "## Tablets\nZolpidem\n\n# Travel\n\n## Seat\nAisle\n",
    )
    sent = private_home.retrieve_text("what are my preferences?")
    assert "Oolong" in sent and "Aisle" in sent
    assert "Zolpidem" not in sent and b"zolpidem" not in private_home.read_cache_bytes()


def test_cache_adjacent_entry_omits_high_entry_heading(private_home):
    private_home.write(
        "preferences/stable.md",
        "## Tablets\n**Sensitivity:** high\n\nZolpidem\n===\n\n## Tea\nOolong\n\n### Pot\nClay\n",
    )
    assert "Clay" in private_home.retrieve_text("my tea preference in full detail")
    assert b"zolpidem" not in private_home.read_cache_bytes()


def test_validate_no_private_text_unsegmented_text_with_slash_is_rejected(private_home):
    sentence = "房东同意把租金推迟到秋收卖完以后再交"
    private_home.run("add", "decision", "rent", f"{sentence}，从3/5开始")
    for text in (sentence, f"{sentence}，见docs/rent.md"):
        with pytest.raises(ClaudeMemoryError):
            validate_no_private_text(text)


@pytest.mark.parametrize("file_format", ["utf-16", "binary"])
def test_scan_large_binary_file_finds_private_text(private_home, repo, file_format):
    private_home.run("add", "project", "rent", SENTENCE)
    if file_format == "utf-16":
        padding = (" " * 999 + "\n").encode("utf-16-le") * 600
        text = SENTENCE.encode("utf-16-le")
    else:
        padding = random.Random(1).randbytes(1_200_000) + b"\0\x01"
        text = SENTENCE.encode()
    repo.write("clean.bin", padding)
    repo.write("export.bin", padding + text)
    repo.git("add", "-A")
    assert scan_locations(repo, "--staged") == [("export.bin", padding.count(b"\n") + 1)]


@pytest.mark.parametrize("prefix", ["Updated: ", "Confidence: ", "Stale after: ", "#1 "])
def test_validate_no_private_text_prose_after_field_or_hash_is_rejected(private_home, prefix):
    private_home.run("add", "project", "rent", prefix + SENTENCE)
    with pytest.raises(ClaudeMemoryError, match="private memory"):
        validate_no_private_text(SENTENCE)


def test_validate_no_private_text_generated_metadata_is_accepted(private_home):
    private_home.run("resume", "save", "x", "--next", "n", "--sensitivity", "high")
    private_home.run("resume", "finish", "x")
    private_home.write("decisions/x.md", "Sensitivity: very high\nUpdated: 1 March 2026\n")
    archive_note = private_home.read("RESUME_ARCHIVE.md").splitlines()[-1]
    assert "archived as finished" in archive_note
    validate_no_private_text(archive_note, "Released on 1 March 2026. Very high.")


def test_add_with_bare_dotfiles_repository_shares_nothing(home, uninitialized_home, tmp_path):
    uninitialized_home.run("add", "project", "rent", SENTENCE)
    Repo(tmp_path).git("init", "-q", "--bare", "dotfiles")
    options = ("--git-dir", tmp_path / "dotfiles", "--work-tree", home)
    (home / ".claude/keybindings.json").write_text("{}")
    Repo(home).git(*options, "add", ".claude")
    tracked_paths = Repo(home).git(*options, "ls-files").splitlines()
    assert ".claude/keybindings.json" in tracked_paths
    assert [path for path in tracked_paths if path.startswith(".claude/memory/")] == []
