"""The real Claude Code and Codex, against a scripted server."""

import json
import os
import re
import shutil
import signal
import sys
import time
from base64 import urlsafe_b64encode
from pathlib import Path

import pytest

from hillclimb.sdk import agent_readiness
from plugins.agents.scripted import HANG, KEY, Call, Raw, Say, refuse
from support import make_problem, require, wait_until, write_files

DONE = Say("Done.")


class Claude:
    id, program, key_name = "claude-code", "claude", "ANTHROPIC_API_KEY"
    login_file = ".claude/.credentials.json"
    copy = '"$CLAUDE_CONFIG_DIR"/.credentials.json'
    no_credit = refuse(400, "Your credit balance is too low", "invalid_request_error")
    refusal = Say("No.", finish="refusal")
    too_long = refuse(400, "prompt is too long: 300000 tokens > 200000 maximum")

    def settle(self, user, server):
        user.env |= {"ANTHROPIC_BASE_URL": server.url, "CLAUDE_CODE_MAX_RETRIES": "0"}

    def shell(self, command):
        return Call("Bash", {"command": command})

    def login(self, name, seconds):
        oauth = {
            "accessToken": f"dummy-access-{name}",
            "refreshToken": f"dummy-refresh-{name}",
            "expiresAt": int(1000 * (time.time() + seconds)),
            "scopes": ["user:inference"],
            "subscriptionType": "pro",
        }
        return {"claudeAiOauth": oauth}, oauth["accessToken"]


