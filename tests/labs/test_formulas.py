"""The browser and Python read a typed formula alike, and neither runs it."""

import json
from urllib.parse import quote

import pytest
import torch
from playwright.sync_api import expect

from nsde_lib.display import lab_files
from nsde_lib.display.formula import Formula
from tests.labs.contract import hold_frames, put, state, values
from tools import labs

MEANINGS = {
    "2x": lambda x: 2 * x,
    "x^2 - x**3 + x²": lambda x: 2 * x**2 - x**3,
    "-x^2": lambda x: -(x**2),
    "2^-x^2": lambda x: 2 ** -(x**2),
    "Sin(X) − cos 2x": lambda x: x.sin() - (2 * x).cos(),
    "sin(πx)^2 cos(pi/3)": lambda x: (torch.pi * x).sin() ** 2 / 2,
    "2|x| - ||x| - 1|": lambda x: 2 * x.abs() - (x.abs() - 1).abs(),
    " f(x) = (x+1)[x-1]/4 ": lambda x: (x**2 - 1) / 4,
    "1 - (x - 2) - x/(2/3)": lambda x: 3 - 2.5 * x,
    "xe^(-x) · 1e-2": lambda x: x * (-x).exp() / 100,
    "max(0, x) + min(x, x/2)": lambda x: x.relu() + torch.minimum(x, x / 2),
    "np.tanh(x) + ln(x + 4) + √(x + 4)": lambda x: x.tanh() + (x + 4).log() + (x + 4).sqrt(),
    "sigmoid x + softplus x + relu x": lambda x: x.sigmoid() + x.exp().log1p() + x.relu(),
    "tan(x/3) + atan x + sinh x - cosh x": lambda x: (x / 3).tan() + x.atan() - (-x).exp(),
    "tanh(9^9^9)": lambda x: 1 + 0 * x,
}
# Each with the character, counted from 1, at which it goes wrong.
SLIPS = {
    "x +": 4,
    "sin(x": 6,
    "x)": 2,
    "2 * * x": 5,
    "x + cosin(x)": 5,
    "x2": 2,
    "1,5x": 2,
    "1/2x": 4,
    "e^-2x": 5,
    "|x": 3,
    "max(x)": 6,
    "x; print(1)": 2,
    "<b>x</b>": 1,
    "(" * 30 + "x" + ")" * 30: 22,
}
TYPED = [
    (name, key)
    for name in labs.names()
    for key, field in lab_files.declared(labs.script(name))["fields"].items()
    if "variables" in field
]


def enter(box, text):
    box.fill(text)
    box.press("Enter")


def test_all_three_readings_are_what_was_meant(open_lab):
    lab = open_lab("fold")
    x = torch.linspace(-3, 3, 25, dtype=torch.float64)
    fine = torch.linspace(-3, 3, 601, dtype=torch.float64)
    for text, meant in MEANINGS.items():
        put(lab, f=text)
        drawn = values(lab)
        printed = lab.evaluate("(root) => root.lab.python()").partition("    f=lambda")[2]
        copied = eval("lambda" + printed.partition(",\n")[0], {"torch": torch})
        for found in x.new_tensor(drawn["outputs"]) - x, Formula(text)(x), copied(x):
            torch.testing.assert_close(found, meant(x), msg=text)
        slopes = torch.func.grad(lambda x, meant=meant: meant(x).sum())(fine)
        assert drawn["lipschitz"] == pytest.approx(float(slopes.abs().max()), rel=1e-4), text


def test_a_slip_is_pointed_at_and_changes_nothing(open_lab):
    lab = open_lab("fold")
    box, message = lab.locator(".lab-formula"), lab.locator(".lab-slip")
    enter(box, "x/2")
    for text, place in SLIPS.items():
        enter(box, text)
        expect(message).to_contain_text(f"Character {place}:")
        with pytest.raises(ValueError, match=f"Character {place}:"):
            Formula(text)
    for text, said in [
        ("x+" * 100 + "x", "at most 200"),
        ("log(x)", "not finite near x = −3.00"),
        ("1/(x - 0.123)^2", "not finite near x = 0.13"),
        ("tan x", "not finite near x = −1.57"),
        ("exp(9x)", "passes a million"),
    ]:
        enter(box, text)
        expect(message).to_contain_text(said)
    assert state(lab)["f"] == "x/2" and values(lab)["lipschitz"] == 0.5
    lab.get_by_role("button", name="Reset").click()
    expect(message).to_be_empty()
    expect(box).to_have_value("")


@pytest.mark.parametrize("before", ["Enter", "Reset", "Step 5 of 5"])
def test_a_late_frame_leaves_what_is_being_typed(open_lab, before):
    lab = open_lab("fold")
    box = lab.locator(".lab-formula")
    hold_frames(lab)
    enter(box, "x/2")
    if before != "Enter":
        lab.get_by_role("button", name=before).dispatch_event("click")
    enter(box, "x +")
    values(lab)  # draws the frame
    assert box.input_value() == "x +"
    assert "Character 4:" in lab.locator(".lab-slip").inner_text()


def test_a_formula_that_breaks_a_hypothesis_is_told_which(open_lab):
    lab = open_lab("lanes")
    for text, said in [("x^2", "not monotone"), ("x + sign(x)", "not continuous")]:
        enter(lab.locator(".lab-formula"), text)
        expect(lab.locator(".lab-readout")).to_contain_text(said)
    enter(lab.locator(".lab-formula"), "sign(x) |x|^(1/3)")
    expect(lab.locator(".lab-readout")).not_to_contain_text("This h is not")


@pytest.mark.parametrize("name, key", TYPED)
def test_each_box_moves_its_lab_and_travels_in_a_link(open_lab, name, key):
    field = lab_files.declared(labs.script(name))["fields"][key]
    lab = open_lab(name)
    box, before = lab.locator(f".lab-formula[name={key}]"), values(lab)
    expect(box).to_have_attribute("data-variables", " ".join(field["variables"]))
    text = next(each for each in field["examples"] if each != field["value"])
    enter(box, text)
    left, drawn = state(lab), values(lab)
    assert left[key] == text and drawn != before
    enter(box, text + " +")
    expect(box).to_have_attribute("aria-invalid", "true")
    assert state(lab) == left
    again = open_lab(name, f"#{name}={quote(json.dumps(left))}")
    assert values(again) == drawn
