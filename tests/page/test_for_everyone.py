"""Every view under axe-core: wide and light in English, and narrow and dark in Chinese."""

import pytest

from tests.page import sample
from tests.support import needs
from tests.support.logs import turn

WIDE = {"viewport": {"width": 1400, "height": 900}, "locale": "en-GB"}
NARROW = {"viewport": {"width": 400, "height": 800}, "locale": "zh-CN", "color_scheme": "dark"}
# Each view, and what shows once it is complete.
VIEWS = {
    "#/review": ".exchange",
    "#/search?query=tests": ".notes .card",
    "#/stats": ".chart",
    "#/lessons?tab=suggestions": ".suggestion",
    "#/lessons": ".matches",
}
AUDIT = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
  .filter(({ impact }) => ["serious", "critical"].includes(impact))
  .map(({ id, nodes }) => [id, nodes.map(({ html, failureSummary }) => [html, failureSummary])])"""
OVERFLOWING = """() => [document.documentElement, ...document.querySelectorAll("main, .transcript")]
  .filter((part) => part.scrollWidth > part.clientWidth).map((part) => part.tagName)"""


@pytest.mark.parametrize(
    ("options", "title"), [(WIDE, "Stats"), (NARROW, "统计")], ids=["wide", "narrow"]
)
def test_no_view_has_a_serious_fault_or_overflows(
    open_tab, address, rpc, user_home, expect, options, title
):
    axe = needs.npm_packages("clients/js") / "node_modules/axe-core/axe.min.js"
    page = open_tab("#/sessions", **options)
    page.evaluate(axe.read_text(encoding="utf-8"))

    def audit(ready):
        expect(page.locator(ready).first).to_be_visible()
        assert page.evaluate(AUDIT) == [], ready
        assert page.evaluate(OVERFLOWING) == [], ready

    audit(".welcome pre")
    sample.fill(rpc)
    audit(".sessions .verdict")
    sample.suggest(rpc, user_home)
    rpc.call("lesson.add", text="Run no tests.", command=["pytest"], cwd=sample.SHOP, mode="block")
    for route, ready in VIEWS.items():
        page.goto(address + route)
        audit(ready)
    page.locator(".figure.before").click()
    page.locator("article.lesson").last.locator("header button").first.click()
    audit(".calls .row")
    page.locator(".calls .row").click()
    audit(".lesson-mark")
    page.locator(".tool.edit summary").click()
    page.locator(".tool.edit .make-lesson button").click()
    audit("dialog .calls .total")
    page.keyboard.press("Escape")
    page.keyboard.press("r")
    audit(".digest pre")
    page.keyboard.press("Escape")
    page.keyboard.press("?")
    audit("dialog.keys")
    page.keyboard.press("Escape")
    page.locator("article.answer").focus()
    page.keyboard.press("n")
    audit("dialog textarea")
    page.keyboard.press("Escape")
    expect(page.get_by_role("link", name=title, exact=True)).to_be_visible()
    page.locator("#top button[lang]").click()
    expect(page.get_by_role("link", name={"Stats": "统计", "统计": "Stats"}[title])).to_be_visible()


def test_a_long_model_name_covers_no_control_on_a_narrow_screen(open_tab, rpc, expect):
    rpc.create("s", turn(1, model="a-vendor/a-model-with-a-long-name-20260101"))
    rpc.rate("s", "a1")
    page = open_tab("#/session?id=s", viewport=NARROW["viewport"])
    link = page.get_by_role("button", name="Add a note")
    expect(link).to_be_visible()
    control, byline = link.bounding_box(), page.locator(".byline").bounding_box()
    assert byline["y"] >= control["y"] + control["height"]
