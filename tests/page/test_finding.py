"""Search and stats in the review page, in Chromium against a real daemon."""

import json

from tests.page import sample
from tests.support.logs import turn, turns
from tests.support.wire import eventually


def test_one_search_covers_notes_and_conversations(open_tab, rpc, cli, expect):
    said = [turn(n, answered=f"😀 The Migration needs a backup, take {n}.") for n in range(1, 46)]
    rpc.create("s", [event for each in said for event in each] + turns(90)[270:], cwd="/app")
    rpc.create("elsewhere", turn(1, "backup before migration?", model="m2"), cwd="/other")
    rpc.rate("s", "a3", note="No ＢＡＣＫＵＰ before the migration", category="task-result")
    rpc.rate("s", "a4", note="only a backup")
    page = open_tab("#/search")
    main = page.locator("main")
    notes, talks = main.locator(".notes"), main.locator(".conversations")
    expect(notes.locator(".count")).to_have_text("2")
    page.keyboard.type("migration backup")
    expect(talks.locator(".count")).to_have_text("46")
    expect(notes.locator("mark")).to_have_text(["ＢＡＣＫＵＰ", "migration"])
    expect(talks.locator(".card").nth(1).locator("mark")).to_have_text(["Migration", "backup"])
    assert json.loads(cli("find", "migration backup", "--json").stdout)["total"] == 46

    main.get_by_label("Category").select_option("task-result")
    expect(talks.locator(".count")).to_have_text("45")
    main.get_by_label("Category").select_option("other")
    expect(main).to_contain_text("Nothing matches")
    main.get_by_label("Category").select_option("")
    main.get_by_label("Project").select_option("/app")
    expect(talks.locator(".count")).to_have_text("45")
    talks.get_by_role("button", name="Show more").click()
    hit = talks.locator(".card", has_text="take 7.")
    hit.scroll_into_view_if_needed()
    place = hit.bounding_box()
    hit.click()
    found = page.locator("article.found")
    expect(found).to_contain_text("take 7.")
    expect(found).to_be_in_viewport()
    expect(found.locator("mark")).to_have_count(2)
    expect(found.locator("~ article").first).to_contain_text("question 8")

    page.go_back()
    expect(hit).to_be_focused()
    expect(hit).to_be_in_viewport()
    assert hit.bounding_box() == place
    page.reload()
    expect(page.get_by_role("searchbox")).to_have_value("migration backup")
    expect(talks.locator(".count")).to_have_text("45")


def test_a_corrected_answer_is_found_and_snippets_have_no_markdown(open_tab, rpc, expect):
    answered = "## Plan\n\nRun the **backup** with `pg_dump`, see [the docs](https://x.test/a)."
    rpc.create("s", turn(1, "word " * 30, answered))
    rpc.rate("s", "a1", note="Too slow", better="filler " * 60 + "Use a Snapshot.")
    page = open_tab("#/search?query=snapshot+slow&rating=negative")
    expect(page.locator(".notes mark")).to_have_text(["slow", "Snapshot"])
    page.get_by_role("searchbox").fill("backup")
    hit = page.locator(".conversations .card")
    expect(hit.locator(".note")).to_have_text(
        "Answered Plan Run the backup with pg_dump, see the docs."
    )
    expect(hit.locator(".facts b")).to_have_text("word " * 15 + "word…")
    rpc.rate("s", "a1", note="Too slow")
    assert rpc.search(query="snapshot") == []


def test_back_returns_to_the_same_line_of_a_transcript(open_tab, rpc, expect):
    rpc.create("s", turns(60))
    page = open_tab()
    line = page.get_by_text("answer 50", exact=True)
    line.scroll_into_view_if_needed()
    place = line.bounding_box()["y"]
    page.get_by_role("link", name="Stats").click()
    expect(page.locator("main")).to_contain_text("No ratings in this period.")
    page.go_back()
    expect(line).to_be_in_viewport()
    eventually(lambda: abs(line.bounding_box()["y"] - place) <= 1)


def test_each_row_of_the_stats_leads_to_its_ratings(open_tab, rpc, cli, expect):
    sample.fill(rpc)
    page = open_tab("#/stats?groupBy=category")
    groups = json.loads(cli("stats", "--by", "category", "--json").stdout)["groups"]
    expect(page.locator(".totals dd")).to_have_text(["43%", "7", "3", "4"])
    expect(page.locator(".trend .point")).not_to_have_count(0)
    for index, group in enumerate(groups):
        up, down = group["positive"], group["negative"]
        row = page.locator(".chart tbody tr").nth(index)
        expect(row.locator("td")).to_have_text([f"{up / (up + down):.0%}", str(up), str(down)])
        row.get_by_role("link").first.click()
        expect(page.locator(".card")).to_have_count(up + down)
        page.go_back()
    shares = sorted(f"{g['positive'] / (g['positive'] + g['negative']):.0%}" for g in groups)
    for order in (shares[::-1], shares):
        page.get_by_role("button", name="Good answers").click()
        expect(page.locator(".chart .rate")).to_have_text(order)
    page.get_by_role("link", name="No category").click()
    page.get_by_role("button", name="Remove this filter").click()
    expect(page.locator(".card")).to_have_count(7)
