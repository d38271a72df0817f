"""A small PLC that runs a PLCopen project by the rules of IEC 61131-3. It knows nothing of the package."""

import re
from xml.etree import ElementTree

from structured_text import NANOSECONDS, STANDARD, Translator, single

IDENTIFIER = re.compile(r"[A-Za-z](_?[A-Za-z0-9])*")


class OnDelay:
    def __init__(self, plc):
        self.plc = plc
        self.since = None
        self.preset = 0
        self.Q = False

    def __call__(self, IN, PT=None):
        self.preset = self.preset if PT is None else PT
        self.since = None if not IN else self.plc.now if self.since is None else self.since
        self.Q = IN and self.plc.now - self.since >= self.preset


def text_of(element, path):
    found = element.find(f"{path}/{{*}}xhtml")
    return None if found is None else found.text


def declared(element, tag):
    """The name, the type and the element of each variable of a kind."""
    for variable in element.iterfind(f".//{{*}}{tag}/{{*}}variable"):
        kind = variable.find("{*}type")[0]
        assert IDENTIFIER.fullmatch(variable.get("name"))
        yield variable.get("name").lower(), kind.get("name") or kind.tag.partition("}")[2], variable


class Pou:
    def __init__(self, plc, element):
        self.plc = plc
        self.element = element
        self.scope = {"G": plc.values, "L": {}, "T": {}, "F": plc.functions, "single": single}
        self.names = {}
        for name, kind, _ in declared(element, "externalVars"):
            assert plc.types[name] == kind
            self.declare(name, f"G[{name!r}]", kind)
        for name, kind, _ in (*declared(element, "localVars"), *declared(element, "inputVars")):
            self.declare(name, f"L[{name!r}]", kind)
            self.scope["L"][name] = OnDelay(plc) if kind == "TON" else False if kind == "BOOL" else 0
            if kind == "TON":
                self.declare(f"{name}.q", f"L[{name!r}].Q", "BOOL")

    def declare(self, name, code, kind):
        assert name not in self.names, f"{name} is declared twice"
        self.names[name] = (code, kind)

    def block(self, text):
        translator = Translator(text, self.names, self.plc.functions)
        code = compile("\n".join(translator.statements()), "<ST>", "exec")
        assert not translator.tokens
        return lambda: exec(code, self.scope)

    def as_function(self):
        name = self.element.get("name").lower()
        inputs = [each for each, _, _ in declared(self.element, "inputVars")]
        self.declare(name, f"L[{name!r}]", "LREAL")
        run = self.block(text_of(self.element, "{*}body/{*}ST"))

        def function(*arguments):
            self.scope["L"].update(zip(inputs, arguments, strict=True))
            run()
            return self.scope["L"][name]

        return function, ("LREAL",) * len(inputs), "LREAL"


class Chart(Pou):
    """Takes one transition in a scan at most. `entered` has the source's name and the time of each step so far."""

    def __init__(self, plc, element):
        super().__init__(plc, element)
        parts = {part.get("localId"): part for part in element.find("{*}body/{*}SFC")}
        self.below = {part: [] for part in parts.values()}
        for part in parts.values():
            for connection in part.iterfind("{*}connectionPointIn/{*}connection"):
                self.below[parts[connection.get("refLocalId")]].append(part)
        self.steps = {part.get("name"): part for part in parts.values() if part.tag.endswith("}step")}
        for name in self.steps:
            assert IDENTIFIER.fullmatch(name)
            self.declare(name.lower(), None, "STEP")
            self.declare(f"{name.lower()}.t", f"T[{name!r}]", "TIME")
        self.actions = {name: self.actions_of(step) for name, step in self.steps.items()}
        self.ways = {
            name: [self.way(each) for each in self.next(step, "transition")] for name, step in self.steps.items()
        }
        (self.active,) = [name for name, step in self.steps.items() if step.get("initialStep") == "true"]
        self.since = 0
        self.entered = []
        self.ended_at = None

    def next(self, part, *tags):
        for below in self.below[part]:
            tag = below.tag.partition("}")[2]
            if tag in tags:
                yield below
            elif tag.startswith("selection"):
                yield from self.next(below, *tags)

    def actions_of(self, step):
        actions = (action for block in self.next(step, "actionBlock") for action in block.iterfind("{*}action"))
        return {action.get("qualifier"): self.block(text_of(action, "{*}inline/{*}ST")) for action in actions}

    def way(self, transition):
        (target,) = self.next(transition, "step", "jumpStep")
        text = text_of(transition, "{*}condition/{*}inline/{*}ST")
        code = compile(Translator(text, self.names, self.plc.functions).condition(), "<ST>", "eval")
        name = target.get("name") or target.get("targetName")
        assert name in self.steps
        return code, name

    def scan(self):
        now = self.plc.now
        self.scope["T"][self.active] = now - self.since
        targets = [target for code, target in self.ways[self.active] if eval(code, self.scope)]
        assert len(targets) < 2, f"the ways out of {self.active} do not exclude each other"
        assert targets != [self.active]
        if targets:
            self.run("P0")
            self.active = targets[0]
            self.since = now
            self.scope["T"][self.active] = 0
            self.plc.transitions += 1
            if source := text_of(self.steps[self.active], "{*}documentation"):
                self.entered.append((source, now / NANOSECONDS))
            if not self.ways[self.active]:
                self.ended_at = now / NANOSECONDS
            self.run("P1")
        self.run("N")

    def run(self, qualifier):
        if action := self.actions[self.active].get(qualifier):
            action()


class SoftPlc:
    """`inputs` and `outputs` have the name of each located variable, by its address."""

    def __init__(self, path):
        project = ElementTree.parse(path).getroot()
        self.now = 0
        self.transitions = 0
        self.values = {}
        self.types = {}
        self.inputs = {}
        self.outputs = {}
        self.functions = dict(STANDARD)
        for name, kind, variable in declared(project, "globalVars"):
            assert name not in self.types
            self.types[name] = kind
            initial = variable.find("{*}initialValue/{*}simpleValue")
            text = "0" if initial is None else initial.get("value")
            self.values[name] = text == "TRUE" if kind == "BOOL" else float(text) if "REAL" in kind else int(text)
            if address := variable.get("address"):
                located = self.inputs if address.startswith("%I") else self.outputs
                assert located.setdefault(address, name) == name
        pous = {pou.get("name"): pou for pou in project.iterfind(".//{*}pou")}
        assert self.types.keys().isdisjoint(map(str.lower, pous))
        for name, pou in pous.items():
            if pou.get("pouType") == "function":
                self.functions[name] = Pou(self, pou).as_function()
        self.charts = {}
        self.task = []
        for instance in project.iterfind(".//{*}task/{*}pouInstance"):
            pou = pous[instance.get("typeName")]
            if text := text_of(pou, "{*}body/{*}ST"):
                self.task.append(Pou(self, pou).block(text))
            else:
                chart = self.charts[text_of(pou, "{*}documentation")] = Chart(self, pou)
                self.task.append(chart.scan)

    @property
    def has_ended(self):
        return all(chart.ended_at is not None for chart in self.charts.values())

    def scan(self, seconds, inputs):
        """Takes the inputs by address, and gives the outputs in the same way."""
        self.now = round(seconds * NANOSECONDS)
        self.values.update({name: inputs[address] for address, name in self.inputs.items()})
        for run in self.task:
            run()
        return {address: self.values[name] for address, name in self.outputs.items()}
