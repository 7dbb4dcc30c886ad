"""The agent `codex`."""

import json
import os
import shlex
import subprocess
import tomllib
from base64 import urlsafe_b64decode
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hillclimb.sdk import (
    Attempt,
    Budget,
    CallFailed,
    ConfigError,
    Problem,
    Usage,
    allowed_environment,
    write_files,
)
from hillclimb_agents.errors import ApiError, TransientError, error_in
from hillclimb_agents.login import Json, Login, keep_secrets, read_text
from hillclimb_agents.prices import Tokens, usage_of
from hillclimb_agents.program import Program, Report, home_of, json_lines
from hillclimb_agents.trials import SCRIPT

LOGIN_CURE = "Run `codex login` or set OPENAI_API_KEY."

# Of the user's environment and settings, only what says where the model is and who pays.
VARIABLES = (
    "CODEX_CA_CERTIFICATE",
    "CODEX_REFRESH_TOKEN_URL_OVERRIDE",
    "OPENAI_ORGANIZATION",
    "OPENAI_PROJECT",
)
SETTINGS = (
    "model",
    "model_provider",
    "model_reasoning_effort",
    "model_context_window",
    "openai_base_url",
    "chatgpt_base_url",
)
FEATURES_OFF = (
    "apps",
    "hooks",
    "image_generation",
    "memories",
    "plugins",
    "shell_snapshot",
    "unbounded_connection_retries",
)
# Codex has no list of the only commands that may run, so those that run code are forbidden.
RUNNERS = """
    python python3 pypy pypy3 ipython pytest uv uvx pip pip3 node npm npx deno bun ruby php lua java
    julia Rscript go cargo rustc cc c++ gcc g++ clang clang++ make cmake
"""
OURS = {
    "approval_policy": "never",
    "sandbox_mode": "danger-full-access",  # its own sandbox cannot start inside ours
    "cli_auth_credentials_store": "file",
    "web_search": "disabled",
    "project_doc_max_bytes": 0,  # these two keep out AGENTS.md and skills above the folder
    "project_root_markers": [],
    "allow_login_shell": False,
    "check_for_update_on_startup": False,
    "analytics": {"enabled": False},
    "agents": {"enabled": False},
    "skills": {"include_instructions": False, "bundled": {"enabled": False}},
    "features": dict.fromkeys(FEATURES_OFF, False),
}


