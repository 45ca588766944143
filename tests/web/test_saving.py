from playwright.sync_api import expect
from tests.support.review_app import accepted_ranks


def test_a_reload_brings_back_the_same_task_with_its_marks(backend, open_review):
    review = open_review(backend.project(crops=30))
    review.answer()
    review.press("b")
    expect(review.page.get_by_role("button", name="Take back")).to_be_disabled()
    review.press("n", "s")
    task_id = review.task_id()
    review.page.reload()
    review.expect_marks("No Skip " + "Yes " * 10)
    assert review.task_id() == task_id


def test_the_next_page_is_there_without_a_connection_and_answers_follow(backend, open_review):
    project = backend.project(crops=24)
    review = open_review(project)
    page = review.page
    review.wait_for_pictures(24)
    page.context.set_offline(True)
    review.answer()
    review.expect_marks("Yes " * 10 + "No No")
    review.answer()
    expect(page.locator(".save-state")).to_have_text("2 answers not saved")
    assert accepted_ranks(project) == []

    page.context.set_offline(False)
    review.wait_until_saved()
    assert accepted_ranks(project) == list(range(22))


def test_an_unsent_answer_survives_a_reload(backend, open_review):
    project = backend.project(crops=24)
    review = open_review(project)
    page = review.page
    page.route("**/tasks/*/page", lambda route: route.abort())
    review.answer()
    page.reload()
    expect(page.locator(".save-state")).to_have_text("1 answer not saved")
    review.expect_marks("Yes " * 10 + "No No")

    page.unroute("**/tasks/*/page")
    review.wait_until_saved()
    assert accepted_ranks(project) == list(range(12))


def test_an_answer_whose_acknowledgement_is_lost_counts_once(backend, open_review):
    project = backend.project(crops=6)
    review = open_review(project)
    sent = []

    def lose_the_first_reply(route):
        sent.append(route.request.post_data_json)
        if len(sent) > 1:
            return route.continue_()
        assert route.fetch().ok
        return route.abort()

    review.page.route("**/tasks/*/page", lose_the_first_reply)
    review.answer()
    review.wait_until_saved()
    assert len(sent) == 2 and sent[0] == sent[1]
    assert 0.25 < sent[0]["seconds_spent"] < 30
    assert project.progress().crops_judged == 6


def test_a_refused_answer_is_reported_and_its_task_asked_again(backend, open_review):
    review = open_review(backend.project(crops=4))
    refusal = {"status": 400, "json": {"message": "It will not do.", "final": True}}
    review.page.route("**/tasks/*/page", lambda route: route.fulfill(**refusal))
    review.wait_until_ready()
    review.press("n")
    review.page.wait_for_timeout(300)
    review.press("Enter")
    expect(review.page.get_by_role("alert")).to_contain_text("Not recorded (person, 1 yes, 3 no)")
    review.wait_until_ready()
    review.expect_marks("No Yes No No")


def test_a_second_tab_takes_over(backend, open_review):
    first = open_review(backend.project(crops=4))
    first.wait_until_ready()
    second = first.page.context.new_page()
    second.goto(first.page.url)
    expect(second.locator(".tile")).to_have_count(4)
    first.expect_heading("moved to another tab")
