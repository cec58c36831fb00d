import pytest

from claude_memory.project_log.classifier import classify_entry
from claude_memory.project_log.similarity import is_duplicate, is_likely_contradiction

EXAMPLES_BY_BLOCK = {
    "Pinned": [
        "Fares must be whole cents", "We cannot change the API", "The kiosk can’t go offline",
        "Deployed builds must be signed", "The horn must be fixed to the mast",
        "Never edit a timetable", "We should never log card numbers", "票价必须是整数",
        "It MUST ship in May", "Ensure that fares are whole cents", "Two approvals required",
        "Required: a signed tag", "Code review is mandatory", "Force pushes are forbidden",
        "Pending orders must be kept", "Make sure the ramp is up", "Required fields must be set",
    ],
    "Decisions": [
        "We decided to use SQLite", "Chose Postgres because it cannot lose writes",
        "We decided not to paint it", "Decided that we need to drop XML",
        "Confirmed approach: one queue per port", "We established a naming convention",
    ],
    "TODO": [
        "Need to test the horn", "We should paint the ramp", "It should be deployed on Friday",
        "Need to fix the bug where users cannot pay", "Not fixed yet, need to retry",
        "Fix the kiosk timer", "Fix: the horn sticks", "Please fix the bug where users cannot pay",
        "We plan to paint the ramp", "Pending: the harbour's approval", "The review is pending",
        "Fix deployed builds that crash", "Need to ensure that the horn works",
    ],
    "Done": [
        "Fixed the kiosk timer", "The timer is fixed", "Deployed to staging", "已修复登录问题",
        "Fixed the bug where users cannot pay", "Fixed the crash when there is no tide",
        "Completed the migration", "Implemented refunds", "The fix was deployed", "Fix deployed",
        "Fix for the timer is merged", "Added the required header", "Implemented a suggestion",
        "Fixed login to ensure a retry", "The suggested fix was deployed",
    ],
    "Notes": [
        "Maybe we must use SQLite", "Probably fixed", "We decided on SQLite, I think",
        "The timer is not fixed", "We haven't deployed it", "Never deployed to staging",
        "Is the timer fixed?", "did we get it deployed", "Should we paint it?", "Fixed? No.",
        "It will be deployed on Friday", "Once deployed, the cache warms up", "Fixed nothing",
        "The columns are fixed-width", "It uses a fixed seed", "We haven't decided",
        "We don't need to paint it", "I cannot reproduce it", "The mustard is in the galley",
        'The error says "cannot connect"', "可能需要重写", "尚未修复了", "Tried but never fixed it",
        "I suggest that we should paint it", "Perhaps fix the timer", "A token is not required",
        "Review is no longer mandatory", "The upgrade required a restart", "The fix is in timer.py",
        "The pending queue is in Redis", "It is an established pattern", "We won't fix it",
    ],
}  # fmt: skip


@pytest.mark.parametrize("block", EXAMPLES_BY_BLOCK)
def test_classify_entry_with_cue_returns_its_block(block):
    texts = EXAMPLES_BY_BLOCK[block]
    assert {text: classify_entry(text) for text in texts} == dict.fromkeys(texts, block)


@pytest.mark.parametrize(
    ("first", "second", "expect_duplicate", "expect_contradiction"),
    [
        ("Fares must be whole cents", "fares must be  whole cents.", True, False),
        ("We need to test the horn", "Should test horn", True, False),
        ("Café must open", "Cafe\u0301 must open", True, False),
        ("Fares must be whole cents", "Fares must not be whole cents", False, True),
        ("Fares must be whole cents", "Fares can't be whole cents", False, True),
        ("Use SQLite.", "We chose Postgres", False, True),
        ("Use SQLite.", "We decided not to use SQLite", False, True),
        ("Timeout must be 30 seconds", "Timeout must be 60 seconds", False, True),
        ("Fares must be in cents", "Fares must be in euros", False, True),
        ("Chose SQLite for storage", "Chose React for the kiosk screens", False, False),
        ("Fares must be whole cents", "Tickets must not be reprinted", False, False),
        ("Fares must be whole cents", "Fares must be whole cents in refunds", False, False),
        ("Depth must be < 5", "Depth must be > 5", False, False),
        ("Paint pier A", "Paint pier", False, False),
        ("Port to C++", "Port to C#", False, False),
        ("Depth must be != 0", "Depth must be = 0", False, False),
        ("Never commit *.env", "Never commit .env", False, False),
        ("Never delete ../build", "Never delete /build", False, False),
        ("Never run git branch -d", "Never run git branch -D", False, False),
        ("Must set `Path`", "Must set `PATH`", False, False),
        ("Must pass -a to it", "Must pass - to it", False, False),
        ("Must start with `!`", "Must start with `*`", False, False),
        ("Depth must be 2 * n", "Depth must be 2 n", False, False),
        ("**Never** commit `.env`, ever.", "never commit .env ever!", True, False),
    ],
)
def test_similarity_of_entry_pair_is_symmetric(
    first, second, expect_duplicate, expect_contradiction
):
    for pair in ((first, second), (second, first)):
        assert is_duplicate(*pair) == expect_duplicate
        assert is_likely_contradiction(*pair) == expect_contradiction
