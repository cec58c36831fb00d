"""Runs every command, MCP tool and API function on one project, and collects the outputs."""

import asyncio
import inspect
import json
import os
import shlex
from pathlib import Path

from mcp import Client, StdioServerParameters

import claude_memory
from support.golden import mask_value, normalize_schema
from support.repo import ACTIVE_DIRECTORY, Repo
from support.sample_project import build_instructions

QUESTION = "how long are tide tables cached?"
API_FIELDS = {
    "Answer": ("mandatory", "authority_order", "root", "silence", "problems"),
    "Outline": ("root", "problems"),
    "OutlineEntry": ("path", "start", "end", "depth", "heading", "description"),
    "Passage": ("path", "start", "end", "heading", "text", "authority", "is_history"),
    "Recorded": ("path", "line", "notes"),
    "Finding": ("rule", "severity", "path", "line", "message", "subject"),
}


class Scenario:
    def __init__(self, base):
        self.base = base
        self.repo = Repo.create(base / "project")
        self.outputs = {}

    def add_output(self, name, value, masked_keys=()):
        assert name not in self.outputs
        self.outputs[name] = mask_value(value, self.base, masked_keys)

    def run_command(self, command, arguments="", *, case="", exit_code=0, masked_keys=()):
        output = self.repo.run_json(*command.split(), *shlex.split(arguments), expect=exit_code)
        name = command.replace(" ", "_") + (f".{case}" if case else "")
        self.add_output(name, output, masked_keys)
        return output

    def collect_outputs(self):
        self.run_project_commands()
        self.run_read_commands()
        self.call_python_api()
        asyncio.run(self.call_mcp_tools())
        self.run_mirror_commands()
        self.run_log_commands()
        self.run_private_commands()
        self.run_audit_commands()
        self.run_rollover_commands()
        self.run_command("uninstall")
        self.run_command("check", "--unknown", case="usage_error", exit_code=2)
        self.run_command("retire", "absent", case="failure", exit_code=1)
        self.outputs["schema"] = normalize_schema(self.repo.run_json("schema"))
        return self.outputs

    def run_project_commands(self):
        repo, run = self.repo, self.run_command
        repo.write("CLAUDE.md", "# Ferry planner\n\n- Never edit a published timetable.\n")
        repo.write_module("tides", "# Tides\n\nTide tables are cached for six hours.\n")
        run("init")
        self.add_output("file.manifest", json.loads(repo.read(".claude/memory/manifest.json")))
        run("record", "--title Horn --summary 'The foghorn is loud.' --tags horn --evidence 'PR 1'")
        run("add", "signals --text 'Flags are raised at dawn.' --keywords flag --paths 'src/**'")
        journal_path = max(repo.root.glob(".claude/.runtime/state-*/undo/*/journal.json"))
        journal = json.loads(journal_path.read_bytes())
        journal["changes"] = [
            [path, *map(get_type_name, crcs)] for path, *crcs in journal["changes"]
        ]
        journal["modes"] = {path: get_type_name(mode) for path, mode in journal["modes"].items()}
        file_names = sorted(path.name for path in journal_path.parent.iterdir())
        self.add_output("file.journal", {"journal": journal, "files": file_names})
        run("promote", "Horn --to signals")
        run("retire", "signals")
        run("restore", "signals")
        run("undo")
        repo.write_module("fares", "# Fares\n\nFares are in cents. See [prices](absent.md).\n")

    def run_read_commands(self):
        run = self.run_command
        run("reindex")
        self.add_output("file.index", json.loads(self.repo.read(".claude/memory/index.json")))
        run("outline")
        run("route", f"'{QUESTION}'")
        run("route", f"'{QUESTION}' --explain", case="explain")
        run("route", "'ok go ahead'", case="no_match")
        run("search", "'tide tables' --explain")
        run("check", "--strict", exit_code=1)
        self.repo.submit_prompt(QUESTION)
        run("stats")
        run("status", masked_keys=("state", "lines"))

    def call_python_api(self):
        project = self.repo.root
        answer = claude_memory.route(QUESTION, project=project)
        outline = claude_memory.outline(project=project)
        instances = {
            "Answer": answer,
            "Outline": outline,
            "OutlineEntry": outline.entries[0],
            "Passage": claude_memory.search("tide tables", project=project)[0],
            "Recorded": claude_memory.record("Ramp", "The ramp is steep.", project=project),
            "Finding": claude_memory.check(project=project)[0],
        }
        output = {"exports": sorted(claude_memory.__all__)}
        for name, instance in instances.items():
            output[name] = {field: getattr(instance, field) for field in API_FIELDS[name]}
            if name != "Recorded":
                output[f"{name}.as_json"] = instance.as_json()
        output["Answer"]["passages"] = [passage.path for passage in answer.passages]
        output["Answer.as_text"] = "cached for six hours" in answer.as_text()
        output["Recorded"]["changes"] = len(instances["Recorded"].changes)
        output["ClaudeMemoryError"] = issubclass(claude_memory.ClaudeMemoryError, Exception)
        for name in ("outline", "route", "search", "record", "check"):
            parameters = inspect.signature(getattr(claude_memory, name)).parameters.values()
            output[name] = [
                f"{parameter.kind.name} {parameter.replace(annotation=parameter.empty)}"
                for parameter in parameters
            ]
        self.add_output("python_api", output)

    async def call_mcp_tools(self):
        arguments = ["mcp", "--project", str(self.repo.root)]
        server = StdioServerParameters(
            command="claude_memory", args=arguments, env=dict(os.environ)
        )
        async with Client(server) as client:
            self.outputs["mcp.tools"] = {
                tool.name: {
                    "input_schema": normalize_schema(tool.input_schema),
                    "annotations": tool.annotations.model_dump(by_alias=True, exclude_none=True),
                }
                for tool in (await client.list_tools()).tools
            }
            result = await client.call_tool("status", {})
            self.add_output("mcp.status", json.loads(result.content[0].text))

    def run_mirror_commands(self):
        mirror = self.base / "mirror"
        target = f"--target {shlex.quote(str(mirror))}"
        self.run_command("check-drive", target, case="unavailable", exit_code=4)
        mirror.mkdir()
        self.repo.commit()
        self.run_command("sync-drive", target, case="preview")
        self.run_command("sync-drive", f"{target} --apply")
        receipt = json.loads((mirror / ".claude-memory-sync-receipt.json").read_bytes())
        self.add_output("file.mirror_receipt", receipt)
        (mirror / "CLAUDE.md").write_text("# Edited\n")
        self.run_command("check-drive", target, exit_code=1)

    def run_log_commands(self):
        run = self.run_command
        run("log init")
        run("log add", "'Need to test the horn' --priority P0")
        run("log add", "'Paint the gangway' --kind todo", case="todo")
        run("log add", "'Fares must be whole cents' --kind pinned", case="pinned")
        run("log add", "'We decided to use SQLite' --kind decision", case="decision")
        run("log done", "1 --evidence 'PR 12'")
        run("log recap")
        run("log archive", "--days 0")

    def run_private_commands(self):
        run = self.run_command
        summary = "The owl ferry trial starts from Skerryvore pier in May"
        run("private init")
        run("private add", f"project 'night boat' '{summary}' --alias 'owl ferry'")
        run("private pause", "'night boat'")
        run("private archive", "'night boat'")
        run("private reactivate", "'night boat'")
        run("private list")
        run("private show", "'night boat'")
        run("private route", "'any news on the owl ferry?'")
        run("private resume save", "Lamps --objective 'Order six' --next 'Ask for the quote'")
        run("private resume list")
        run("private resume finish", "Lamps")
        draft = self.repo.write("draft.txt", f"{summary}\n")
        run("private scan", "draft.txt", exit_code=1)
        draft.unlink()
        with (Path.home() / ".claude/memory/ALIASES.md").open("a") as file:
            file.write("| ghost ship | projects/active/absent.md |\n")
        run("private check", exit_code=1)
        run("private check", "--fix", case="fix")

    def run_audit_commands(self):
        notes = Repo(self.repo.run_json("audit")["folder"])
        notes.write("MEMORY.md", "- [Absent](absent.md) — a dead link\n")
        notes.write(
            "buoys.md", "---\nname: buoys\ndescription: Buoys\ntype: reference\n---\n\nRed.\n"
        )
        self.run_command("audit", exit_code=None)
        self.run_command("audit", "--apply --yes", case="apply", exit_code=None)

    def run_rollover_commands(self):
        repo, run = self.repo, self.run_command
        repo.write("CLAUDE.md", build_instructions())
        repo.write("README.md", "See [berths](CLAUDE.md#berths).\n")
        repo.write(".prettierrc", "{}\n")
        run("rollover", "--show", case="preview", masked_keys=("text", "lines"))
        run("rollover", "--apply", masked_keys=("lines",))
        sections = (f"## Pier {n}\n\n" + f"Pier {n} is long. " * 1200 + "\n\n" for n in range(4))
        repo.write_module("piers", "# Piers\n\n" + "".join(sections))
        run("split", f"{ACTIVE_DIRECTORY}/piers.md")
        manifest = json.loads(repo.read(".claude/memory/manifest.json"))
        self.add_output("file.manifest_after_rollover", manifest)


def get_type_name(value):
    return type(value).__name__
