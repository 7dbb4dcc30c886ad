"""The agent `openai`, against a scripted server."""

import re
import signal
import subprocess
import sys
import time
from email.utils import formatdate
from itertools import count

import pytest

from plugins.agents.scripted import HANG, KEY, Raw, Say, code, counting, delta, edit, refuse, stream
from support import make_problem, wait_until

DIME = {"input": 60, "output": 200}  # for each scripted reply

pytestmark = pytest.mark.usefixtures("chat")


def test_a_search_drafts_repairs_improves_and_combines_with_one_constant_part(user, server):
    server.script = [
        code("print(1)"),
        code("print(2 + x)"),
        edit("print(2 + x)", "print(2)"),
        edit("print(2)", "print(3)"),
        code("print(4)"),
    ]
    done = user.run("--attempts=5", "--set=climber.selector_params.num_drafts=2", price=DIME)

    operators = ["draft", "draft", "debug", "improve", "ensemble"]
    assert [attempt["operator"] for attempt in user.attempts()] == operators
    assert (user.show()["best_score"], user.show()["cost_usd"]) == (4, pytest.approx(0.5))
    assert "$0.30" in done.stderr + done.stdout
    conversations = [request.body["messages"] for request in server.requests]
    assert len({messages[0]["content"] for messages in conversations}) == 1
    assert "NameError" in conversations[2][1]["content"]
    shown = user.show("c003")
    assert all(message["content"] in shown["prompt"] for message in conversations[2])
    assert "<<<<<<< SEARCH\nprint(2 + x)" in shown["transcript"]


def test_an_edit_that_does_not_apply_is_sent_back_once_and_both_calls_count(user, server):
    wrong = edit("print(9)", "print(1)")
    server.script = [wrong, edit("print(0)", "print(1)"), wrong]
    user.run("--attempts=2", price=DIME)

    assert [attempt["status"] for attempt in user.attempts()] == ["passing", "abandoned"]
    assert len(server.requests) == 4
    *_, echo, reason = server.requests[1].body["messages"]
    assert echo["content"] == wrong.text.strip()
    assert "not in solution.py:\nprint(9)" in reason["content"]
    assert user.show()["cost_usd"] == pytest.approx(0.4)


@pytest.mark.parametrize(
    ("first", "finding", "second", "score"),
    [
        ("print(2 +)", "not valid Python", edit("print(2 +)", "print(2)"), 2),
        ("print(2 +)", "not valid Python", edit("print(0)", "print(3)"), 3),
        ("import no_such\nprint(4)", "imports no_such", code("print(4)"), 4),
        ("print(2 +)", "not valid Python", Say("I cannot see it."), None),
    ],
    ids=["an edit of its change", "an edit of the parent", "a whole file", "no correction"],
)
def test_a_fault_that_needs_no_verifier_is_sent_back(user, server, first, finding, second, score):
    server.script = [code(first), second]
    user.run("--attempts=1")
    request = server.requests[1].body["messages"][-1]["content"]
    assert finding in request and "pip" not in request
    (attempt,) = user.attempts()
    assert (attempt["val_score"], attempt["status"]) == (score, "passing" if score else "failing")


def test_a_second_edit_outside_the_marked_block_fails_the_candidate(user, server):
    marked = "# EVOLVE-BLOCK-START\nn = 0\n# EVOLVE-BLOCK-END\nprint(n)\n"
    make_problem(user.problem, {"baseline.py": marked})
    server.script = [edit("print(n)", "print(99)")]
    user.run("--attempts=1")
    assert ["outside the marked" in request.text for request in server.requests] == [False, True]
    (attempt,) = user.attempts()
    assert (attempt["status"], "outside the marked" in attempt["error"]) == ("failing", True)


def test_a_problem_with_no_baseline_gets_its_first_file(user):
    make_problem(user.problem, baseline=None)
    user.run("--attempts=1")
    assert user.show()["best_score"] == 1


def test_a_folder_in_another_language_keeps_its_bytes(user, server):
    files = {"verifier.sh": '#!/bin/sh\ncd src; sh main.sh | tr -d "\\r" > "$HILLCLIMB_RESULT"\n'}
    files["start/main.sh"] = "tail -n 1 value.txt\n"
    make_problem(user.problem, files, solution="src/", baseline="start")
    (user.problem / "start/value.txt").write_bytes(b"caf\xe9\r\n1\r\n")
    (user.problem / "start/logo.bin").write_bytes(b"\0\1\2")
    server.script = [edit("1", "2", "src/value.txt")]
    user.run("--attempts=1")
    assert (user.run_dir / "best/src/value.txt").read_bytes() == b"caf\xe9\r\n2\r\n"


