"""A graph as data, with its operations and types by name. native/recorder/ writes it."""

import functools
import math

import msgspec
from msgspec import Struct

from crosslane.formats.blocks import FLOAT_TYPES
from crosslane.ops.arrays import Sizes
from crosslane.support.files import digest

INTEGER_TYPES = "i8", "i16", "i32", "i64"
VIEWS = "NONE", "VIEW", "RESHAPE", "PERMUTE", "TRANSPOSE"
# These write to some of their sources, though their result is no view of those.
_WRITTEN_SOURCES = {"OPT_STEP_ADAMW": (2, 3)}
# These only move values, or convert them by a rule.
_COPIES = {
    *("CONCAT", "CONT", "CPY", "DIAG", "DUP", "FILL", "GET_ROWS", "IM2COL", "IM2COL_3D", "PAD"),
    *("PAD_REFLECT_1D", "REPEAT", "ROLL", "SET", "SET_ROWS", "TRI", "WIN_PART", "WIN_UNPART"),
}
_PRODUCTS_IN_AN_ELEMENT = 8  # a vector's multiplications take about as long as one other step
_WORK_BUFFER = 30_000  # the runner checks a convolution's 16 MiB


class Node(Struct, frozen=True):
    op: str  # NONE for an input
    family: str  # UNARY or GLU, for a member of those
    type: str
    shape: Sizes
    strides: Sizes  # in bytes
    sources: tuple[int, ...]  # earlier nodes, and -1 for none
    parameters: tuple[int, ...]  # ggml's words of 32 bits, without the zeros at the end
    view_of: int  # the node that owns its memory, or -1 if it does itself
    offset: int
    is_output: bool

    @property
    def computes(self) -> bool:
        return self.op not in VIEWS

    @property
    def elements(self) -> int:
        return math.prod(self.shape)

    @property
    def is_quantized(self) -> bool:
        return self.type not in (*FLOAT_TYPES, *INTEGER_TYPES)


class Content(Struct, frozen=True):
    """What a test put into an input: random values of a range, apart from the kept ones."""

    low: float
    high: float
    is_whole: bool
    kept: tuple[tuple[int, int, str], ...]  # from, to, and the value


class Variation(Struct, frozen=True):
    """Another way to run a graph, which must not change its results."""

    threads: int = 1
    guard: str = "end"
    path: str = ""  # "plain" is without fusion; "in-place" has the result over an input
    strides: str = ""  # "gapped" or "huge"
    input: int = 0  # the one that those are about, from 1
    dimension: int = 0


class Graph(Struct, frozen=True, dict=True):
    test: int  # by which the recorder knows it; -1 if any values will do for its inputs
    label: str  # as the tree prints it
    nodes: tuple[Node, ...] = ()  # none if building it aborts
    gaps: tuple[tuple[int, int], ...] = ()  # the nodes and dimensions in which ggml takes one
    contents: dict[int, Content] | None = None  # by node, once they are recorded
    variations: tuple[Variation, ...] = ()
    # The name and key of the graph that the same test builds in another revision.
    stands_for: tuple[str, str] = ("", "")
    may_be_illegal: bool = False  # since no test of this tree builds just this

    @functools.cached_property
    def key(self) -> str:
        return self.stands_for[1] or digest(msgspec.json.encode(self.nodes))[:8]

    @functools.cached_property
    def digest(self) -> str:
        """Of all that its calls are made from."""
        return digest(msgspec.json.encode((self.nodes, self.contents, self.may_be_illegal)))

    @functools.cached_property
    def steps(self) -> list[Node]:
        return [node for node in self.nodes if node.computes]

    @functools.cached_property
    def operations(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(node.op.lower() for node in self.steps))

    @property
    def name(self) -> str:
        return self.stands_for[0] or "_".join(self.operations[:4])

    @functools.cached_property
    def inputs(self) -> list[int]:
        return [at for at, node in enumerate(self.nodes) if node.op == "NONE" and node.view_of < 0]

    @property
    def first(self) -> Node:
        """The tensor whose type and size stand in the ids of its cases."""
        inputs = [self.nodes[at] for at in self.inputs]
        sources = [self.nodes[self.owner(at)] for at in self.steps[0].sources[:1] if at >= 0]
        return next(iter([*(one for one in inputs if one.is_quantized), *sources]), self.nodes[-1])

    def owner(self, at: int) -> int:
        return at if self.nodes[at].view_of < 0 else self.nodes[at].view_of

    def sources_of(self, node: Node) -> list[Node]:
        return [self.nodes[at] for at in node.sources if at >= 0]

    @functools.cached_property
    def results(self) -> list[int]:
        """The nodes whose memory is compared: what no step reads, and inputs that are written."""
        found: set[int] = set()
        for at, node in enumerate(self.nodes):
            if node.computes:
                read = {self.owner(source) for source in node.sources if source >= 0}
                found -= {one for one in read - {*self.inputs} if not self.nodes[one].is_output}
                written = (node.sources[slot] for slot in _WRITTEN_SOURCES.get(node.op, ()))
                found |= set(map(self.owner, (at, *written)))
        return sorted(found)

    @property
    def overwritten(self) -> set[int]:
        """The places of those among its inputs."""
        return {number for number, at in enumerate(self.inputs) if at in self.results}

    @functools.cached_property
    def is_exact(self) -> bool:
        """Whether every CPU must give the same bits."""
        types = {node.type for node in self.nodes if node.type not in INTEGER_TYPES}
        converts_blocks = len(types) > 1 and any(node.is_quantized for node in self.nodes)
        return not converts_blocks and all(node.op in _COPIES for node in self.steps)

    @functools.cached_property
    def work(self) -> int:
        """The elements of its tensors, and an eighth of its multiplications."""
        products = sum(map(self._multiplications, self.steps)) // _PRODUCTS_IN_AN_ELEMENT
        buffers = sum(_WORK_BUFFER for node in self.steps if node.op in ("CONV_2D", "CONV_3D"))
        return sum(node.elements for node in self.nodes if node.view_of < 0) + products + buffers

    def _multiplications(self, node: Node) -> int:
        sources = self.sources_of(node)
        if node.op in ("MUL_MAT", "MUL_MAT_ID"):
            return node.elements * sources[0].shape[0]
        if node.op == "OUT_PROD":
            return node.elements * sources[0].shape[1]
        if node.op == "FLASH_ATTN_EXT":  # a tile has 64 queries, and a score takes an exp
            return 4 * (sources[0].elements + node.elements) * sources[1].shape[1]
        if node.op.startswith("CONV_"):
            return node.elements * math.prod(sources[0].shape[:3])
        return 0
