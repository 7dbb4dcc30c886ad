"""Keeps secrets out of everything that a run stores."""

import os
import re

SECRET_NAME = re.compile(
    r"(?:^|_)(?:(?:API)?KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)(?:_|$)", re.IGNORECASE
)


def could_be_secret(value: str) -> bool:
    """Not a short word, a number or a path: replacing those would damage honest code."""
    return len(value) >= 8 and not re.fullmatch(r"[A-Za-z]{,15}|[\d.]+|[/~$].*", value)


class Redactor:
    """Replaces the value of each secret variable by `${NAME}`, which a shell turns back."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        for name, value in os.environ.items():
            if SECRET_NAME.search(name):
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
