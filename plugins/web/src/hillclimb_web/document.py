"""The page as one HTML text. Data enters it gzipped and in base64, so it can never be markup."""

import gzip
from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from html import escape
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template

import msgspec

from hillclimb.errors import HillclimbError
from hillclimb_web.runs import Runs
from hillclimb_web.texts import Texts

# Joined into one module, so that they share a scope. Only the last one starts anything.
SCRIPTS = "dom data plot progress overlay tree tables panels diff inspector main"
PACK_BYTES = 400_000  # of texts that the page unpacks together, in a few milliseconds
MISFITS = 10  # packs that find no room before the file counts as full: one may just be huge

_STATIC = files(__package__) / "static"


def live() -> str:
    """The page without data, which it then asks its server for."""
    return _html("", "", connect="'self'")


def report(runs: Runs, max_bytes: int) -> tuple[str, bool]:
    """The page with its data, and whether every text found room within `max_bytes`."""
    data = runs.data()
    plain = "\n\n".join(f"{run['name']}\n{run['description']}" for run in data["runs"])
    start, end = _html(_block("data", encode(data)), plain, connect="'none'").rsplit("</main>", 1)
    room = 0.98 * max_bytes - len(start.encode()) - len(end.encode())  # the rest is for `where`
    packs: list[str] = []
    where: dict[int, int] = {}
    misfits = 0
    for texts in _batches(runs.texts, runs.texts.by_interest(runs.readers)):
        pack = _block(f"pack-{len(packs)}", encode(texts))
        if len(pack) <= room:
            room -= len(pack)
            where |= dict.fromkeys(texts, len(packs))
            packs.append(pack)
        elif (misfits := misfits + 1) == MISFITS:
            break
    index = _block("where", encode([where.get(number) for number in range(len(runs.texts))]))
    return "".join([start, "</main>", index, *packs, end]), not misfits


def encode(value: object) -> bytes:
    return msgspec.json.encode(value)


def _batches(texts: Texts, numbers: Iterator[int]) -> Iterator[dict[int, msgspec.Raw]]:
    seen: set[int] = set()
    batch: dict[int, msgspec.Raw] = {}
    size = 0
    for number in numbers:
        if number not in seen:
            seen.add(number)
            text = encode(texts.read(number))
            if batch and size + len(text) > PACK_BYTES:
                yield batch
                batch, size = {}, 0
            batch[number] = msgspec.Raw(text)
            size += len(text)
    yield batch


def _block(name: str, content: bytes) -> str:
    packed = b64encode(gzip.compress(content, compresslevel=4, mtime=0)).decode()
    return f'<script type="application/gzip" id="{name}">{packed}</script>\n'


def _html(blocks: str, plain: str, connect: str) -> str:
    script = "\n".join((_STATIC / f"{name}.js").read_text("utf-8") for name in SCRIPTS.split())
    plotly = _plotly()
    hashes = (b64encode(sha256(text).digest()).decode() for text in (script.encode(), plotly))
    return Template((_STATIC / "page.html").read_text("utf-8")).substitute(
        allowed=" ".join(f"'sha256-{digest}'" for digest in hashes),
        connect=connect,
        style=(_STATIC / "page.css").read_text("utf-8"),
        plain=escape(plain),
        blocks=_block("plotly", plotly) + blocks,
        script=script,
    )


def _plotly() -> bytes:
    """plotly.js from the Python package, which is not imported."""
    package = find_spec("plotly")
    if package is None or package.origin is None:
        raise HillclimbError("The page needs the package plotly. Run: pip install plotly")
    return (Path(package.origin).parent / "package_data" / "plotly.min.js").read_bytes()
