import pytest
from support.client import start_claude_session


@pytest.mark.slow
def test_client_without_manifest_receives_resume_once_per_compaction(uninitialized_home, repo):
    repo.run("init", "--user")
    repo.run("private", "init")
    repo.run("private", "resume", "save", "Lamp order", "--next", "Ask the chandler for a quote")
    prompts = [
        "how do I sort a list?",
        "where were we",
        "where were we",
        "/compact",
        "Where were we?",
    ]
    with start_claude_session(repo.root) as session:
        turns = [session.submit_prompt(prompt) for prompt in prompts]
    assert [turns[index].text.count("Ask the chandler") for index in (0, 1, 2, 4)] == [0, 1, 0, 1]
    assert "private-memory" in turns[0].text
    assert [turn.hook_errors for turn in turns] == [[]] * 5
    assert [path.name for path in repo.root.iterdir()] == [".git"]
