"""A file as editors save it gives the same result as a clean one, or an error with the cause."""

import re
import unicodedata

import pytest
from support.repo import ACTIVE_DIRECTORY
from support.sample_project import build_instructions

MODULE_TEXT = "---\nkeywords: [fumée]\n---\n\n# Sécurité\n\nThe alarm is tested on Mondays.\n"
ROOT_TEXT = (
    f"{build_instructions()}\n## Sécurité\n\nLe détecteur est testé lundi.\n\n"
    "## 규칙\n\n- 커밋 전에 반드시 모든 테스트를 실행하세요.\n"
)
TRANSFORMS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "BOM": lambda text: "\ufeff" + text,
    "no final newline": str.rstrip,
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text),
    "capitalized keys": lambda text: re.sub(r"(?m)^\w+:", lambda key: key[0].title(), text),
}
UNSUPPORTED_ENCODERS = {
    "CR alone": lambda text: text.replace("\n", "\r").encode(),
    "not UTF-8": lambda text: text.encode("utf-16"),
    "text in UTF-16": lambda text: text.encode() + "More.\r\n".encode("utf-16-le"),
}


def normalize_text(text):
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").strip("\ufeff\n")


def roll_over_and_undo(repo, text):
    """Return the normalized modules that a rollover of `text` creates."""
    repo.write("CLAUDE.md", text)
    repo.run("rollover", "--apply")
    modules = {
        path: normalize_text(data.decode())
        for path, data in repo.take_snapshot().items()
        if path.startswith(ACTIVE_DIRECTORY)
    }
    repo.run("undo")
    assert repo.read("CLAUDE.md") == text
    return modules


@pytest.mark.parametrize("form", TRANSFORMS)
def test_prompt_hook_any_saved_form_delivers_same_passage(initialized_project, form):
    initialized_project.write_module("safety", TRANSFORMS[form](MODULE_TEXT))
    initialized_project.run("reindex")
    assert normalize_text(initialized_project.submit_prompt("fumée")).splitlines()[1:] == [
        f"{ACTIVE_DIRECTORY}/safety.md:7-7 Sécurité",
        "> The alarm is tested on Mondays.",
    ]


@pytest.mark.parametrize("form", TRANSFORMS)
def test_rollover_any_saved_form_creates_same_modules(repo, form):
    expected = roll_over_and_undo(repo, ROOT_TEXT)
    assert expected
    assert roll_over_and_undo(repo, TRANSFORMS[form](ROOT_TEXT)) == expected


@pytest.mark.parametrize("cause", UNSUPPORTED_ENCODERS)
def test_commands_unreadable_file_report_cause_and_change_nothing(initialized_project, cause):
    initialized_project.write("CLAUDE.md", UNSUPPORTED_ENCODERS[cause](ROOT_TEXT))
    before = initialized_project.take_snapshot()
    reply = initialized_project.get_hook_reply("SessionStart", source="startup")
    assert cause in reply["systemMessage"]
    assert cause in initialized_project.run("check", expect=1).stdout
    assert cause in initialized_project.run("rollover", "--apply", expect=1).stderr
    assert initialized_project.take_snapshot() == before
