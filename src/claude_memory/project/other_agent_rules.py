"""Lists the rule files that other coding agents read at the project root."""

from claude_memory.indexing.inventory import FileInventory

_RULE_DIRECTORIES = (
    ".cursor/rules",
    ".github/instructions",  # GitHub Copilot.
    ".windsurf/rules",
    ".clinerules",
    ".roo/rules",
    ".continue/rules",
    ".kiro/steering",
    ".amazonq/rules",
    ".augment/rules",
)
_RULE_FILES = (".github/copilot-instructions.md", ".junie/guidelines.md")


def list_other_agent_rules(inventory: FileInventory) -> list[list[str]]:
    """Return the resolved paths of the existing rule files, grouped by directory."""
    groups = [list(inventory.list_markdown_files(directory)) for directory in _RULE_DIRECTORIES]
    groups += [[path] for path in _RULE_FILES]
    return [list(filter(None, map(inventory.resolve_file, paths))) for paths in groups]
