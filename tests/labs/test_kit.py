"""What every lab does for its reader, driven by a real mouse, finger and keyboard."""

import base64
import io
import json
from itertools import product
from urllib.parse import quote

import pytest
from PIL import Image
from playwright.sync_api import expect

from nsde_lib.display import lab_files
from nsde_lib.display.labs import page_html
from tests.browsing import PHONE
from tests.labs.contract import hold_frames, put, state, values
from tools import labs

EVERY_LAB = pytest.mark.parametrize("name", labs.names())
# The playground has handles only on a drawn target.
WITH_HANDLES = {"playground": {"target": "drawn"}}
FRAMES_ASKED_FOR = """async () => {
  const pause = () => new Promise((done) => setTimeout(done, 400));
  const ask = requestAnimationFrame;
  await new Promise(ask);
  await pause();
  let asked = 0;
  window.requestAnimationFrame = (draw) => (asked++, ask(draw));
  // Two frames of our own, so that a busy machine cannot pass for a resting lab.
  await new Promise(ask);
  await new Promise(ask);
  await pause();
  window.requestAnimationFrame = ask;
  return asked;
}"""
expect.set_options(timeout=30_000)


def centre(target):
    target.scroll_into_view_if_needed()
    box = target.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def by_mouse(target, dx, dy):
    x, y = centre(target)
    target.page.mouse.move(x, y)
    target.page.mouse.down()
    target.page.mouse.move(x + dx, y + dy, steps=2)
    target.page.mouse.up()


def swipe(page, x, y, dx, dy):
    session = page.context.new_cdp_session(page)
    for k, kind in enumerate(["touchStart", *["touchMove"] * 4, "touchEnd"]):
        points = [] if kind == "touchEnd" else [{"x": x + dx * k / 4, "y": y + dy * k / 4}]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


def by_finger(target, dx, dy):
    swipe(target.page, *centre(target), dx, dy)


def by_keyboard(target, dx, dy):
    for key in ["ArrowRight" if dx > 0 else "ArrowLeft", *["ArrowUp"] * (dy < 0)]:
        target.press(key)


def picture(lab):
    return lab.evaluate("(root) => root.lab.picture()")


def press(lab, name):
    lab.get_by_role("button", name=name, exact=True).click()


# tests/engines moves every lab by mouse, and a finger takes the same route through the kit.
@pytest.mark.parametrize(
    ("move", "name"),
    [*product([by_keyboard], labs.names()), *product([by_finger], labs.names()[::9])],
)
def test_a_lab_fits_a_phone_rests_and_follows_its_controls(open_lab, name, move):
    lab = open_lab(name, viewport=PHONE, has_touch=True, color_scheme="dark")
    assert len(lab.get_attribute("aria-label").split()) > 10
    right = "(all) => Math.max(...all.map((each) => each.getBoundingClientRect().right))"
    edge = lab.bounding_box()["x"] + lab.bounding_box()["width"]
    assert lab.locator("button, input, canvas, .lab-value").evaluate_all(right) <= edge
    assert lab.locator("canvas").evaluate_all("(all) => all.every((c) => c.offsetWidth > 330)")
    assert lab.page.evaluate(FRAMES_ASKED_FOR) == 0

    put(lab, **WITH_HANDLES.get(name, {}))
    opening, before = state(lab), picture(lab)
    handles, sliders = (lab.locator(kind).all() for kind in [".handle", "input[type=range]"])
    moves = [(handle, 24, -32) for handle in handles[:3]]
    for slider in sliders:
        low = slider.evaluate("(s) => 2 * s.value < Number(s.min) + Number(s.max)")
        moves.append((slider, (0.4 if low else -0.4) * slider.bounding_box()["width"], 0))
    assert moves
    for target, dx, dy in moves:
        move(target, dx, dy)
        assert state(lab) != opening, target
        # After a stroke, `density` draws its other spheres only once the brush has rested.
        if picture(lab) == before:
            lab.page.wait_for_timeout(2000)
            assert picture(lab) != before, target
        put(lab, **opening)
        values(lab)


@pytest.mark.parametrize("move", [by_mouse, by_finger, by_keyboard])
def test_a_sphere_turns(open_lab, move):
    lab = open_lab("sphere", has_touch=True)
    before, theta = state(lab)["view"], state(lab)["theta"]
    move(lab.locator("canvas").last, 60, 0)
    assert state(lab)["view"][0] < before[0] and state(lab)["theta"] == theta


