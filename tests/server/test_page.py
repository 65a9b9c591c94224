from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from servers import find_program

MARKUP = "<img src=x onerror=alert(1)>"
CATEGORY_QUERY = "SELECT category, count(*) AS n FROM products GROUP BY 1"
COMMENTED_EXAMPLE = """\
examples:
  # Before.
  - question: How many products  # Inline.
    sql: SELECT 1
    note: |  # Header.
      Line one.
      Line two.
    # After.
"""

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    chromium = find_program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, server_url):
    """Fails the test if the console has an error or a content security policy violation."""
    with browser.new_context() as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda m: errors.append(m.text) if m.type == "error" else None)
        page.goto(server_url)
        yield page
    assert [error for error in errors if "status of 40" not in error] == []


def ask_question(page, question):
    page.get_by_role("textbox", name="Question").fill(question)
    page.keyboard.press("Enter")
    return page.locator("article").last


def rerun_sql(turn, sql):
    turn.get_by_label("SQL").fill(sql)
    turn.get_by_label("SQL").press("Control+Enter")


def open_examples(page, url):
    page.goto(url)
    page.get_by_role("button", name="Examples").click()
    expect(page.locator("#examples li").first).to_be_visible()


def submit_dialog(page, button_name=None, **values):
    if button_name:
        page.get_by_role("button", name=button_name, exact=True).first.click()
    dialog = page.get_by_role("dialog")
    for name, value in values.items():
        dialog.locator(f"[name={name}]").fill(value)
    dialog.get_by_role("button", name="Save", exact=True).click()
    return dialog


def get_examples(api):
    return [tuple(example.values()) for example in api.get("/api/examples").json()]


def test_a_conversation_with_an_edit_a_sort_and_a_download(page, model):
    model.set_script(CATEGORY_QUERY)
    turn = ask_question(page, "🙂 How many products are in each category?")
    expect(turn.locator("[data-chart=bars] rect").first).to_be_visible()
    turn.get_by_text("Why this answer").press("Enter")
    expect(turn.locator("mark")).to_have_text(["products", "category"])
    expect(turn.locator(".legend")).to_contain_text("schema")

    edited_sql = (
        "SELECT 10 AS n UNION ALL SELECT NULL UNION ALL SELECT 9007199254740993 UNION ALL SELECT 9"
    )
    rerun_sql(turn, edited_sql)
    expect(turn.locator("td")).to_have_count(4)
    turn.get_by_role("button", name="n", exact=True).press("Enter")
    expect(turn.locator("td")).to_have_text(["9", "10", "9007199254740993", "NULL"])
    with page.expect_download() as download:
        turn.get_by_role("button", name="Download CSV").press("Enter")
    assert Path(download.value.path()).read_text().startswith("n\n10\n")

    expect(page.get_by_role("button", name="Ask", exact=True)).to_be_visible()
    ask_question(page, "Only the largest")
    expect(page.locator("table")).to_have_count(2)
    assert edited_sql in model.requests[-1]["messages"][-1]["content"]


def test_the_chart_matches_the_column_types_and_fits_a_narrow_viewport(page, model):
    page.set_viewport_size({"width": 360, "height": 700})
    model.set_script("SELECT count(*) FROM orders")
    turn = ask_question(page, "How many orders?")
    expect(turn.locator("[data-chart=figure]")).to_be_visible()
    for chart, sql in {
        "line": "SELECT substr(ordered_at, 1, 7), status, sum(total) FROM orders GROUP BY 1, 2",
        "points": "SELECT quantity, unit_price FROM order_items",
        "bars": "SELECT name, price - 50 FROM products",
    }.items():
        rerun_sql(turn, sql)
        expect(turn.locator(f"[data-chart={chart}] .mark").first).to_be_visible()
        assert page.locator("#scroller").evaluate("node => node.scrollWidth") <= 360
    rerun_sql(turn, "SELECT id, name FROM products")
    expect(turn.locator("figure")).to_have_count(0)
    page.get_by_role("button", name="Browse").click()
    page.get_by_label("Find a table or column").fill("unit_")
    expect(page.locator("#schema summary")).to_have_text(["order_items"])


