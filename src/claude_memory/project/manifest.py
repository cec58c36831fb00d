"""The manifest: a project's committed settings."""

from pathlib import PureWindowsPath
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from claude_memory.core.errors import UnreadableError, format_suggestion
from claude_memory.markdown.conflicts import find_conflict_marker_lines
from claude_memory.markdown.document import Document
from claude_memory.transaction.findings import Finding, Severity
from claude_memory.transaction.json_editor import JsonEditor

VERSION = 1
KIB = 1024
MAX_REPORTED_ERRORS = 5
Authority = Literal[
    "constitution", "governance", "canonical", "readme", "root", "active", "archive"
]
AUTHORITIES: tuple[Authority, ...] = get_args(Authority)
type _Location = tuple[str | int, ...]  # The keys and indexes that lead to a JSON value.


def _validate_project_path(path: str) -> str:
    """Return `path` with forward slashes, or raise `ValueError` if it leaves the project."""
    parsed = PureWindowsPath(path)  # It parses both kinds of slash, and drive letters.
    is_outside = bool(parsed.anchor) or ".." in parsed.parts or path.startswith("~")
    if is_outside or not parsed.parts or "\0" in path:
        raise ValueError("must be a path inside the project, relative to its root")
    return parsed.as_posix()


ProjectPath = Annotated[str, AfterValidator(_validate_project_path)]


class _Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class Module(_Model):
    """Refines how some files are routed, or brings in files that are not indexed by default."""

    id: str = Field(min_length=1)
    path: ProjectPath
    """A file, a directory or a glob, relative to the project root."""
    description: str = ""
    authority: Authority | None = None
    """Resolves conflicts and ties. The default depends on the file's name and directory."""
    priority: int = Field(default=0, ge=-1_000_000, le=1_000_000)
    """Breaks ties within one authority; the higher value wins."""
    load_mode: Literal["always", "routed", "search_only"] = "routed"
    keywords: list[str] = []
    """A prompt that contains every word of one keyword selects the module."""
    path_hints: list[str] = []
    """A matching file selects the module. The syntax is that of .gitignore, plus braces."""
    sha256: str | None = Field(default=None, pattern="^[0-9a-f]{64}$")
    """Makes the module immutable: `check` fails if its bytes change."""
    git_blob: str | None = Field(default=None, pattern="^[0-9a-f]{40}$")
    archived_from: ProjectPath | None = None


class Limit(_Model):
    """A file exceeds a level if it exceeds either its byte count or its line count."""

    warning_bytes: int = Field(gt=0)
    hard_bytes: int = Field(gt=0)
    warning_lines: int | None = Field(default=None, gt=0)
    hard_lines: int | None = Field(default=None, gt=0)


class Limits(_Model):
    root: Limit = Limit(
        warning_bytes=16 * KIB, hard_bytes=20 * KIB, warning_lines=150, hard_lines=180
    )
    index: Limit = Limit(
        warning_bytes=18 * KIB, hard_bytes=24 * KIB, warning_lines=180, hard_lines=200
    )
    module: Limit = Limit(
        warning_bytes=48 * KIB, hard_bytes=64 * KIB, warning_lines=400, hard_lines=500
    )
    archive: Limit = Limit(warning_bytes=8 * KIB * KIB, hard_bytes=12 * KIB * KIB)
    inbox_records: int = Field(default=5, ge=0)
    """How many records the root file keeps. With 0, all go to the monthly file."""

    @model_validator(mode="before")
    @classmethod
    def _merge_default_limits(cls, data: Any) -> Any:
        """Complete each partial limit in `data` with its default values."""
        if not isinstance(data, dict):
            return data
        merged = dict(data)
        for name, field in cls.model_fields.items():
            if isinstance(field.default, Limit) and isinstance(data.get(name), dict):
                merged[name] = field.default.model_dump() | data[name]
        return merged


class Meaning(_Model):
    """Semantic matching, in addition to lexical matching."""

    enabled: bool = True
    model: str = Field(default="Xenova/all-MiniLM-L6-v2", pattern=r"^\w[\w.-]*/\w[\w.-]*$")
    """A Hugging Face repository with a sentence embedding model in ONNX form."""


class MirrorSettings(_Model):
    paths: list[str] = []
    """Approved targets for `sync-drive`; the first that exists is used. `~` and globs work."""


class RouteTest(_Model):
    """A request that `check` routes. Modules are named by id or by path."""

    prompt: str = ""
    files: list[ProjectPath] = []
    """Files that the agent reads or writes, relative to the project root."""
    commands: list[str] = []
    """Shell commands that the agent is about to run."""
    selects: list[str] = []
    avoids: list[str] = []

    @model_validator(mode="after")
    def _validate_request(self) -> Self:
        if not self.model_fields_set & {"prompt", "files", "commands"}:
            raise ValueError('requires at least one of "prompt", "files" and "commands"')
        return self


