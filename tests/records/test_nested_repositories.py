import pytest
from support.repo import Repo

QUESTION, ANSWER = "how long are tide tables cached?", "Tide tables are cached for six hours."
NESTED_PATH = "vendor/charts"
WRITE_COMMANDS = [
    ("record", "--title", "Codec", "--summary", "The codec table has 512 entries."),
    ("add", "codec", "--text", "The codec table has 512 entries."),
    ("log", "add", "The codec table has 512 entries."),
]


@pytest.fixture
def submodule(initialized_project, tmp_path):
    upstream = Repo.create(tmp_path / "charts")
    upstream.write("src/codec.c", "int main;\n")
    upstream.commit()
    initialized_project.git(
        "-c", "protocol.file.allow=always", "submodule", "add", upstream.root, NESTED_PATH
    )
    return Repo(initialized_project.root / NESTED_PATH)


@pytest.mark.parametrize("command", WRITE_COMMANDS, ids=lambda command: command[0])
def test_write_in_submodule_goes_to_superproject(initialized_project, submodule, command):
    before = initialized_project.take_snapshot()
    submodule.run(*command, cwd="src")
    assert submodule.git("status", "--porcelain", "--ignored") == ""
    assert ANSWER in initialized_project.submit_prompt(QUESTION, cwd=NESTED_PATH)
    assert "512 entries" in submodule.run("search", "codec table").stdout
    submodule.run("undo")
    assert initialized_project.take_snapshot() == before


def test_init_in_submodule_creates_its_own_memory(submodule):
    submodule.run("init", "--no-hooks")
    path = submodule.run_json(*WRITE_COMMANDS[0])["path"]
    assert "512 entries" in submodule.read(path)


@pytest.mark.parametrize("command", [*WRITE_COMMANDS, ("log", "init")])
def test_write_in_nested_clone_fails_and_creates_nothing(initialized_project, command):
    clone = Repo.create(initialized_project.root / NESTED_PATH)
    assert str(initialized_project.root) in clone.run(*command, expect=1).stderr
    assert clone.git("status", "--porcelain", "--ignored") == ""
