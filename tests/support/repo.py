"""A temporary project, driven through real processes."""

import json
import os
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.forked_cli import TIMEOUT_SECONDS, run_forked

CHECKOUT = Path(__file__).resolve().parents[2]
ACTIVE_DIRECTORY = ".claude/memory/active"


class Repo:
    def __init__(self, root):
        self.root = Path(root)

    @classmethod
    def create(cls, root):
        root.mkdir(parents=True)
        repo = cls(root)
        repo.git("init", "-q", "-b", "main")
        return repo

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def write_module(self, name, content):
        return self.write(f"{ACTIVE_DIRECTORY}/{name}.md", content)

    def update_manifest(self, **fields):
        """Set top-level fields of the manifest."""
        [path] = [
            *self.root.glob(".claude/memory/manifest.json"),
            *self.root.glob(".memory/manifest.json"),
        ]
        path.write_text(json.dumps(json.loads(path.read_bytes()) | fields, indent=2) + "\n")

    def take_snapshot(self):
        """Return the content of every file, except git's files and generated ones."""
        return {
            path.relative_to(self.root).as_posix(): path.read_bytes()
            for path in self.root.rglob("*")
            if path.is_file() and not {".git", ".runtime", "index.json"} & set(path.parts)
        }

    def git(self, *args, check=True):
        command = ["git", *map(str, args)]
        result = subprocess.run(command, cwd=self.root, capture_output=True, encoding="utf-8")
        assert not check or result.returncode == 0, result.stderr
        return result.stdout

    def commit(self, message="work"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)

    def run(self, *args, stdin="", cwd=".", env=None, expect=0):
        """Run `claude_memory`, and check its exit status unless `expect` is None."""
        argv = ["claude_memory", *map(str, args)]
        if env is None and hasattr(os, "fork"):
            result = run_forked(argv, self.root / cwd, stdin)
        else:  # `env` can affect the interpreter's start.
            result = subprocess.run(
                argv,
                cwd=self.root / cwd,
                env=os.environ | (env or {}),
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                timeout=TIMEOUT_SECONDS,
            )
        assert expect in (None, result.returncode), result.stdout + result.stderr
        return result

    def run_concurrently(self, commands):
        """Run all of `commands` at the same time, each in its own process."""
        commands = list(commands)
        with ThreadPoolExecutor(len(commands)) as pool:
            list(pool.map(lambda args: self.run(*args), commands))

    def run_json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)

    def run_raw_hook(self, stdin, *, command="claude_memory_hook", cwd=".", env=None):
        """Return the hook's reply to `stdin`. A hook must exit 0 with an empty stderr."""
        result = subprocess.run(
            ["/bin/sh", "-c", command],
            cwd=self.root / cwd,
            env=os.environ | {"CLAUDE_PROJECT_DIR": str(self.root)} | (env or {}),
            input=stdin,
            capture_output=True,
            timeout=60,
        )
        assert (result.returncode, result.stderr) == (0, b"")
        return json.loads(result.stdout) if result.stdout else {}

    def get_hook_reply(self, event, *, session=None, cwd=".", env=None, **fields):
        """Return the reply to `event`, in a new session unless `session` is given."""
        payload = {
            "session_id": session or str(uuid.uuid4()),
            "cwd": str((self.root / cwd).resolve()),
            "hook_event_name": event,
            **fields,
        }
        return self.run_raw_hook(json.dumps(payload, ensure_ascii=False).encode(), cwd=cwd, env=env)

    def get_hook_context(self, event, **options):
        """Return the text that the hook adds to the model's context."""
        return get_context(self.get_hook_reply(event, **options))

    def submit_prompt(self, prompt, **options):
        return self.get_hook_context("UserPromptSubmit", prompt=prompt, **options)


def get_context(reply):
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")
