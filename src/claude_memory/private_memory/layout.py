"""The initial files and directories of the home, and the private-memory skill."""

from pathlib import Path

from claude_memory.install.plugin_files import plan_plugin_files
from claude_memory.install.user_store import open_user_engine
from claude_memory.private_memory import home
from claude_memory.private_memory.pointers import ALIAS_TABLE_HEADER, HEADING_BY_PROJECT_STATE
from claude_memory.transaction.plan import Change, Plan

SKILL_DIRECTORY = "skills/private-memory"
_DIRECTORIES = [
    *home.DIRECTORY_BY_KIND.values(),
    *(f"projects/{state}" for state in home.PROJECT_STATES),
]


def plan_layout(plan: Plan) -> None:
    """Add the missing initial files to `plan`, and reject directories that leave the home."""
    for path, lines in _build_initial_files().items():
        if plan.read_file(path) is None:
            plan.write_file(path, "".join(f"{line}\n" for line in lines).encode())
    for directory in _DIRECTORIES:
        plan.read_file(f"{directory}/.keep")  # Raises if the directory is an external symlink.


def create_directories(root: Path) -> None:
    """Create the standard directories in `root`. A `Plan` cannot describe an empty directory."""
    for directory in _DIRECTORIES:
        (root / directory).mkdir(mode=0o700, exist_ok=True)


def install_skill() -> list[Change]:
    """Install the skill in the user's config directory, where it applies to every project."""
    engine = open_user_engine()
    with engine.hold_lock():
        plan = Plan(engine.root, "private init")
        # The skills directory may be a symlink into a dotfiles repository.
        plan.allow_external_symlink(f"{SKILL_DIRECTORY}/SKILL.md")
        plan_plugin_files(plan, ".", [SKILL_DIRECTORY])
        return engine.apply_plan(plan)


def _build_initial_files() -> dict[str, list[str]]:
    """Map the path of each initial file to its lines."""
    index_lines = ["# Private memory"]
    files = {
        home.INDEX_FILE: index_lines,
        home.ALIASES_FILE: ["# Aliases", "", *ALIAS_TABLE_HEADER],
        home.RESUME_FILE: ["# Unfinished work"],
    }
    for heading in HEADING_BY_PROJECT_STATE.values():
        index_lines += ["", f"## {heading}"]
    index_lines += ["", "## Preferences"]
    for category in home.PREFERENCE_CATEGORIES:
        path = f"preferences/{category}.md"
        files[path] = [f"# {category.title()} preferences"]
        index_lines.append(f"- [{category.title()}]({path})")
    index_lines += ["", "## Resumes", f"- [Unfinished work]({home.RESUME_FILE})"]
    index_lines += ["", "## Maintenance", "Last cleaned: never"]
    return files
