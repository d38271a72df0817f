"""The whole project: a program for each of the cell's, two that talk to the cell, the variables, and one task."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from botrail_usd.cell import ports
from botrail_usd.cell.cell import Cell
from botrail_usd.cell.programs import Program
from botrail_usd.reports.plcopen import structured_text as st
from botrail_usd.reports.plcopen.chart_xml import add_chart
from botrail_usd.reports.plcopen.charts import chart_of
from botrail_usd.reports.plcopen.conditions import awaited_edges
from botrail_usd.reports.plcopen.elements import PLCOPEN, add_text, child
from botrail_usd.reports.plcopen.formulas import OWN_FUNCTIONS
from botrail_usd.reports.plcopen.refusals import differences, refuse_the_impossible
from botrail_usd.reports.plcopen.structured_text import Code
from botrail_usd.reports.plcopen.variables import Declaration, GlobalVariables, PouVariables
from botrail_usd.sequencer.programs.validation import check_programs
from botrail_usd.tables.text import printable

_FUNCTION_BLOCKS = ("TON",)


class PlcProject(NamedTuple):
    """The `xml` text, and `notes` on where it differs from the stage's programs."""

    xml: str
    notes: list[str]


def plcopen_project(cell: Cell, programs: Sequence[Program], name: str, dt: float, *, mean_times: bool) -> PlcProject:
    check_programs(programs, cell)
    refuse_the_impossible(cell, programs, mean_times=mean_times)
    shared = GlobalVariables(cell, programs)
    notes = list(dict.fromkeys(differences(cell, programs)))
    project = Element("project", xmlns=PLCOPEN)
    _add_headers(project, name, notes)
    types = child(project, "types")
    child(types, "dataTypes")
    pous = child(types, "pous")
    running = [
        _add_receiver(pous, shared),
        *(_add_program(pous, shared, each) for each in programs),
        _add_sender(pous, shared),
    ]
    for function, identifier in shared.functions.items():
        # Ahead of the programs, for the tools that read in one pass.
        pous.insert(0, _function(function, identifier))
    _add_configuration(project, shared, running, dt)
    ElementTree.indent(project)
    return PlcProject(
        f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(project, encoding="unicode")}\n', notes
    )


def _add_headers(project: Element, name: str, notes: list[str]) -> None:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    child(
        project,
        "fileHeader",
        companyName="",
        productName="botrail_usd",
        productVersion=version("botrail-usd"),
        creationDateTime=now,
    )
    header = child(project, "contentHeader", name=printable(name))
    if notes:
        child(header, "Comment").text = "\n".join(map(printable, notes))
    scales = child(header, "coordinateInfo")
    for language in ("fbd", "ld", "sfc"):
        child(child(scales, language), "scaling", x=1, y=1)


def _add_program(pous: Element, shared: GlobalVariables, program: Program) -> str:
    identifier = shared.identifiers.new(program.name)
    variables = PouVariables(shared)
    steps = chart_of(program, variables)
    pou = _add_pou(pous, identifier, variables)
    add_chart(child(pou, "body"), steps)
    add_text(pou, "documentation", [program.name])
    return identifier


def _add_receiver(pous: Element, shared: GlobalVariables) -> str:
    """It runs first in a scan. It counts the inputs' edges, and notes the cell's echo."""
    variables = PouVariables(shared)
    edges = dict.fromkeys(edge for program in shared.programs for edge in awaited_edges(program))
    counting = []
    keeping = {}
    for name, level in edges:
        if name not in shared.written_signals:
            lane = variables.port(name)
            before = variables.own((name, "before"), "BOOL")
            count = variables.edge_count(name, level)
            has_changed = st.conjunction([lane, st.negation(before)] if level else [st.negation(lane), before])
            counting += st.choice([(has_changed, [st.assignment(count, f"{count} + 1")])])
            keeping[name] = st.assignment(before, lane)
    statements = st.choice([(st.binary(variables.confirmed(), ">", Code("0")), counting)])
    statements += keeping.values()
    statements += st.choice([(_is_echoed(variables), [st.assignment(variables.confirmed(), variables.sent())])])
    return _add_text_program(pous, "plc receive", variables, statements)


def _add_sender(pous: Element, shared: GlobalVariables) -> str:
    """It runs last in a scan, and switches `plc.sync` whenever the cell has caught up."""
    variables = PouVariables(shared)
    sync = variables.port(ports.SYNC.name)
    sent = variables.sent()
    onward = [st.assignment(sync, st.negation(sync)), st.assignment(sent, f"{sent} + 1")]
    return _add_text_program(pous, "plc send", variables, st.choice([(_is_echoed(variables), onward)]))


def _is_echoed(variables: PouVariables) -> Code:
    return st.binary(variables.port(ports.SYNCED.name), "=", variables.port(ports.SYNC.name))


def _add_text_program(pous: Element, name: str, variables: PouVariables, statements: list[str]) -> str:
    identifier = variables.shared.identifiers.new(name)
    add_text(child(_add_pou(pous, identifier, variables), "body"), "ST", statements)
    return identifier


def _add_pou(pous: Element, identifier: str, variables: PouVariables) -> Element:
    pou = child(pous, "pou", name=identifier, pouType="program")
    interface = child(pou, "interface")
    _add_variables(interface, "externalVars", (Declaration(*each[:2]) for each in variables.external.values()))
    _add_variables(interface, "localVars", variables.local.values())
    return pou


def _function(name: str, identifier: str) -> Element:
    inputs, body = OWN_FUNCTIONS[name]
    pou = Element("pou", name=identifier, pouType="function")
    interface = child(pou, "interface")
    child(child(interface, "returnType"), "LREAL")
    _add_variables(interface, "inputVars", (Declaration(each, "LREAL") for each in inputs))
    add_text(child(pou, "body"), "ST", body.format(identifier).splitlines())
    return pou


def _add_variables(parent: Element, tag: str, declarations: Iterable[Declaration]) -> None:
    listed = list(declarations)
    if not listed:
        return
    group = child(parent, tag)
    for declaration in listed:
        variable = child(group, "variable", name=declaration.identifier, address=declaration.address)
        if declaration.data_type in _FUNCTION_BLOCKS:
            child(child(variable, "type"), "derived", name=declaration.data_type)
        else:
            child(child(variable, "type"), declaration.data_type)
        if declaration.initial is not None:
            child(child(variable, "initialValue"), "simpleValue", value=declaration.initial)
        if declaration.comment:
            add_text(variable, "documentation", [declaration.comment])


def _add_configuration(project: Element, shared: GlobalVariables, programs: list[str], dt: float) -> None:
    new = shared.identifiers.new
    configuration = child(child(child(project, "instances"), "configurations"), "configuration", name=new("cell"))
    resource = child(configuration, "resource", name=new("plc"))
    task = child(resource, "task", name=new("scan"), interval=st.duration(dt), priority=1)
    for program in programs:
        child(task, "pouInstance", name=new(f"{program} instance"), typeName=program)
    declared = sorted(shared.declared.values(), key=lambda each: (each.address or "%Z")[:2])
    _add_variables(configuration, "globalVars", declared)
