"""Follows the parameter through the shell's commands, to the Python scripts that they start."""

from __future__ import annotations

import re
import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from .question import Doubt, Launch, Question

_PIECE = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|(?<!\S)#[^\n]*|&&|\|\||[<>]&|&>|.""", re.S)
_KEYWORD = re.compile(r"(if|then|elif|else|fi|case|esac|while|until|do|done|\w+\s*\(\)\s*\{|\{|\})(?:\s+|$)")
_ASSIGNMENT = re.compile(r"(?:(?:export|local|readonly)\s+)?(\w+)=(.*)", re.S)
_VARIABLE = r"\$\w+|\$\{\w+\}"
_ONLY_READS = re.compile(
    r"\$\w+|\$\{\w+\}|\$\(\([^=]*?\)\)|\{[\w.:-]+\}|'[^']*'|-v\s*\w+=|[/.-][\w-]+"
    r"|^(?:ratchet report|echo|printf(?! -v)|\S*python[\d.]*)\s.*|^export [\w ]+$",
    re.S,
)
_SETS_ANY = re.compile(
    r"(?:eval|source|\.)\s(?!\S*/activate\b)|(?:export|declare|local|read|set)\s[^=<]*[$`]"
)
_ARITHMETIC = re.compile(
    rf"(?:{_VARIABLE}|\{{[\w.:-]+\}}|\$\(\([\w\s$+*/%()-]*\)\)|-v\s*\w+|[\d\s.+*/^%()\"'{{}}$=,;\\-]|\|(?!\|)"
    r"|(?:awk|BEGIN|printf?|echo|bc|scale|expr|exp|log|sqrt|sin|cos|int|[a-z]|NAMES)\b)*"
)


@dataclass
class _Command:
    text: str
    folder: Path
    is_certain: bool  # no condition decides whether it runs
    is_in_loop: bool
    begins_loop: bool


def _split(text: str) -> Iterator[tuple[str, str]]:
    """Each command, after the operator in front of it."""
    operator, command, depth = "", "", 0
    for piece in [*_PIECE.findall(text.replace("\\\n", " ")), "\n"]:
        depth = max(0, depth + (piece == "(") - (piece == ")"))
        if depth or piece not in ("\n", ";", "&", "&&", "||"):
            command += "" if piece.startswith("#") else piece
        elif command.strip():
            yield operator, command.strip()
            operator, command = piece, ""
    if command.strip():
        raise Doubt("Ratchet cannot match the brackets of its command")


def _words(command: str) -> list[str]:
    """Up to the first pipe or redirection."""
    pieces = _PIECE.findall(command)
    end = next((at for at, piece in enumerate(pieces) if piece[0] in "|<>&"), len(pieces))
    try:
        return shlex.split(re.sub(r"\s\d$", "", "".join(pieces[:end])) if end < len(pieces) else command)
    except ValueError:
        raise Doubt(f"Ratchet cannot follow `{command}`") from None


def _commands(text: str, folder: Path, question: Question, callers: tuple[Path, ...]) -> Iterator[_Command]:
    """A shell script's own commands take the place of the one that starts it."""
    conditions, loops, may_skip, may_have_left, before = 0, 0, False, False, ""
    for operator, command in _split(text):
        is_test = operator == "&&" and not re.match(r"cd|mkdir|export|\S*python|\.|source|ratchet", before)
        may_skip = operator == "||" or is_test or (may_skip and operator == "&&")
        begins_loop = bool(re.match(r"do\b", command))
        while keyword := _KEYWORD.match(command):
            word, command = keyword[1], command[keyword.end() :]
            conditions += (word in ("if", "case") or word.endswith("{")) - (word in ("fi", "esac", "}"))
            loops += (word == "do") - (word == "done")
        before, is_certain = command, not (conditions or may_skip or may_have_left)
        may_have_left = may_have_left or bool(re.search(r"\bexec\s+\S*[a-z]|\bexit(?!\s+[1-9])", command))
        if change := re.fullmatch(r"""cd\s+["']?([^"']*)["']?""", command):
            folder = (folder / change[1]).resolve()
        start = re.match(r"(?:exec\s+)?(?:\S*\b(?:ba)?sh\s+(?:-\w+\s+)*)?([\w./-]+)(?=\s|$)", command)
        file = (folder / start[1]).resolve() if start else None
        if not start or not file or file not in question.files or file.suffix == ".py" or file in callers:
            yield _Command(command, folder, is_certain, loops > 0, begins_loop)
            continue
        words = ["", *_words(command[start.end() :])]
        source = re.sub(r'"?\$[@*]"?', lambda _: shlex.join(words[1:]), file.read_text(errors="replace"))
        if re.search(r"\b(?:shift|getopts)\b|\bset --", source) or any("{args" in word for word in words):
            words[1:] = [f"{{{question.parameter}}}"] * 9
        given = dict(enumerate(words))
        source = re.sub(
            r"\$(\d)|\$\{(\d)(?::?[-?][^}]*)?\}", lambda n: given.get(int(n[1] or n[2]), ""), source
        )
        for inner in _commands(source, folder, question, (*callers, file)):
            yield replace(inner, is_certain=inner.is_certain and is_certain)


