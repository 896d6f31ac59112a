"""Regular expressions that cost nothing until they are used."""

import re
from typing import Any, AnyStr, cast


class _Pattern:
    def __init__(self, text: Any, flags: int) -> None:
        self._arguments = text, flags

    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, getattr(re.compile(*self._arguments), name))


def lazy_pattern(text: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """For a module that every run imports, but few use. Call its methods; the functions of `re` refuse it."""
    return cast("re.Pattern[AnyStr]", _Pattern(text, flags))
