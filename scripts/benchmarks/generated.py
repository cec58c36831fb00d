"""Seeded projects of any size, made of text that nothing was tuned on."""

import random
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

FREQUENCY_TABLE_PATH = Path(__file__).parents[2] / "src/claude_memory/text/word_frequency.tsv"
ACTIVE_DIRECTORY = ".claude/memory/active"
SOURCE_FILE = "src/part0/unit7.py"


@dataclass(frozen=True)
class ProjectSize:
    memory_bytes: int
    modules: int
    archive_bytes: int = 0
    source_files: int = 100
    notes: int = 50


PROJECT_SIZES = {
    "50 KB": ProjectSize(50_000, 5),
    "1 MB": ProjectSize(1_000_000, 40, notes=500),
    "10 MB": ProjectSize(10_000_000, 400, notes=5000),
    "2,000 files": ProjectSize(2_000_000, 2000),
    "12 MiB archive": ProjectSize(50_000, 5, archive_bytes=12 * 2**20),
    "100,000 sources": ProjectSize(50_000, 5, source_files=100_000),
}


class TextGenerator:
    """Samples English words by frequency, and adds generated identifiers and paths."""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        rows = (line.split("\t") for line in FREQUENCY_TABLE_PATH.read_text("utf-8").splitlines())
        frequencies = {word: 10 ** (int(zipf) / 10) for _, zipf, _, word in rows if word.isalpha()}
        self._words, self._cumulative_frequencies = (
            list(frequencies),
            list(accumulate(frequencies.values())),
        )
        self._topic_words = [
            word for word, frequency in frequencies.items() if 1e3 < frequency < 3e4
        ]
        self.questions: list[str] = []  # Each is about a section that was written.

    def generate_sentence(self, length: int, topic: list[str] | None = None) -> str:
        words = self._random.choices(
            self._words, cum_weights=self._cumulative_frequencies, k=length
        )
        if topic:
            for index in self._random.sample(range(length), length // 4):
                words[index] = self._random.choice(topic)
        return " ".join(words).capitalize() + "."

    def generate_section(self, title: str = "") -> str:
        topic = self._random.sample(self._topic_words, 6)
        name, path = "_".join(topic[:2]), f"src/part0/unit{self._random.randrange(100)}.py"
        self.questions.append(f"why does the {topic[0]} {topic[1]} fail after a {topic[2]} change?")
        items = (self.generate_sentence(self._random.randint(10, 40), topic) for _ in range(4))
        paragraph = self.generate_sentence(40, topic)
        return (
            f"\n## {title}{' '.join(topic[:3]).capitalize()}\n\n{paragraph} "
            f"See `{name}` in `{path}`.\n\n" + "".join(f"- {item}\n" for item in items)
        )

    def generate_document(self, byte_count: int, *, dated: bool = False) -> bytes:
        sections = [f"# {self.generate_sentence(3)[:-1]}\n"]
        while byte_count > 0:
            sections.append(self.generate_section("2024-03-04 " if dated else ""))
            byte_count -= len(sections[-1])
        return "".join(sections).encode()

    def generate_project(self, project_size: ProjectSize) -> dict[str, bytes]:
        files = {
            f"src/part{number // 100}/unit{number % 100}.py": b""
            for number in range(project_size.source_files)
        }
        files["CLAUDE.md"] = self.generate_document(4000)
        if project_size.archive_bytes:
            archive = self.generate_document(project_size.archive_bytes - 2000, dated=True)
            files[".claude/memory/archive/2024-03-04-notes.md"] = archive
        self.questions.clear()
        for number in range(project_size.modules):
            files[f"{ACTIVE_DIRECTORY}/topic-{number}.md"] = self.generate_document(
                project_size.memory_bytes // project_size.modules
            )
        self._random.shuffle(self.questions)
        return files

    def generate_auto_memory(self, count: int) -> dict[str, bytes]:
        """Generate `count` notes of 1 KB. Per 20, one is an orphan and one has a long entry."""
        files, index = {}, []
        for number in range(count):
            topic = self._random.sample(self._topic_words, 12)
            files[f"note-{number}.md"] = (
                f"---\nname: note-{number}\ndescription: {self.generate_sentence(10, topic)}\n"
                f"metadata:\n  type: feedback\n---\n\n{self.generate_sentence(110, topic)} "
                f"See [[note-{number // 2}]].\n\n**Why:** {self.generate_sentence(20, topic)}\n"
                f"**How to apply:** {self.generate_sentence(20, topic)}\n"
            ).encode()
            if number % 20:
                summary = self.generate_sentence(30 if number % 20 == 1 else 8, topic)
                index.append(f"- [Note {number}](note-{number}.md) — {summary}\n")
        return files | {"MEMORY.md": "".join(index).encode()}