class _Shell:
    def __init__(self, question: Question) -> None:
        self._question = question
        self._commands = [
            one for text, folder in question.steps for one in _commands(text, folder, question, ())
        ]
        # Any word may set the variable of its name, unless it is only read or shown.
        texts = [_ONLY_READS.sub(" ", command.text) for command in self._commands]
        self._assigned = Counter(word for text in texts for word in re.findall(r"\w+", text))
        for text in texts:
            if not _ASSIGNMENT.match(text):  # such a value is not known
                self._assigned.update(re.findall(r"\w+", text))
        self._tuned: set[str] = set()  # the variables that are made from the parameter

    def _mentions(self, text: str) -> bool:
        names = "|".join([*self._tuned, "RATCHET_CONFIG"])
        placeholder = rf"\{{(?:{re.escape(self._question.parameter)}|args(?::\w+)?)\}}"
        return bool(
            re.search(rf"{placeholder}|RATCHET_CONFIG|(?:\$\{{?|\$\(\([^;]*\b|ENVIRON\W+)(?:{names})\b", text)
        )

    def launches(self) -> list[Launch]:
        while True:
            known = len(self._tuned)
            launches = [launch for command in self._commands if (launch := self._follow(command))]
            if len(self._tuned) == known:
                break
        for command in self._commands if len(launches) > 1 else ():
            if self._mentions(command.text) and re.search(r">(?!&|\s*/dev/null)|\|", command.text):
                raise Doubt(f"what `{command.text}` prints may go to a file that another script reads")
        return launches

    def _follow(self, command: _Command) -> Launch | None:
        text = command.text
        if _SETS_ANY.match(re.sub(r"^[^(]*\)\s*", "", text)) or "<<" in text:
            raise Doubt(f"`{text}` may set any of its variables")
        if text.startswith((">", "|")) and any(self._mentions(other.text) for other in self._commands):
            raise Doubt(f"its loop may write it to a file, by `{text}`")
        launch = self._launch(command)
        if self._mentions(text) and not (command.is_certain and (launch or self._is_harmless(command))):
            raise Doubt(f"Ratchet cannot follow it through `{text}`")
        return launch

    def _is_harmless(self, command: _Command) -> bool:
        text = command.text
        if re.fullmatch(r"(?:ratchet report|echo|printf|sleep)\s[^|>]*", text):
            return True
        assignment = _ASSIGNMENT.fullmatch(text)
        names = "|".join(re.findall(r"-v\s*(\w+)", text) or ["a"])
        if not assignment or not re.fullmatch(_ARITHMETIC.pattern.replace("NAMES", names), assignment[2]):
            return False
        if "==" in text:  # a test, which may hold only in a first attempt
            return False
        name = assignment[1]
        if command.is_in_loop and re.search(rf"(?:\$\{{?|\$\(\(.*\b){name}\b", assignment[2]):
            # It is a step of training, unless a clone may skip this loop for another.
            return sum(other.begins_loop for other in self._commands) == 1
        self._tuned.add(name)
        return self._assigned[name] == 1

    def _launch(self, command: _Command) -> Launch | None:
        if not re.search(r"\.py\b|\s-m\s", command.text) or re.match(r"\w+=[\"']?(?:\$\(|`)", command.text):
            return None
        words, variables = _words(command.text), self._exported()
        while words and (words[0] in ("env", "exec", "time") or _ASSIGNMENT.match(words[0])):
            word = words.pop(0)
            variables |= {word.partition("=")[0]} if self._mentions(word) else set()
        if not words or not re.fullmatch(r"\S*(?:python[\d.]*|torchrun|accelerate|\.py)", words[0]):
            return None
        for at, word in enumerate(words):
            module = word.replace(".", "/")
            names = [f"{module}.py", f"{module}/__main__.py"] if words[at - 1] == "-m" else [word]
            for script in [(command.folder / name).resolve() for name in names]:
                if script in self._question.files and script.suffix == ".py":
                    return Launch(script, command.folder, [self._word(w) for w in words[at + 1 :]], variables)
            if self._mentions(word):
                break
        return None

    def _exported(self) -> set[str]:
        exports = " ".join(command.text for command in self._commands if command.text.startswith("export"))
        has_all = any(re.match(r"set\s+(?:-\w*a|-o allexport)", command.text) for command in self._commands)
        return {name for name in self._tuned if has_all or re.search(rf"\s{name}\b", exports)}

    def _may_be_read(self, text: str, seen: set[str]) -> bool:
        """Whether it may come from a file, or may be further options."""
        names = set(re.findall(r"\$\{?(\w+)", text)) - seen
        assignments = [found for command in self._commands if (found := _ASSIGNMENT.match(command.text))]
        values = [found[2] for found in assignments if found[1] in names]
        return (
            bool(re.search(r"\$\(|`", text))
            or any(self._assigned[name] > 1 for name in names)
            or any("--" in value or self._may_be_read(value, seen | names) for value in values)
        )

    def _word(self, word: str) -> str:
        """A variable that is made from the parameter becomes its `{name}`."""
        own = f"{{{self._question.parameter}}}"
        word = re.sub(_VARIABLE, lambda found: own if self._mentions(found[0]) else found[0], word)
        if self._may_be_read(word, set()) or word.startswith("@") or ("${" in word and self._mentions(word)):
            raise Doubt(f"`{word}` in its command may stand for a restored value")
        return word


def launches_in(question: Question) -> list[Launch]:
    return _Shell(question).launches()
