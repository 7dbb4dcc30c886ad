"""The agent `claude-code`."""

import json
import os
import sys
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from hillclimb.sdk import AgentUnavailable, Attempt, CallFailed, Usage
from hillclimb_agents.errors import ApiError, TransientError, error_in
from hillclimb_agents.login import Json, Login, keep_secrets, read_json, write_json
from hillclimb_agents.prices import Tokens, usage_of
from hillclimb_agents.program import NETWORK_VARIABLES, Program, Report, home_of
from hillclimb_agents.trials import SCRIPT

TOOLS = "Bash,Edit,Glob,Grep,Read,Write"
LONG_PAUSE = 120  # seconds; asked for over 60, it gives up at once and does not say how many
# On macOS a login is in the keychain, under a name that depends on the settings folder.
LOGIN_CURE = (
    "Set ANTHROPIC_API_KEY, or set CLAUDE_CODE_OAUTH_TOKEN to what `claude setup-token` prints"
    + ("." if sys.platform == "darwin" else ", or run `claude auth login`.")
)

# Of the user's environment and settings, only what says where the model is and who pays.
VARIABLES = (
    "ANTHROPIC_*",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CLAUDE_CODE_USE_*",
    "CLAUDE_CODE_SKIP_*_AUTH",
    "CLAUDE_CODE_MAX_RETRIES",
    "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
    "CLOUD_ML_REGION",
    "API_TIMEOUT_MS",
)
SETTINGS = ("model", "effortLevel", "apiKeyHelper")
ACCOUNT = ("oauthAccount", "primaryApiKey")


class ClaudeCode(Program):
    """Run Claude Code in the candidate's folder, with your own login or key."""

    name = "claude"
    package = "@anthropic-ai/claude-code"
    key_variables = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
    login_cure = LOGIN_CURE

    @property
    def model(self) -> str | None:
        variable = self._variables().get("ANTHROPIC_MODEL")
        return self.params.model or variable or _own_settings().get("model")

    @property
    def keeps_to_allowance(self) -> bool:
        """Its own idea of the cost is no limit for a user who pays another price."""
        return not self.params.price

    def has_account(self) -> bool:
        names = [name for name, value in self._variables().items() if value]
        return bool(
            any(name in self.key_variables or name.startswith("CLAUDE_CODE_USE_") for name in names)
            or read_json(self.login().path.resolve()).get("claudeAiOauth")
            or _own_settings().get("apiKeyHelper")
            or _own_state().get("primaryApiKey")
        )

    def login(self) -> Login:
        return Login(
            _own_folder() / ".credentials.json",
            lend=lambda login: _only(login, "claudeAiOauth"),
            expiry=_expiry,
        )

    def populate(self, attempt: Attempt, home: Path) -> dict[str, str]:
        own, state, env = _own_settings(), _own_state(), self._variables()
        keep_secrets(attempt, [env, _only(state, *ACCOUNT)])
        write_json(home / ".claude.json", _only(state, *ACCOUNT))
        write_json(home / "settings.json", _only(own, *SETTINGS) | self._permissions(attempt, home))
        (home / "shell.sh").write_text(f"unset {' '.join(self.key_variables)}\n")
        milliseconds = str(int(1000 * attempt.limits.agent_time))
        return {
            "CLAUDE_CODE_MAX_RETRIES": "3",  # it retries a wrong key too; the rest is up to us
            **env,
            "CLAUDE_CONFIG_DIR": str(home),
            "CLAUDE_CODE_TMPDIR": str(home),
            "CLAUDE_ENV_FILE": str(home / "shell.sh"),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
            "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
            "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
            "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",
            "BASH_DEFAULT_TIMEOUT_MS": milliseconds,  # a try takes as long as the verifier does
            "BASH_MAX_TIMEOUT_MS": milliseconds,
        }

    def _variables(self) -> dict[str, str]:
        patterns = (*VARIABLES, *NETWORK_VARIABLES, *self.params.pass_env)
        return {
            name: str(value)
            for name, value in {**os.environ, **(_own_settings().get("env") or {})}.items()
            if any(fnmatchcase(name, pattern) for pattern in patterns)
        }

    def _permissions(self, attempt: Attempt, home: Path) -> Json:
        """`acceptEdits` adds the commands that only read, and those that edit in the folder."""
        if self.params.any_command:
            return {"permissions": {"allow": TOOLS.split(",")}}
        given = (attempt.problem.folder, attempt.problem.data_dir)
        permissions = {
            "allow": ["Read", f"Bash(./{SCRIPT} *)", f"Bash({attempt.folder / SCRIPT} *)"],
            "deny": [f"Edit(//**/{SCRIPT})", f"Read(/{home}/*.json)", "Read(//proc/**)"],
            "additionalDirectories": [str(folder) for folder in given],  # where the links lead
        }
        return {"permissions": permissions}

    def arguments(self, dollars: float | None, *, go_on: bool) -> list[str]:
        # Not --bare, which ignores a subscription's login. The `user` settings are `populate`'s.
        fixed = (
            "--print --output-format stream-json --verbose --include-partial-messages "
            "--setting-sources user --strict-mcp-config --disable-slash-commands "
            "--exclude-dynamic-system-prompt-sections --permission-mode acceptEdits "
            f"--tools {TOOLS}"
        )
        chosen = {
            "--model": self.params.model,
            "--effort": self.params.effort,
            "--max-budget-usd": dollars if self.keeps_to_allowance else None,
        }
        options = [word for flag, value in chosen.items() if value for word in (flag, str(value))]
        return [*fixed.split(), *options, *(["--continue"] if go_on else [])]

    def report(self, events: list[Json], home: Path) -> Report:
        replies = _replies(events)
        report = Report(self._usage(events, replies), last_reply=replies[-1] if replies else None)
        report.has_session = bool(report.usage.input_tokens)
        kind, wait = None, None
        for event in events:
            report.transcript += _entries(event)
            match event:
                case {"subtype": "init"}:
                    kind, wait, report.ended, report.error = None, None, False, None
                    report.out_of_allowance = False
                case {"subtype": "api_retry", "retry_delay_ms": delay}:
                    wait = delay / 1000
                    report.error = TransientError("It was stopped while it waited to retry.", wait)
                case {"type": "assistant"}:
                    kind, report.error = event.get("error"), None
                    wait = wait if kind else None
                case {"type": "result"}:
                    report.ended = True
                    report.out_of_allowance = event.get("subtype") == "error_max_budget_usd"
                    report.error = _error(event, kind, wait) if event.get("is_error") else None
                    report.last_words = last = str(event.get("result") or "").strip()
                    if last not in "".join(report.transcript):
                        report.transcript.append(f"[model]\n{last}")
        return report

    def _usage(self, events: list[Json], streamed: list[Tokens]) -> Usage:
        """Its last report covers all its starts, unless it was stopped before it could give one."""
        reported = next((event for event in reversed(events) if event.get("type") == "result"), {})
        cost, price = reported.get("total_cost_usd"), self.params.price
        totals = [_tokens(*entry) for entry in (reported.get("modelUsage") or {}).items()]
        totals = totals or [_tokens("", reported.get("usage") or {})]
        if sum(t.input for t in totals) < sum(t.input for t in streamed):
            usage = sum((usage_of(tokens, price) for tokens in streamed), Usage())
            cost = usage.cost_usd if price else max(usage.cost_usd or 0, cost or 0) or None
        else:
            usage = sum((usage_of(tokens, price, 0) for tokens in totals), Usage())
            cost = usage.cost_usd if price else cost
        return Usage(cost, usage.input_tokens, usage.output_tokens)


