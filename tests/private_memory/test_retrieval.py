import shutil
import unicodedata

import pytest


@pytest.fixture
def populated_home(private_home):
    private_home.write(
        "projects/active/night-boat.md",
        "# Night boat\n\nA trial of late sailings.\n\n## Crew\n\nTwo deckhands are hired.\n",
    )
    private_home.write("projects/active/thesis.md", "# Thesis\n\nChapter three is in review.\n")
    private_home.write("projects/active/python.md", "# Python\n\nLearning it on Sundays.\n")
    private_home.write("projects/archive/old-pier.md", "# Old pier\n\nThe planks were sold.\n")
    private_home.write("preferences/tools.md", "# Tools\n\n## Editor\nHelix\n\n## Pager\nHelix\n")
    private_home.write("preferences/writing.md", "# Writing\n\n- British spelling\n")
    private_home.write("workflows/release-day.md", "# Release day\n\nTag, then walk the dog.\n")
    private_home.write(
        "decisions/bank.md", "# Bank\n\nStayed with the credit union for its fees.\n"
    )
    private_home.write("RESUME.md", "## Resume: Lamp order\n**Next:** Ask for the quote.\n")
    private_home.write(
        "ALIASES.md",
        "- owl ferry, 夜行船: projects/active/night-boat.md\n- go → projects/active/thesis.md\n",
    )
    return private_home


EXPECTED_TEXT_BY_PROMPT = {
    "Where were we?": "Ask for the quote",
    "ok, where did we leave off": "Ask for the quote",
    "where was I? I forget": "Ask for the quote",
    "Où en étions-nous ?": "Ask for the quote",
    "continue the lamp order": "Ask for the quote",
    "night boat": "late sailings",
    "any news on the Owl Ferry?": "late sailings",
    "夜行船怎么样了": "late sailings",
    "how is the thesis going": "Chapter three",
    "my python project": "on Sundays",
    "what are my projects?": "late sailings",
    "which editor do I prefer?": "## Editor",
    "what are my preferences": "## Pager",
    "redo this in my writing style": "British spelling",
    "what do I usually do on release day": "walk the dog",
    "why did I choose the credit union?": "its fees",
}
UNRELATED_PROMPTS = [
    "go ahead", "go", "ok", "thanks, good night", "resume", "continue", "thesis", "python",
    "how do I sort a list in python?", "where were we setting the timeout?",
    "my workflow fails with a syntax error", "my project does not build",
    "add a status bar to the python script", "create a python project", "my go service is slow",
    "add a resume button to the editor", "what is a bank holiday", "the boat leaves at night",
    "<task-notification>night boat, where were we</task-notification>",
    'summarise <pasted_content id="1">where were we? my preferences</pasted_content id="1">',
]  # fmt: skip


def test_route_personal_prompts_return_expected_entry(populated_home):
    for prompt, expected in EXPECTED_TEXT_BY_PROMPT.items():
        assert expected in populated_home.retrieve_text(prompt), prompt


def test_route_other_prompts_return_nothing(populated_home):
    assert [prompt for prompt in UNRELATED_PROMPTS if populated_home.retrieve_text(prompt)] == []


def test_route_sufficient_stage_skips_later_stages(populated_home):
    assert populated_home.route_prompt("fix the test")["stages"] == ["need"]
    assert populated_home.route_prompt("owl ferry")["stages"] == [
        "need",
        "kind",
        "alias",
        "summary",
    ]
    assert populated_home.route_prompt("night boat")["stages"][-2:] == ["index", "summary"]
    assert "deckhands" not in populated_home.retrieve_text("when is the night boat trial")
    assert "deckhands" in populated_home.retrieve_text("who is on the night boat crew")
    assert "deckhands" in populated_home.retrieve_text("everything on the night boat")


def test_route_archived_project_requires_name_and_is_history(populated_home):
    assert "planks" not in populated_home.retrieve_text("what are my projects")
    assert [
        passage["history"] for passage in populated_home.route_prompt("the old pier")["passages"]
    ] == [True]


def test_route_medium_sensitivity_requires_name(private_home):
    private_home.run(
        "add", "project", "roof repair", "Slates are ordered", "--sensitivity", "medium"
    )
    assert private_home.retrieve_text("what are my projects") == ""
    assert "Slates" in private_home.retrieve_text("the roof repair")


