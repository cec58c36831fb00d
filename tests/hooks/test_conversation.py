"""One ranking follows a conversation through its prompts, replies and tool calls."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.repo import ACTIVE_DIRECTORY

QUESTION, ANSWER = "how long are tide tables cached?", "Tide tables are cached for six hours."
DATABASE_MODULE = """# Database

## Migrations
<!-- memory:when add a column; store a new field -->
<!-- memory:paths db/migrations/** src/schema.ts -->

Numbers are never reused.

### Rollback

Write the reverse step too.

## Backups

They run at midnight.
"""


@pytest.fixture
def project(initialized_project):
    initialized_project.write_module("database", DATABASE_MODULE)
    initialized_project.write_module("ramp", "# Ramp\n\n`src/ramp_sensor.py` must debounce.\n")
    initialized_project.write("src/ramp_sensor.py", "")
    initialized_project.run("reindex")
    return initialized_project


def write_transcript(path, *rows):
    """Each row is (uuid, parent uuid, type, text)."""
    with path.open("a") as file:
        for row_id, parent_id, row_type, text in rows:
            message = {"content": [{"type": "text", "text": text}]}
            row = {"uuid": row_id, "parentUuid": parent_id, "type": row_type, "message": message}
            print(json.dumps(row), file=file)
    return str(path)


def use_file(project, path, tool="Read", **options):
    tool_input = {"file_path": str(project.root / path)}
    return project.get_hook_context("PostToolUse", tool_name=tool, tool_input=tool_input, **options)


def run_command(project, command, **options):
    tool_input = {"command": command}
    return project.get_hook_context(
        "PostToolUse", tool_name="Bash", tool_input=tool_input, **options
    )


def test_follow_up_gets_what_the_last_reply_proposed_and_thanks_get_nothing(project, tmp_path):
    reply = "I can shorten how long the tide tables are cached. Shall I?"
    transcript_path = write_transcript(tmp_path / "t.jsonl", ("a1", None, "assistant", reply))
    assert project.submit_prompt("thanks!", transcript_path=transcript_path) == ""
    context = project.submit_prompt("yes, do it", transcript_path=transcript_path)
    assert ANSWER in context and "midnight" not in context


def test_session_state_holds_no_text(project, tmp_path):
    transcript_path = write_transcript(tmp_path / "t.jsonl", ("a1", None, "assistant", "zanzibar"))
    project.submit_prompt(f"quixotic {QUESTION}", session="s", transcript_path=transcript_path)
    run_command(project, "pytest xylophone", session="s")
    paths = project.root.glob(".claude/.runtime/state-*/conversations/*")
    stored_text = "".join(path.read_text() for path in paths)
    assert stored_text
    assert not any(word in stored_text for word in ("quixot", "zanzibar", "xylophon", "tide"))


@pytest.mark.parametrize(("parent_id", "is_sent_again"), [("a1", False), (None, True)])
def test_passage_is_sent_again_only_after_a_rewind(project, tmp_path, parent_id, is_sent_again):
    options = {"session": "s", "transcript_path": str(tmp_path / "t.jsonl")}
    assert ANSWER in project.submit_prompt(QUESTION, **options)
    first_turn = [("u1", None, "user", QUESTION), ("a1", "u1", "assistant", "Six.")]
    write_transcript(tmp_path / "t.jsonl", *first_turn, ("u2", parent_id, "user", "wait"))
    assert (ANSWER in project.submit_prompt(QUESTION, **options)) == is_sent_again


def test_rewind_first_tool_event_resets_the_state_once(project, tmp_path):
    options = {"session": "s", "transcript_path": str(tmp_path / "t.jsonl")}
    assert "debounce" in run_command(project, "wc src/ramp_sensor.py", **options)
    write_transcript(
        tmp_path / "t.jsonl", ("u1", None, "user", "x"), ("a1", "u1", "assistant", "y")
    )
    project.submit_prompt("start again", **options)
    write_transcript(tmp_path / "t.jsonl", ("u2", None, "user", "start again"))
    assert "debounce" in run_command(project, "wc src/ramp_sensor.py", **options)
    project.submit_prompt("once more", **options)
    assert run_command(project, "wc src/ramp_sensor.py", **options) == ""


@pytest.mark.parametrize(
    ("last_row", "is_sent_again"),
    [
        ({}, True),
        ({"promptId": "current"}, False),  # A message that was typed during the turn.
        ({"origin": None}, False),  # A tool result, or the note about an interrupt.
        ({"message": {"content": "<command-name>/context</command-name>"}}, False),
    ],
)
def test_prompt_withdrawn_before_its_reply_is_routed_again(
    project, tmp_path, last_row, is_sent_again
):
    project.run("private", "add", "preference", "tide tables", "Cached at zephyrgate too")
    options = {"session": "s", "transcript_path": str(tmp_path / "t.jsonl")}
    assert "zephyrgate" in project.submit_prompt(QUESTION, prompt_id="first", **options)
    row = {"parentUuid": None, "type": "user", "promptId": "first", "origin": {"kind": "human"}}
    (tmp_path / "t.jsonl").write_text(json.dumps(row | last_row) + "\n")
    context = project.submit_prompt(QUESTION, prompt_id="current", **options)
    assert (ANSWER in context) == ("zephyrgate" in context) == is_sent_again


def test_section_path_trigger_sends_that_section_with_its_subsections(project):
    context = use_file(project, "db/migrations/0007_new.sql", "Write")
    assert "never reused" in context and "reverse step" in context
    assert "midnight" not in context and "memory:paths" not in context


def test_when_phrase_selects_its_section(project):
    context = project.submit_prompt("store the new field")
    assert "never reused" in context and "midnight" not in context


@pytest.mark.parametrize(
    "command",
    [
        "cat src/ramp_sensor.py 2>/dev/null",
        "ls src && sed -i s/a/b/ src/ramp_sensor.py",
        "cd src; head ramp_sensor.py | wc",
        "echo x > src/ramp_sensor.py",
    ],
)
def test_path_in_a_shell_command_counts(project, command):
    assert "must debounce" in run_command(project, command)


@pytest.mark.parametrize(
    ("command", "is_loaded_by_client"),
    [
        ("cat {}", True),
        ("sed -n 1p {}", True),
        ("cat {} | head", False),
        ("sed -i s/a/b/ {}", False),
    ],
)
def test_path_rule_is_withheld_only_if_the_client_loads_it(project, command, is_loaded_by_client):
    project.write(".claude/rules/sql.md", '---\npaths: ["models/**"]\n---\nUse a subquery.\n')
    project.write("models/stock.sql", "")
    project.run("reindex")
    context = run_command(project, command.format("models/stock.sql"))
    assert ("subquery" not in context) == is_loaded_by_client


def test_parallel_tool_calls_send_a_passage_once(project):
    def read_migration(number):
        return use_file(
            project, f"db/migrations/{number}.sql", session="s", tool_use_id=str(number)
        )

    with ThreadPoolExecutor(6) as pool:
        assert "".join(pool.map(read_migration, range(6))).count("never reused") == 1


def test_subagent_task_gets_its_own_passages_and_no_decision(project):
    for task, expected, unexpected in [
        (QUESTION, ANSWER, "cents"),
        ("how are fares stored?", "cents", ANSWER),
    ]:
        tool_input = {"prompt": task, "description": "look"}
        reply = project.get_hook_reply(
            "PreToolUse", session="s", tool_name="Agent", tool_input=tool_input
        )
        output = reply["hookSpecificOutput"]
        assert output.keys() == {"hookEventName", "updatedInput"}
        assert output["updatedInput"]["description"] == "look"
        extended_task = output["updatedInput"]["prompt"]
        assert extended_task.startswith(task)
        assert expected in extended_task and unexpected not in extended_task
    assert ANSWER in project.submit_prompt(QUESTION, session="s")


def test_notice_names_the_sections_unless_it_is_disabled(project):
    assert (
        project.get_hook_reply("UserPromptSubmit", prompt=QUESTION)["systemMessage"]
        == "Memory: Tides"
    )
    assert project.get_hook_reply("UserPromptSubmit", prompt="thanks") == {}
    project.update_manifest(notices=False)
    assert "systemMessage" not in project.get_hook_reply("UserPromptSubmit", prompt=QUESTION)


def test_route_with_file_and_command_explains_the_evidence(project):
    project.write_module("git", "# Commits\n\nSign every commit.\n")
    arguments = ("--file", "src/ramp_sensor.py", "--command", "git commit -m x", "--explain")
    reasons = {
        read["module"]: read["why"]
        for read in project.run_json("route", *arguments)["required_reads"]
    }
    assert reasons.keys() == {"ramp", "git"}
    assert "file src/ramp_sensor.py" in reasons["ramp"]
    assert "command git commit" in reasons["git"]
    project.run("route", "--file", "../outside.py", expect=1)


def test_route_test_pins_files_and_commands(project):
    route_test = {"files": ["src/schema.ts"], "selects": ["database"], "avoids": ["tides"]}
    project.update_manifest(route_tests=[route_test])
    project.run("check")
    project.update_manifest(route_tests=[{"commands": ["git push"], "selects": ["database"]}])
    assert "route-test" in {f["rule"] for f in project.run_json("check", expect=1)["findings"]}


def test_working_directory_instructions_outrank_a_sibling_package(project):
    for package in ("almond", "birch", "walnut"):
        text = f"## Validation commands\n\nRun `make verify-{package}` first.\n"
        project.write(f"packages/{package}/AGENTS.md", text)
    project.commit()
    answer = project.run_json(
        "route", "which validation commands do we run?", cwd="packages/walnut"
    )
    assert answer["required_reads"][0]["path"] == "packages/walnut/AGENTS.md"


def test_quotation_inside_an_element_carries_its_condition(project):
    filler = "This copy is rebuilt every night. " * 14
    element = f'<important if="sandbox">\n\n{filler}\n\nTruncate a stuck ledger.\n\n</important>'
    text = f"{element}\n\nAudit the vault.\n"
    project.write_module("environments", text)
    texts = [
        result["text"] for result in project.run_json("search", "stuck ledger vault")["results"]
    ]
    assert sorted(texts) == [
        '<important if="sandbox">\nTruncate a stuck ledger.',
        "Audit the vault.",
    ]


def test_badges_licences_and_empty_elements_are_not_memory(project):
    badge = "[![coverage](https://example.invalid/c.svg)](https://example.invalid)"
    project.write("README.md", f"# Ferry\n\n{badge}\n\nBooks sailings.\n\n## License\n\nApache.\n")
    project.write_module("stub", "<activity-log>\n\n</activity-log>\n")
    results = project.run_json("search", "coverage apache activity sailings")["results"]
    assert [result["text"] for result in results] == ["Books sailings."]


def test_prompt_gets_at_most_five_pointers(project):
    for number in range(30):
        text = f"Gangway {number} is inspected. " * 30
        project.write_module(f"pier{number}", f"---\nwhen: gangway\n---\n# Pier\n\n{text}\n")
    project.run("reindex")
    lines = project.submit_prompt("when is the gangway inspected?").split("\n")
    entry_count = sum(line.startswith(ACTIVE_DIRECTORY) for line in lines)
    quotation_count = sum(line.startswith(">") for line in lines)
    assert quotation_count >= 2
    assert entry_count - quotation_count <= 5


def test_read_with_pattern_shared_by_modules_sends_the_related_one(project):
    frontmatter = '---\npaths: ["warehouse/**"]\n---\n'
    for topic in ("alerts", "billing", "caching"):
        body = "".join(f"The {topic} option {number} is unset.\n\n" for number in range(70))
        project.write_module(topic, f"{frontmatter}# {topic}\n\n{body}")
    project.write_module("style", f"{frontmatter}# Invoices\n\nAn invoice is never deleted.\n")
    project.run("reindex")
    context = use_file(project, "warehouse/invoice.sql")
    assert "never deleted" in context.split("\n")[2]
    assert len(context) < 2000
