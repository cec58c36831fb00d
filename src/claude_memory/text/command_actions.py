"""The kinds of action that commands perform, and the words that name them. On the prompt path."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from claude_memory.text.shell import SimpleCommand

# A space marks a word boundary.
ACTION_WORDS = {
    "commit": (" commit ", " commits ", " committing ", "提交", "コミット", "커밋"),
    "push": (" push ", " pushing ", "推送", "プッシュ"),
    "pull request": (
        " pr ", " prs ", " pull request", " merge request", "拉取请求", "プルリク",
    ),
    "merge": (" merge ", " merging ", "合并", "マージ"),
    "release": (
        " release ", " releases ", " releasing ", " publish ", " publishing ", " versioning ",
        "发布", "發布", "リリース",
    ),
    "deploy": (" deploy ", " deploying ", " deployment ", " deploys ", "部署", "デプロイ", "배포"),
    "issue": (" issue creation ", " creating issues ", " filing issues ", " github issue"),
    "branch": (" branch ", " branches ", " branching ", "分支", "ブランチ"),
    "test": (" test ", " tests ", " testing ", "测试", "測試", "テスト", "테스트"),
    "build": (" build ", " building ", " compile ", " compilation ", "构建", "编译", "ビルド"),
    "lint": (" lint ", " linting ", " linter ", " linters ", " typecheck ", " formatter "),
    "dependency": (" dependency ", " dependencies ", " package manager ", "依赖", "依存"),
}  # fmt: skip
IRREVERSIBLE_ACTIONS = {"commit", "push", "pull request", "merge", "release", "deploy", "issue"}
# A typical command for each action, for writing and looking up explicit triggers.
TYPICAL_COMMANDS = {
    "commit": "git commit",
    "push": "git push",
    "pull request": "gh pr create",
    "merge": "gh pr merge",
    "release": "gh release create",
    "issue": "gh issue create",
    "branch": "git switch -c",
}

_ACTIONS_BY_COMMAND = {
    "git commit": "commit", "git push": "push", "gh pr create": "pull request",
    "gh pr ready": "pull request", "glab mr create": "pull request", "gh pr merge": "merge",
    "glab mr merge": "merge", "gh release create": "release", "twine upload": "release",
    "gem push": "release", "docker push": "deploy", "terraform apply": "deploy",
    "kubectl apply": "deploy", "helm upgrade": "deploy", "helm install": "deploy",
    "pulumi up": "deploy", "gh issue create": "issue", "git worktree add": "branch",
    "go get": "dependency", "go mod": "dependency", "go vet": "lint",
}  # fmt: skip
_ACTIONS_BY_PROGRAM = {
    "test": {"pytest", "jest", "vitest", "rspec", "phpunit", "tox", "nox", "ctest", "unittest"},
    "lint": {"ruff", "eslint", "mypy", "biome", "prettier", "golangci-lint", "pre-commit", "tsc"},
    "build": {"cmake", "ninja"},
}
_ACTIONS_BY_TASK_NAME = {
    "test": "test", "tests": "test", "nextest": "test", "e2e": "test", "lint": "lint",
    "clippy": "lint", "fmt": "lint", "format": "lint", "typecheck": "lint", "check": "lint",
    "build": "build", "compile": "build", "publish": "release", "release": "release",
    "deploy": "deploy",
}  # fmt: skip
_PACKAGE_MANAGERS = {
    "npm", "pnpm", "yarn", "bun", "uv", "pip", "poetry", "cargo", "bundle", "composer", "dotnet",
}  # fmt: skip
_TASK_RUNNERS = {
    *_PACKAGE_MANAGERS, "make", "just", "task", "mise", "go", "bazel", "gradle", "gradlew", "mvn",
    "swift", "zig", "mix", "rake", "deno", "turbo", "nx", "docker", "playwright", "cdk", "fly",
    "vercel", "netlify", "wrangler", "firebase", "serverless", "goreleaser", "changeset",
}  # fmt: skip
# They publish text or discard work, so they are held too, but only for rules that name them.
_OTHER_IRREVERSIBLE_COMMANDS = {
    "gh pr review", "gh pr comment", "gh pr edit", "gh pr close", "gh issue comment",
    "gh issue close", "git rebase", "git reset", "git clean",
}  # fmt: skip
_PREVIEW_OPTIONS = {"--help", "-h", "--dry-run"}
_NEXT_ACTIONS = {
    "git status": ("commit",), "git diff": ("commit",), "git add": ("commit", "push"),
    "git commit": ("push",), "git push": ("pull request",), "gh pr checks": ("merge",),
}  # fmt: skip


def list_command_prefixes(command: SimpleCommand) -> list[str]:
    """Return the names of `command`, longest first: "gh pr create", "gh pr" and "gh"."""
    words = command.words
    return [" ".join(words[:count]) for count in range(len(words), 0, -1)]


def get_action(command: SimpleCommand) -> str | None:
    """Return the key of ACTION_WORDS that `command` performs, if any."""
    if not _PREVIEW_OPTIONS.isdisjoint(command.arguments):
        return None
    for prefix in list_command_prefixes(command):
        if prefix in _ACTIONS_BY_COMMAND:
            return _ACTIONS_BY_COMMAND[prefix]
    program, *subcommands = command.words
    if program == "git":
        return _get_git_action(subcommands[:1], command.arguments)
    for action, programs in _ACTIONS_BY_PROGRAM.items():
        if program in programs:
            return action
    if program in _PACKAGE_MANAGERS and subcommands[:1] in (["add"], ["install"], ["update"]):
        return "dependency"
    if program in _TASK_RUNNERS and subcommands:
        return _get_task_action(subcommands[0])
    if program.endswith(".sh"):
        return _get_task_action(program.removesuffix(".sh"))
    return None


def is_irreversible(command: SimpleCommand) -> bool:
    """Return whether the effect of `command` is hard to take back."""
    if not _PREVIEW_OPTIONS.isdisjoint(command.arguments):
        return False
    if get_action(command) in IRREVERSIBLE_ACTIONS:
        return True
    return not _OTHER_IRREVERSIBLE_COMMANDS.isdisjoint(list_command_prefixes(command))


def get_next_actions(command: SimpleCommand) -> tuple[str, ...]:
    """Return the irreversible actions that usually follow `command`."""
    for prefix in list_command_prefixes(command):
        if prefix in _NEXT_ACTIONS:
            return _NEXT_ACTIONS[prefix]
    return ()


def find_named_actions(words: list[str]) -> list[str]:
    """Return the actions that `words` of a heading or a prompt name."""
    text = f" {' '.join(word.strip('.') for word in words).lower()} "
    return [action for action, names in ACTION_WORDS.items() if any(name in text for name in names)]


def _get_git_action(subcommand: list[str], arguments: list[str]) -> str | None:
    if subcommand in (["checkout"], ["switch"]) and {"-b", "-B", "-c"}.intersection(arguments[1:]):
        return "branch"
    if subcommand == ["tag"]:
        options = arguments[arguments.index("tag") + 1 :] if "tag" in arguments else []
        is_listing = {"-l", "--list", "--contains", "--points-at", "--sort"}.intersection(options)
        if not is_listing and any(not option.startswith("-") for option in options):
            return "release"
    return None


def _get_task_action(task_name: str) -> str | None:
    for part in task_name.replace(":", " ").replace("-", " ").replace("_", " ").split():
        if part in _ACTIONS_BY_TASK_NAME:
            return _ACTIONS_BY_TASK_NAME[part]
    return None
