import pytest
from support.client import extract_request_texts, start_claude_session

CONSTRAINT = "Refunds must go back to the same card"


@pytest.mark.slow
def test_pinned_entry_after_compaction_is_restored_in_real_client(initialized_project):
    initialized_project.run("log", "init")
    initialized_project.run("log", "add", "We decided on amber tickets")
    call = ("Agent", {"subagent_type": "MemoryCog", "description": "Log", "prompt": "Record it"})
    with start_claude_session(initialized_project.root, tool_calls={"log that": call}) as session:
        first = session.submit_prompt("hello")
        initialized_project.run("log", "add", CONSTRAINT)
        before = session.submit_prompt("ok")
        session.submit_prompt("/compact")
        after = session.submit_prompt("ok")
        recap = session.submit_prompt("/recap")
        archive = session.submit_prompt("/archive")
        session.submit_prompt("log that")
    assert "Call the MemoryCog subagent" in first.text
    assert CONSTRAINT not in first.text + before.text
    assert "\n".join(extract_request_texts(after.requests[0])).count(CONSTRAINT) == 1
    assert "Decisions\n- " in recap.text and "amber tickets" in recap.text
    assert "Nothing to archive" in archive.text
    [subagent_request, *_] = [
        r for r in session.api.requests if "You are MemoryCog" in str(r.get("system"))
    ]
    assert [tool["name"] for tool in subagent_request["tools"]] == ["Bash"]
    assert after.hook_errors == []