def _own_folder() -> Path:
    return home_of("CLAUDE_CONFIG_DIR", "~/.claude")


def _own_settings() -> Json:
    return read_json((_own_folder() / "settings.json").resolve())


def _own_state() -> Json:
    return read_json((home_of("CLAUDE_CONFIG_DIR", "~") / ".claude.json").resolve())


def _only(data: Json, *keys: str) -> Json:
    return {key: data[key] for key in keys if key in data}


def _expiry(login: Json) -> float:
    oauth = login["claudeAiOauth"]
    return oauth["expiresAt"] / 1000 if oauth["accessToken"] and oauth["refreshToken"] else 0


def _replies(events: list[Json]) -> list[Tokens]:
    replies: list[tuple[str, Json]] = []
    for event in events:
        match event:
            case {"event": {"type": "message_start", "message": message}}:
                replies.append((message.get("model", ""), dict(message.get("usage") or {})))
            case {"event": {"type": "message_delta", "usage": dict(counts)}} if replies:
                replies[-1][1].update({name: n for name, n in counts.items() if n})
    return [_tokens(*reply) for reply in replies]


def _tokens(model: str, counts: Json) -> Tokens:
    """The API writes `input_tokens`, and the program's totals `inputTokens`."""
    alike = {name.replace("_", "").lower(): count for name, count in counts.items()}
    names = ("input", "output", "cachereadinput", "cachecreationinput")
    fresh, output, read, written = (alike.get(f"{name}tokens") or 0 for name in names)
    return Tokens(model, fresh + read + written, output, read, written)


def _error(result: Json, kind: str | None, wait: float | None) -> Exception:
    message = result.get("result") or " ".join(result.get("errors") or ["It gave no reason."])
    if status := result.get("api_error_status"):
        error = ApiError(status, message).exception(LOGIN_CURE)
        wait = wait or (LONG_PAUSE if status == 429 else None)
        return TransientError(str(error), wait) if isinstance(error, TransientError) else error
    if kind == "authentication_failed":
        return ApiError(401, message).exception(LOGIN_CURE)
    if kind in ("billing_error", "rate_limit"):
        return ApiError(402 if kind == "billing_error" else 429, message).exception(LOGIN_CURE)
    if kind in ("server_error", "overloaded", "unknown"):
        return TransientError(message, reached="connect" not in message.lower())
    if kind is None and (known := error_in(message, LOGIN_CURE)):
        return known
    if kind in (None, "invalid_request", "max_output_tokens"):
        return CallFailed(f"Claude Code gave up: {message}")
    return AgentUnavailable(f"Claude Code cannot work: {message}\nCure that, and resume.")


def _entries(event: Json) -> list[str]:
    """The event as lines of the transcript."""
    match event:
        case {"subtype": "api_retry"}:
            return [f"[outage] {event.get('error')} ({event.get('error_status')}); it tries again."]
        case {"type": "assistant" | "user", "message": {"content": list(blocks)}}:
            return [_entry(block) for block in blocks]
    return []


def _entry(block: Any) -> str:
    match block:
        case {"type": "text", "text": text}:
            return f"[model]\n{text}"
        case {"type": "thinking", "thinking": text}:
            return f"[reasoning]\n{text}"
        case {"type": "tool_use", "name": name, "input": dict(arguments)}:
            return "\n".join([f"[{name}]", *(f"{key}: {v}" for key, v in arguments.items())])
        case {"type": "tool_result", "content": content}:
            return f"[result]\n{content if isinstance(content, str) else json.dumps(content)}"
    return f"[{block.get('type')}]"
