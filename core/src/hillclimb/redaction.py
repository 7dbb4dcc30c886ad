"""Keeps secrets out of everything that a run stores."""

import os
import re

SECRET_NAME = re.compile(
    r"(?:^|_)(?:(?:API)?KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(?:_|$)", re.IGNORECASE
)


def could_be_secret(value: str) -> bool:
    """Not a short word, a number or a path: replacing those would damage honest code."""
    return len(value) >= 8 and not re.fullmatch(r"[A-Za-z]{,15}|[\d.]+|[/~$].*", value)


def _is_a_field_name(name: str, value: str) -> bool:
    """As in PARTITION_KEY=customer_id."""
    is_credential = re.search(r"(?i)API|ACCESS|PRIVATE|SECRET|PASSW|CREDENTIAL", name)
    return not is_credential and bool(re.fullmatch(r"[a-z]{1,15}([_.][a-z]{1,15})+", value))


class Redactor:
    """Replaces the value of each secret variable by `${NAME}`, which a shell turns back."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        for name, value in os.environ.items():
            if SECRET_NAME.search(name) and not _is_a_field_name(name, value):
                self.add(name, value)

    def add(self, name: str, value: str) -> None:
        if could_be_secret(value):
            # Longest first, in case one contains another. A new dict, as threads read the old.
            names = self._names | {value: name}
            self._names = dict(sorted(names.items(), key=lambda item: -len(item[0])))

    def __call__(self, text: str) -> str:
        for value, name in self._names.items():
            text = text.replace(value, f"${{{name}}}")
        return text

    def secrets_in(self, text: str) -> list[str]:
        """The names of the secrets whose values are in the text."""
        return [name for value, name in self._names.items() if value in text]