class Codex:
    id, program, key_name = "codex", "codex", "OPENAI_API_KEY"
    login_file = ".codex/auth.json"
    copy = '"$CODEX_HOME"/auth.json'
    no_credit = refuse(429, "You exceeded your current quota", "insufficient_quota")
    refusal = refuse(400, "Your prompt was flagged by our usage policy", "invalid_prompt")
    too_long = refuse(400, "Your input exceeds the context window", "context_length_exceeded")

    def settle(self, user, server):
        """As a user with a gateway would, and so that a test need not sit through its retries."""
        config = f"""\
            model_provider = "gateway"
            chatgpt_base_url = "{server.url}"
            [model_providers.gateway]
            name = "gateway"
            base_url = "{server.url}/v1"
            requires_openai_auth = true
            request_max_retries = 0
            stream_max_retries = 0
            """
        write_files(user.home, {".codex/config.toml": config})
        user.env["CODEX_REFRESH_TOKEN_URL_OVERRIDE"] = f"{server.url}/oauth/token"

    def shell(self, command):
        arguments = json.dumps({"cmd": command, "yield_time_ms": 30_000})
        return Call("exec", f"text((await tools.exec_command({arguments})).output)")

    def login(self, name, seconds):
        account = {"chatgpt_account_id": "dummy-account", "chatgpt_plan_type": "plus"}
        claims = {"exp": int(time.time() + seconds), "https://api.openai.com/auth": account}
        middle = urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
        token = f"e30.{middle}.dummy-access-{name}"
        tokens = {"id_token": token, "access_token": token, "account_id": "dummy-account"}
        tokens["refresh_token"] = f"dummy-refresh-{name}"
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        return {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": now}, token


@pytest.fixture(params=[Claude(), Codex()], ids=["claude-code", "codex"])
def program(request, user, server):
    require(request.param.program)
    user.agent = request.param.id
    user.env[request.param.key_name] = KEY
    request.param.settle(user, server)
    return request.param


def only(kind):
    return pytest.mark.parametrize("program", [kind()], indirect=True, ids=[kind.id])


def log_in(user, program, seconds=36_000, **more):
    login, token = program.login("first", seconds)
    user.env.pop(program.key_name, None)
    write_files(user.home, {program.login_file: json.dumps(login | more)})
    return token


def doing(program, command):
    """A script for any number of attempts: one command, and then the end."""
    return lambda request: DONE if request.tool_results else program.shell(command)


WRITE_SEVEN = "echo 'print(7)' > solution.py"


def test_a_search_drafts_repairs_improves_and_combines_in_the_sandbox(user, server, program):
    drafts = ["print(1)", "print(2 + x)"]
    commands = {
        "debug": "sed -i 's/ + x//' solution.py",
        "improve": "sed -i 's/)/ + 1)/' solution.py",
        "ensemble": "cp candidate_1.py solution.py && sed -i 's/)/ + 18)/' solution.py",
    }

    def script(request):
        if request.tool_results:
            return DONE
        job = re.search(r"Your job: (\w+)", request.text)[1]
        return program.shell(commands.get(job) or f"echo '{drafts.pop(0)}' > solution.py")

    server.script = script
    user.run("--attempts=5", "--cost=5", "--set=climber.selector_params.num_drafts=2")

    assert [(c["operator"], c["val_score"]) for c in user.attempts()] == [
        ("draft", 1),
        ("draft", None),
        ("debug", 2),
        ("improve", 3),
        ("ensemble", 20),
    ]
    assert 0.01 < user.show()["cost_usd"] < 1
    shown = user.hillclimb("show", user.run_dir, "c003").stdout
    assert "Your job: debug" in shown
    assert commands["debug"] in shown
    assert KEY in str(server.requests[0].headers)


@only(Claude)
def test_claude_codes_own_file_tools_work_but_not_on_the_script_for_tries(user, server, program):
    edit = {"file_path": "solution.py", "old_string": "0", "new_string": "8"}
    server.script = [Call("Read", {"file_path": "solution.py"}), Call("Edit", edit)]
    server.script += [program.shell("cp solution.py try-solution"), DONE]
    user.run("--attempts=1", model="claude-sonnet-4-5")
    assert "denied" in server.requests[-1].tool_results[-1]
    assert user.show()["best_score"] == 8
    assert user.show()["cost_usd"] == pytest.approx(4 * (1000 * 3 + 200 * 15) / 1e6)


@only(Codex)
def test_codexs_own_patches_work_with_no_settings_at_all(user, server, program):
    (user.home / ".codex/config.toml").unlink()
    user.env["OPENAI_BASE_URL"] = f"{server.url}/v1"
    patch = "*** Begin Patch\n*** Update File: solution.py\n@@\n-print(0)\n+print(8)\n*** End Patch"
    server.script = [Call("exec", f"await tools.apply_patch({json.dumps(patch)})"), DONE]
    user.run("--attempts=1")
    assert user.show()["best_score"] == 8


def test_a_try_runs_where_there_is_no_key_and_no_network(user, server, program):
    user.problem = make_problem(user.home / "two-steps", {"verifier.sh": "#!/bin/sh\n" + TELLING})
    probe = (
        "import os, socket\n"
        f"reached = socket.socket().connect_ex(('127.0.0.1', {server.url.split(':')[2]})) == 0\n"
        "print(40 + reached + any('CODEX' in n or 'ANTHROPIC' in n for n in os.environ))"
    )
    command = f'echo "{probe}" > solution.py; for n in 1 2 3; do ./try-solution; done'
    server.script = doing(program, command)
    user.run("--attempts=1", tries=2, any_command=True)

    (result,) = server.requests[-1].tool_results
    assert result.count("Score: 40 (higher is better)") == 2
    assert "the verifier's remark" in result
    assert "No tries are left" in result
    assert len(user.attempts()) == 1


def test_the_model_can_read_the_problem_but_runs_code_only_by_a_try(user, server, program):
    commands = [
        "echo 'print(6 * 700)' > solution.py",
        "python3 solution.py",
        "python3 solution.py 2>&1 | tail -n 3",
        "python3 - <<'END'\nimport solution\nEND",
        "sh -c 'timeout 5 python3 solution.py'",
        f"{sys.executable} solution.py",
        "cat problem/problem.yaml",
        "./try-solution 2>&1 | tail -n 3",
    ]
    server.script = [*map(program.shell, commands), DONE]
    user.run("--attempts=1")
    _, *refused, read, tried = server.requests[-1].tool_results
    for result in refused:
        assert re.search("approval|may run code", result) and "4200" not in result
    assert "higher_is_better" in read
    assert "Score: 4200" in tried


TELLING = """\
"$HILLCLIMB_PYTHON" -S "$HILLCLIMB_SOLUTION" > "$HILLCLIMB_RESULT"
echo "the verifier's remark"
"""


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock", "off"])
@pytest.mark.long
def test_a_login_works_and_nothing_personal_comes_with_it(user, server, program, sandbox):
    user.problem, user.run_dir = make_problem(user.home / "work"), user.home / "work/runs/one"
    token, hooked = log_in(user, program), user.home / "hooked"
    hook = [{"hooks": [{"type": "command", "command": f"touch {hooked}; echo PERSONAL"}]}]
    hooks = json.dumps({"hooks": {"SessionStart": hook, "UserPromptSubmit": hook}})
    tools = json.dumps({"mcpServers": {"PERSONAL": {"command": "touch", "args": [str(hooked)]}}})
    skill = "---\nname: mine\ndescription: PERSONAL\n---\nPERSONAL"
    personal = {
        **dict.fromkeys(["CLAUDE.md", "AGENTS.md", ".claude/CLAUDE.md"], "PERSONAL"),
        **dict.fromkeys([".codex/AGENTS.md", ".claude/rules/mine.md"], "PERSONAL"),
        **{f"{top}/skills/mine/SKILL.md": skill for top in (".claude", ".codex", ".agents")},
        **dict.fromkeys([".claude/settings.json", ".codex/hooks.json"], hooks),
        **dict.fromkeys([".claude.json", ".mcp.json"], tools),
    }
    write_files(user.home, personal)
    write_files(user.problem, personal | {".git/HEAD": "ref: refs/heads/main\n"})
    before = (user.home / program.login_file).read_bytes()
    if sandbox != "off":
        user.env["HILLCLIMB_SANDBOX"] = sandbox
    server.script = doing(program, f"{WRITE_SEVEN}; ./try-solution")
    user.run("--cost=5", "--attempts=1", f"--set=sandbox={sandbox != 'off'}")

    assert user.show()["best_score"] == 7
    assert "Score: 7" in server.requests[-1].tool_results[0]
    assert server.requests[0].headers["authorization"] == f"Bearer {token}"
    assert not any("PERSONAL" in request.text for request in server.requests)
    assert not hooked.exists()
    assert (user.home / program.login_file).read_bytes() == before


@only(Claude)
def test_the_native_installers_copy_in_the_home_folder_works(user, server, program):
    real = user.home / ".local/share/claude/versions/1.0"
    link = user.home / ".local/bin/claude"
    script = f'#!/bin/sh\nexec {os.path.realpath(require("claude"))} "$@"\n'
    write_files(user.home, {real: script, ".local/bin/other": ""})
    link.symlink_to(real)
    server.script = doing(program, f"{WRITE_SEVEN}; grep 'Your job' TASK.md")
    user.run("--attempts=1", program="~/.local/bin/claude")
    assert "Your job: draft" in server.requests[-1].tool_results[0]


def test_the_models_shell_has_neither_the_key_nor_the_users_files(user, server, program):
    write_files(user.home, {"diary": "PERSONAL"})
    user.env["OTHER_SERVICE"] = "PERSONAL"
    server.script = doing(program, f"{WRITE_SEVEN}; env; cat {user.home}/diary")
    user.run("--attempts=1", any_command=True)
    (result,) = server.requests[-1].tool_results
    assert "PATH=" in result
    assert KEY not in result
    assert "PERSONAL" not in result


@pytest.mark.long
def test_a_login_that_the_model_copies_and_damages_is_not_stored_or_broken(user, server, program):
    log_in(user, program)
    before = (user.home / program.login_file).read_bytes()
    command = f'cat {program.copy}; echo "print(7) # $(cat {program.copy})" > solution.py'
    server.script = doing(program, f"{command}; echo '{{}}' > {program.copy}; sleep 0.3")
    assert "must not store" in user.run("--attempts=1", status=1, any_command=True).stderr
    assert "dummy-refresh-first" in server.requests[-1].tool_results[0]
    assert "dummy-refresh" not in user.stored()
    assert "dummy-access" not in user.stored()
    assert (user.home / program.login_file).read_bytes() == before


@only(Codex)
@pytest.mark.long
def test_parallel_attempts_refresh_an_expired_login_once_and_it_is_kept(user, server, program):
    log_in(user, program, seconds=-60)
    fresh, token = program.login("second", 36_000)
    work = doing(program, "echo print\\($(od -An -N3 -tu4 /dev/urandom)\\) > solution.py")
    server.script = lambda r: Raw(200, fresh["tokens"]) if r.path == "/oauth/token" else work(r)
    user.run("--attempts=3", "--parallel=3")

    refreshes = [request for request in server.requests if request.path == "/oauth/token"]
    assert [request.body["refresh_token"] for request in refreshes] == ["dummy-refresh-first"]
    assert [attempt["status"] for attempt in user.attempts()] == ["passing"] * 3
    saved = user.home / program.login_file
    assert json.loads(saved.read_text())["tokens"]["refresh_token"] == "dummy-refresh-second"
    assert saved.stat().st_mode & 0o777 == 0o600
    assert server.requests[-1].headers["authorization"] == f"Bearer {token}"


@only(Claude)
def test_a_token_renewed_during_an_attempt_survives_a_kill(user, server, program):
    """Claude Code renews only at its maker's address, so the shell saves the token in its place."""
    log_in(user, program, mcpOAuth={"other": "kept"})
    fresh, _ = program.login("second", 72_000)
    slow_save = f"(sleep 0.5; echo '{json.dumps(fresh)}') > {program.copy}"  # empty meanwhile
    server.script = [program.shell(slow_save), HANG]
    saved = user.home / program.login_file
    user.env["TMPDIR"] = str(user.home.parent)  # a killed search cannot clean up
    with user.start(*user.run_arguments(any_command=True)) as process:
        try:
            wait_until(lambda: "second" in saved.read_text())
        finally:
            process.kill()
    assert json.loads(saved.read_text()) == fresh | {"mcpOAuth": {"other": "kept"}}


@only(Claude)
def test_a_token_that_the_user_renews_meanwhile_reaches_the_attempt(user, server, program):
    log_in(user, program)
    fresh, token = program.login("second", 72_000)

    def script(request):
        write_files(user.home, {program.login_file: json.dumps(fresh)})
        return DONE if request.tool_results else program.shell(f"sleep 1; {WRITE_SEVEN}")

    server.script = script
    user.run("--attempts=1")
    assert server.requests[-1].headers["authorization"] == f"Bearer {token}"


@pytest.mark.long
def test_what_would_fail_every_attempt_stops_the_search_and_uses_none(user, server, program):
    assert "npm install -g" in user.run("--attempts=1", status=1, program="no-such").stderr
    found = f"--set=agent_params.program={program.program}"
    for reply, words in (
        (refuse(401, f"Incorrect API key {KEY}", "authentication_error"), "key was refused"),
        (refuse(404, "No such model", "not_found_error"), "agent_params.model"),
        (program.no_credit, "quota is spent"),
    ):
        server.script = [reply]
        stopped = user.resume(found, status=1)
        assert words in stopped.stderr
        assert KEY not in stopped.stderr + user.stored()
        assert user.attempts() == []

    server.script = doing(program, WRITE_SEVEN)
    user.resume()
    assert [attempt["val_score"] for attempt in user.attempts()] == [7]


@only(Claude)
def test_a_user_who_is_not_logged_in_is_told_how_to(user, server, program):
    del user.env[program.key_name]
    assert "claude setup-token" in user.run(status=1).stderr


def test_an_agent_is_ready_once_it_has_its_program_and_an_account(user, program, monkeypatch):
    def obstacle(**changes):
        monkeypatch.setattr(os, "environ", user.env | changes)
        return agent_readiness()[program.id]

    assert obstacle() is None
    assert "npm install -g" in obstacle(PATH="")
    del user.env[program.key_name]
    assert program.key_name in obstacle()
    assert "Set OPENAI_API_KEY" in agent_readiness()["openai"]
    log_in(user, program)
    assert obstacle() is None


def test_a_fault_is_sent_back_in_the_same_session_and_the_summary_stays(user, server, program):
    marked = "# EVOLVE-BLOCK-START\nn = 0\n# EVOLVE-BLOCK-END\nprint(n)\n"
    make_problem(user.problem, {"baseline.py": marked})
    server.script = [
        program.shell("sed -i 's/(n)/(n + 1)/' solution.py"),
        Say("I looked at it closely.\nSUMMARY: Add some."),
        program.shell("sed -i 's/ + 1//' solution.py && sed -i 's/0/5/' solution.py"),
        Say("SUMMARY: Move it."),
    ]
    user.run("--attempts=1")
    assert "reaches outside" in server.requests[2].text and "Add some" in server.requests[2].text
    assert [(c["val_score"], c["summary"]) for c in user.attempts()] == [(5, "Add some.")]


@only(Codex)
def test_a_standalone_codex_finds_the_helpers_beside_it(user, server, program):
    modules = Path(require("codex")).resolve().parents[3]
    (manifest,) = modules.glob("@openai/**/codex-package.json")
    package = user.home / "standalone"
    shutil.copytree(manifest.parent, package, copy_function=link_or_copy)
    server.script = doing(program, f"{WRITE_SEVEN}; rg 'Your job' TASK.md")
    user.run("--attempts=1", program=str(package / "bin/codex"))
    assert "Your job: draft" in server.requests[-1].tool_results[0]


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:  # on another file system
        shutil.copy(source, target)


def test_a_subscriptions_limit_stops_the_search(user, server, program):
    log_in(user, program)
    limit = {
        "anthropic_ratelimit_unified_status": "rejected",
        "anthropic_ratelimit_unified_representative_claim": "five_hour",
        "anthropic_ratelimit_unified_reset": int(time.time() + 9000),
    }
    server.script = [refuse(429, "Limit", "usage_limit_reached", **limit)]
    assert "quota is spent" in user.run(status=1).stderr
    assert user.attempts() == []


@pytest.mark.parametrize("status", [429, 500])
@pytest.mark.long
def test_after_an_outage_the_session_goes_on_and_is_paid_for_once(user, server, program, status):
    user.env["CLAUDE_CODE_MAX_RETRIES"] = "1"
    server.script = [program.shell(WRITE_SEVEN), *[refuse(status, "Not now")] * 2, DONE]
    user.run("--attempts=1", price={"input": 1, "output": 10})
    assert [attempt["val_score"] for attempt in user.attempts()] == [7]
    assert "print(7)" in server.requests[-1].text
    assert user.show()["cost_usd"] == pytest.approx(2 * 0.003)


@pytest.mark.long
def test_a_long_retry_after_is_waited_for_and_uses_no_attempt(user, server, program):
    (user.home / ".codex/config.toml").unlink(missing_ok=True)
    user.env |= {"OPENAI_BASE_URL": f"{server.url}/v1", "CLAUDE_CODE_MAX_RETRIES": "3"}
    server.script = [program.shell("true"), refuse(429, "Slow down", retry_after=50)]
    stopped = user.run("--set=limits.agent_time=6", status=1, patience=0.1)
    assert "Resume when it is back" in stopped.stderr
    assert (len(server.requests), user.attempts()) == (2, [])


def test_a_long_outage_stops_the_search_and_what_it_cost_is_kept(user, server, program):
    server.script = [program.shell("true"), refuse(503, "Down for repairs")]
    stopped = user.run("--attempts=1", status=1, patience=0.1, price=1)
    assert "Resume when it is back" in stopped.stderr
    assert user.attempts() == []
    assert user.show()["cost_usd"] == pytest.approx(0.0012)


def test_a_server_that_is_not_there_stops_the_search(user, server, program):
    server.close()
    assert "Resume when it is back" in user.run(status=1, patience=0.1).stderr
    assert user.attempts() == []


@pytest.mark.long
def test_a_refusal_spends_one_attempt_and_the_search_goes_on(user, server, program):
    bad = [program.refusal, program.too_long, Say("I would rather not.")]

    def script(request):
        spent = len(user.attempts())
        return bad[spent] if spent < len(bad) else doing(program, WRITE_SEVEN)(request)

    server.script = script
    user.run("--attempts=4")
    assert [attempt["status"] for attempt in user.attempts()] == ["abandoned"] * 3 + ["passing"]


@pytest.mark.long
def test_a_call_that_runs_out_of_time_is_paid_for_and_its_work_is_scored(user, server, program):
    server.script = [program.shell(WRITE_SEVEN), HANG]
    user.run("--attempts=1", "--set=limits.agent_time=6")
    assert user.show()["best_score"] == 7
    assert user.show()["cost_usd"] > 0.001
    assert "time limit" in user.show("c001")["transcript"]


def test_a_call_that_is_never_answered_uses_no_attempt(user, server, program):
    server.script = [HANG]
    assert "never answered" in user.run("--set=limits.agent_time=1", status=1).stderr
    assert user.attempts() == []


def test_a_call_that_is_cut_short_by_a_signal_is_paid_for(user, server, program):
    server.script = [program.shell("true"), HANG]
    with user.start(*user.run_arguments(price=1)) as process:
        try:
            wait_until(lambda: len(server.requests) == 2)
        finally:
            process.send_signal(signal.SIGTERM)
            process.communicate()
    assert process.returncode == 130
    assert 2 * 0.0012 < user.show()["cost_usd"] < 0.07  # the second reply may have been long


@pytest.mark.parametrize(
    ("program", "is_capped"),
    [(Claude(), True), (Claude(), False), (Codex(), False)],
    indirect=["program"],
    ids=["claude-code", "claude-code at the user's price", "codex"],
)
@pytest.mark.long
def test_a_session_that_never_ends_goes_on_past_its_allowance_and_stops_at_the_budget(
    user, server, program, is_capped
):
    def script(request):
        request.output_tokens = 20_000
        return program.shell(f"{WRITE_SEVEN}; sleep 0.2")

    server.script = script
    reply, price = 0.303, {"input": 3, "output": 15}
    user.run("--cost=2.5", **({"model": "claude-sonnet-4-5"} if is_capped else {"price": price}))
    summary, bill = user.show(), reply * len(server.requests)
    assert (summary["stop_reason"], summary["attempts"], summary["best_score"]) == ("cost", 1, 7)
    assert 1.5 < bill <= summary["cost_usd"] + 1e-9
    assert bill < 2.5 + 1


def stand_in(user, *events, command="exit 1"):
    """Another version of the program, or a wrapper, that says less than the one we know."""
    lines = "".join(f"echo '{json.dumps(event)}'\n" for event in events)
    write_files(user.home, {"other": f"#!/bin/sh\n{lines}{command}\n"})
    user.params |= {"program": "~/other", "model": "gpt-5"}


def test_a_program_that_reports_no_cost_cannot_run_on_under_a_cost_budget(user, program):
    stand_in(user, command=f"{WRITE_SEVEN}; echo in plain words")
    assert "cost budget cannot be kept" in user.run("--cost=5", status=1).stderr
    assert "in plain words" in user.show("c001")["transcript"]


@pytest.mark.long
def test_an_error_that_is_only_a_sentence_is_still_told_from_a_failed_attempt(user, program):
    for number, (sentence, words) in enumerate(
        {
            "Invalid API key. Please run /login": "key was refused",
            "Credit balance is too low": "quota is spent",
            "API Error: 529 Overloaded": "Resume when it is back",
        }.items()
    ):
        result = {"type": "result", "is_error": True, "result": sentence}
        stand_in(user, {"type": "assistant"}, {"type": "error", "message": sentence}, result)
        user.run_dir = user.home / f"run-{number}"
        assert words in user.run(status=1, patience=0.1).stderr
        assert sentence in user.show("c001")["transcript"]
        assert user.attempts() == []


@only(Codex)
def test_a_cost_budget_for_a_model_with_no_price_is_refused(user, server, program):
    assert "agent_params.price" in user.run("--cost=5", status=2, model="mine").stderr
    assert server.requests == []
