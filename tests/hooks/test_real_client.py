"""What reaches the model when the real Claude Code client runs our hooks."""

import os

import pytest
from support.client import extract_request_texts, start_claude_session

pytestmark = pytest.mark.slow

QUESTION, ANSWER = "how long are tide tables cached?", "Tide tables are cached for six hours."
FARE_QUESTION, FARE_ANSWER = "how are fares stored?", "Fares are stored in whole cents."
OUTLINE_TITLE = "Outline of the project memory"
PUSH_RULE = "Never push on a Friday."
ALLOW_BASH = ("--allowedTools", "Bash")


@pytest.fixture
def project(initialized_project):
    modules = {
        "ramp": "# Ramp\n\n`src/ramp_sensor.py` must debounce for two seconds.\n",
        "remotes": f"# Remotes\n\n{PUSH_RULE}\n",
        "faults": "# Faults\n\nOn `EGANGWAY handshake refused`, restart the relay.\n",
    }
    for name, text in modules.items():
        initialized_project.write_module(name, text)
    initialized_project.run("reindex")
    return initialized_project


def join_request_texts(request):
    return "\n".join(extract_request_texts(request))


def test_conversation_gets_passage_and_outline_once_until_compaction(project):
    prompts = [QUESTION, "ok go ahead", QUESTION, "/compact", QUESTION]
    with start_claude_session(project.root) as session:
        first, acknowledgement, second, _, after_compaction = turns = [
            session.submit_prompt(p) for p in prompts
        ]
    assert f".claude/memory/active/tides.md:3-3 Tides\n> {ANSWER}" in first.text
    assert "whole cents" not in first.text
    for turn in (first, after_compaction):
        request_text = join_request_texts(turn.requests[-1])
        assert request_text.count(OUTLINE_TITLE) == 1
        assert "fares.md" in request_text.partition(OUTLINE_TITLE)[2]
    assert "hook" not in acknowledgement.text
    assert "hook" not in second.text
    assert ANSWER in after_compaction.text
    assert [turn.hook_errors for turn in turns] == [[]] * 5
    assert "CLAUDE.md" in project.read(".claude/.runtime/instructions-loaded.jsonl")


def test_prompt_in_new_worktree_gets_memory_of_that_branch(project, tmp_path):
    project.commit()
    project.git("worktree", "add", "-q", "-b", "night", tmp_path / "night boat")
    project.write_module("tides", "# Tides\n\nTide tables are cached for nine hours.\n")
    with start_claude_session(tmp_path / "night boat") as session:
        turn = session.submit_prompt(QUESTION)
    assert turn.text.count(ANSWER) == 1
    assert turn.hook_errors == []


def test_prompt_in_subdirectory_gets_passage_and_root_hint(project):
    project.write("src/kiosk/note.txt", "")
    with start_claude_session(project.root / "src/kiosk") as session:
        turn = session.submit_prompt(QUESTION)
    assert ANSWER in turn.text
    assert f"paths are from {project.root}" in turn.text


def test_session_without_program_shows_one_install_hint(project):
    with start_claude_session(project.root, env={"PATH": os.defpath}) as session:
        turns = [session.submit_prompt(prompt) for prompt in (QUESTION, "/compact", QUESTION)]
    responses = [e for turn in turns for e in turn.events if e.get("subtype") == "hook_response"]
    assert sum("not on your PATH" in response["stdout"] for response in responses) == 1
    assert [turn.hook_errors for turn in turns] == [[]] * 3


def test_status_startup_rules_match_the_client(repo):
    headers = {
        "list": 'paths:\n  - "src/**"',
        "comma": "paths: src/**/*.{ts,tsx}, docs/*.md",
        "star": "paths: **/*.sql",
        "brace": "paths: {src,lib}/**/*.go",
        "globs": 'globs: "src/**"',
        "empty": "paths: []",
        "everything": 'paths: ["**"]',
        "bare-item": "paths:\n  - **/*.py",
        "colon": "description: Kiosk: screens\npaths:\n  - src/**",
    }
    for name, header in headers.items():
        repo.write(f".claude/rules/{name}.md", f"---\n{header}\n---\n\nThe rule <{name}>.\n")
    with start_claude_session(repo.root) as session:
        text = session.submit_prompt("hello").text
    loaded = {f".claude/rules/{name}.md" for name in headers if f"<{name}>" in text}
    assert {file["path"] for file in repo.run_json("status")["at_start"]} == loaded
    assert ".claude/rules/globs.md" in loaded


