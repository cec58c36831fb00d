"""The environment variables that confine the product to a temporary home directory."""

import os
import sys
from pathlib import Path

AGENT_PREFIXES = ("CLAUDE", "ANTHROPIC", "CODEX", "OPENAI", "COPILOT", "CURSOR", "GEMINI")


def isolate_environment(monkeypatch, home, rule_cache_directory):
    home.mkdir(exist_ok=True)
    for name in list(os.environ):
        if name.startswith(("GIT_", "XDG_", *AGENT_PREFIXES)):
            monkeypatch.delenv(name)
    # Without cached bytecode, every process would compile the package again.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    variables = {
        "HOME": home,
        "USERPROFILE": home,
        "CLAUDE_CONFIG_DIR": home / ".claude",
        "XDG_CACHE_HOME": home / ".cache",
        "HF_HOME": home / ".cache" / "huggingface",
        "KF_RULE_CACHE_DIR": rule_cache_directory,
        # Only our own environment and the system's: never another `claude` on this machine.
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}",
        "GIT_CONFIG_NOSYSTEM": 1,
        "GIT_AUTHOR_NAME": "test",
        "GIT_AUTHOR_EMAIL": "test@example.invalid",
        "GIT_COMMITTER_NAME": "test",
        "GIT_COMMITTER_EMAIL": "test@example.invalid",
        # Tests of these two switch them back on.
        "CLAUDE_MEMORY_BACKGROUND": 0,
        "CLAUDE_MEMORY_MEANING": 0,
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    assert Path.home() == home
