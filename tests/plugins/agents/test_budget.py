"""Random prices, failures, parallelism and kills, against a server that keeps its own bill."""

import json
import signal
from itertools import count
from random import Random
from threading import Lock

import pytest

from plugins.agents.scripted import DROP, HANG, Raw, Say, code, delta, refuse, stream

pytestmark = pytest.mark.usefixtures("chat")

MOST_OUTPUT = 8000  # tokens: the server's own limit
EXACT = ["answer"] * 6 + ["useless", "too long", "free error", "billed error"]
CUT_OFF = ["broken stream", "dropped"]
ROUNDING = 1e-9


class Provider:
    """Bills each request when it arrives, whatever becomes of the answer."""

    def __init__(self, rng, prices, outcomes):
        self.bill = []
        self.kills = {}  # signals, by the number of the request at which they are sent
        self.process = None
        self._rng, self._prices, self._outcomes = rng, prices, outcomes
        self._numbers, self._lock = count(1), Lock()

    def __call__(self, request):
        with self._lock:
            number, outcome = next(self._numbers), self._rng.choice(self._outcomes)
            limit = min(request.body.get("max_tokens", MOST_OUTPUT), MOST_OUTPUT)
            written = self._rng.choice([limit, *(self._rng.randint(1, limit) for _ in range(3))])
            kill = self.kills.pop(number, None)
            if outcome == "free error" and not kill:
                return refuse(self._rng.choice([429, 500]), "Not now")
            size = sum(len(message["content"]) for message in request.body["messages"])
            read = size // self._rng.randint(1, 4)
            price = self._prices[request.body["model"]]
            self.bill.append((read * price["input"] + written * price["output"]) / 1e6)
        if kill:
            self.process.send_signal(kill)
            return HANG
        usage, text = {"prompt_tokens": read, "completion_tokens": written}, f"print({number})"
        return {
            "answer": Say(code(text).text, usage=usage),
            "useless": Say("I have no idea.", usage=usage),
            "too long": Say(code(text).text, "length", usage),
            "billed error": Raw(200, {"error": {"code": 502, "message": "Down"}, "usage": usage}),
            "broken stream": stream(delta(content=text), end=""),
            "dropped": DROP,
        }[outcome]


def check_search(user, server, seed, *, kills):
    rng = Random(seed)
    prices = {
        model: {"input": 10 ** rng.uniform(-1, 1.5), "output": 10 ** rng.uniform(0.5, 1.5)}
        for model in ["one", "two"][: rng.randint(1, 2)]
    }
    costliest = max(price["output"] for price in prices.values()) * MOST_OUTPUT / 1e6
    budget = round(costliest * rng.uniform(0.2, 8), 4)
    is_exact = not kills and rng.random() < 0.5
    server.script = provider = Provider(rng, prices, EXACT + ([] if is_exact else CUT_OFF))
    signals = [signal.SIGKILL, signal.SIGKILL, signal.SIGTERM]
    provider.kills = {rng.randint(1, 3 + 3 * n): rng.choice(signals) for n in range(kills)}
    agents = {}
    for model, price in prices.items():
        limit = rng.choice([None, 3000, MOST_OUTPUT, MOST_OUTPUT])
        params = user.params | {"model": model, "price": price, "max_tokens": limit}
        agents[model] = {"agent": "openai", "agent_params": params}
    arguments = ["run", user.problem, "--run-dir", user.run_dir, f"--cost={budget}"]
    arguments += [f"--set=agents={json.dumps(agents)}", "--set=remeasure=false"]
    user.env["TMPDIR"] = str(user.home)  # a killed search cannot clean up

    for _ in range(20):
        arguments.append(f"--parallel={rng.choice([1, 2, 4, 8])}")
        if provider.kills:
            with user.start(*arguments) as provider.process:
                assert "Traceback" not in provider.process.communicate()[1]
        else:
            user.hillclimb(*arguments, status=None)
        assert sum(provider.bill) <= budget + max(provider.bill) + ROUNDING
        if user.show()["stop_reason"] == "cost":
            break
        arguments = ["resume", user.run_dir]

    recorded, calls = user.show()["cost_usd"], len(server.requests)
    assert user.show()["stop_reason"] == "cost"
    assert recorded >= max(budget, sum(provider.bill)) - ROUNDING
    assert not is_exact or recorded == pytest.approx(sum(provider.bill))
    check_journal(user.run_dir, budget, calls)
    user.resume()
    assert len(server.requests) == calls


def check_journal(run_dir, budget, calls):
    """Each call was reserved while the budget had room, and was settled exactly once."""
    open_calls, spent, reservations = {}, 0.0, 0
    for event in map(json.loads, (run_dir / "journal.jsonl").read_text().splitlines()):
        if event.get("event") == "reserved":
            assert spent + sum(open_calls.values()) < budget
            open_calls[event["call"]] = event["cost_usd"]
            reservations += 1
        elif event.get("event") == "spent":
            cost = event["usage"].get("cost_usd") or 0
            assert cost <= open_calls.pop(event["call"]) + ROUNDING
            spent += cost
    assert (open_calls, reservations >= calls) == ({}, True)


@pytest.mark.parametrize(("seed", "kills"), [(0, 0), (1, 0), (2, 0), (3, 1), (4, 1)])
def test_no_search_overspends_by_more_than_one_call_or_misses_one(user, server, seed, kills):
    check_search(user, server, seed, kills=kills)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(100, 160))
def test_nor_does_any_of_many_more_searches(user, server, seed):
    check_search(user, server, seed, kills=seed % 4)
