"""Write the plugin's hooks.json and the example settings, after a change to hook_commands.py."""

import json
import sys
from pathlib import Path

# Otherwise scripts/claude_memory.py would shadow the package.
sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "src"))

from claude_memory.install.hook_commands import CLAUDE_CODE, build_plugin_hooks
from claude_memory.install.plugin_files import PLUGIN_DIRECTORY

settings = {
    "hooks": {event: [CLAUDE_CODE.build_matcher_group(event)] for event in CLAUDE_CODE.hooks}
}
for path, content in (
    (PLUGIN_DIRECTORY / "hooks/hooks.json", build_plugin_hooks()),
    (Path(__file__).parent.parent / ".claude/settings.example.json", settings),
):
    path.write_bytes(json.dumps(content, indent=2).encode() + b"\n")
