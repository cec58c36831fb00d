"""Formats generated list items that Prettier leaves unchanged and markdownlint accepts."""

import re

LINE_WIDTH = 80
# A word to which Markdown, a linter or Claude Code's `@` imports would give a meaning.
_ACTIVE_WORD = re.compile(r"[*\[\]<>\\~|@${}]|&\S|(?<![^\W_])_|_(?![^\W_])|://|www\.")
# A word that could open another block at the start of a line.
_BLOCK_MARKER = re.compile(r"[-+=#:]|\d+[.)]")


def format_link_item(label: str, target: str, description: str = "", depth: int = 0) -> str:
    """Return `- [label](target): description`, nested to `depth` and wrapped at LINE_WIDTH."""
    link = f"[{_escape_words(label)}]({target})"
    if description:
        link += ":"
    first_word, *words = f"{link} {_escape_words(description)}".split()
    indent = "  " * depth
    lines = [f"{indent}- {first_word}"]
    for word in words:
        # markdownlint accepts a longer line if it has no space past the limit, as after a link.
        column = len(lines[-1].encode("utf-16-le")) // 2 + 1
        if column + len(word.partition("](")[0]) <= LINE_WIDTH:
            lines[-1] += f" {word}"
        elif _BLOCK_MARKER.match(word):
            text, separator, rest = word.partition("](")
            lines.append(f"{indent}  `{text}`{separator}{rest}")
        else:
            lines.append(f"{indent}  {word}")
    return "\n".join(lines) + "\n"


def _escape_words(text: str) -> str:
    """Put each word of `text` that has a meaning in Markdown in a code span."""
    words = text.replace("`", "").replace("<!--", "").replace("](", "] (").split()
    return " ".join(f"`{word}`" if _ACTIVE_WORD.search(word) else word for word in words)
