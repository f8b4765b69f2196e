"""Search, asked for everything that the book's sources state or define."""

import re
import unicodedata
from collections import defaultdict
from functools import cache

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from tests.browsing import LAPTOP, PHONE
from tools import browser, notebooks
from tools.notebooks import ROOT, SITE

FIRST_THREE = """(queries) => queries.map((query) =>
  rank(query).slice(0, 3).map((hit) => [hit.section.page, hit.id]))"""


def prose(page):
    if (path := ROOT / f"{page}.md").exists():
        text = path.read_text(encoding="utf-8")
    else:
        cells = notebooks.read(ROOT / f"{page}.ipynb").cells
        text = "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    return re.sub(r"(?s)```.*?```|`.*?`", "CODE", text).replace("\n> ", "\n")


def unaccented(text):
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


def letters(text):
    return re.sub(r"\W", "", unaccented(text).lower())


@cache
def soup(page):
    return BeautifulSoup((SITE / f"{page}.html").read_bytes(), "html.parser")


def sets_in_bold(passage, term):
    return letters(term) in [letters(bold.text) for bold in passage.select("strong")]


def has_number(passage, number):
    return re.search(rf"\\tag\{{{number}[a-z]?\}}", passage.text)


@pytest.mark.parametrize(
    "pattern, spellings, states",
    [
        (r"\*\*([^*]+)\*\*", lambda term: {term, unaccented(term).lower()}, sets_in_bold),
        (r"\\tag\{(\d+[a-z]?)\}", lambda n: {f"({n})", f"equation {n}"}, has_number),
        (r"\\tag\{(\d+)[a-z]\}", lambda n: {f"Eq. ({n})"}, has_number),
    ],
    ids=["theorems and terms", "equations", "groups of equations"],
)
def test_what_the_book_states_is_among_the_first_three(new_page, disk, pattern, spellings, states):
    homes = defaultdict(set)
    for name in notebooks.pages():
        for stated in re.findall(pattern, prose(name)):
            # Formulas, code and links are not typed as they are written.
            if letters(stated) and not re.search(r"CODE|[$\[]", stated):
                homes[stated].add(name)
    assert homes
    asked = [(stated, query) for stated in homes for query in spellings(stated)]
    page = new_page()
    browser.visit(page, f"{disk}/search.html")
    missed = []
    for (stated, query), hits in zip(asked, page.evaluate(FIRST_THREE, [q for _, q in asked])):
        right = [name for name, id in hits if states(soup(name).find(id=id), stated)]
        # Both papers have a Theorem 1, and three results have room for only three places.
        if not (homes[stated] <= set(right) or len(right) == 3):
            missed.append((query, hits))
    assert missed == []


@pytest.mark.parametrize(
    ("address", "screen"), [("disk", PHONE), ("server", LAPTOP)], indirect=["address"]
)
def test_a_reader_searches_and_lands_on_the_passage(new_page, address, screen):
    page = new_page(viewport=screen)
    browser.visit(page, f"{address}/book/appendix/bibliography.html")
    page.locator(".search-button__button:visible").last.click()
    icon, field = (page.locator(f"dialog[open] {tag}").bounding_box() for tag in ["i", "input"])
    assert icon["x"] + icon["width"] <= field["x"]
    page.keyboard.type("theorem 6")
    page.keyboard.press("Enter")
    page.locator("#search-results li:first-child mjx-container").first.wait_for()
    expect(page.locator("#search-results li").first).to_contain_text("16. ")
    assert page.evaluate("document.documentElement.scrollWidth") <= screen["width"]

    page.locator("#search-results a").first.click()
    page.locator(":target mjx-container").first.wait_for()
    expect(page.locator(":target")).to_contain_text("Theorem 6")
    expect(page.locator(":target")).to_be_in_viewport(ratio=0.9)


def test_a_result_inside_a_solution_unfolds_it(new_page, disk):
    name = "book/part1/04_basic_model"
    passage = soup(name).select("details.solution p[id]")[0]["id"]
    page = new_page()
    browser.visit(page, f"{disk}/{name}.html#{passage}")
    expect(page.locator(":target")).to_be_in_viewport()


def test_results_follow_the_typing_and_their_excerpts_are_readable(new_page, disk):
    page = new_page()
    browser.visit(page, f"{disk}/search.html")
    field, results = page.get_by_role("searchbox"), page.locator("#search-results")
    for query, word in [
        ("Mobius", "Möbius"),
        ("Stratonov", "Stratonovich"),
        ("matrices", "matrices"),
    ]:
        field.fill(query)
        expect(results.locator("mark", has_text=word).first).to_be_visible()
        page.evaluate("MathJax.typesetPromise([])")
        assert results.locator("mjx-merror").count() == 0
        assert not re.search(
            r"\\[a-z(\[]|\$", " ".join(results.locator("p:not(:has(code))").all_inner_texts())
        )
    field.fill("<img src=x onerror=zzyzx()>")
    expect(page.get_by_role("status")).to_have_text("No results.")
