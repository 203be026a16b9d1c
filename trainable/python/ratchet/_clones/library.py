"""What is known of Python's own library and of NumPy. The parameter may go to no call that is not listed."""

from __future__ import annotations

import ast
import re
from dataclasses import replace
from typing import TYPE_CHECKING

from .containers import Containers
from .expressions import Unreachable
from .memory import ANY, quoted
from .question import Doubt
from .saves import Saves
from .values import FOREIGN, FRESH, TUNED, Call, Value, either, mix

if TYPE_CHECKING:
    from .program import Program

_MATHEMATICS = (
    "abs|all|any|arange|argmax|argmin|array|cat|ceil|concatenate|cos|cumsum|diag|dot|einsum|exp|eye|float32"
    "|float64|floor|full|full_like|isfinite|isnan|linspace|log|log10|log1p|log2|logspace|matmul|mean|median"
    "|norm|ones|ones_like|outer|pow|power|prod|round|sigmoid|sign|sin|softmax|sqrt|square|stack|std|sum|tanh"
    "|tensor|var|zeros|zeros_like"
)
_DRAWS = "betavariate|gauss|normal|normalvariate|rand|randint|randn|random|randrange|uniform"

# Each table has patterns for the full name of a function, or for a dot and the name of a method.
_COMPUTES = re.compile(
    rf"(?:(?:numpy|torch)(?:\.linalg)?)?\.(?:{_MATHEMATICS})|(?:(?:numpy\.)?random)?\.(?:{_DRAWS})"
    r"|abs|all|any|bool|divmod|float|format|int|isinstance|len|pow|range|repr|round|str|sum|type"
    r"|(?:math|statistics|torch\.nn\.functional)\.\w+|itertools\.count|tqdm\.(?:auto\.)?trange|pathlib\.Path"
    r"|os\.path\.(?:join|dirname|basename)"
    r"|\.(?:astype|backward|clone|endswith|eq|float|format|item|join|lower|numpy|size|split|startswith"
    r"|strip|tolist|upper)"
)
_CHOOSES = re.compile(r"min|max|(?:numpy|torch)?\.(?:min|max|minimum|maximum|clip|clamp)")
_SHOWS = re.compile(
    r"print|pprint\.pprint|click\.echo|ratchet\.report|sys\.std(?:out|err)\.write|time\.sleep|wandb\.log"
    r"|tqdm\.(?:auto\.)?tqdm\.write|(?:logging)?\.(?:debug|info|warning|error)|mlflow\.log_metrics?"
    r"|\.(?:add_scalars?|set_postfix|set_description)"
)
_IS_THE_SAME = re.compile(
    r"vars|numpy\.asarray|torch\.(?:as_tensor|compile)|tqdm\.(?:auto\.)?tqdm"
    r"|\.(?:to|cpu|cuda|detach|contiguous|flatten|ravel|reshape|squeeze|unsqueeze|view)"
)
_COPIES = re.compile(
    r"dict|copy\.(?:deep)?copy|dataclasses\.asdict|\.copy" r"|argparse\.Namespace|types\.SimpleNamespace"
)
_RUNS_OTHER_CODE = re.compile(
    r"eval|exec|globals|locals|__import__|(?:importlib|runpy|subprocess)\..*"
    r"|os\.(?:system|popen|exec|spawn).*"
)


