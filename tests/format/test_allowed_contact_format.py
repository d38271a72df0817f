"""A cell that was saved when allowed contacts came. If this fails, mend the reader, and leave the file as it is."""

from pathlib import Path

import botrail_usd as bt


def test_the_punch_may_enter_the_die_and_not_the_guard():
    timeline = bt.Scene.open(Path(__file__).with_name("allowed_contact.usda")).simulate_sequence("main")
    assert [(incident.a, incident.b) for incident in timeline.incidents] == [("punch", "guard")]
