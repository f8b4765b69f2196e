"""Every sentence of every tour is true, and a reader can walk the steps."""

import json
import shutil
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from nsde_lib.display import lab_files
from tests.browsing import PHONE
from tests.labs.contract import put, state, states
from tools import labs

TOURS = {title: each for name in labs.names() for title, each in labs.tours(name).items()}
MEASURE = """async (root, highest) => {
  root.lab.values();
  // A notice that appears makes the kit shrink the panels, three frames later.
  const { tour } = root.lab;
  for (let n = 9; n-- && tour.at() + 1 < tour.length && root.offsetHeight > highest; )
    await new Promise(requestAnimationFrame);
  const box = root.getBoundingClientRect();
  const parts = [...root.querySelectorAll("button, input, canvas, .lab-value")];
  const right = Math.max(...parts.map((part) => part.getBoundingClientRect().right));
  const handles = [...root.querySelectorAll(".handle")].map((each) => each.ariaLabel);
  return { handles, height: box.height, overflows: right > box.right, text: root.innerText };
}"""


def tour(lab, method, *given):
    return lab.evaluate(f"(root, given) => root.lab.tour.{method}(...given)", list(given))


def press(lab, name):
    lab.get_by_role("button", name=name, exact=True).click()


@pytest.mark.parametrize("title", TOURS)
def test_each_step_fits_and_its_action_makes_its_claim_true(open_lab, title):
    name, opening = title.partition(".")[0], dict(TOURS[title])
    lab = open_lab(name, opening=opening)
    word = opening.pop("tour", "")
    spec = lab_files.bundle(labs.script(name), opening, word)["spec"]
    steps = spec["tour"]
    assert 3 <= len(steps) <= 6 and lab.evaluate("(root) => root.lab.tour.length") == len(steps)
    assert any(2 <= len(step.get("choices", [])) <= 4 for step in steps)
    assert tour(lab, "at") == 0
    # On a phone from the opening state, and on a laptop from states that a reader might leave.
    for width, left in zip(labs.SCREENS, [[], list(states(spec))[-6:]], strict=True):
        lab.page.set_viewport_size({"width": width, "height": 800})
        lab.page.evaluate(
            "async () => { for (let n = 3; n--; ) await new Promise(requestAnimationFrame) }"
        )
        for k in range(len(steps)):
            where = f"step {k + 1} at {width} px"
            tour(lab, "go", k)
            assert left or not tour(lab, "holds"), f"{where}: the claim needs no action"
            before = lab.evaluate(MEASURE, labs.HIGHEST)
            for wanted in set(steps[k].get("handles", [])) - {"all"}:
                assert any(each.startswith(wanted) for each in before["handles"]), (where, wanted)
            if left:
                put(lab, **left[k])
            assert tour(lab, "play", k), where
            assert lab.locator(".lab-outcome").is_visible(), where
            for seen in before, lab.evaluate(MEASURE, labs.HIGHEST):
                assert seen["height"] <= labs.HIGHEST or k + 1 == len(steps), where
                assert not seen["overflows"], where
                assert not any(word in seen["text"] for word in ["NaN", "undefined"]), where


def test_every_lab_has_a_tour():
    assert set(labs.names()) <= set(TOURS)


def test_a_false_claim_fails(open_lab, tmp_path, monkeypatch):
    shutil.copytree(labs.FOLDER / "lanes", tmp_path / "lanes")
    about = lab_files.declared(labs.script("lanes"))
    about["tour"][1]["claim"] = "merged"  # that the dots collide
    (tmp_path / "lanes/lanes.json").write_text(json.dumps(about))
    monkeypatch.setattr(labs, "FOLDER", tmp_path)
    lab = open_lab("lanes", opening={})
    assert tour(lab, "play", 0) and not tour(lab, "play", 1)
    expect(lab.locator(".lab-outcome")).to_be_hidden()


def test_a_reader_walks_a_tour(open_lab):
    lab = open_lab("lanes", opening={}, viewport=PHONE, reduced_motion="no-preference")
    outcome, meter = lab.locator(".lab-outcome"), lab.locator(".lab-meter")
    assert lab.locator("canvas:visible, input:visible, .handle").count() == 2
    expect(outcome).to_be_hidden()
    lab.get_by_role("slider").press("End")
    expect(outcome).to_be_visible()

    press(lab, "Next")
    press(lab, "They collide")
    lab.page.wait_for_function(
        "Math.abs(document.querySelector('.lab').lab.state().t - 0.25) < 0.24"
    )
    expect(outcome).to_be_visible()
    expect(outcome).to_contain_text("Not quite.")
    assert state(lab)["t"] == 0.5

    press(lab, "Skip to the end")
    assert state(lab)["t"] == 0.5
    expect(meter).to_contain_text("Your best: –")
    for typed, best, won in [
        ("x/5", "0.100", False),
        ("x^2", "0.100", False),
        ("x/20", "0.025", True),
    ]:
        lab.locator(".lab-formula").fill(typed)
        lab.locator(".lab-formula").press("Enter")
        lab.evaluate("(root) => root.lab.values()")
        expect(meter).to_contain_text(f"Your best: {best}")
        assert outcome.is_visible() == won
    press(lab, "Back")
    press(lab, "Next")
    assert state(lab)["h"] == "x/20"


def test_a_link_or_another_opening_shows_the_last_step(open_lab):
    linked = open_lab("lanes", "#lanes=" + quote('{"t":0.7}'), opening={})
    other = open_lab("lanes", opening={"t": 0.7, "h": "x^2"})
    for lab in linked, other:
        assert tour(lab, "at") == 5 and state(lab)["t"] == 0.7
        assert tour(lab, "play", 0)


def test_keys_walk_the_steps_only_in_full_screen(open_lab):
    lab = open_lab("fold", opening={})
    lab.page.keyboard.press("PageDown")
    assert tour(lab, "at") == 0
    press(lab, "Full screen")
    expect(lab).to_contain_text("Exit full screen")
    for key, at in [("PageUp", 0), ("ArrowRight", 1), ("PageDown", 2), ("ArrowLeft", 1)]:
        lab.page.keyboard.press(key)
        assert tour(lab, "at") == at