def test_escape_cancels_the_query(page, model, api, endless_query, wait_until):
    model.set_script(endless_query)
    turn = ask_question(page, "Count for ever")
    expect(turn).to_contain_text("Running the query")
    page.keyboard.press("Escape")
    expect(turn).to_contain_text("Cancelled.")
    wait_until(lambda: not api.get("/api/health").json()["questions"])


def test_an_example_is_saved_edited_and_removed(page, model, api):
    model.set_script(CATEGORY_QUERY)
    ask_question(page, "Products by category").get_by_role("button", name="Save as example").click()
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Examples").click()
    page.get_by_role("button", name="Edit").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Question").fill("The range")
    dialog.get_by_label("SQL").fill("SELECT zzz")
    dialog.get_by_role("button", name="Save").click()
    expect(dialog.get_by_role("alert")).to_contain_text("zzz")
    dialog.get_by_label("SQL").fill("SELECT 1")
    dialog.get_by_role("button", name="Save").click()
    expect(dialog).to_be_hidden()
    assert api.get("/api/examples").json() == [
        {"question": "The range", "sql": "SELECT 1", "note": ""}
    ]
    page.on("dialog", lambda confirmation: confirmation.accept())
    page.get_by_role("button", name="Remove").click()
    expect(page.locator("#examples li")).to_have_count(0)


def test_rewording_keeps_the_example_its_note_and_its_comments(
    page, server_url, api, knowledge_file
):
    knowledge_file.write_text(COMMENTED_EXAMPLE)
    open_examples(page, server_url)
    for question in ("How many products?", "how MANY products?"):
        expect(submit_dialog(page, "Edit", question=question)).to_be_hidden()
        expected = COMMENTED_EXAMPLE.replace("How many products", question)
        assert knowledge_file.read_text() == expected
    expect(submit_dialog(page, "Edit", note="A\nB")).to_be_hidden()
    assert get_examples(api) == [(question, "SELECT 1", "A\nB")]
    expect(submit_dialog(page, "Edit", note="")).to_be_hidden()
    assert get_examples(api) == [(question, "SELECT 1", "")]
    assert knowledge_file.read_text().count("#") == COMMENTED_EXAMPLE.count("#")
    expect(page.locator("#examples")).not_to_contain_text("not listed")
    expect(submit_dialog(page, "Edit", note="Not by email.")).to_be_hidden()
    expect(page.locator("#examples")).to_contain_text("Saved, but not listed")


def test_a_second_tab_gets_a_conflict(page, server_url, api, knowledge_file):
    api.post("/api/examples", json={"question": "One", "sql": "SELECT 1"})
    other_tab = page.context.new_page()
    for tab in (page, other_tab):
        open_examples(tab, server_url)
    expect(submit_dialog(other_tab, "Edit", sql="SELECT 22")).to_be_hidden()
    dialog = submit_dialog(page, "Edit", sql="SELECT 33")
    expect(dialog.get_by_role("alert")).to_contain_text("changed after you loaded it")
    expect(dialog.locator(".conflict")).to_contain_text("SELECT 22")
    assert get_examples(api) == [("One", "SELECT 22", "")]
    dialog.get_by_role("button", name="Replace that version").click()
    expect(dialog).to_be_hidden()

    other_tab.on("dialog", lambda confirmation: confirmation.accept())
    other_tab.get_by_role("button", name="Remove").click()
    expect(other_tab.locator("#examples").get_by_role("alert")).to_contain_text("Conflict")
    assert get_examples(api) == [("One", "SELECT 33", "")]
    other_tab.get_by_role("button", name="Remove").click()
    expect(other_tab.locator("#examples li")).to_have_count(0)

    dialog = submit_dialog(page, "Edit", note="Restored.")
    dialog.get_by_role("button", name="Add as a new example").click()
    expect(dialog).to_be_hidden()
    assert get_examples(api) == [("One", "SELECT 33", "Restored.")]


