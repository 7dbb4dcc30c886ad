"""Which environment variable holds the key for a server."""

import os
import re
from ipaddress import ip_address
from urllib.parse import urlsplit

from hillclimb.sdk import ConfigError

OPENAI_URL = "https://api.openai.com/v1"

# Providers whose usual variable is not named after their domain.
_VARIABLES = {
    "aliyuncs.com": "DASHSCOPE_API_KEY",
    "azure.com": "AZURE_OPENAI_API_KEY",
    "googleapis.com": "GEMINI_API_KEY",
    "huggingface.co": "HF_TOKEN",
    "x.ai": "XAI_API_KEY",
    "z.ai": "ZAI_API_KEY",
}
_LOCAL_DOMAINS = (".local", ".localhost", ".lan", ".internal", ".home.arpa", ".ts.net")


def default_url() -> str:
    url = os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/") or OPENAI_URL
    if re.search(r"//[^/]*:[^/]*@|\?", url):
        raise ConfigError(
            "OPENAI_BASE_URL holds a password or a query, and a run stores its address. "
            "Take that out, and give the key in OPENAI_API_KEY."
        )
    return url


class ApiKey:
    """OpenAI's key is not sent to other providers: openrouter.ai gets OPENROUTER_API_KEY."""

    def __init__(self, url: str, variable: str | None = None) -> None:
        names = [variable] if variable else _usual_variables(url)
        self.variable = next((name for name in names if os.environ.get(name, "").strip()), names[0])
        self.value = os.environ.get(self.variable, "").strip()
        self._url = url
        self._is_required = bool(variable) or _is_hosted(url)

    @property
    def cure(self) -> str:
        other = "OPENAI_API_KEY"
        if self.variable != other and os.environ.get(other):
            return (
                f"Set {self.variable}. If {other} holds the key for this server, "
                f"use --set agent_params.api_key_env={other}."
            )
        return f"Set {self.variable}, or name another variable in agent_params.api_key_env."

    def obstacle(self) -> str | None:
        if self._is_required and not self.value:
            return f"There is no key for {self._url}. {self.cure}"
        if not (self.value.isascii() and self.value.isprintable()):
            return f"The key has characters that no key has. {self.cure}"
        return None


def _usual_variables(url: str) -> list[str]:
    host = urlsplit(url).hostname or ""
    if host == "localhost" or (_is_address(host) and ip_address(host).is_loopback):
        return ["OPENAI_API_KEY"]
    labels = 3 if re.search(r"\.(ac|co|com|edu|gov|net|org)\.\w\w$", host) else 2  # as in co.uk
    domain = ["llm"] if _is_address(host) else host.split(".")[-labels:]
    names = [
        "OPENAI_API_KEY" if url == default_url() else None,
        _VARIABLES.get(".".join(domain)),
        f"{domain[0].upper().replace('-', '_')}_API_KEY",
    ]
    return [name for name in names if name]


def _is_hosted(url: str) -> bool:
    """A server of one's own, which may need no key, has a port, an IP address or a local name."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    is_local = _is_address(host) or "." not in host or host.endswith(_LOCAL_DOMAINS)
    return not is_local and parts.port in (None, 443)


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True