def test_route_resume_of_current_project_is_first(private_home, tmp_path, monkeypatch):
    for name in ("kiosk", "ramp", "horn", "gate"):
        (tmp_path / name / ".git").mkdir(parents=True)
        monkeypatch.chdir(tmp_path / name)
        private_home.run("resume", "save", "Paint", "--next", f"Sand the {name}")
    for name in ("gate", "kiosk"):
        monkeypatch.chdir(tmp_path / name)
        passages = private_home.route_prompt("where were we")["passages"]
        assert len(passages) == 3
        assert f"Sand the {name}" in passages[0]["text"]


def test_route_outdated_corrupt_or_absent_cache_is_rebuilt(populated_home):
    assert "late sailings" in populated_home.retrieve_text("night boat")
    populated_home.write("projects/active/night-boat.md", "# Night boat\n\nNow cancelled.\n")
    assert "cancelled" in populated_home.retrieve_text("night boat")
    data = (populated_home.root / ".cache/index.sqlite").read_bytes()
    populated_home.write(".cache/index.sqlite", data[:8192] + b"\xff" * (len(data) - 8192))
    assert "cancelled" in populated_home.retrieve_text("night boat")
    shutil.rmtree(populated_home.root / ".cache")
    assert "cancelled" in populated_home.retrieve_text("night boat")


@pytest.mark.parametrize(
    "encode_text",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: unicodedata.normalize("NFD", text).rstrip().encode(),
        lambda text: text.upper().replace(".MD", ".md").encode(),
    ],
)
def test_route_encoding_and_case_variants_match(private_home, encode_text):
    private_home.write("projects/active/x.md", encode_text("# Café quay\n\nOpens in May.\n"))
    private_home.write(
        "ALIASES.md", encode_text("| Alias | File |\n|-|-|\n| thé room | projects/active/x.md |\n")
    )
    for prompt in ("the café quay", "thé room"):
        assert "opens in may" in private_home.retrieve_text(prompt).lower()
    assert private_home.run_check() == []


def test_hook_repeated_prompt_sends_once_per_compaction(populated_home, repo):
    assert "Ask for the quote" in repo.submit_prompt("where were we", session="s")
    assert repo.submit_prompt("where were we", session="s") == ""
    repo.get_hook_context("SessionStart", source="compact", session="s")
    assert "Ask for the quote" in repo.submit_prompt("where were we", session="s")
    assert [path.name for path in repo.root.iterdir()] == [".git"]


def test_hook_two_installations_without_project_answer_once(populated_home, repo):
    options = {"session": "s", "prompt_id": "1"}
    repo.submit_prompt("night boat", **options)
    assert repo.submit_prompt("where were we", env={"CLAUDE_PLUGIN_ROOT": "x"}, **options) == ""


def test_hook_failure_in_one_store_delivers_the_other(populated_home, initialized_project):
    prompt = "where were we? how long are tide tables cached?"
    populated_home.write("decisions/secret-name.md", b"# Caf\xe9\n")
    reply = initialized_project.get_hook_reply("UserPromptSubmit", prompt=prompt)
    assert "private check" in reply["systemMessage"]
    assert "secret-name" not in str(reply)
    assert "six hours" in str(reply) and "Ask for the quote" in str(reply)
    [index] = initialized_project.root.glob(".claude/.runtime/state-*/index.sqlite")
    index.unlink()
    index.mkdir()
    (index.parent / "index.sqlite.started").unlink(missing_ok=True)
    assert "Ask for the quote" in initialized_project.submit_prompt(prompt)


def test_hook_in_worktree_ranks_main_checkout_resume_first(private_home, repo, tmp_path):
    repo.commit()
    repo.git("worktree", "add", "-q", tmp_path / "elsewhere")
    private_home.write("RESUME.md", "## Resume: Other — 2999-01-01\n**Next:** Not this\n")
    repo.run("private", "resume", "save", "Paint", "--next", "Sand the ramp")
    text = repo.submit_prompt("where were we", cwd=tmp_path / "elsewhere")
    assert text.index("Sand the ramp") < text.index("Not this")


def test_route_over_budget_reports_omitted_count(private_home):
    private_home.write(
        "preferences/stable.md", "".join(f"## P{n}\n{'so ' * 200}\n" for n in range(9))
    )
    result = private_home.route_prompt("my preferences")
    assert result["remarks"][0].startswith(f"{9 - len(result['passages'])} more")


def test_route_match_in_replaced_summary_sends_current_summary_first(private_home):
    for editor in ("Helix", "Zed"):
        private_home.run("add", "preference", "editor", editor)
    text = private_home.retrieve_text("my preference for helix")
    assert text.index("Zed") < text.index("Helix")
