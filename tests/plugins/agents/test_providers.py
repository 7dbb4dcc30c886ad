"""The agent `openai`, against a scripted server that answers as particular providers do."""

import json

import pytest

from hillclimb.sdk import ConfigError
from hillclimb_agents.completion import parse_completion
from hillclimb_agents.errors import ApiError, TransientError, error_in
from hillclimb_agents.keys import ApiKey, default_url
from plugins.agents.scripted import (
    DROP,
    KEEP_ALIVE,
    Raw,
    Say,
    code,
    counting,
    delta,
    refuse,
    stream,
)
from support import make_problem

pytestmark = pytest.mark.usefixtures("chat")

GEMINI_LIMIT = "Resource has been exhausted (e.g. check quota)."


@pytest.mark.parametrize(
    ("url", "variable"),
    [
        ("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
        ("https://api.x.ai/v1", "XAI_API_KEY"),
        ("https://mine.openai.azure.com/openai/v1", "AZURE_OPENAI_API_KEY"),
        ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    ],
)
def test_a_hosted_address_needs_its_providers_usual_variable(monkeypatch, url, variable):
    monkeypatch.setattr("os.environ", {"OPENAI_API_KEY": "dummy-for-openai"})
    assert f"Set {variable}" in ApiKey(url).obstacle()
    monkeypatch.setattr("os.environ", {"OPENAI_API_KEY": "dummy-for-openai", variable: "dummy"})
    assert (ApiKey(url).obstacle(), ApiKey(url).value) == (None, "dummy")


def unsupported(name):
    error = {"message": f"Unsupported parameter: '{name}'.", "param": name}
    return Raw(400, {"error": error | {"code": "unsupported_parameter"}})


def test_parameters_that_the_server_does_not_support_are_changed_and_announced_once(user, server):
    work, names = counting(), ("temperature", "top_p", "max_tokens", "stream_options")
    server.script = lambda r: next((unsupported(n) for n in names if n in r.body), None) or work(r)
    done = user.run("--attempts=3", temperature=0.7, max_tokens=900, extra_body={"top_p": 0.9})
    assert len(server.requests) == len(names) + 3
    assert server.requests[-1].body["max_completion_tokens"] == 900
    assert [done.stderr.count(f"not support {name},") for name in names] == [1] * len(names)


def test_a_model_that_has_only_the_responses_api_works(user, server):
    work, error = counting(), refuse(404, "This model is only supported in v1/responses.")
    server.script = lambda request: work(request) if request.path == "/v1/responses" else error
    user.run("--attempts=2", max_tokens=900, price=1, extra_body={"reasoning_effort": "low"})
    assert (user.show()["best_score"], user.show()["cost_usd"]) == (2, pytest.approx(0.0024))
    wanted = {"max_output_tokens": 900, "reasoning": {"effort": "low"}, "store": False}
    assert wanted.items() <= server.requests[-1].body.items()
    assert len(server.requests) == 3


@pytest.mark.parametrize("text", [None, "<think>Let me see"])
def test_reasoning_that_leaves_no_room_for_an_answer_stops_the_search(user, server, text):
    server.script = [Say(text, "length")]
    assert "agent_params.max_tokens" in user.run(status=1, max_tokens=200).stderr
    assert (len(server.requests), user.attempts()) == (1, [])


def test_a_reply_that_was_cut_off_is_never_scored(user, server):
    cut = Say(code("print(99)").text, "length")
    server.script = [code("print(1)"), cut, cut, cut, code("print(2)")]
    user.run("--attempts=3")
    assert [attempt["val_score"] for attempt in user.attempts()] == [1, None, 2]


def test_keep_alives_do_not_outlast_the_deadline_and_late_replies_do_not_end_a_search(user, server):
    late = Raw(200, KEEP_ALIVE)
    server.script = [code("print(1)"), late, late, code("print(2)")]
    user.run("--attempts=3", timeout=2, patience=0.5)
    assert [attempt["val_score"] for attempt in user.attempts()] == [1, None, 2]
    assert server.requests[0].body["stream"] is True


@pytest.mark.parametrize(
    "sentence",
    [
        "Your workspace is out of credits. Add credits to continue.",
        "You hit your spend cap set in your workspace.",
        "You're out of extra usage · resets 5pm",
        "You're out of usage credits. /model to switch models.",
    ],
)
def test_a_programs_words_for_a_spent_quota_stop_the_search(sentence):
    assert "quota is spent" in str(error_in(sentence, ""))
    assert "quota is spent" in str(ApiError(429, sentence).exception(""))


def gemini(message, **more):
    return [{"error": {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", **more}}]


@pytest.mark.parametrize(
    ("body", "is_retried"),
    [
        (
            {"message": "No", "code": "credit_balance_exhausted", "type": "insufficient_quota"},
            False,
        ),
        ({"message": "No", "code": "project_spend_limit_exceeded"}, False),
        (gemini("You exceeded your current quota. Please retry in 812ms."), True),
        (gemini(GEMINI_LIMIT), True),
        (gemini(GEMINI_LIMIT, details=[{"violations": [{"quotaId": "RequestsPerDay"}]}]), False),
    ],
)
def test_a_rate_limit_is_told_from_a_spent_quota(body, is_retried):
    assert isinstance(ApiError.parse(429, body).exception(""), TransientError) == is_retried


def answer(usage, **more):
    choice = {"message": {"content": code("print(1)").text}, "finish_reason": "stop"}
    counts = {"prompt_tokens": 1000, "completion_tokens": 200}
    return Raw(200, {"choices": [choice], "usage": counts | usage, **more})


UPSTREAM = {"cost": 0.015, "cost_details": {"upstream_inference_cost": 0.3}}
WRITTEN = {"prompt_tokens_details": {"cache_write_tokens": 1000}}


@pytest.mark.parametrize(
    ("reply", "dollars"),
    [
        (answer(UPSTREAM | {"is_byok": True}), 0.315),
        (answer(UPSTREAM | {"is_byok": False}), 0.015),
        (answer({}), 0.004),
        (answer(WRITTEN), 0.0045),
        (answer({}, service_tier="priority"), 0.008),
    ],
    ids=["own key", "OpenRouter's key", "plain", "cache write", "priority"],
)
def test_all_that_a_provider_charges_for_is_counted(user, server, reply, dollars):
    server.script = [reply]
    user.run("--attempts=1", model="gpt-6-sol")
    assert user.show()["cost_usd"] == pytest.approx(dollars)


def test_an_error_shows_what_the_provider_behind_a_gateway_said(user, server):
    error = {"message": "Provider returned error", "metadata": {"raw": "no such region"}}
    server.script = [Raw(400, {"error": error})]
    assert "no such region" in user.run(status=1).stderr


def test_a_recitation_is_a_refusal(user, server):
    server.script = [Say(code("print(9)").text, "content_filter: RECITATION"), code("print(1)")]
    user.run("--attempts=2")
    assert "refused" in user.attempts()[0]["error"]
    assert user.show()["best_score"] == 1


@pytest.mark.parametrize(
    "reply",
    [
        answer({"prompt_tokens": 4096}),
        answer({"prompt_tokens": 2050}),
        answer({"prompt_tokens": 3000}, system_fingerprint="fp_ollama"),
    ],
)
def test_a_prompt_that_the_server_cut_short_stops_the_search(user, server, reply):
    make_problem(user.problem, {"baseline.py": "# a remark\n" * 4000 + "print(0)\n"})
    server.script = [reply]
    assert "OLLAMA_CONTEXT_LENGTH=32768" in user.run(status=1).stderr
    assert user.attempts() == []


def test_a_call_may_write_only_what_the_budget_buys(user, server):
    user.run("--cost=0.5", "--attempts=2", price={"input": 0, "output": 100})
    assert [request.body["max_tokens"] for request in server.requests] == [5000, 4800]


def test_our_own_limit_is_left_out_for_a_model_whose_limit_is_lower(user, server):
    work, error = counting(), refuse(400, "max_tokens is too large. At most 8192 are supported.")
    server.script = lambda request: error if "max_tokens" in request.body else work(request)
    user.run("--cost=5", "--attempts=2", price=1)
    assert (user.show()["best_score"], len(server.requests)) == (2, 3)


@pytest.mark.parametrize("reply", [DROP, stream(delta(content="Let me"), end="")])
def test_a_call_that_is_cut_off_is_charged_its_reservation(user, server, reply):
    server.script = [reply]
    user.run("--cost=0.5", price={"input": 0, "output": 100}, max_tokens=5000)
    assert (user.show()["cost_usd"], len(server.requests)) == (pytest.approx(0.5), 1)


def test_another_model_does_not_keep_the_old_ones_price(user, server):
    user.run("--attempts=1", price=0)
    user.resume("--attempts=2", "--set=agent_params.model=gpt-6-sol")
    assert user.show()["cost_usd"] == pytest.approx(0.004)


@pytest.mark.parametrize("reason", ["model_context_window_exceeded", "network_error", "sensitive"])
def test_a_reply_that_ends_for_another_reason_than_its_end_is_not_whole(reason):
    choice = {"message": {"content": "half"}, "finish_reason": reason}
    reply = parse_completion(json.dumps({"choices": [choice]}))
    assert reply.is_cut_off or reply.is_refused or not reply.is_complete


def test_a_responses_stream_that_fails_after_writing_counts_as_begun():
    events = [{"type": "response.output_text.delta", "delta": "x"}, {"type": "error"}]
    assert parse_completion("".join(f"data: {json.dumps(e)}\n\n" for e in events)).has_begun


def test_an_address_keeps_no_password_and_borrows_no_other_providers_key(monkeypatch):
    assert ApiKey("https://llm.example.co.uk/v1").variable == "EXAMPLE_API_KEY"
    monkeypatch.setenv("OPENAI_BASE_URL", "http://me:dummy-password@127.0.0.1:9/v1")
    with pytest.raises(ConfigError, match="holds a password") as refusal:
        default_url()
    assert "dummy-password" not in str(refusal.value)
