"""The page as one HTML text. Data enters it gzipped and in base64, so it can never be markup."""

import gzip
import shlex
from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from html import escape
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template

import msgspec

from hillclimb.sdk import HillclimbError, printable
from hillclimb_web.data import page_data
from hillclimb_web.runs import Runs
from hillclimb_web.texts import Texts

# Joined into one module, so that they share a scope. Only the last one starts anything.
SCRIPTS = """dom format data address plot progress overlay tree
    status tables panels diff code inspector main"""
PACK_BYTES = 400_000  # of texts that the page unpacks together, in a few milliseconds
MISFITS = 10  # packs that find no room before the file counts as full: one may just be huge

_STATIC = files(__package__) / "static"


def live() -> str:
    """The page without data, which it then asks its server for."""
    return _html("", "", connect="'self'")


def report(runs: Runs, max_bytes: int) -> tuple[str, bool]:
    """The page with its data, and whether every text found room within `max_bytes`."""
    texts = Texts()
    data = page_data(runs, texts)
    plain = "\n\n".join(f"{run['name']}\n{run['description']}" for run in data["runs"])
    start, end = _html(_block("data", encode(data)), plain, connect="'none'").rsplit("</main>", 1)
    room = 0.98 * max_bytes - len(start.encode()) - len(end.encode())  # the rest is for the index
    packs: list[str] = []
    where: dict[int, int] = {}
    misfits = 0
    for batch in _batches(texts, texts.by_interest(runs.readers)):
        pack = _block(f"pack-{len(packs)}", encode(batch))
        if len(pack) <= room:
            room -= len(pack)
            where |= dict.fromkeys(batch, len(packs))
            packs.append(pack)
        elif (misfits := misfits + 1) == MISFITS:
            break
    index = {
        "packs": [where.get(number) for number in range(len(texts))],
        # A report may be mailed, so it says where the runs are only if it must refer to them.
        "folders": {run.name: _shell_word(run.reader.run_dir) for run in runs if misfits},
    }
    return "".join([start, "</main>", _block("index", encode(index)), *packs, end]), not misfits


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


def _shell_word(folder: Path) -> str:
    """The path as a shell takes it from any folder, without the user's name."""
    home = Path.home()
    if home in folder.parents:
        return printable(f"~/{shlex.quote(str(folder.relative_to(home)))}")
    return printable(shlex.quote(str(folder)))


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
