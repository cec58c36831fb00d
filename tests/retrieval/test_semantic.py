"""Matching by meaning, with the real model. It is downloaded once for the whole run."""

import os
import shutil

import filelock
import pytest

from claude_memory.indexing.embedding_model import EmbeddingModel, fetch_model
from claude_memory.indexing.embeddings import load_common_words
from claude_memory.indexing.worker import build_complete_index
from claude_memory.project.corpus import ProjectCorpus
from claude_memory.project.manifest import Meaning

pytestmark = pytest.mark.slow

TOPICS = {
    "refunds": "A refund goes back to the card that paid. Storm cancellations are repaid in full.",
    "kiosk": "The kiosk restarts at three each night, and its screen dims when idle.",
    "backups": "The database is copied to cold storage hourly; restores are rehearsed monthly.",
    "login": "Staff sign in through the harbour's identity provider. Sessions expire after a day.",
    "logging": "Never print passenger names in logs.",
}
PARAPHRASE = "a customer wants their money reimbursed after the payment was charged twice"


@pytest.fixture
def repo(repo, monkeypatch):
    monkeypatch.delenv("CLAUDE_MEMORY_MEANING")
    for name, text in TOPICS.items():
        repo.write_module(name, f"# {name.title()}\n\n{text}\n")
    return repo


@pytest.fixture
def embedded_project(repo, tmp_path_factory, monkeypatch):
    base = tmp_path_factory.getbasetemp()
    shared = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "model-cache"
    monkeypatch.setenv("XDG_CACHE_HOME", str(shared))
    with filelock.FileLock(f"{shared}.lock"):
        if failure := fetch_model(Meaning().model):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(failure)
        build_complete_index(ProjectCorpus(str(repo.root)))
    return repo


def test_prompt_paraphrase_without_shared_word_matches(embedded_project):
    assert "A refund goes back" in embedded_project.submit_prompt(PARAPHRASE).splitlines()[2]
    assert embedded_project.submit_prompt(PARAPHRASE, env={"CLAUDE_MEMORY_MEANING": "0"}) == ""
    assert embedded_project.run_json("status")["meaning"]["on"]


@pytest.mark.parametrize(
    "prompt", ["ok go ahead", "write a haiku about autumn", "thanks, that worked"]
)
def test_prompt_unrelated_returns_nothing(embedded_project, prompt):
    assert embedded_project.submit_prompt(prompt) == ""


def test_load_common_words_multilingual_includes_every_language():
    english, every = (load_common_words(every_language=flag) for flag in (False, True))
    assert english["refund"] == every["refund"] == "refund"
    assert {"時間", "сегодн"} <= every.keys() - english.keys()


def test_build_index_runs_model_only_on_new_words(embedded_project, monkeypatch):
    embedded_words, embed = [], EmbeddingModel.embed_words
    monkeypatch.setattr(
        EmbeddingModel,
        "embed_words",
        lambda self, words: embedded_words.extend(words) or embed(self, words),
    )
    for name in ("horn", "mast"):
        embedded_project.write_module(name, f"# {name}\n\nThe {name} has a tyfonette.\n")
    build_complete_index(ProjectCorpus(str(embedded_project.root)))
    shutil.rmtree(embedded_project.root / ".claude/.runtime")
    build_complete_index(ProjectCorpus(str(embedded_project.root)))
    assert embedded_words == ["tyfonette"]


def test_prompt_paraphrase_of_end_of_long_passage_matches(embedded_project):
    opening = "It is one of those that we have had for a while, as you may or may not know. " * 8
    ending = "Seasick travellers get nausea tablets from the nurse."
    embedded_project.write_module("cabin", f"# Cabin\n\n{opening}{ending}\n")
    build_complete_index(ProjectCorpus(str(embedded_project.root)))
    output = embedded_project.run("search", "medicine for vomiting patients").stdout
    assert "cabin.md" in output.splitlines()[0]


def test_manifest_setting_disables_embeddings(embedded_project):
    embedded_project.update_manifest(meaning={"enabled": False})
    assert embedded_project.submit_prompt(PARAPHRASE) == ""
    assert "Meaning: switched off" in embedded_project.run("status").stdout


def test_reindex_offline_falls_back_to_lexical_matching(repo):
    result = repo.run("reindex", env={"HF_HUB_OFFLINE": "1"})
    assert "could not be downloaded" in result.stderr
    assert "restarts at three" in repo.submit_prompt("when does the kiosk restart?")
    assert "Meaning: words alone" in repo.run("status").stdout


def test_model_is_downloaded_only_by_init_and_reindex(repo, home):
    repo.submit_prompt("when does the kiosk restart?")
    build_complete_index(ProjectCorpus(str(repo.root)), in_background=True)
    repo.run("route", "--prompt", "kiosk")
    assert not list(home.rglob("models"))
