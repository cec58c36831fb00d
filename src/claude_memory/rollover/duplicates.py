"""Find sections of the root file that a rule or module already holds, as after a `restore`."""

from claude_memory.rollover.context import RolloverContext
from claude_memory.rollover.relink import LinkRewriter
from claude_memory.rollover.sections import Section, TitleKeys


class DuplicateFinder:
    def __init__(self, context: RolloverContext) -> None:
        self._context = context
        self._rewriter = LinkRewriter()
        self._texts: dict[TitleKeys, dict[str, str]] = {}
        root_keys = {section.title_keys for section in context.root.sections}
        for path, source in context.sources.items():
            for section in source.sections:
                keys = section.title_keys
                if source is not context.root and keys in root_keys:
                    texts = self._texts.setdefault(keys, {})
                    texts[path] = texts.get(path, "\n") + self._normalize_section(section)

    def find_copy(self, section: Section) -> str | None:
        """Return the file that has the lines of `section` under the same titles, if any."""
        for path, text in self._texts.get(section.title_keys, {}).items():
            if section.document.name != path and "\n" + self._normalize_section(section) in text:
                return path
        return None

    def _normalize_section(self, section: Section) -> str:
        lines = (
            self._rewriter.normalize_line(section.document, number, self._context.sources)
            for number in range(section.start, section.end + 1)
        )
        return "".join(f"{line}\n" for line in lines if line.strip())
