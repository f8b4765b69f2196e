"""What `element.lab` offers, and the comparison that every lab must pass."""

import warnings

import numpy as np

# Below this, two numbers differ only as float32 rounds.
ROUNDING = 1e-6
# Where in its range each number lies, from 0 to 1.
PLACES = {
    "lowest": lambda random, shape: np.zeros(shape),
    "highest": lambda random, shape: np.ones(shape),
    "corner": lambda random, shape: random.integers(0, 2, shape),
    "random": lambda random, shape: random.random(shape),
}


def states(spec):
    """The opening state, the presets, the extremes and some random states. Words take turns."""
    opening = {name: field["value"] for name, field in spec["fields"].items()}
    yield opening
    yield from (opening | preset for preset in spec["presets"].values())
    random = np.random.default_rng(0)
    for turn, place in enumerate(["lowest", "highest", *["corner"] * 2, *["random"] * 4]):
        state = {}
        for name, field in spec["fields"].items():
            if "choices" in field:
                state[name] = field["choices"][turn % len(field["choices"])]
            elif "variables" in field:
                texts = field["examples"]
                state[name] = texts[turn // 2 % len(texts)] if turn % 2 else field["value"]
            else:
                share = PLACES[place](random, np.shape(field["value"]))
                state[name] = (field["min"] + share * (field["max"] - field["min"])).tolist()
        yield state


def values(lab):
    return lab.evaluate("(root) => root.lab.values()")


def state(lab):
    return lab.evaluate("(root) => root.lab.state()")


def put(lab, **changes):
    lab.evaluate("(root, changes) => root.lab.set(changes)", changes)


def hold_frames(lab):
    """From now on no frame comes by itself, as on a machine that is very busy."""
    lab.page.evaluate("() => { window.requestAnimationFrame = () => 1 }")


def step(lab, times):
    """Press the lab's Step button, if it has one, with no frame drawn in between."""
    press = "(all, times) => all.forEach((b) => { while (times--) b.click() })"
    lab.get_by_role("button", name="Step", exact=True).evaluate_all(press, times)


def assert_python_agrees(lab):
    """Each quantity is held to 2% of its own largest entry."""
    # In one call, since a lab that is still searching may move between two.
    drawn, python = lab.evaluate("({ lab }) => [lab.values(), lab.python()]")
    namespace = {}
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        exec(python, namespace)
    assert namespace["values"].keys() == drawn.keys()
    for name, computed in namespace["values"].items():
        assert np.shape(drawn[name]) == np.shape(computed), name
        scale = np.abs(computed).max(initial=0)
        allowed = 0.02 * scale + ROUNDING
        miss = np.abs(np.subtract(drawn[name], computed)).max(initial=0)
        assert miss <= allowed, f"{name} is off by {miss:.2g} in {scale:.2g} at {state(lab)}"
