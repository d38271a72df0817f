import time

import trimesh

from botrail_usd.geometry import cutting_notice, decomposition
from botrail_usd.geometry.cutting_notice import CuttingNotice
from botrail_usd.geometry.shapes import Mesh


def test_a_short_cut_says_nothing(caplog):
    with CuttingNotice().cutting(12):
        pass
    assert caplog.messages == []


def test_many_short_cuts_add_up_to_a_notice(caplog, monkeypatch):
    monkeypatch.setattr(cutting_notice, "FIRST_NOTICE", 0.1)
    notice = CuttingNotice()
    for _ in range(10):
        with notice.cutting(1200):
            time.sleep(0.04)
    [message] = caplog.messages
    assert "(1,200 faces)" in message


def test_a_long_cut_reports_while_it_runs_and_only_the_first_time(caplog, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(cutting_notice, "FIRST_NOTICE", 0.01)
    monkeypatch.setattr(cutting_notice, "NEXT_NOTICE", 0.01)
    monkeypatch.setattr(decomposition, "_notice", CuttingNotice())
    # A coarse cut is long enough.
    monkeypatch.setattr(decomposition, "_COACD", {"threshold": 0.9, "preprocess_resolution": 20, "resolution": 1000})
    ring = trimesh.creation.torus(0.21, 0.06, major_sections=12, minor_sections=6)
    mesh = Mesh(ring.vertices, ring.faces[1:])
    decomposition.convex_pieces(mesh)
    assert sum(message.startswith("Cutting concave mesh 1 (143 faces)") for message in caplog.messages) > 2
    caplog.clear()
    decomposition.convex_pieces(mesh)
    assert caplog.messages == []
