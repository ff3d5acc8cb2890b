"""Labels as people type them: `key=value other=two words`. Quotes keep a value such as `"a b=c"` whole."""

import re
from collections.abc import Iterable

from pydantic import ValidationError

from leanref.errors import InputError
from leanref.wire import Options

_NEXT_KEY = r"[\s,]++(?=[^\s,=]++=)"
_PAIR = re.compile(
    rf'(?P<key>[^\s,=]++)=(?:"(?P<quoted>(?:[^"]|"")*+)"|(?P<bare>.{{0,300}}?))(?:{_NEXT_KEY}|\s*+\Z)'
)
_LONGEST_VALUE = 256


def _require_valid(key: str, value: str) -> None:
    try:
        Options(labels={key: value})
    except ValidationError as error:
        rule = (
            "a key of at most 63 letters, digits and the signs _ . / - that starts with a letter or a digit"
            if error.errors()[0]["loc"][-1] == "[key]"
            else f"a value of at most {_LONGEST_VALUE} characters, on one line"
        )
        raise InputError(f"the label “{key[:80]}” needs {rule}") from None


def read_labels(text: str) -> list[tuple[str, str]]:
    pairs, at, text = [], 0, text.strip()
    while at < len(text):
        if not (found := _PAIR.match(text, at)):
            word = text[at:].split()[0][:80]
            length = f", with a value of at most {_LONGEST_VALUE} characters" * ("=" in word)
            raise InputError(f"the label “{word}” should be written key=value{length}")
        value = found["bare"] if found["quoted"] is None else found["quoted"].replace('""', '"')
        _require_valid(found["key"], value)
        pairs.append((found["key"], value))
        at = found.end()
    return pairs


def write_labels(pairs: Iterable[tuple[str, str]]) -> str:
    def written(value: str) -> str:
        is_plain = not re.search(rf'{_NEXT_KEY}|^"|[\s,]\Z', value)
        return value if is_plain else '"{}"'.format(value.replace('"', '""'))

    return " ".join(f"{key}={written(value)}" for key, value in pairs)
