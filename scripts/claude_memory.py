#!/usr/bin/env python3
"""Run the `claude_memory` command from this checkout, without installing it."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent


def main() -> None:
    if importlib.util.find_spec("pyromark") and importlib.util.find_spec("kingfisher_sdk"):
        # This file has the package's name, so its directory must leave the import path.
        sys.path[0] = str(CHECKOUT / "src")
        inherited = filter(None, [os.environ.get("PYTHONPATH")])
        os.environ["PYTHONPATH"] = os.pathsep.join([sys.path[0], *inherited])
        importlib.import_module("claude_memory.cli").main()
    elif uv := shutil.which("uv"):
        command = [uv, "run", "--quiet", "--no-dev", "--project", str(CHECKOUT), "claude_memory"]
        sys.exit(subprocess.call([*command, *sys.argv[1:]]))
    else:
        sys.exit(
            f'Dependencies are missing. Install uv, or run: python3.14 -m pip install "{CHECKOUT}"'
        )


if __name__ == "__main__":
    main()
