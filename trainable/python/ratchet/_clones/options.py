"""How the parameter enters a Python script: by its words, by its environment, or by a parser of options."""

from __future__ import annotations

import re
from collections.abc import Hashable
from dataclasses import replace

from .memory import ANY, Memory
from .question import Doubt, Launch, Question
from .values import FOREIGN, FRESH, GIVEN, TUNED, UNKNOWN, Call, Value, either, mix

_PLAIN_TYPE = re.compile(r"float|int|str|bool|pathlib\.Path|click\.(?:FLOAT|INT|STRING|BOOL)")


class Options:
    def __init__(self, memory: Memory, question: Question, launch: Launch) -> None:
        self._memory, self._question, self._launch = memory, question, launch
        self._placeholder = f"{{{question.parameter}}}"
        self._has_all = any(re.search(r"\{args(?::\w+)?\}", word) for word in launch.words)
        self._declared: dict[str, tuple[list[str], Call]] = {}
        is_in_words = self._has_all or any(self._placeholder in word for word in launch.words)
        self.is_given = bool(is_in_words or launch.variables or launch.caller is not None)
        self.parsed_as: set[str] = set()  # its names, if argparse has given it to the script alone

    def _own(self) -> Value:
        own = self._memory.new("number", TUNED, tag="parameter")
        return replace(
            own, constant=UNKNOWN if self._question.config[self._question.parameter] is None else GIVEN
        )

    def words(self) -> Value:
        """`sys.argv`"""
        if self._has_all:
            return self._memory.new("list", members={0: FRESH, ANY: self._own()})
        words = ["", *self._launch.words]
        return self._memory.new_list(self._own() if self._placeholder in word else FRESH for word in words)

    def environment(self) -> Value:
        members: dict[Hashable, Value] = {name: self._own() for name in self._launch.variables}
        members["RATCHET_CONFIG"] = self._memory.new("config", TUNED)
        return self._memory.new("foreign", FOREIGN, members)

    def config(self) -> Value:
        members: dict[Hashable, Value] = dict.fromkeys(self._question.config, FRESH)
        return self._memory.new("table", members={**members, self._question.parameter: self._own()})

    def declare(self, call: Call) -> None:
        """An option of argparse or of Click."""
        flags = [part for value in call.positional for part in str(value.constant).split("/")]
        names = [value.constant for value in [*call.positional, *filter(None, [call.named.get("dest")])]]
        if call.rest or not names or not all(isinstance(name, str) for name in names):
            raise Doubt("its script works out the names of its options")
        plain = [name for name in names if not name.startswith("-")]
        name = (plain[-1:] or [flag for flag in flags if flag.startswith("--")] or flags)[0]
        self._declared[name.lstrip("-").replace("-", "_")] = flags, call

    def _named(self, flag: str) -> list[str]:
        """argparse also takes the beginning of a name."""
        exact = [name for name, (flags, _) in self._declared.items() if flag in flags]
        return exact or [
            name for name, (flags, _) in self._declared.items() if any(f.startswith(flag) for f in flags)
        ]

    def _receivers(self) -> set[str]:
        """The options to which the command gives the parameter."""
        found = set(self._named(f"--{self._question.parameter}") if self._has_all else ())
        places = [[name] for name, (flags, _) in self._declared.items() if not flags[0].startswith("-")]
        if any("nargs" in call.named for _, call in self._declared.values()):
            places = [sum(places, list[str]())] * len(self._launch.words)
        waiting: list[str] = []
        for word in self._launch.words:
            if word.startswith("-"):
                flag = word.partition("=")[0]
                takers = self._named(flag)
                is_switch = any({"action", "is_flag"} & set(self._declared[name][1].named) for name in takers)
                waiting = [] if "=" in word or is_switch else takers
            else:
                takers = waiting or (places.pop(0) if places and "{args" not in word else [])
                waiting = [name for name in waiting if "nargs" in self._declared[name][1].named]
            if self._placeholder in word and not takers:
                raise Doubt(f"Ratchet cannot tell which option takes `{word}`")
            found.update(takers if self._placeholder in word else ())
        return found

    def note_parsed(self) -> None:
        self.parsed_as = set() if self._launch.variables else self._receivers()

    def parsed(self) -> dict[Hashable, Value]:
        receivers = self._receivers()
        values: dict[Hashable, Value] = {}
        for name, (_, call) in self._declared.items():
            default = self._memory.whole(call.named.get("default", FRESH))
            types = [str(thing.about) for thing in call.named.get("type", FRESH).things]
            if not all(_PLAIN_TYPE.fullmatch(name) for name in types):
                default = mix([default, FOREIGN])
                if name in receivers:
                    raise Doubt(
                        f"Ratchet does not know what the `type` of `{name}` in its script does with it"
                    )
            # `{args}` leaves out a value that is null or false.
            is_left_out = self._question.config[self._question.parameter] in (None, False)
            if name not in receivers:
                values[name] = self._memory.new("number", default, tag=name)
            else:
                values[name] = (
                    either([self._own(), default], self._memory.place) if is_left_out else self._own()
                )
        return values
