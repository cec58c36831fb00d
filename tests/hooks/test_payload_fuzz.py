from hypothesis import given, settings
from hypothesis import strategies as st
from support.strategies import EXAMPLE_MULTIPLIER, JSON_VALUES

from claude_memory.hooks import HANDLERS, handle_payload

PAYLOAD_KEYS = [
    *("prompt", "session_id", "agent_id", "agent_type", "source", "file_path", "cwd"),
    *("tool_name", "tool_response", "transcript_path", "tool_use_id", "load_reason"),
]
TOOL_INPUT_KEYS = ["file_path", "command", "prompt", "subagent_type"]
EDGE_CASE_VALUES = [
    *("Bash", "Write", "cat CLAUDE.md", "CLAUDE.md", "compact", "Explore", "tide tables"),
    *("a\0b", "@a\0b.md tide", "\ud83d", "tide @\udc80.md", "a" * 5000, "../" * 40),
    {"file": {"startLine": -(10**30), "numLines": True}},
]
FIELD_VALUES = st.sampled_from(EDGE_CASE_VALUES) | JSON_VALUES


def test_hook_any_payload_reports_no_failure(initialized_project, monkeypatch):
    monkeypatch.setattr("sys.argv", ["claude_memory_hook"])
    monkeypatch.chdir(initialized_project.root)

    @settings(max_examples=400 * EXAMPLE_MULTIPLIER)
    @given(
        st.sampled_from(list(HANDLERS)),
        st.dictionaries(st.sampled_from(PAYLOAD_KEYS), FIELD_VALUES),
        st.dictionaries(st.sampled_from(TOOL_INPUT_KEYS), FIELD_VALUES),
    )
    def check_payload(event, fields, tool_input):
        if isinstance(fields.get("cwd"), str):
            fields["cwd"] = f"{initialized_project.root}/{fields['cwd']}"
        reply = handle_payload({"hook_event_name": event, "tool_input": tool_input, **fields})
        assert "claude_memory:" not in reply.get("systemMessage", "")

    check_payload()