def test_a_reworded_duplicate_gets_a_conflict(page, server_url, api, knowledge_file):
    examples = [("One", "SELECT 1", ""), ("Two", "SELECT 2", "Kept.")]
    for question, sql, note in examples:
        api.post("/api/examples", json={"question": question, "sql": sql, "note": note})
    open_examples(page, server_url)
    dialog = submit_dialog(page, "Edit", question="two?")
    expect(dialog.get_by_role("alert")).to_contain_text("already has this question")
    expect(dialog.locator("[name=resolve]")).to_be_hidden()
    dialog.get_by_role("button", name="Close").click()
    submit_dialog(page, "Add an example", question="TWO", sql="SELECT 3")
    expect(dialog.get_by_role("alert")).to_contain_text("already has this question")
    assert get_examples(api) == examples
    dialog.get_by_role("button", name="Replace that version").click()
    expect(dialog).to_be_hidden()
    assert get_examples(api) == [examples[0], ("TWO", "SELECT 3", "Kept.")]


@pytest.mark.parametrize("reply", ["SELECT 1 AS old", "SELECT zzz FROM nowhere"])
def test_save_and_download_use_the_sql_in_the_editor(page, model, api, knowledge_file, reply):
    model.set_script(reply)
    turn = ask_question(page, "A number")
    turn.get_by_label("SQL").fill("SELECT 2 AS new")
    expect(turn.get_by_text("The SQL was edited")).to_be_visible()
    with page.expect_download() as download:
        turn.get_by_role("button", name="Download CSV").click()
    assert Path(download.value.path()).read_text() == "new\n2\n"
    expect(submit_dialog(page, "Save as example")).to_be_hidden()
    assert get_examples(api) == [("A number", "SELECT 2 AS new", "")]


@pytest.mark.parametrize("reply", ["SELECT 1", "SELECT zzz FROM nowhere"])
def test_a_remote_models_answer_shows_its_doubts(page, model, knowledge_file, reply):
    knowledge_file.write_text("notes:\n- Match customers by email.\n")
    model.set_script(reply)
    expect(ask_question(page, "A number").locator(".notice")).to_contain_text(
        ["a note was not sent"]
    )


def test_markup_is_escaped_on_a_page_with_a_token(
    page, launch_server, make_sqlite, model, model_options
):
    name, token = f'"{MARKUP}"', "0123456789abcdef"
    path = make_sqlite(
        f"CREATE TABLE {name} ({name} TEXT, n INT);"
        f"INSERT INTO {name} VALUES ('{MARKUP}', 1), ('', 2)"
    )
    model.set_script(f"SELECT * FROM {name}")
    with launch_server("serve", path, "--token", token, *model_options) as url:
        page.goto(url)
        page.get_by_label("Token", exact=True).fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("#schema summary")).to_have_text(MARKUP)
        turn = ask_question(page, MARKUP)
        for selector in ("h2", "th", "td", "svg title", ".why pre"):
            expect(turn.locator(selector).first).to_contain_text(MARKUP)
        expect(page.locator("main img, aside img")).to_have_count(0)


def test_a_reply_to_a_clarifying_question_continues_the_turn(page, model):
    model.set_script(f"Clarify: By {MARKUP} or by sales?", CATEGORY_QUERY)
    turn = ask_question(page, "Best categories?")
    expect(turn.locator(".clarification")).to_have_text(f"By {MARKUP} or by sales?")
    ask_question(page, "sales")
    expect(turn.locator("tbody tr").first).to_be_visible()
    expect(page.locator("article")).to_have_count(1)
    assert model.requests[-1]["messages"][-1]["content"].endswith("My reply: sales)")


def test_a_skipped_clarifying_question_does_not_take_the_next_question(page, model):
    model.set_script("Clarify: Which year?", CATEGORY_QUERY)
    ask_question(page, "Best categories?").get_by_role("button", name="Skip").click()
    expect(ask_question(page, "Count by category").locator("tbody tr").first).to_be_visible()
    expect(page.locator("article")).to_have_count(2)
