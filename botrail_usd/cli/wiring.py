"""`botrail-usd io-list` and `botrail-usd plcopen`."""

from itertools import groupby
from pathlib import Path

from botrail_usd.api.scene.base import document_of
from botrail_usd.cell.wiring.addresses import sound_wires
from botrail_usd.cli.scenes import open_scene
from botrail_usd.cli.tables import print_sheet, print_table, say
from botrail_usd.drafts import refuse_input
from botrail_usd.usd.stage.dependencies import SourceFiles


def run_io_list(stage: Path, urls: list[str] | None, out: Path | None, pin: bool) -> None:
    scene = open_scene(stage, urls)
    sound_wires(document_of(scene).reader.cell)
    points = scene.io_list(every_port=True)
    if out is None:
        for table, own in groupby(points, key=lambda point: point["table"]):
            rows = (
                (str(each["address"]), each["iec"], each["data_type"], each["name"], each["description"])
                for each in own
            )
            print_table(f"{table.capitalize()}s", ("at", "IEC", "type", "name", "meaning"), rows, (0,))
    else:
        refuse_input(out, SourceFiles(scene.stage))
        points.save(out)
        say(f"Wrote {len(points)} ports to {out}")
    print_sheet(scene.job_list())
    if pin:
        scene.pin_addresses()
        scene.save()
        say(f"Pinned {len(points)} addresses in {stage}")


def run_plcopen(
    stage: Path, urls: list[str] | None, out: Path, programs: list[str] | None, mean_times: bool, dt: float
) -> None:
    notes = open_scene(stage, urls).export_plcopen(out, programs or None, dt=dt, mean_times=mean_times)
    for note in notes:
        say(f"note: {note}", "yellow")
    say(f"Wrote the programs to {out}")