@pytest.mark.parametrize("name", ["sphere", "potential"])
def test_a_finger_scrolls_past_a_picture_and_leaves_it_alone(open_lab, name):
    lab = open_lab(name, viewport=PHONE, has_touch=True)
    before, box = state(lab), lab.locator("canvas").first.bounding_box()
    swipe(lab.page, box["x"] + 70, box["y"] + 200, 0, -160)
    lab.page.wait_for_function("scrollY > 50")
    assert state(lab) == before


def test_a_finger_scrolls_from_a_slider_and_a_tap_still_moves_it(open_lab):
    lab = open_lab("sphere", viewport=PHONE, has_touch=True)
    before, slider = state(lab), lab.get_by_role("slider")
    by_finger(slider, 3, -120)
    lab.page.wait_for_function("scrollY > 50")
    assert state(lab) == before and slider.input_value() == "1"
    slider.tap()
    assert state(lab)["t"] == pytest.approx(0.5, abs=0.03)


def test_a_stroke_paints_where_it_is_drawn(open_lab):
    lab = open_lab("potential")
    press(lab, "no potential")
    assert values(lab)["solved"] == pytest.approx([0] * 7, abs=1e-9)
    box = lab.locator("canvas").first.bounding_box()
    lab.page.mouse.move(box["x"] + 200, box["y"] + 140)
    lab.page.mouse.down()
    lab.page.mouse.move(box["x"] + 400, box["y"] + 130, steps=8)
    assert values(lab)["solved"][-1] > 0.2  # rewarding w > 0 makes f positive


def test_a_lab_follows_a_dark_and_sharp_screen(open_lab):
    lab = open_lab("sphere", viewport=PHONE, device_scale_factor=2, color_scheme="dark")
    expect(lab).to_have_css("color-scheme", "dark")
    for canvas in lab.locator("canvas").all():
        assert canvas.evaluate("(c) => c.width === 2 * c.offsetWidth")


def test_training_rests_off_screen_and_when_paused(open_lab):
    lab = open_lab("playground", reduced_motion="no-preference")
    assert lab.page.evaluate(FRAMES_ASKED_FOR) > 0
    lab.page.evaluate("scrollTo(0, 5000)")
    assert lab.page.evaluate(FRAMES_ASKED_FOR) == 0
    lab.page.evaluate("scrollTo(0, 0)")
    assert lab.page.evaluate(FRAMES_ASKED_FOR) > 0
    press(lab, "Pause")
    assert lab.page.evaluate(FRAMES_ASKED_FOR) == 0


def test_play_runs_a_slider_to_its_end(open_lab):
    lab = open_lab("lanes")
    put(lab, t=0.9)
    press(lab, "Play")
    labs.wait_until_at_rest(lab)
    assert state(lab)["t"] == 1
    expect(lab.get_by_role("slider")).to_have_value("1")


@pytest.mark.parametrize(
    ("name", "changes", "control"),
    [
        ("fold", {"blocks": 3}, "input[name=blocks]"),
        ("lanes", {"knots": [-1.5, -1, -0.5, 0, 0.5, 1, 1.5]}, ".handle"),
        ("sphere", {"view": [2, 0.1]}, "canvas[data-use=turn]"),
    ],
)
def test_a_key_does_the_same_when_a_frame_is_late(open_lab, name, changes, control):
    prompt, late = open_lab(name), open_lab(name)
    for lab in prompt, late:
        values(lab)
        hold_frames(lab)
        put(lab, **changes)
        if lab is prompt:
            values(lab)  # draws the frame
        before = state(lab)
        lab.locator(control).last.press("ArrowUp")
        assert state(lab) != before
    assert state(late) == state(prompt)


