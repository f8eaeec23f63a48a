"""What a report says, apart from its medium. `terminal`, `markdown` and `html` render it.

Every string here is plain text, which a renderer escapes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from markupsafe import Markup


class Tone(StrEnum):
    """The values are classes of frame.css."""

    PLAIN = ""
    GOOD = "good"
    BAD = "bad"
    WARN = "warn"


@dataclass(frozen=True)
class VerdictLine:
    text: str
    passed: bool | None = None  # None for a command that only measures


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 1
    tone: Tone = Tone.PLAIN


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]
    brief: bool = False  # a terminal may shorten them, so that the report fits its screen


@dataclass(frozen=True)
class Table:
    """Without rows, it is left out."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: int = 1  # so many columns hold words, and the others figures
    badges: Mapping[str, Tone] = field(default_factory=dict)  # for words of the second column


@dataclass(frozen=True)
class CodeBlock:
    """It keeps its lines, so that it can be copied."""

    text: str
    is_diff: bool = False


@dataclass(frozen=True)
class Fields:
    pairs: Sequence[tuple[str, str]]
    commands: Sequence[str] = ()  # the labels whose values stay on one line, to be copied
    links: Mapping[str, str] = field(default_factory=dict)  # on a page, where a label's value leads


@dataclass(frozen=True)
class Fold:
    """Detail. A terminal shows the gist in its place, unless it is verbose."""

    title: str
    blocks: Sequence["Block"]
    gist: str = ""


@dataclass(frozen=True)
class Figure:
    """A picture, which only a page shows."""

    html: Markup
    title: str = ""


Block = Heading | Paragraph | Bullets | Table | CodeBlock | Fields | Fold | Figure


@dataclass(frozen=True)
class Document:
    verdict: VerdictLine | None
    subject: str  # what was tested
    blocks: Sequence[Block]


@dataclass(frozen=True)
class EmbeddedReport:
    """A comparison as a part of the test run's page, whose header shows both verdicts."""

    verdict: str
    passed: bool
    html: Markup

    def __html__(self) -> Markup:
        return self.html
