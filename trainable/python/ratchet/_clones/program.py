"""Follows a Python script through its own modules, classes and functions."""

from __future__ import annotations

import ast
import os
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from .expressions import Scope
from .frameworks import Frameworks
from .memory import ANY, Fork, Memory, quoted
from .options import Options
from .question import Doubt, Launch, Question
from .saves import Places, Saves
from .statements import Exits, Statements
from .values import FOREIGN, FRESH, Call, Thing, Value, either, mix

_PLAIN_DECORATORS = {"staticmethod", "classmethod", "property", "abc.abstractmethod", "torch.no_grad"}
_PLAIN_DECORATORS |= {"torch.inference_mode", "click.command", "click.option", "click.argument"}
_PLAIN_KINDS = {"table", "list", "number", "data", "bytes", "foreign"}
_PLAIN_SPECIAL_METHODS = {"init", "post_init", "call", "len", "getitem", "repr", "str"}


@dataclass
class _Function:
    node: ast.FunctionDef | ast.Lambda
    scope: Scope
    defaults: dict[str, Value]
    decorators: set[str] = field(default_factory=set)
    owner: Thing | None = None  # its class


@dataclass
class _Class:
    bases: list[Thing]
    fields: list[str] | None  # if it is a dataclass


class Program(Statements):
    def __init__(self, question: Question, launch: Launch, places: Places) -> None:
        super().__init__(Memory())
        self._question, self._launch = question, launch
        self.options = Options(self.memory, question, launch)
        self._library = Frameworks(self, Saves(self.memory, places))
        searched = [*os.environ.get("PYTHONPATH", "").split(":"), "src", "lib"]
        self._roots = [launch.script.parent, *((launch.folder / name).resolve() for name in ["", *searched])]
        self._trees: dict[Path, ast.Module] = {}
        self._running: list[_Function] = []

    def read(self) -> set[Path]:
        """Returns the files that it has read."""
        self.way(self.memory.state, lambda: self._module(self._launch.script, "__main__"))
        nodes = [node for tree in self._trees.values() for node in ast.walk(tree)]
        named = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        named |= {node.value for node in nodes if isinstance(node, ast.Constant)}
        is_unused = self.options.parsed_as and not named & {*self.options.parsed_as, "__dict__"}
        if self.options.is_given and not (self.memory.is_felt or is_unused):
            raise Doubt("Ratchet cannot see where its script trains with it")
        self.trainings.check()
        return set(self._trees)

    # Modules

    def _module(self, path: Path, name: str) -> Value:
        memory = self.memory
        module = FRESH.being(memory.thing("scope", path, path))
        if module.things <= memory.state.keys():
            return module
        memory.state.update(
            dict.fromkeys(module.things, {"__name__": Value(constant=name), "__file__": FRESH})
        )
        file = path / "__init__.py" if path.is_dir() else path
        if file not in (*self._question.files, self._launch.script):
            return module
        try:
            text = self._launch.caller if file == self._launch.script else None
            tree = self._trees[file] = self._trees.get(file) or ast.parse(
                file.read_bytes() if text is None else text
            )
        except SyntaxError:
            raise Doubt(f"Ratchet cannot parse {file.name}") from None
        outer, self.scope, place = self.scope, Scope(module), memory.place
        try:
            self.run(tree.body)
        finally:
            self.scope, memory.place = outer, place
        return module

    def _submodule(self, folder: Path, name: str) -> Value | None:
        for path in (folder / f"{name}.py", folder / name):
            if any(file == path or path in file.parents for file in self._question.files):
                return self._module(path, name)
        return None

    def _import(self, name: str, level: int = 0) -> Value:
        first, *parts = name.split(".")
        if level:
            here = next(iter(self.scope.outermost().variables.things)).about
            package = (here / "__init__.py" if here.is_dir() else here).parents[level - 1]
            module, parts = self._module(package, package.name), name.split(".") if name else []
        else:
            own = (self._submodule(root, first) for root in self._roots if first != "ratchet")
            module = next((found for found in own if found), self.imported(first))
        for part in parts:
            module = self.attribute(module, part)
        return module

    def _Import(self, node: ast.Import) -> None:
        for alias in node.names:
            module, first = self._import(alias.name), alias.name.split(".")[0]
            self.set_variable(alias.asname or first, module if alias.asname else self._import(first))

    def _ImportFrom(self, node: ast.ImportFrom) -> None:
        module = self._import(node.module or "", node.level)
        for alias in node.names:
            if alias.name != "*":
                self.set_variable(alias.asname or alias.name, self.attribute(module, alias.name))
            elif not module.of_kind("scope"):
                raise Doubt(f"Ratchet cannot tell which names come by {quoted(node)} in its script")
            for name in map(str, self.memory.keys(module) if alias.name == "*" else ()):
                if not name.startswith("_"):
                    self.set_variable(name, self.attribute(module, name))

    def imported(self, name: str) -> Value:
        return self._library.named(name)

    # Definitions

    def function(self, node: ast.FunctionDef | ast.Lambda) -> Value:
        given = node.args
        names = [argument.arg for argument in [*given.posonlyargs, *given.args]]
        defaults = [*zip(reversed(names), reversed(given.defaults))]
        defaults += [(name.arg, value) for name, value in zip(given.kwonlyargs, given.kw_defaults) if value]
        about = _Function(node, self.scope, {name: self.evaluate(value) for name, value in defaults})
        return self.memory.new("function", about=about)

    def _decorator(self, node: ast.expr) -> str:
        names = self.evaluate(node.func if isinstance(node, ast.Call) else node).of_kind("library")
        name = str(names[0].about) if len(names) == 1 else ""
        if name not in _PLAIN_DECORATORS | {"dataclasses.dataclass"}:
            raise Doubt(f"Ratchet cannot follow the decorator {quoted(node)} in its script")
        if name in ("click.option", "click.argument"):
            self.evaluate(node)
        return name

    def _FunctionDef(self, node: ast.FunctionDef) -> None:
        if (
            node.name.startswith("__")
            and node.name.endswith("__")
            and node.name[2:-2] not in _PLAIN_SPECIAL_METHODS
        ):
            raise Doubt(f"Ratchet cannot follow `{node.name}` in its script")
        made = self.function(node)
        next(iter(made.things)).about.decorators = set(map(self._decorator, node.decorator_list))
        self.set_variable(node.name, made)

    def _ClassDef(self, node: ast.ClassDef) -> None:
        bases = [thing for base in node.bases for thing in self.evaluate(base).things]
        fields = None
        if [self._decorator(decorator) for decorator in node.decorator_list]:
            fields = [name for base in bases if base.kind == "class" for name in base.about.fields or ()]
            fields += [ast.unparse(part.target) for part in node.body if isinstance(part, ast.AnnAssign)]
        made = self.memory.new("class", about=_Class(bases, fields))
        outer, self.scope = self.scope, Scope(made, self.scope)
        try:
            self.run(node.body)
        finally:
            self.scope = outer
        for name in self.memory.keys(made):
            for function in self.memory.read(made, name).of_kind("function"):
                if function.about.scope.variables == made:
                    function.about.scope, function.about.owner = outer, next(iter(made.things))
        self.set_variable(node.name, made)

    def _lineage(self, kind: Thing) -> list[Thing]:
        bases = kind.about.bases if kind.kind == "class" else []
        return [kind, *(ancestor for base in bases for ancestor in self._lineage(base))]

    def library_bases(self, value: Value) -> list[str]:
        lineages = [self._lineage(thing.about) for thing in value.of_kind("instance")]
        return [str(base.about) for lineage in lineages for base in lineage if base.kind == "library"]

    def _inherited(self, lineage: list[Thing], name: str) -> Value | None:
        own = (self.memory.find(FRESH.being(kind), name) for kind in lineage if kind.kind == "class")
        return next(filter(None, own), None)

    def method_names(self, value: Value) -> list[str]:
        kinds = [kind for thing in value.of_kind("instance") for kind in self._lineage(thing.about)]
        classes = FRESH.being(*(kind for kind in kinds if kind.kind == "class"))
        names = [
            str(key)
            for key in self.memory.keys(classes)
            if self.memory.read(classes, key).of_kind("function")
        ]
        return [name for name in names if not name.endswith("init__")]

    # Members

    def _of_class(self, owner: Value, name: str) -> list[Value]:
        """What the classes of the object have under this name, with their functions bound to it."""
        found = []
        for thing in owner.of_kind("instance", "class", "super"):
            kind, receiver = thing.about if thing.kind == "super" else (thing.about, owner)
            lineage = self._lineage(thing if thing.kind == "class" else kind)[thing.kind == "super" :]
            member = self._inherited(lineage, name)
            for function in member.of_kind("function") if member else ():
                decorators = function.about.decorators
                bound = [] if thing.kind == "class" or "staticmethod" in decorators else [receiver]
                bound = [FRESH.being(lineage[0])] if "classmethod" in decorators else bound
                method = self.memory.new("method", tag=(function, name), about=(function, bound))
                found.append(self.call(method, Call()) if "property" in decorators else method)
            found += [member] if member and not member.of_kind("function") else []
        return found

    def attribute(self, owner: Value, name: str) -> Value:
        memory = self.memory
        if name in ("__dict__", "data") and not memory.find(
            owner.being(*owner.of_kind("table", "instance")), name
        ):
            if name == "__dict__" or not owner.of_kind("library", "scope", "class", "instance"):
                return owner
        found = [self.imported(f"{thing.about}.{name}") for thing in owner.of_kind("library")]
        inherited = self._of_class(owner, name)
        if any(value.of_kind("method") for value in inherited):
            return either(inherited, memory.place)
        rest = replace(owner, things=owner.things - {*owner.of_kind("library", "class", "super")})
        found += [*filter(None, [memory.find(rest, name)])]
        found += [] if rest.things and memory.is_there(rest, name) else inherited
        for folder in [thing.about for thing in owner.of_kind("scope") if not found]:
            found += filter(None, [self._submodule(folder, name)])
        if found:
            return either(found, memory.place)
        return memory.new("bound", mix([owner.being(), FOREIGN]), about=(owner, name))

    def item(self, owner: Value, key: Hashable) -> Value:
        if "__getitem__" in self.method_names(owner):
            return self.call_method(owner, "__getitem__", Call([FOREIGN]))
        return self.memory.read(owner, key)

    # Calls

    def call_method(self, owner: Value, name: str, call: Call) -> Value:
        kinds = {thing.about if thing.kind == "instance" else thing.kind for thing in owner.things}
        if (
            len(kinds - _PLAIN_KINDS) + bool(kinds & {"table", "list"}) > 1
            and self.memory.whole(owner).is_at_stake
        ):
            raise Doubt(f"Ratchet cannot tell whose method {quoted(self.memory.place)} in its script calls")
        is_member = name in self.memory.keys(owner) and (
            owner.of_kind("instance") or self.memory.read(owner, name).of_kind("function", "method")
        )
        if is_member or owner.of_kind("library", "scope") or self._of_class(owner, name):
            return self.call(self.attribute(owner, name), call)
        for thing in owner.of_kind("super"):
            owner = thing.about[1]
        return self._library.method(owner, name, call)

    def call(self, callee: Value, call: Call) -> Value:
        self.memory.use(callee.being())
        things = callee.of_kind("function", "method", "class", "library", "bound", "partial")
        if not things or callee.of_kind("instance", "layer"):
            if "__call__" in self.method_names(callee):
                return self.call_method(callee, "__call__", call)
            return self._library.method(callee, "__call__", call)
        if callee.of_kind("foreign", "data"):
            self._library.unknown([callee, *call.all()] if callee.of_kind("data") else call.all())
        if len(things) == 1 and not callee.tuned:
            return self._call(things[0], call)
        return self.one_of([partial(self._call, thing, call) for thing in things], Fork(callee.being()))

    def _call(self, thing: Thing, call: Call) -> Value:
        if thing.kind == "library" and thing.about == "super":
            method = next((function for function in reversed(self._running) if function.owner), None)
            if method and method.node.args.args:
                receiver = self.variable(method.node.args.args[0].arg)
                return self.memory.new("super", about=(method.owner, receiver))
        if thing.kind == "library":
            return self._library.function(thing.about, call)
        if thing.kind == "bound":
            return self._library.method(thing.about[0], thing.about[1], call)
        if thing.kind == "partial":
            callee, *first = thing.about.positional
            named, rest = {**thing.about.named, **call.named}, call.rest or thing.about.rest
            return self.call(callee, Call([*first, *call.positional], named, rest))
        if thing.kind == "class":
            return self._construct(thing, call)
        function, bound = thing.about if thing.kind == "method" else (thing, [])
        return self._run_function(function.about, replace(call, positional=[*bound, *call.positional]))

    def _construct(self, kind: Thing, call: Call) -> Value:
        made = self.memory.new("instance", about=kind)
        fields = kind.about.fields
        if self._of_class(made, "__init__") or fields is None:
            self.call_method(made, "__init__", call)
            return made
        for name, value in {**dict(zip(fields, call.positional)), **call.named}.items():
            self.memory.write(made, name, value)
        for name in fields[len(call.positional) :]:
            if name not in call.named:
                self.memory.write(made, name, call.rest or self.attribute(made, name))
        if self._of_class(made, "__post_init__"):
            self.call_method(made, "__post_init__", Call())
        return made

    def _arguments(self, function: _Function, call: Call) -> dict[Hashable, Value]:
        memory, given = self.memory, function.node.args
        if "click.command" in function.decorators:
            call = Call(named={str(name): value for name, value in self.options.parsed().items()})
        names = [argument.arg for argument in [*given.posonlyargs, *given.args]]
        values: dict[Hashable, Value] = dict(zip(names, call.positional))
        extra = call.positional[len(names) :]
        named: dict[Hashable, Value] = dict(call.named.items())
        for name in names[len(values) :] + [argument.arg for argument in given.kwonlyargs]:
            unnamed = [*filter(None, [call.rest, function.defaults.get(name)])] or [FOREIGN]
            own = [named.pop(name)] if name in named else []
            values[name] = either(own if own and not own[0].may_be_absent else own + unnamed, memory.place)
        rest: dict[Hashable, Value] = {ANY: call.rest} if call.rest else {}
        if given.vararg:
            values[given.vararg.arg] = memory.new("list", members={**dict(enumerate(extra)), **rest}, tag="*")
        if given.kwarg:
            values[given.kwarg.arg] = memory.new("table", members={**named, **rest}, tag="**")
        return values

    def _run_function(self, function: _Function, call: Call) -> Value:
        memory, node = self.memory, function.node
        if any(node is running.node for running in self._running):
            raise Doubt(f"Ratchet cannot follow the recursion of {quoted(memory.place)} in its script")
        outer = self.scope, self.function_exits, memory.calls
        exits = self.function_exits = Exits()
        memory.calls += (memory.place, node)
        self._running.append(function)
        try:
            values = self._arguments(function, call)
            if yields := any(isinstance(part, ast.Yield) for part in ast.walk(node)):
                values["<yielded>"] = memory.new("list", tag="yield")
            scope = self.scope = Scope(memory.new("scope", members=values), function.scope)
            body: list[ast.stmt] = [ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body
            end = self.way(memory.state, lambda: self.run(body))
        finally:
            self._running.pop()
            self.scope, self.function_exits, memory.calls = outer
        self.go_on(memory.join([end, *exits.ends], exits.fork))
        if sum(isinstance(part, (ast.FunctionDef, ast.Lambda)) for part in ast.walk(node)) == 1:
            del memory.state[next(iter(scope.variables.things))]  # no inner function needs its variables
        results = [*exits.results, *([Value(constant=None)] if end is not None else [])]
        if yields:
            results = [values["<yielded>"]]
            self.check_generator(results[0])
        return exits.fork.marks(either(results, memory.place, exits.fork.condition), results)

    def call_back(self, values: Iterable[Value], skipped: Iterable[str] = ()) -> Value:
        """A library may call each function and method in these, or not. Returns all that it then learns."""
        learned = []

        def call(callee: Value) -> None:
            given = self.memory.new("foreign", FOREIGN, tag="given")
            result = self.call(callee, Call(rest=given))
            learned.append(self.memory.whole(result, given))

        for value in self.memory.reachable(values):
            callees = [value.being(thing) for thing in value.of_kind("function", "method")]
            names = [name for name in self.method_names(value) if name not in skipped]
            for callee in callees + [
                m for name in names for m in self._of_class(value, name) if m.of_kind("method")
            ]:
                thing = next(iter(callee.things))
                if (thing.about if thing.kind == "function" else thing.about[0].about) not in self._running:
                    self.maybe(lambda: call(callee))
        return mix(learned)
