"""Which files are memory: nested files, other agents' rules, copies and fixtures."""

import pytest

from claude_memory.project.project import Project

RULE = "# Cache\n\nEntries expire after `cache_ttl` seconds.\n"
MONOLITH = "# Foundry\n\n" + "".join(
    f"## Adapter {n}\n\nThe `adapter{n}_loader` parses `adapters/{n}.toml` at startup.\n\n"
    for n in range(60)
)


def get_sources(repo):
    return Project(repo.root).scan_files().sources


def get_routed_paths(repo, prompt):
    answer = repo.run_json("route", "--prompt", prompt)
    return {passage["path"] for passage in answer["required_reads"]}


def search_paths(repo, query):
    """Return the files, other than archives, with a passage that contains `query`."""
    index = Project(repo.root).refresh_index()
    return {
        file.path
        for file in index.list_files()
        if file.authority != "archive"
        and any(query in passage.text for passage in index.get_file_passages(file.path))
    }


def get_read_context(repo, path):
    tool_input = {"file_path": str(repo.write(path, ""))}
    return repo.get_hook_context("PostToolUse", tool_name="Read", tool_input=tool_input)


@pytest.mark.parametrize(("claude_text", "is_delivered"), [("@AGENTS.md\n", False), ("", True)])
def test_read_hook_nested_agents_file_is_delivered_unless_imported(
    initialized_project, claude_text, is_delivered
):
    initialized_project.write("packages/cache/CLAUDE.md", claude_text)
    initialized_project.write("packages/cache/AGENTS.md", RULE)
    initialized_project.run("reindex")
    context = get_read_context(initialized_project, "packages/cache/store.ts")
    assert ("cache_ttl" in context) == is_delivered


def test_route_file_imported_by_two_packages_applies_to_both(repo):
    repo.write("docs/cache.md", RULE)
    for package in ("api", "web"):
        repo.write(f"{package}/CLAUDE.md", "@../docs/cache.md\n")
    source = get_sources(repo)["docs/cache.md"]
    assert source.client_path_patterns == source.path_hints == ("/api/", "/web/")


def test_search_import_of_ignored_nested_file_is_personal(initialized_project):
    initialized_project.write("api/CLAUDE.md", "@notes.md\n")
    initialized_project.write("api/notes.md", RULE)
    initialized_project.run("reindex")  # The index keeps listing the untracked file from now on.
    assert "api/notes.md" in initialized_project.run("search", "cache_ttl").stdout
    initialized_project.write(".gitignore", "/api/CLAUDE.md\n")
    assert "api/notes.md" not in initialized_project.run("search", "cache_ttl", expect=None).stdout


def test_status_claude_file_added_above_repository_disables_fallback(repo):
    repo.write("AGENTS.md", RULE)
    repo.run("init")
    assert [file["path"] for file in repo.run_json("status")["at_start"]] == ["AGENTS.md"]
    repo.write("../CLAUDE.md", "# Workspace\n")
    assert repo.run_json("status")["at_start"] == []
    assert "AGENTS.md" in repo.get_hook_context("SessionStart", source="startup")


@pytest.mark.parametrize(
    ("path", "frontmatter"),
    [
        (".github/instructions/go.instructions.md", 'applyTo: "**/*.go"'),
        (".kiro/steering/go.md", 'inclusion: fileMatch\nfileMatchPattern: "**/*.go"'),
        (".windsurf/rules/go.md", "trigger: glob\nglobs: *.go"),
        (".clinerules/go.md", 'paths: ["**/*.go"]'),
        (".continue/rules/go.md", 'globs: "**/*.go"'),
    ],
)
def test_route_other_agent_rule_applies_to_matching_files(repo, path, frontmatter):
    repo.write(path, f"---\n{frontmatter}\n---\n{RULE}")
    assert get_routed_paths(repo, "edit locks/gate.go") == {path}
    assert get_routed_paths(repo, "edit locks/gate.py") == set()


@pytest.mark.parametrize(
    "path", [".github/copilot-instructions.md", ".junie/guidelines.md", ".roo/rules/cache.md"]
)
def test_route_unscoped_other_agent_rule_is_selected_by_text(repo, path):
    repo.write(path, RULE)
    assert get_routed_paths(repo, "when do cache entries expire? check cache_ttl") == {path}


@pytest.mark.parametrize(
    "frontmatter",
    ["globs: *.ts", "globs: src/**", "globs: ./src/**", "globs: web/src/**", "alwaysApply: true"],
)
def test_route_nested_cursor_rule_applies_only_to_its_directory(repo, frontmatter):
    path = "web/.cursor/rules/expiry.mdc"
    repo.write(path, f"---\n{frontmatter}\n---\n{RULE}")
    repo.commit()
    assert get_routed_paths(repo, "edit web/src/store.ts") == {path}
    answer = repo.run_json("route", "--prompt", "edit src/store.ts and api/src/store.ts")
    assert (answer["required_reads"], answer["mandatory"]) == ([], [])