def long_program(size, middle="n = 1"):
    half = "".join(f"# remark {number:010}\n" for number in range(size // 40))
    return f"{half}{middle}\n{half}print(n)\n"


def test_long_code_is_shown_whole_and_once(user, server):
    make_problem(user.problem, {"baseline.py": long_program(150_000)})
    server.script = [edit("n = 1", "n = 2")]
    user.run("--attempts=1")
    assert server.requests[0].body["messages"][1]["content"].count(long_program(150_000)) == 1
    assert len(server.requests[0].text) < 170_000
    assert user.show()["best_score"] == 2


def test_code_that_cannot_be_shown_stops_the_search_before_any_call(user, server):
    make_problem(user.problem, {"baseline.py": long_program(250_000)})
    assert "agent_params.code_size" in user.run("--attempts=1", status=1).stderr
    assert server.requests == []
    server.script = [edit("n = 1", "n = 2")]
    user.resume("--set=agent_params.code_size=300000")
    assert user.show()["best_score"] == 2


def test_in_thousands_of_files_the_model_reads_those_that_it_asks_for(user, server):
    files = {f"start/lib/{n % 40}/part{n}.sh": f"# part {n}\n" for n in range(2000)}
    files["start/lib/7/value.sh"] = "# " + "long " * 200 + "\necho 1\n"
    files["verifier.sh"] = '#!/bin/sh\nsh src/lib/7/value.sh > "$HILLCLIMB_RESULT"\n'
    make_problem(user.problem, files, solution="src/", baseline="start")
    asked = "READ: src/lib/7/value.sh\nREAD: src/lib/\nREAD: ../verifier.sh"
    server.script = [Say(asked), Say("src/lib/7/value.sh\n```sh\necho 2\n```")]
    user.run("--attempts=1")
    first, second = server.requests
    assert len(first.text) < 20_000 and "long long" not in first.text
    answer = second.body["messages"][-1]["content"]
    assert "echo 1" in answer and "0/, 1/, 10/" in answer
    assert "`../verifier.sh` is not in the solution" in answer
    assert user.show()["best_score"] == 2


def test_the_summary_is_the_models_own_line(user, server):
    said = ["**SUMMARY:** Start from one.", "Sure, here it is.\nDouble the constant."]
    server.script = [Say(f"{text}\n```python\nprint({n})\n```") for n, text in enumerate(said, 1)]
    user.run("--attempts=2")
    assert [c["summary"] for c in user.attempts()] == ["Start from one.", "Double the constant."]


def test_of_a_huge_file_the_marked_block_is_shown_and_the_rest_is_kept(user, server):
    block = "# EVOLVE-BLOCK-START\nn = 1\n# EVOLVE-BLOCK-END"
    make_problem(user.problem, {"baseline.py": long_program(500_000, block)})
    server.script = [code("n = 2")]
    user.run("--attempts=1")
    assert block in server.requests[0].body["messages"][1]["content"]
    assert len(server.requests[0].text) < 10_000
    assert user.attempts()[0]["code"] == long_program(500_000, block.replace("1", "2"))


def test_prompts_stay_within_the_stated_size_however_long_the_history_and_logs(user, server):
    verifier = (
        '#!/bin/sh\nseq 200000; seq 200000 >&2\ntail -n 1 solution.py > "$HILLCLIMB_RESULT"\n'
    )
    make_problem(user.problem, {"verifier.sh": verifier, "baseline.py": "0\n"})
    numbers = count(1)
    server.script = lambda _: code(f"# {(n := next(numbers))}\n" * 7000 + str(100 - n))
    settings = ["num_drafts=10", "ensemble_top_k=10"]
    settings = [f"--set=climber.selector_params.{setting}" for setting in settings]
    user.run("--attempts=14", *settings, code_size=40_000)
    sizes = [sum(len(m["content"]) for m in r.body["messages"]) for r in server.requests]
    assert 55_000 < max(sizes) < 100_000 + 40_000


@pytest.mark.parametrize("parallel", [1, 4])
def test_a_cost_budget_is_overshot_by_less_than_one_call(user, server, parallel):
    user.run("--cost=0.55", f"--parallel={parallel}", price=DIME)
    summary = user.show()
    assert (summary["stop_reason"], summary["cost_usd"]) == ("cost", pytest.approx(0.6))
    assert len(server.requests) == 6


def test_an_edit_is_not_sent_back_once_the_budget_is_spent(user, server):
    server.script = [code("print(1)"), Say("No code.")]
    user.run("--cost=0.15", price=DIME)
    assert len(server.requests) == 2


CACHED = {"prompt_tokens": 1000, "completion_tokens": 200}
CACHED["prompt_tokens_details"] = {"cached_tokens": 800}


@pytest.mark.parametrize(
    ("settings", "usage", "millionths"),
    [
        ({"model": "gpt-4o"}, CACHED, 200 * 2.5 + 800 * 1.25 + 200 * 10),
        ({"model": "openai/gpt-4o"}, CACHED | {"cost": 0.25}, 250_000),
        ({"price": {"input": 2, "output": 5, "cached_input": 1}}, CACHED | {"cost": 9}, 2200),
        ({"price": 1}, CACHED | {"total_tokens": 5000}, 5000),
    ],
    ids=["the list's", "the server's", "the user's", "hidden reasoning"],
)
def test_the_price_of_a_call(user, server, settings, usage, millionths):
    server.script = [Say(code("print(1)").text, usage=usage)]
    user.run("--attempts=1", "--cost=5", **settings)
    assert user.show()["cost_usd"] == pytest.approx(millionths / 1e6)


def test_a_server_that_reports_no_tokens_still_spends_the_budget(user, server):
    work = counting()
    server.script = lambda request: Say(work(request).text, usage=None)
    user.run("--cost=1", price=1000)
    assert user.show()["stop_reason"] == "cost"
    assert "estimated" in user.show("c001")["transcript"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "agent_params.price"),
        ({"price": 0}, "never run out"),
        ({"base_url": "localhost:11434"}, "http://localhost:11434/v1"),
        ({"base_url": "http://me:secret@localhost/v1"}, "api_key_env"),
        ({"api_key_env": KEY}, "never the key"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_anything_is_stored(user, settings, words):
    assert words in user.run("--cost=5", status=2, **settings).stderr
    assert not user.run_dir.exists()


def test_answers_are_read_in_the_shapes_that_servers_give_them(user, server):
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": code("print(2)").text}]
    server.script = [
        stream(
            delta(role="assistant", content=None, reasoning="Hmm, one."),
            delta(content="```python\npri"),
            delta("stop", content="nt(1)\n```"),
            {"choices": [], "usage": {"prompt_tokens": 30, "completion_tokens": 4}},
        ),
        Say(parts, usage={"input_tokens": 50, "output_tokens": 6}),
        Say(code("print(3)").text, None, usage={"prompt_tokens": -1, "completion_tokens": "n/a"}),
    ]
    user.run("--attempts=3")
    first, second, third = user.attempts()
    assert [c["val_score"] for c in (first, second, third)] == [1, 2, 3]
    assert [(c["input_tokens"], c["output_tokens"]) for c in (first, second)] == [(30, 4), (50, 6)]
    assert third["input_tokens"] > 100 and third["output_tokens"] > 0
    assert "Hmm, one." in user.show("c001")["transcript"]


TROUBLES = [
    refuse(500, "Oops"),
    refuse(429, "You exceeded your current quota. Please retry in 0.1s"),
    refuse(429, "You have reached your request rate limit"),
    Raw(502, "<html>Bad gateway</html>"),
    Raw(200, {"error": {"code": 503, "message": "The provider is down"}}),
    Raw(200, '{"choices": [{"mess'),
    stream(delta(content="```python\nprint(99)"), end=""),
    HANG,
]


def test_an_outage_is_retried_and_costs_no_attempt(user, server):
    troubles, work = list(TROUBLES), counting()
    server.script = lambda request: troubles.pop() if troubles else work(request)
    done = user.run("--attempts=8", "--parallel=8", timeout=2)  # so that the pauses overlap
    assert done.stderr.count("Trying again") >= len(TROUBLES)
    assert [attempt["status"] for attempt in user.attempts()] == ["passing"] * 8
    assert user.show()["best_score"] < 99


def test_retry_after_is_honoured_as_seconds_and_as_a_date(user, server):
    work = counting()

    def script(request):
        when = {1: 2, 3: formatdate(time.time() + 3.5, usegmt=True)}.get(len(server.requests))
        return refuse(429, "Slow down", retry_after=when) if when else work(request)

    server.script = script
    user.run("--attempts=2")
    times = [request.time for request in server.requests]
    assert min(times[1] - times[0], times[3] - times[2]) >= 2


@pytest.mark.long
def test_what_would_fail_every_attempt_stops_the_search_at_once(user, server):
    causes = [
        (refuse(401, f"Incorrect API key: {KEY}"), "Set OPENAI_API_KEY"),
        (refuse(404, "The model `mine` does not exist"), "`mine` does not exist"),
        (refuse(400, "Unsupported value: temperature"), "temperature"),
        (refuse(429, "You exceeded your quota", "insufficient_quota"), "quota is spent"),
        (refuse(402, "Insufficient credits"), "quota is spent"),
        (refuse(429, "Come back tomorrow", retry_after=86400), "86,400 s"),
        (refuse(400, "The request exceeds the available context size"), "larger context"),
    ]
    for calls, (reply, words) in enumerate(causes, 1):
        server.script = [reply]
        stopped = user.resume(status=1) if calls > 1 else user.run("--attempts=2", status=1)
        assert words in stopped.stderr
        assert KEY not in stopped.stderr + user.stored()
        assert len(server.requests) == calls

    server.script = counting()
    user.resume()
    assert [attempt["val_score"] for attempt in user.attempts()] == [1, 2]


def test_one_bad_request_among_good_ones_does_not_end_the_search_but_a_lost_model_does(
    user, server
):
    too_long = refuse(400, "Maximum context length is 4096")
    server.script = [Say("No code."), too_long, code("print(1)"), too_long]
    server.script += [refuse(400, "Cannot parse the output"), Say(None, finish="content_filter")]
    server.script += [code("print(3)"), refuse(400, "mine is not a valid model ID")]
    assert "agent_params.model" in user.run("--attempts=9", status=1).stderr
    assert [attempt["val_score"] for attempt in user.attempts()] == [None, 1, None, None, None, 3]


def test_an_address_where_nothing_listens_stops_the_search_soon(user, server):
    server.close()
    assert re.search(r"cannot be reached.*\n.*try 3", user.run(status=1).stderr)
    assert user.attempts() == []


@pytest.mark.parametrize("reply", [HANG, refuse(429, "Wait", retry_after=500)])
def test_a_signal_ends_a_call_or_a_pause(user, server, reply):
    server.script = [reply]
    with user.start(*user.run_arguments()) as process:
        wait_until(lambda: server.requests)
        process.send_signal(signal.SIGTERM)
        process.communicate(timeout=60)
    assert process.returncode == 130
    assert user.attempts() == []


def test_a_key_with_an_odd_name_is_sent_and_never_stored(user, server):
    assert "Set WORK_LLM" in user.run("--attempts=1", status=1, api_key_env="WORK_LLM").stderr
    user.env["WORK_LLM"] = "other-0123456789\n"
    server.script = [Say(f"other-0123456789\n{code('print(1)').text}")]
    user.resume()
    assert server.requests[0].headers["authorization"] == "Bearer other-0123456789"
    assert "other-0123456789" not in user.stored()


def test_openais_key_is_not_sent_to_another_provider(user, server):
    """The scripted server stands in as a proxy, so the name is never looked up."""
    user.env["HTTP_PROXY"] = server.url
    stopped = user.run("--attempts=1", status=1, base_url="http://api.elsewhere.test/v1")
    assert "Set ELSEWHERE_API_KEY" in stopped.stderr
    user.env["ELSEWHERE_API_KEY"] = "theirs-0123456789"
    user.resume()
    sent = [request.headers["authorization"] for request in server.requests]
    assert sent == ["Bearer theirs-0123456789"]


def test_with_no_key_and_no_budget_a_local_server_gets_twenty_calls_with_the_options(user, server):
    del user.env["OPENAI_API_KEY"]
    user.run(temperature=0, max_tokens=99, extra_body={"top_k": 5})
    options = {"temperature": 0, "max_tokens": 99, "top_k": 5}
    assert options.items() <= server.requests[0].body.items()
    assert user.show()["attempts"] == 20


def test_listing_the_agents_imports_neither_the_sdk_nor_the_prices():
    script = (
        "import sys; from hillclimb_agents import chat, claude_code, codex;"
        "sys.exit(bool({'openai', 'genai_prices'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