class Codex(Program):
    """Run Codex in the candidate's folder, with your own login or key."""

    name = "codex"
    package = "@openai/codex"
    key_variables = ("CODEX_API_KEY", "CODEX_ACCESS_TOKEN")
    login_cure = LOGIN_CURE

    @property
    def model(self) -> str | None:
        return self._model

    def has_account(self) -> bool:
        if self._provider and not self._provider.get("requires_openai_auth"):
            return "env_key" not in self._provider or bool(
                os.environ.get(self._provider["env_key"])
            )
        has_key = any(map(os.environ.get, (*self.key_variables, "OPENAI_API_KEY")))
        is_local = self._settings.get("model_provider", "openai") != "openai" and not self._provider
        return has_key or is_local or self.login().path.is_file()

    def check(self, problem: Problem, budget: Budget) -> None:
        if not budget.cost_usd:
            return
        if not (self._model or self.params.price):
            raise ConfigError(
                "A cost budget needs a price, and codex is not here to say which model it uses. "
                f"Install it with `npm install -g {self.package}`, or set agent_params.model."
            )
        self.require_price(budget, self._model or "its model")

    def login(self) -> Login:
        return Login(_own_folder() / "auth.json", lend=dict, expiry=_expiry)

    def populate(self, attempt: Attempt, home: Path) -> dict[str, str]:
        settings, provider = self._settings, self._provider
        keys = [*provider.get("env_http_headers", {}).values(), provider.get("env_key", "")]
        env = allowed_environment([*VARIABLES, *self.key_variables, *keys])
        if "OPENAI_API_KEY" in os.environ and not self.login().path.is_file():
            env.setdefault("CODEX_API_KEY", os.environ["OPENAI_API_KEY"])
        keep_secrets(attempt, provider)
        for name in env.keys() & keys:
            attempt.keep_secret(name, env[name])
        shell = {
            "exclude": [*self.key_variables, *filter(None, keys)],
            "set": {} if self.params.any_command else _forbid_runners(attempt, home),
        }
        config = settings | OURS | {"shell_environment_policy": shell}
        lines = (f"{key} = {_toml(value)}\n" for key, value in config.items())
        (home / "config.toml").write_text("".join(lines), "utf-8")
        return env | {"CODEX_HOME": str(home)}

    def arguments(self, dollars: float | None, *, go_on: bool) -> list[str]:
        # Not --ephemeral: only the session's file has the tokens of a turn that failed.
        start = ["resume", "--last"] if go_on else []
        return ["exec", "--json", "--skip-git-repo-check", *start, "-"]

    def report(self, events: list[Json], home: Path) -> Report:
        replies = self._replies(events, home)
        usage = sum((usage_of(tokens, self.params.price) for tokens in replies), Usage())
        report = Report(usage, last_reply=replies[-1] if replies else None)
        report.has_session = bool(report.usage.input_tokens)
        for event in events:
            match event:
                case {"type": "thread.started"}:
                    report.ended, report.error = False, None
                case {"type": "item.completed", "item": dict(item)}:
                    report.transcript.append(_entry(item))
                    report.error = None
                    if item.get("type") == "agent_message":
                        report.last_words = str(item.get("text", ""))
                case {"type": "error", "message": message}:
                    report.transcript.append(f"[error] {message}")
                    is_retrying = message.startswith("Reconnecting")  # it may be stopped meanwhile
                    report.error = TransientError(message) if is_retrying else _error(message)
                case {"type": "turn.completed"}:
                    report.ended, report.error = True, None
                case {"type": "turn.failed", "error": {"message": message}}:
                    report.ended, report.error = True, _error(message)
        return report

    def _replies(self, events: list[Json], home: Path) -> list[Tokens]:
        """Reply by reply, because some models cost more above a length of prompt."""
        replies = []
        for session in sorted(home.glob("sessions/*/*/*/*.jsonl")):
            model, total = "", None
            for line in json_lines(session):
                match line:
                    case {"type": "turn_context", "payload": {"model": str(name)}}:
                        model = name
                    case {"payload": {"type": "token_count", "info": dict(info)}}:
                        if total != (total := info["total_token_usage"]):
                            replies.append((model, info["last_token_usage"]))
        turns = [("", event["usage"]) for event in events if event.get("type") == "turn.completed"]
        return [self._tokens(*reply) for reply in replies or turns]

    def _tokens(self, model: str, counts: Json) -> Tokens:
        names = ("input", "output", "cached_input", "cache_write_input")
        total, output, read, written = (counts.get(f"{name}_tokens") or 0 for name in names)
        # The account's default may be newer than the price list, and a budget must still count.
        if usage_of(Tokens(model), self.params.price).cost_usd is None:
            model = self._model or model
        return Tokens(model, total, output, read, written)

    @cached_property
    def _settings(self) -> Json:
        path = _own_folder() / "config.toml"
        try:
            own = tomllib.loads(read_text(path.resolve()))
        except tomllib.TOMLDecodeError as error:
            raise ConfigError(f"{path} cannot be read: {error}. Correct it.") from None
        own |= own.get("profiles", {}).get(own.get("profile"), {})
        chosen = {
            "model": self.params.model,
            "model_reasoning_effort": self.params.effort,
            "openai_base_url": os.environ.get("OPENAI_BASE_URL"),
        }
        settings = {key: own[key] for key in SETTINGS if key in own}
        if (name := own.get("model_provider")) in own.get("model_providers", {}):
            settings["model_providers"] = {name: own["model_providers"][name]}
        return settings | {key: value for key, value in chosen.items() if value}

    @property
    def _provider(self) -> Json:
        """The user's own description of it, if the model is not at OpenAI."""
        return dict(
            self._settings.get("model_providers", {}).get(self._settings.get("model_provider"), {})
        )

    @cached_property
    def _model(self) -> str | None:
        """The one that was chosen, or else the first in the program's own list."""
        if "model" in self._settings or not (program := self.find()):
            return self._settings.get("model")
        failures = (OSError, ValueError, LookupError, subprocess.SubprocessError)
        with TemporaryDirectory() as home, suppress(*failures):
            env = allowed_environment() | {"HOME": home}
            argv = [str(program), "debug", "models", "--bundled"]
            listed = subprocess.run(
                argv, cwd=home, env=env, input=b"", capture_output=True, timeout=60
            )
            models = json.loads(listed.stdout)["models"]
            return str(min(models, key=lambda model: model["priority"])["slug"])
        return None


def _own_folder() -> Path:
    return home_of("CODEX_HOME", "~/.codex")


def _forbid_runners(attempt: Attempt, home: Path) -> dict[str, str]:
    """Returns the shell's variables for it. Codex's rules miss a command that has a `>` or `<<`,
    so programs of the same names, which only refuse, come first on the shell's PATH too.
    """
    names = [*RUNNERS.split(), *(f"python3.{minor}" for minor in range(8, 20))]
    forbidden = [*names, attempt.python, *(f"./{path}" for path in attempt.brief.files)]
    reason, refusals = f"Only ./{SCRIPT} may run code.", home / "refusals"
    rule = f'prefix_rule([{_toml(forbidden)}], decision="forbidden", justification="{reason}")\n'
    files = {
        "rules/hillclimb.rules": rule,
        ".zshenv": f"PATH={shlex.quote(str(refusals))}:$PATH\n",
        **{f"refusals/{name}": f"#!/bin/sh\necho '{reason}' >&2\nexit 126\n" for name in names},
    }
    write_files(home, files)
    return {"BASH_ENV": str(home / ".zshenv"), "ZDOTDIR": str(home)}


def _expiry(login: Json) -> float:
    tokens = login["tokens"]
    claims = json.loads(urlsafe_b64decode(tokens["access_token"].split(".")[1] + "=="))
    return float(claims["exp"]) if tokens["refresh_token"] else 0


def _toml(value: Any) -> str:
    """TOML writes texts, numbers and lists as JSON does."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)


def _error(message: str) -> Exception:
    if "incomplete response" in message.lower():
        return CallFailed(f"Codex gave up: {message}")
    return error_in(message, LOGIN_CURE) or ApiError(400, message).exception(LOGIN_CURE)


def _entry(item: Json) -> str:
    """The item as lines of the transcript."""
    match item:
        case {"type": "agent_message", "text": text}:
            return f"[model]\n{text}"
        case {"type": "reasoning", "text": text}:
            return f"[reasoning]\n{text}"
        case {"type": "command_execution", "command": command, "aggregated_output": output}:
            return f"[command]\n{command}\n[result]\n{output.rstrip()}"
    facts = {key: value for key, value in item.items() if key not in ("id", "type")}
    return f"[{item.get('type')}] {json.dumps(facts, ensure_ascii=False)}"