@pytest.mark.parametrize(
    ("directory", "is_memory"),
    [
        ("testdata", False),
        ("tests/fixtures/sample", False),
        ("src/__fixtures__/app", False),
        ("e2e/test-fixtures/app", False),
        ("web/node_modules/left-pad", False),
        ("vendor/github.com/pkg", False),
        ("third_party/zlib", False),
        ("tests", True),
        ("src/vendor-portal", True),
        ("packages/fixtures-loader", True),
    ],
)
def test_collect_sources_fixture_and_vendored_instructions_are_omitted(repo, directory, is_memory):
    paths = {f"{directory}/{name}" for name in ("CLAUDE.md", "AGENTS.md", ".cursor/rules/a.mdc")}
    for path in paths:
        repo.write(path, f"Rules of {path}.\n")
    assert get_sources(repo).keys() == (paths if is_memory else set())


def test_collect_sources_fixture_named_in_manifest_is_scoped_memory(initialized_project):
    path = "src/vendor/CLAUDE.md"
    initialized_project.write(path, RULE)
    initialized_project.update_manifest(modules=[{"id": "vendors", "path": path}])
    source = get_sources(initialized_project)[path]
    assert source.path_hints == source.client_path_patterns == ("/src/vendor/",)


@pytest.mark.parametrize(
    "copy_text",
    [
        MONOLITH,
        "\ufeff" + MONOLITH.replace("\n", "\r\n"),
        MONOLITH.replace("# Foundry", "# Agents"),
    ],
    ids=["exact", "BOM and CRLF", "own title"],
)
def test_copy_of_root_file_is_not_mandatory_or_indexed_after_rollover(repo, copy_text):
    copy_paths = ("AGENTS.md", ".github/copilot-instructions.md")
    repo.write("CLAUDE.md", MONOLITH)
    for path in copy_paths:
        repo.write(path, copy_text)
    repo.run("init")
    assert Project(repo.root).read_manifest().mandatory == []
    assert search_paths(repo, "adapter42_loader") == {"CLAUDE.md"}
    repo.update_manifest(mandatory=["AGENTS.md"])  # As earlier versions of `init` wrote it.
    repo.run("rollover", "--apply")
    [path] = search_paths(repo, "adapter42_loader")
    assert path not in copy_paths
    assert repo.run_json("route", "--prompt", "hello")["mandatory"] == ["CLAUDE.md"]


def test_partial_copy_has_only_its_unique_text_indexed(repo):
    repo.write("CLAUDE.md", MONOLITH)
    repo.write("AGENTS.md", MONOLITH + RULE)
    repo.run("init")
    repo.update_manifest(mandatory=["AGENTS.md"])
    assert search_paths(repo, "adapter42_loader") == {"CLAUDE.md"}
    assert search_paths(repo, "cache_ttl") == {"AGENTS.md"}
    assert repo.run_json("route", "--prompt", "hello")["mandatory"] == ["CLAUDE.md"]


def test_copy_rewritten_with_other_text_is_indexed_again(repo):
    repo.write("CLAUDE.md", MONOLITH)
    repo.write("AGENTS.md", MONOLITH)
    repo.run("init")
    repo.write("AGENTS.md", RULE)
    assert search_paths(repo, "cache_ttl") == {"AGENTS.md"}


@pytest.mark.parametrize(
    ("original_path", "copy_path"),
    [("api/CLAUDE.md", "api/AGENTS.md"), (".claude/rules/cache.md", ".cursor/rules/cache.mdc")],
)
def test_collect_sources_copy_of_nested_file_or_rule_is_omitted(repo, original_path, copy_path):
    repo.write(original_path, RULE)
    repo.write(copy_path, f"---\nglobs: api/**\n---\n{RULE}")
    assert list(get_sources(repo)) == [original_path]


def test_collect_sources_copy_of_personal_root_file_is_kept(repo):
    repo.write(".gitignore", "CLAUDE.md\n")
    repo.write("CLAUDE.md", RULE)
    repo.write("AGENTS.md", RULE)
    assert not get_sources(repo)["AGENTS.md"].is_personal


def test_collect_sources_copy_with_manifest_entry_is_kept(initialized_project):
    initialized_project.write("AGENTS.md", initialized_project.read("CLAUDE.md"))
    assert "AGENTS.md" not in get_sources(initialized_project)
    initialized_project.update_manifest(modules=[{"id": "agents", "path": "AGENTS.md"}])
    assert "AGENTS.md" in get_sources(initialized_project)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_status_comments_and_frontmatter_are_not_counted_as_loaded(repo, newline):
    loaded_text = "# Notes\n\nRun it <!-- inline -->.\n\n```\n<!-- code -->\n```\n"
    text = f"---\nowner: ops\n---\n{loaded_text}<!--\n" + "A maintainer remark.\n" * 100 + "-->\n"
    path = repo.write("CLAUDE.md", text.replace("\n", newline))
    report = repo.run_json("status")
    [file] = report["at_start"]
    expected_bytes = len(loaded_text.replace("\n", newline))
    assert report["at_start_bytes"] == file["loaded_bytes"] == expected_bytes
    assert report["at_start_tokens"] == round(expected_bytes / 4)
    assert file["bytes"] == path.stat().st_size
