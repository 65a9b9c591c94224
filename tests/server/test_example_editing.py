"""Editing examples through the HTTP API."""

import pytest

from dail_sql import Dail


def test_a_stale_edit_or_removal_gives_409(api, knowledge_file):
    original = {"question": "One", "sql": "SELECT 1", "note": "A\nB"}
    api.post("/api/examples", json=original)
    edit = {"expected": original, "question": "one?", "note": ""}
    assert api.post("/api/examples/edit", json=edit).status_code == 204
    current = {"question": "one?", "sql": "SELECT 1", "note": ""}
    for route, body, reason in [
        ("/edit", edit, "changed"),
        ("/remove", {"question": "One", "expected": original}, "changed"),
        ("", {"question": "ONE", "sql": "SELECT 2", "overwrite": False}, "duplicate"),
    ]:
        response = api.post(f"/api/examples{route}", json=body)
        assert response.status_code == 409
        assert (response.json()["reason"], response.json()["current"]) == (reason, current)
    assert api.get("/api/examples").json() == [current]
    mismatched = {"question": "Two", "expected": current}
    assert api.post("/api/examples/remove", json=mismatched).status_code == 400


def test_a_plain_post_replaces_the_sql_and_keeps_the_note(api, knowledge_file):
    api.post("/api/examples", json={"question": "One", "sql": "SELECT 1", "note": "Kept."})
    assert api.post("/api/examples", json={"question": "one?", "sql": "SELECT 2"}).is_success
    assert api.get("/api/examples").json() == [
        {"question": "One", "sql": "SELECT 2", "note": "Kept."}
    ]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT id FROM customers WHERE email = 'classified'",
        "SELECT 'classified' FROM customers -- Not by email.",
    ],
)
def test_no_response_shows_an_example_with_an_excluded_column(api, model, knowledge_file, sql):
    question = "Which customer is the director?"
    with Dail("demo", knowledge=knowledge_file) as owner:
        owner.add_example(question, sql)
    model.set_script("SELECT 1")
    guess = {"question": question, "sql": "SELECT 1"}
    responses = [
        api.get("/api/examples"),
        api.post("/api/ask", json={"question": question, "details": True}),
        api.post("/api/examples", json=guess | {"overwrite": False}),
        api.post("/api/examples/edit", json={"expected": guess}),
        api.post("/api/examples/remove", json={"question": question, "expected": guess}),
    ]
    assert [response.status_code for response in responses] == [200, 200, 409, 409, 409]
    assert not any("classified" in response.text for response in responses)
