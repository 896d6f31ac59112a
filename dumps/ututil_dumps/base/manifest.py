"""The manifest: all that judging a run needs beyond its dumps. It is written last."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import xxhash

from ututil_dumps.base.errors import InputError
from ututil_dumps.base.explanation import Step
from ututil_dumps.base.files import replacing
from ututil_dumps.base.findings import Caller, Finding, Kind
from ututil_dumps.base.json_text import decode_json, encode_json

MANIFEST_NAME = "manifest.json"
MANIFEST_FORMAT = 2  # format 1 is still read, so every field added since needs a default


class TensorFile(msgspec.Struct, frozen=True):
    """A raw `.bin` file."""

    path: str  # relative to the dump folder, so that `model/` and `data/` can move together
    dtype: str
    shape: tuple[int, ...]
    digest: str


class TensorRecord(msgspec.Struct, kw_only=True):
    name: str
    role: Literal["input", "output"]
    file: TensorFile
    expected: TensorFile | None = None  # the golden, in its own dtype
    # In GM, as the dumps spell it; None where the simulator does not tell.
    address: Annotated[int, msgspec.Meta(ge=0, le=1 << 62)] | None = None
    rule: dict[str, Any] | None = None  # how an output is compared
    prefilled: bool = False  # an output that is in place or has an InitValue need not be written in full
    ignored: bool = False  # an output that the case says not to compare


class SourceLine(msgspec.Struct, frozen=True):
    """The place in the kernel that a PC of an emulated run stands for."""

    pc: int
    file: str
    line: int
    text: str = ""
    callers: tuple[Caller, ...] = ()  # innermost first


class Reserved(msgspec.Struct, frozen=True):
    """One buffer that InitBuffer handed out."""

    space: str  # UB or L1
    position: str
    index: int  # among its core's buffers
    start: int
    size: int
    file: str
    line: int
    callers: tuple[Caller, ...] = ()


class LoneTile(msgspec.Struct, frozen=True):
    """A call of a Matmul object whose tiling leaves no room in L1 to load while it multiplies."""

    depth: int  # of k, that is loaded at a time
    file: str
    line: int
    callers: tuple[Caller, ...] = ()


class MemoryUse(msgspec.Struct, frozen=True):
    buffers: tuple[Reserved, ...] = ()  # for each memory, those of the core that fills it most
    uncached: tuple[tuple[int, int], ...] = ()  # starts and ends in GM, where SetL2CacheHint turned L2 off
    lone_tiles: tuple[LoneTile, ...] = ()


class Printed(msgspec.Struct, frozen=True):
    """What one core wrote with printf or DumpTensor."""

    core: str
    text: str


class WaivedCaller(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    line: int
    file: str | None = None  # the end of the path


class Waiver(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A finding that the case accepts. Without a line it covers every finding of its kind."""

    kind: Kind
    line: int | None = None
    file: str | None = None  # the end of the path, such as `add.h` or `op_kernel/add.h`
    reason: str = ""
    caller: int | WaivedCaller | None = None  # only where this line is among the finding's callers
    other_caller: int | WaivedCaller | None = None  # likewise, among those of its other party


class Origin(msgspec.Struct, frozen=True):
    """Where the first NaN or Inf that an output should not have arose."""

    output: str
    index: int
    step: Step


class InProgram(msgspec.Struct, kw_only=True):
    """A launch's place in the user's program, and what the program itself makes of the results."""

    launch: int  # from 1; 0 if the program launched nothing
    kernel: str = ""
    callers: tuple[Caller, ...] = ()  # the lines of host code that launched it, innermost first
    verdict: Literal["passed", "failed", "not compared"] = "not compared"
    message: str = ""
    notes: list[str] = []


class Manifest(msgspec.Struct, kw_only=True):
    format: int = MANIFEST_FORMAT
    name: str  # the full case name
    op_type: str
    mode: str
    soc: str
    simulator: Literal["emulator", "cann"]
    simulator_reason: str = ""
    block_dim: int  # blocks launched
    only_blocks: tuple[int, ...] | None = None  # those that ran, if not all did
    seed: int
    started: float = 0.0  # Unix time
    case_file: str | None = None
    tensors: list[TensorRecord] = []
    error: str | None = None  # why the run could not be completed: a compile error, a golden that raised
    refusal: str | None = None  # the operator itself (its tiling function or OpDef) rejected the call
    refusal_code: int | None = None
    refused_by: str | None = None  # "tiling" or "OpDef"
    expect_refusal: bool = False
    expected_code: int | None = None
    expected_message: str | None = None  # a part of the refusal's text
    expect_failure: bool = False  # msopst's `expect: failed`, which a refusal or a wrong result satisfies
    own_verdict: list[str] | None = (
        None  # why the operator's own comparison fails the outputs; [] if it passes
    )
    findings: list[Finding] = []
    waivers: list[Waiver] = []
    strict: bool = False  # warnings fail the run
    printed: list[Printed] = []
    tiling: dict[str, Any] = {}  # field values, for the report
    tiling_key: int | None = None
    sources: list[SourceLine] = []
    memory_use: MemoryUse = MemoryUse()
    replay: dict[str, Any] | None = None  # lets the emulator run this launch again
    traced_until: int | None = None  # the tick after which the instruction logs were too large to go on
    origins: list[Origin] = []
    program: InProgram | None = None
    files: dict[str, int] = {}  # size of every dump file, by name


def digest(data: Any) -> str:
    """The hash of a tensor's bytes, given as any contiguous buffer."""
    return xxhash.xxh3_128_hexdigest(data)


def write_manifest(dump_dir: Path, manifest: Manifest) -> None:
    """List the dump files as they stand, and put the manifest in place in one step."""
    manifest.files = {path.name: path.stat().st_size for path in sorted(dump_dir.glob("*.dump*"))}
    with replacing(dump_dir / MANIFEST_NAME) as aside:
        aside.write_bytes(encode_json(manifest, indent=2))


class _Version(msgspec.Struct):
    format: int


def read_manifest(dump_dir: Path) -> Manifest | None:
    path = dump_dir / MANIFEST_NAME
    try:
        text = path.read_text(encoding="utf-8-sig")
        version = decode_json(text, _Version).format
        if version > MANIFEST_FORMAT:
            raise InputError(f"{path}: format {version} was written by a newer ututil; upgrade to read it")
        return decode_json(text, Manifest)
    except FileNotFoundError:
        return None
    except (OSError, UnicodeError, msgspec.DecodeError) as error:
        raise InputError(f"{path}: not a readable manifest: {error}") from None
