"""A temporary auto-memory directory, audited in the test process."""

from pathlib import Path

from claude_memory.auto_memory.audit import Audit
from claude_memory.auto_memory.target import find_target
from claude_memory.claude_code.auto_memory_directory import AutoMemoryLocation
from claude_memory.project.project import Project
from support.repo import Repo


def format_note(name, body, note_type="reference", description=None):
    description = description or f"About {name}"
    return f"---\nname: {name}\ndescription: {description}\ntype: {note_type}\n---\n\n{body}\n"


class Notes(Repo):
    def __init__(self, project_root, directory=None):
        super().__init__(directory or AutoMemoryLocation(str(project_root)).directory)
        self.root.mkdir(parents=True, exist_ok=True)
        self.project = Project(Path(project_root))

    def add_note(self, name, body, note_type="reference", description=None):
        """Write the note `name` and its index entry."""
        self.write(f"{name}.md", format_note(name, body, note_type, description))
        self.append_to_index(f"- [{name}]({name}.md) — a summary")

    def append_to_index(self, *lines):
        with open(self.root / "MEMORY.md", "ab") as file:
            file.write("".join(f"{line}\n" for line in lines).encode())

    def run_audit(self, focus=None):
        return Audit(find_target(self.project, self.root), focus)

    def list_findings(self, focus=None):
        """Return the rule and the path of each finding."""
        return [(finding.rule, finding.path) for finding in self.run_audit(focus).findings]

    def apply_fixes(self, focus=None):
        return self.run_audit(focus).apply_fixes(self.project)

    def read_markdown_files(self):
        """Return the bytes of the index and the notes, without backups."""
        return {name: data for name, data in self.take_snapshot().items() if name.endswith(".md")}