def test_read_tool_gets_passage_about_the_file_once(project):
    read = ("Read", {"file_path": str(project.write("src/ramp_sensor.py", "x = 1\n"))})
    with start_claude_session(
        project.root, tool_calls={"ok go ahead": read, "yes please": read}
    ) as session:
        first, second = session.submit_prompt("ok go ahead"), session.submit_prompt("yes please")
    assert "Project memory about src/ramp_sensor.py" in first.text
    assert "must debounce for two seconds" in first.text
    assert "debounce" not in second.text
    assert first.hook_errors == second.hook_errors == []


def test_subagent_gets_mandatory_files_and_its_own_passages(project):
    project.write("CONSTITUTION.md", "Safety comes first.\n")
    project.update_manifest(mandatory=["CONSTITUTION.md"])
    project.run("reindex")
    task = f"Please find out {QUESTION}"
    calls = {
        "ok go ahead": (
            "Agent",
            {"description": "look", "prompt": task, "run_in_background": False},
        ),
        task: (
            "Read",
            {"file_path": str(project.write("src/ramp_sensor.py", "x = 1\n"))},
        ),
    }
    with start_claude_session(project.root, tool_calls=calls) as session:
        assert ANSWER in session.submit_prompt(QUESTION).text
        turn = session.submit_prompt("ok go ahead")
    texts = list(map(join_request_texts, session.api.requests))
    subagent = [text for text in texts if task in text][-1]
    assert "apply to every task: CONSTITUTION.md" in subagent
    assert subagent.count(ANSWER) == 1
    assert "must debounce for two seconds" in subagent
    assert not any("debounce" in text for text in texts if task not in text)
    assert turn.hook_errors == []


def test_hooks_grant_no_permission(project):
    write = ("Write", {"file_path": str(project.root / "new.txt"), "content": "x"})
    with start_claude_session(project.root, tool_calls={"ok go ahead": write}) as session:
        turn = session.submit_prompt("ok go ahead")
    assert [denial["tool_name"] for denial in turn.events[-1]["permission_denials"]] == ["Write"]
    assert not (project.root / "new.txt").exists()


def test_git_push_is_held_until_the_model_has_the_rule(project, tmp_path):
    project.commit()
    project.git("init", "-q", "--bare", tmp_path / "remote.git")
    project.git("remote", "add", "origin", tmp_path / "remote.git")
    push = ("Bash", {"command": "git push origin main"})
    calls = {"ok go ahead": push, "yes please": push}
    with start_claude_session(project.root, *ALLOW_BASH, tool_calls=calls) as session:
        first = session.submit_prompt("ok go ahead")
        assert PUSH_RULE not in join_request_texts(first.requests[0])
        assert PUSH_RULE in join_request_texts(first.requests[1])
        assert project.git("ls-remote", "origin") == ""
        retry = session.submit_prompt("yes please")
    assert "refs/heads/main" in project.git("ls-remote", "origin")
    assert join_request_texts(retry.requests[-1]).count(PUSH_RULE) == 1
    assert first.hook_errors == retry.hook_errors == []


