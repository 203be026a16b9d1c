"""Where a script's files hold the parameter. What a clone reads from those places is its parent's value."""

from __future__ import annotations

import ast
import re
from collections.abc import Hashable
from dataclasses import replace

from .memory import ANY, Memory
from .values import FOREIGN, Call, Value

Keys = tuple[Hashable, ...]  # that lead from the top of a file to one value
Places = set[tuple[str, Keys]]  # each with the format of its file

_FORMATS = {
    "json": "json",
    "yaml": "json",
    "pickle": "pickle",
    "joblib": "pickle",
    "torch": "pickle",
    "numpy": "numpy",
}
_TEXT = "text"  # and any other format whose parts cannot be told apart
_DEEPEST = 6

_ENCODES = re.compile(r"(?:json|pickle)\.dumps|(?:gzip|zlib|bz2|lzma)\.compress|\.encode")
_SAVES = re.compile(
    r"(?:json|pickle|joblib|yaml)\.(?:safe_)?dump|torch\.save|numpy\.save\w*"
    r"|\.(?:write|write_text|write_bytes|writelines|writerows?|save_model)"
)
_DECODES = re.compile(r"(?:json|pickle|joblib|yaml|tomllib|torch|numpy)\.(?:safe_)?loads?")
_READS_BYTES = re.compile(r"(?:.*\.)?(?:open|read|read_text|read_bytes|readlines?|decode|decompress|.*json)")
_MAY_READ = re.compile(r"(?i)(?!sklearn\.datasets|torchvision).*(?:load|read|from|parse|__call__).*")


class Saves:
    def __init__(self, memory: Memory, places: Places) -> None:
        """`places` are those that earlier readings of the script have found. This one adds to them."""
        self._memory, self._places = memory, places

    def _keys_in(self, value: Value, depth: int = 0) -> list[Keys]:
        memory = self._memory
        if value.is_setting or (depth == _DEEPEST and memory.whole(value).is_setting):
            return [()]
        members = memory.members(value) if depth < _DEEPEST else {}
        return [(key, *rest) for key, member in members.items() for rest in self._keys_in(member, depth + 1)]

    def _places_in(self, name: str, call: Call) -> Places:
        form = _FORMATS.get(name.partition(".")[0], _TEXT) if name != "numpy.savetxt" else _TEXT
        places: Places = set()
        for key, value in [*((ANY, value) for value in call.but(0, *call.named)), *call.named.items()]:
            if encoded := value.of_kind("encoded"):
                places.update(*(thing.about for thing in encoded))
            if not encoded or len(encoded) < len(value.things):
                top = (key,) if "savez" in name else ()
                places |= {(form, () if form == _TEXT else (*top, *keys)) for keys in self._keys_in(value)}
        return places

    def save(self, name: str, call: Call) -> Value | None:
        """Returns None unless the call is known to save its arguments, or to encode them for that."""
        memory, is_encoder = self._memory, _ENCODES.fullmatch(name)
        if not is_encoder and not _SAVES.fullmatch(name):
            return None
        places, whole = self._places_in(name, call), memory.whole(*call.all())
        if not is_encoder and whole.is_at_stake:
            self._places |= places
            if any(form != "pickle" for form, _ in places):  # any library might read these
                memory.note_save(memory.place)
        return memory.new("encoded", whole, about=places)

    def load(self, name: str, call: Call) -> tuple[list[Value], Value | None]:
        """The arguments that are no contents of a file; and the result, if the call may read one."""
        texts = [value.constant for value in call.all() if isinstance(value.constant, str)]
        if name.endswith("open") and any(re.fullmatch("[wax][bt]?", text) for text in texts):
            return call.all(), None
        if _DECODES.fullmatch(name):
            form = _FORMATS.get(name.partition(".")[0], "json")
            kind, forms = "data", {form, _TEXT} if form == "json" else {form}
        elif _READS_BYTES.fullmatch(name):
            kind, forms = "bytes", {_TEXT, "json"}
        elif _MAY_READ.fullmatch(name):
            is_pickle = re.search("(?i)pickle|dill", ast.unparse(self._memory.place))
            kind, forms = "foreign", {_TEXT, "pickle"} if is_pickle else {_TEXT}
        else:
            return call.all(), None
        found = [keys if kind == "data" else () for form, keys in self._places if form in forms]
        others = [value for value in call.all() if kind == "foreign" or not value.of_kind("bytes")]
        return others, self._contents(kind, found)

    def _contents(self, kind: str, found: list[Keys], above: Keys = ()) -> Value:
        memory = self._memory
        if () in found:
            return memory.new(kind, replace(FOREIGN, lost=memory.place), tag=above)
        members = {
            key: self._contents(kind, [keys[1:] for keys in found if keys[0] in (key, ANY)], (*above, key))
            for key in {keys[0] for keys in found}
        }
        return memory.new(kind, FOREIGN, members, tag=above)