def test_the_state_leaves_as_a_link_as_python_and_as_a_picture(open_lab):
    lab = open_lab("playground", permissions=["clipboard-read", "clipboard-write"])
    opening = state(lab)
    press(lab, "rings")
    press(lab, "Step")
    copied = {}
    for label, answer in [("Copy link", "Link copied"), ("Copy as Python", "It runs")]:
        press(lab, label)
        expect(lab).to_contain_text(answer)
        copied[label] = lab.page.evaluate("navigator.clipboard.readText()")
    assert copied["Copy as Python"] == lab.evaluate("(root) => root.lab.python()")
    again = open_lab("playground", "#" + copied["Copy link"].partition("#")[2])
    assert (state(again), values(again)) == (state(lab), values(lab))

    with lab.page.expect_download() as download:
        press(lab, "Save picture")
    saved = Image.open(download.value.path())
    bare = Image.open(io.BytesIO(base64.b64decode(picture(lab).partition(",")[2])))
    caption = saved.crop((0, bare.height, saved.width, saved.height))
    assert len(saved.getcolors(10**6)) > 100 and len(caption.getcolors(10**6)) > 10
    press(again, "Reset")
    assert state(again) == opening and "#" not in again.page.url


def test_a_saved_page_opens_offline_as_the_lab_was_left_and_its_line_embeds_it(open_lab, tmp_path):
    lab = open_lab("lanes")
    put(lab, h="x^2 - 1", t=0.3)
    left, page = (state(lab), values(lab)), lab.page
    (course := tmp_path / "course").mkdir()
    # The second time, it is the saved page that saves itself.
    for _ in range(2):
        with page.expect_download() as download:
            press(lab, "Save page")
        download.value.save_as(course / download.value.suggested_filename)
        line = lab.get_by_role("textbox", name="To copy").input_value()
        (course / "index.html").write_text(f"<!DOCTYPE html><meta charset=utf-8>{line}", "utf-8")
        page.goto((course / "index.html").as_uri())
        lab = labs.started(page.frame_locator("iframe").locator(".lab"))
        assert (state(lab), values(lab)) == left
        assert lab.evaluate("({lab}) => lab.tour.at() === lab.tour.length - 1")
    by_mouse(lab.get_by_role("slider").last, 100, 0)
    assert state(lab) != left[0]


def test_a_links_numbers_are_brought_within_range(open_lab):
    link = quote(json.dumps({"t": 7, "knots": [0, 0, 0, 0, 0, 0, 1e9]}))
    lab = open_lab("lanes", f"#lanes={link}")
    assert state(lab)["t"] == 1 and state(lab)["knots"] == [0, 0.1, 0.2, 0.3, 0.4, 0.5, 2]


def test_a_bad_link_gives_the_opening_state_and_says_so(open_lab):
    lab = open_lab("lanes")
    opening = state(lab)
    cut_short, markup = '{"t":0.', '{"route":"<img src=x onerror=alert(1)>"}'
    wrong = ['{"t":"1"}', '{"t":1e999}', '{"knots":[1]}', '{"__proto__":{}}', "null", "[]", "%"]
    for link in [cut_short, markup, *wrong]:
        lab.page.evaluate("location.hash = 'lanes={\"t\":0}'")
        expect(lab).not_to_contain_text("could not be read")
        lab.page.evaluate("(link) => (location.hash = `lanes=${link}`)", link)
        expect(lab).to_contain_text("could not be read")
        assert state(lab) == opening and lab.locator("img").count() == 0


def test_a_handle_follows_the_mouse_in_full_screen(open_lab):
    lab = open_lab("lanes", viewport={"width": 1600, "height": 1200})
    press(lab, "Full screen")
    lab.page.wait_for_function("document.querySelector('canvas').width > 600")
    handle = lab.locator(".handle").first
    x, y = centre(handle)
    by_mouse(handle, 0, 100)
    values(lab)
    assert centre(handle) == pytest.approx((x, y + 100), abs=2)
    press(lab, "Exit full screen")


@EVERY_LAB
def test_the_still_is_of_this_version(name):
    for path in lab_files.stills(labs.script(name)):
        stored = Image.open(path).info["Source digest"]
        assert stored == labs.digest(name), f"Run `make stills LABS={name}`."


def test_a_lab_that_cannot_start_keeps_its_still_and_says_why(chromium, tmp_path):
    bundle = lab_files.bundle(labs.script("lanes"), {})
    (tmp_path / "lab.html").write_text(page_html(bundle, "still.png"), encoding="utf-8")
    with chromium.new_page() as page:
        page.add_init_script("delete CanvasRenderingContext2D.prototype.fillText")
        page.goto((tmp_path / "lab.html").as_uri())
        expect(page.locator(".lab-failed")).to_contain_text("fillText is not a function")
        assert page.locator(".lab img").count() == 1 and page.locator("canvas").count() == 0
