"""The SFC, ladder and I/O views, in a real Chromium."""

from playwright.sync_api import expect
from studio_cells import stuck_cell


def port(studio, name):
    return studio["io"].locator(f"tr[data-name='{name}'] .value")


def test_the_views_follow_the_playhead_and_a_stuck_step_stays_shown(open_studio):
    studio = open_studio(stuck_cell(), max_duration=3)
    expect(studio["headline"]).to_contain_text("Stopped at 3.00 s")
    expect(studio["verdict"]).to_contain_text("Failed")
    expect(studio["error"]).to_contain_text("timed out")
    studio["steps"].get_by_text("unload").click()
    expect(studio["sfc"].locator(".active:has(rect.step)")).to_have_text("rest")
    expect(studio["sfc"].locator(".waits")).to_have_text("elapsed(0.5)")
    studio.open_tab("I/O")
    for name, value in {"eye": "off", "belt.run": "on", "ready": "on", "count": "0"}.items():
        expect(port(studio, name)).to_have_text(value)

    studio.press("Play")
    expect(studio["time"]).to_have_text("3.00 of 3.00 s")
    expect(studio["play"]).to_have_text("Play")
    for name, value in {"eye": "on", "belt.run": "off", "count": "7"}.items():
        expect(port(studio, name)).to_have_text(value)
    expect(studio["steps"].locator(".step")).to_have_text(["", "ask"])
    expect(studio["steps"].locator(".note")).to_have_text(["ended", 'waits for signal("permit")'])
    studio.open_tab("SFC")
    expect(studio["sfc"].locator(".active:has(rect.step)")).to_have_text("ask")
    expect(studio["sfc"].locator(".holds")).to_have_text('signal("ready")')
    expect(studio["sfc"].locator(".waits")).to_have_text('AND signal("permit")')
    studio.open_tab("Ladder")
    expect(studio["ladder"].locator(".holds")).to_have_text("ready")
    expect(studio["ladder"].locator(".waits")).to_have_text("permit")
    expect(studio["ladder"].locator(".waits")).to_be_in_viewport()


def test_a_signal_is_forced_in_the_live_world_and_the_bake_is_left_as_it_was(open_studio):
    studio = open_studio(stuck_cell(), max_duration=3)
    studio.open_tab("I/O")
    expect(studio.field("Force permit")).to_be_disabled()
    studio.seek(1.0)
    studio.press("Go live")
    expect(studio["headline"]).to_contain_text("Live from")
    expect(studio["verdict"]).to_have_count(0)
    expect(studio["steps"].locator(".step").last).to_have_text("ask")
    studio.field("Force permit").select_option("force on")
    expect(studio["steps"].locator(".step").last).to_have_text("go")
    expect(port(studio, "permit")).to_have_text("on")
    studio.field("Force permit").select_option("free")
    expect(port(studio, "permit")).to_have_text("off")
    studio.press("Back to the bake")
    expect(studio["headline"]).to_contain_text("Stopped at 3.00 s")
    expect(studio["steps"].locator(".step").last).to_have_text("ask")


def test_one_program_can_be_baked_alone(open_studio):
    studio = open_studio(stuck_cell(), max_duration=3)
    studio.field("Programs").select_option(label="feed")
    expect(studio["headline"]).to_contain_text("Cycle time 2.00 s")
    expect(studio["error"]).to_be_hidden()
