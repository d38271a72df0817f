"""What is declared once, and the tables that must keep up with it."""

import typing
from pathlib import Path

import pytest
from builders import belt_scene, write
from pxr import Usd

import botrail_usd as bt
from botrail_usd import seq
from botrail_usd.api.scene.base import document_of
from botrail_usd.cell import terms
from botrail_usd.cell.devices import DEVICE_KINDS
from botrail_usd.cell.program_text import word_of
from botrail_usd.sequencer.devices.device_set import RUNS
from botrail_usd.usd.reading.devices import READERS

FIXTURES = sorted((Path(__file__).parents[1] / "format").glob("*.usda"))


def test_every_word_is_an_action_or_a_condition():
    kinds = [*typing.get_args(terms.Action), *typing.get_args(terms.Condition)]
    assert sorted(map(word_of, kinds)) == sorted(seq.__all__)


@pytest.mark.parametrize("kind", DEVICE_KINDS, ids=lambda kind: kind.__name__)
def test_a_kind_of_device_has_a_schema_a_reader_a_run_and_a_port_for_each_command(kind):
    assert Usd.SchemaRegistry.IsAppliedAPISchema(kind.schema)
    assert kind in READERS
    assert kind in RUNS
    devices = [device for file in FIXTURES for device in document_of(bt.Scene.open(file)).reader.cell.devices.values()]
    device = next(device for device in devices if type(device) is kind)
    commands = {type(command) for command in device.sample_commands()}
    # Start and stop share an output.
    assert commands | ({terms.Stop} if terms.Start in commands else set()) == set(kind.commands)


def test_equipment_that_no_step_commands_has_all_its_ports_in_the_io_list():
    scene = belt_scene()
    scene.add_beam_sensor("eye", (1, -1, 0.55), (1, 1, 0.55))
    everything = ["eye", "belt", "belt.done", "belt.run", "belt.speed", "belt.advance"]
    assert [row["name"] for row in scene.io_list()] == everything
    write(scene, ([], seq.device_done("belt")), name="watch")
    assert [row["name"] for row in scene.io_list()][:2] == ["eye", "belt.done"]
    assert len(scene.io_list()) == len(everything)
    write(scene, ([seq.start("belt")], 1.0))
    assert [row["name"] for row in scene.io_list()] == ["eye", "belt.done", "belt.run"]
