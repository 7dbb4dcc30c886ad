"""Pack the streams by the table of priorities that run.py wrote."""

import json
import math
import os
import random
import sys
from heapq import heappop, heappush
from itertools import groupby
from pathlib import Path

CAPACITY = 100
STREAM_LENGTH = 5000


def read_preferences():
    """For each item size, the rooms from most to least wanted, with equals grouped together."""
    try:
        table = json.loads(Path("answer.json").read_bytes())
        rows = {
            item: dict(zip(range(item, CAPACITY + 1), row, strict=True))
            for item, row in zip(range(1, CAPACITY + 1), table, strict=True)
        }
        for item, row in rows.items():
            for room, priority in row.items():
                if not math.isfinite(priority):
                    sys.exit(f"priority({item}, {room}) is {priority}, not a finite number")
    except (OSError, ValueError, TypeError, OverflowError):
        sys.exit("the solution left no complete table of priorities")
    return {
        item: [set(rooms) for _, rooms in groupby(sorted(row, key=row.get)[::-1], row.get)]
        for item, row in rows.items()
    }


def draw_stream(seed):
    draw = random.Random(seed).weibullvariate
    return [min(round(draw(45, 3)) or 1, CAPACITY) for _ in range(STREAM_LENGTH)]


def pack(items, preferences):
    """The room left in each bin that was used."""
    # Bins are numbered as they are opened, and each heap has the oldest bin of its room on top.
    bins = [[] for _ in range(CAPACITY)] + [list(range(len(items)))]
    on_offer = {CAPACITY}
    for item in items:
        for rooms in preferences[item]:
            if not rooms.isdisjoint(on_offer):
                break
        room = min(rooms if len(rooms) == 1 else rooms & on_offer, key=bins.__getitem__)
        heappush(bins[room - item], heappop(bins[room]))
        on_offer.add(room - item)
        if not bins[room]:
            on_offer.remove(room)
    return [room for room in range(CAPACITY) for _ in bins[room]]


def main():
    preferences = read_preferences()
    split = os.environ.get("HILLCLIMB_SPLIT", "validation")
    seeds = (Path(__file__).parent / "private" / f"{split}.txt").read_text().split()
    excess, rooms = {}, []
    for number, seed in enumerate(seeds, 1):
        items = draw_stream(seed)
        left = pack(items, preferences)
        excess[f"stream-{number}"] = 100 * (len(left) / math.ceil(sum(items) / CAPACITY) - 1)
        rooms += left
    full = rooms.count(0) / len(rooms)
    slivers = sum(room for room in rooms if room < 20) / sum(rooms)
    result = {
        "score": math.fsum(excess.values()) / len(excess),
        "bins": len(rooms),
        "full_share": full,
        "instances": excess,
        "feedback": f"{full:.0%} of the bins ended exactly full. "
        f"{slivers:.0%} of the unused space is in bins with less than 20 left.",
    }
    Path(os.environ["HILLCLIMB_RESULT"]).write_text(json.dumps(result))


if __name__ == "__main__":
    main()