class AcceptedFinding(_Model):
    """A known finding that does not fail `check`."""

    rule: str
    path: ProjectPath | None = None
    """Matches only this file. If omitted, the finding stays accepted when its text moves."""
    subject: str | None = None
    """Matches only this `subject` from `check --json`. For a secret it is a fingerprint."""
    reason: str = ""


class Manifest(_Model):
    """Settings for claude_memory. Only `version` is required."""

    json_schema: str | None = Field(default=None, alias="$schema")
    version: Literal[1]
    hooks: bool = True
    """Whether `check` expects hooks. `init --no-hooks` sets it to false."""
    hold_commands: bool = True
    """Whether a hard-to-reverse command is denied once, so that its rules arrive before it runs."""
    notices: bool = True
    """Whether the user sees one line that names the sections delivered with a prompt."""
    index_file: ProjectPath = "CLAUDE_MEMORY.md"
    authority_order: list[Authority] = list(AUTHORITIES)
    """Highest first. Omitted authorities follow in their default order."""
    mandatory: list[ProjectPath] = []
    """Files named to the agent in every conversation, whatever the prompt."""
    modules: list[Module] = []
    bootstraps: list[ProjectPath] = []
    """Files that `rollover` has given a bootstrap block, which `check` then expects to find."""
    limits: Limits = Limits()
    meaning: Meaning = Meaning()
    mirror: MirrorSettings = MirrorSettings()
    route_tests: list[RouteTest] = []
    stale_references: Severity = "hint"
    """The severity of the `check` rules for stale paths, tasks, triggers, imports and anchors."""
    accepted: list[AcceptedFinding] = []

    def accepts(self, finding: Finding) -> bool:
        """Return whether an entry of `accepted` matches the rule, path and subject of `finding`."""
        return any(
            accepted.rule == finding.rule
            and accepted.path in (None, finding.path)
            and accepted.subject in (None, finding.subject)
            for accepted in self.accepted
        )


def build_manifest_schema() -> dict[str, Any]:
    schema = Manifest.model_json_schema()
    del schema["$defs"]["Limit"]["required"]  # `Limits` supplies omitted values.
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def parse_manifest(data: bytes, path: str) -> Manifest:
    """Parse and validate `data`. An `UnreadableError` names `path`, the line and the field."""
    conflict_lines = find_conflict_marker_lines(Document(data, path))
    if conflict_lines:
        problem = "has a merge conflict; keep the entries of both sides"
        raise UnreadableError(path, problem, conflict_lines[0])
    editor = JsonEditor(data, path)
    content = editor.value
    version = content.get("version")
    if isinstance(version, int) and version > VERSION:
        raise UnreadableError(path, f"is version {version}; upgrade claude_memory")
    try:
        return Manifest.model_validate(content)
    except ValidationError as error:
        errors = error.errors()[:MAX_REPORTED_ERRORS]
        line = editor.build_error(_get_existing_prefix(content, errors[0]["loc"]), "").line
        raise UnreadableError(path, "; ".join(map(_format_error, errors)), line) from None


def _get_existing_prefix(value: Any, location: _Location) -> list[str | int]:
    """Return the longest prefix of `location` in `value`: a missing field maps to its parent."""
    try:
        return [location[0], *_get_existing_prefix(value[location[0]], location[1:])]
    except LookupError, TypeError:
        return []


def _format_error(error: Any) -> str:
    """Format one entry of `ValidationError.errors()`, with a suggestion for a misspelling."""
    location = error["loc"]
    if error["type"] == "extra_forbidden":
        suggestion = format_suggestion(location[-1], _list_field_names(location[:-1]))
        return f"{_format_location(location)}: unknown field{suggestion}"
    message = error["msg"].removeprefix("Value error, ")
    if error["type"] == "literal_error" and isinstance(error["input"], str):
        allowed_values = error["ctx"]["expected"].split("'")[1::2]
        message += format_suggestion(error["input"], allowed_values)
    return f"{_format_location(location)}: {message}"


def _format_location(location: _Location) -> str:
    """Return `location` in the form `modules[0].path`."""
    parts = [f"[{key}]" if isinstance(key, int) else f".{key}" for key in location]
    return "".join(parts).removeprefix(".")


def _list_field_names(location: _Location) -> list[str]:
    """Return the JSON keys of the model at `location`."""
    model: Any = Manifest
    for key in location:
        model = get_args(model)[0] if isinstance(key, int) else model.model_fields[key].annotation
    return [field.alias or name for name, field in model.model_fields.items()]