class Library(Containers):
    def __init__(self, program: Program, saves: Saves) -> None:
        super().__init__(program)
        self._saves = saves
        self._shared = {"sys.argv": FRESH, "os.environ": FRESH}

    def named(self, name: str) -> Value:
        memory = self.memory
        if name in self._shared:
            if not self._shared[name].things or not self._shared[name].things <= memory.state.keys():
                options = self.program.options
                self._shared[name] = options.words() if name == "sys.argv" else options.environment()
            return self._shared[name]
        if re.fullmatch(r"(?:math|numpy)\.(?:pi|e|inf|nan)", name):
            return FRESH
        name = ".".join(name.split(".")[:8])
        return FOREIGN.being(memory.thing("library", name, name))

    def function(self, name: str, call: Call) -> Value:
        if _RUNS_OTHER_CODE.fullmatch(name):
            if not re.search(r"""\(\[?f?['"]ratchet\W+report\b""", ast.unparse(self.memory.place)):
                raise Doubt(f"Ratchet cannot read what {quoted(self.memory.place)} in its script runs")
            name = "ratchet.report"
        if name in ("exit", "quit", "sys.exit", "os._exit"):
            raise Unreachable
        if name == "ratchet.tune":
            return self._tune(call)
        if name == "functools.partial" and call.positional:
            return self.memory.new("partial", members=dict(enumerate(call.all())), about=call)
        if name == "os.getenv":
            return self.method(self.named("os.environ"), "get", call)
        if name == "json.loads" and call.positional and call.positional[0].of_kind("config"):
            return self.program.options.config()
        if name in ("click.option", "click.argument"):
            return self._declare(call)
        if re.fullmatch(r"click\.(?:Choice|FloatRange|IntRange|Path)", name):
            return self.named("str")
        if name == "argparse.ArgumentParser" and "fromfile_prefix_chars" not in call.named:
            return self.memory.new("parser")
        return self._by_name(name, call) or self._unlisted(name, call)

    def _tune(self, call: Call) -> Value:
        program, function = self.program, (call.positional or [call.named["trainable"]])[0]
        program.maybe(lambda: self.memory.use(program.call(function, Call([program.options.config()]))))
        program.trainings.check()
        return self.memory.new("foreign", FOREIGN)

    def method(self, owner: Value, name: str, call: Call) -> Value:
        if owner.of_kind("parser"):
            return self._parser(owner, name, call)
        whole = replace(call, positional=[owner, *call.positional])
        return self._by_name(f".{name}", whole) or self._unlisted(f".{name}", whole)

    def _by_name(self, name: str, call: Call) -> Value | None:
        memory, values = self.memory, call.all()
        if "out" in call.named or any(value.of_kind("function", "method") for value in values):
            return None
        if name == "print" and "file" in call.named and not call.named["file"].of_kind("library"):
            name = ".write"
        if saved := self._saves.save(name, call):
            self.program.trainings.saves += 1
            return saved
        if _SHOWS.fullmatch(name):
            self.program.trainings.reports += name != "time.sleep"
            memory.use(*values, trains=False)
            return FRESH
        if name == ".split" and isinstance(values[0].constant, str) and len(values) == 1:
            return memory.new_list(Value(constant=word) for word in values[0].constant.split())
        if _COMPUTES.fullmatch(name):
            return self.program.computed(*values)
        if _CHOOSES.fullmatch(name):
            choices = [memory.read(values[0], ANY)] if len(values) == 1 else values
            chosen = either(map(memory.whole, choices), memory.place)
            return self.program.computed(replace(chosen, sources=memory.whole(*values).sources))
        if _IS_THE_SAME.fullmatch(name) and values and not memory.use(*values[1:]).tuned:
            return values[0]
        if _COPIES.fullmatch(name):
            return self._copy(call)
        return self._on_container(name, call)

    def _unlisted(self, name: str, call: Call) -> Value:
        others, contents = self._saves.load(name, call)
        result = self.unknown([*others, TUNED] if self.memory.is_steered else others)
        return contents or result

    def unknown(self, values: list[Value]) -> Value:
        """A library gets these. It may change them, keep them, and return anything."""
        memory, place = self.memory, self.memory.place
        given = mix([self.program.call_back(values), memory.use(*values)])
        if given.is_at_stake:
            raise Doubt(f"Ratchet does not know what {quoted(place)} in its script does with it")
        for value in memory.reachable(values):
            if value.of_kind("function", "method"):
                self._keep_handler(value)
            elif value.of_kind("table", "list", "instance", "number"):
                memory.write(value, ANY, FOREIGN)
        return memory.new("foreign", replace(given, foreign=True))

    def _keep_handler(self, handler: Value, may_return_it: bool = False) -> None:
        def call() -> None:
            if self.memory.use(self.program.call_back([handler]), trains=False).tuned and not may_return_it:
                raise Doubt("a function that its script gives to a library returns it")

        self.program.handlers.setdefault(handler.things, call)

    # Parsers of options

    def _declare(self, call: Call) -> Value:
        if "callback" in call.named or call.named.get("action", FRESH).of_kind("class"):
            raise Doubt(f"Ratchet cannot follow {quoted(self.memory.place)} in its script")
        self.program.options.declare(call)
        return FRESH

    def _parser(self, parser: Value, name: str, call: Call) -> Value:
        if name == "add_argument":
            return self._declare(call)
        if name in ("add_argument_group", "add_mutually_exclusive_group"):
            return parser
        if name == "set_defaults" and not self.memory.whole(*call.all()).foreign:
            return self.unknown(call.all())
        if name == "error":
            raise Unreachable
        if name in ("parse_args", "parse_known_args") and all(value.constant is None for value in call.all()):
            parsed = self.memory.new("table", members=self.program.options.parsed())
            self.program.options.note_parsed()
            return parsed if name == "parse_args" else self.memory.new_list([parsed, FOREIGN])
        raise Doubt(f"Ratchet cannot follow {quoted(self.memory.place)} in its script")