@pytest.mark.parametrize("options", [{}, {"isolation": "worktree"}], ids=["shared", "worktree"])
def test_parallel_subagents_each_get_their_own_passage_once(project, options):
    # Each subagent then reads a file that triggers the passage in its task, and a new one.
    for name, text in {"tides": ANSWER, "fares": FARE_ANSWER}.items():
        project.write(f"src/{name}.py", "x = 1\n")
        project.write_module(name, f"---\npaths: [src/{name}.py]\n---\n# {name}\n\n{text}\n")
    project.write("src/ramp_sensor.py", "x = 1\n")
    project.run("reindex")
    project.commit()
    agent_input = {"description": "look", "run_in_background": False, **options}
    calls = {
        "ok go ahead": [
            ("Agent", agent_input | {"prompt": task}) for task in (QUESTION, FARE_QUESTION)
        ],
        QUESTION: ("Bash", {"command": "wc src/tides.py src/ramp_sensor.py"}),
        FARE_QUESTION: ("Bash", {"command": "wc src/fares.py src/ramp_sensor.py"}),
    }
    with start_claude_session(project.root, *ALLOW_BASH, tool_calls=calls) as session:
        turn = session.submit_prompt("ok go ahead")
    texts = list(map(join_request_texts, turn.requests))
    for task, expected, unexpected in (
        (QUESTION, ANSWER, FARE_ANSWER),
        (FARE_QUESTION, FARE_ANSWER, ANSWER),
    ):
        first, *_, last = (text for text in texts if task in text)
        assert expected in first
        assert last.count(expected) == last.count("must debounce") == last.count(OUTLINE_TITLE) == 1
        assert unexpected not in last
        assert (".claude/worktrees/" in last) == bool(options)
    assert ANSWER not in texts[-1] and FARE_ANSWER not in texts[-1]
    assert turn.hook_errors == []


def test_follow_up_gets_the_passage_for_the_last_reply(project):
    replies = {"any ideas": "I can shorten how long the tide tables are cached. Shall I?"}
    with start_claude_session(project.root, tool_calls=replies) as session:
        assert ANSWER not in session.submit_prompt("any ideas").text
        assert ANSWER in session.submit_prompt("yes, do it").text


def test_failed_command_gets_the_passage_about_its_error(project):
    project.write("start.sh", "echo Error: EGANGWAY handshake refused >&2; exit 1\n")
    calls = {"ok go ahead": ("Bash", {"command": "sh start.sh"})}
    with start_claude_session(project.root, *ALLOW_BASH, tool_calls=calls) as session:
        turn = session.submit_prompt("ok go ahead")
    assert "restart the relay" not in join_request_texts(turn.requests[0])
    assert "restart the relay" in join_request_texts(turn.requests[1])
    assert turn.hook_errors == []


def test_parallel_tool_calls_and_resume_are_not_a_rewind(project):
    reads = [("Read", {"file_path": str(project.write(f"src/{n}.py", "x\n"))}) for n in "abc"]
    with start_claude_session(project.root, tool_calls={"ok go ahead": reads}) as session:
        turns = [session.submit_prompt(prompt) for prompt in (QUESTION, "ok go ahead", QUESTION)]
    with start_claude_session(
        project.root, "--resume", turns[0].events[-1]["session_id"]
    ) as session:
        turns = [session.submit_prompt(QUESTION) for _ in range(2)]
    request_text = join_request_texts(turns[-1].requests[-1])
    assert request_text.count(ANSWER) == request_text.count(OUTLINE_TITLE) == 1


def test_rewind_past_a_rule_holds_the_command_in_the_next_turn(project):
    calls = {
        # The client writes its transcript with a delay, which only a mock model can outrun.
        "yes please": ("Bash", {"command": "sleep 1; echo awake"}),
        "awake": ("Bash", {"command": "git push"}),  # The project has no remote.
    }
    with start_claude_session(project.root, *ALLOW_BASH, tool_calls=calls) as session:
        reply = next(e for e in session.submit_prompt("hello").events if e["type"] == "assistant")
        assert PUSH_RULE in session.submit_prompt("yes please").text
    flags = ["--resume", reply["session_id"], "--resume-session-at", reply["uuid"]]
    with start_claude_session(project.root, *ALLOW_BASH, *flags, tool_calls=calls) as session:
        turn = session.submit_prompt("yes please")
    assert turn.events[-1]["session_id"] == reply["session_id"]
    assert PUSH_RULE not in join_request_texts(turn.requests[0])
    assert "was held once" in turn.text and PUSH_RULE in turn.text
