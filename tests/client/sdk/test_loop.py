import pytest
from tests.support.scripted_server import CAT, DOG, IDS

from yesbox import Box, Budget, DrawnBox, ImageEdit, InvalidInput, NotReady, Relabel, Verdict
from yesbox.v1.resources_pb2 import VERDICT_SKIP

CROP = (IDS["a.png"], (0, 0, 40, 40))


class PagesOnly:
    def answer_page(self, page):
        return [True, False, Verdict.LOOSE, Relabel("dog"), Verdict.SKIP][: len(page.crops)]


class Capable(PagesOnly):
    def draw(self, drawing):
        return ImageEdit([DrawnBox("cat", Box(0, 0, 9, 9))] * 2, complete=True)

    def correct(self, correction):
        return correction.crop.box.padded(0.1)


def test_the_loop_answers_everything_and_waits_out_the_learning(server, project):
    server.oracle.add_pause("EMPTY")  # The service has not yet heard of the images.
    server.oracle.add_drawing([CAT], CROP[0])
    server.oracle.add_pause("WORKING")
    server.oracle.add_page(CAT, [CROP] * 5)
    server.oracle.add_correction(CAT, *CROP)
    seen = []

    report = project.run_loop(Capable(), on_progress=seen.append)

    assert report.finished
    assert (report.tasks, report.pages, report.crops_shown, report.images_shown) == (3, 1, 5, 1)
    verdicts = (report.accepted, report.rejected, report.loose, report.relabelled, report.skipped)
    assert verdicts == (1, 1, 1, 1, 1)
    assert (report.boxes_drawn, report.boxes_corrected, report.progress.boxes) == (2, 1, 5)
    assert server.oracle.retries == 1
    assert all(lease.wait_for_learning for lease in server.oracle.leases)
    assert sorted({each.tasks for each in seen}) == [0, 1, 2, 3]
    assert seen[-1] == report


def test_a_blocked_project_raises_its_problem(server, project):
    server.oracle.add_pause("BLOCKED", "The model cannot be downloaded.")
    with pytest.raises(NotReady, match="The model cannot be downloaded"):
        project.run_loop(Capable())


def test_an_empty_project_is_not_waited_on(server):
    server.oracle.add_pause("EMPTY")
    with pytest.raises(NotReady, match="has no images"):
        server.client.create_project("bare", ["cat"]).run_loop(Capable())


def test_an_oracle_that_only_answers_pages_skips_the_rest_while_there_are_examples(server, project):
    server.oracle.add_page(CAT, [CROP])
    correction = server.oracle.add_correction(CAT, *CROP)
    optional = server.oracle.add_drawing([CAT, DOG], CROP[0])
    needed = server.oracle.add_drawing([DOG], CROP[0])
    with pytest.raises(NotReady, match=r"needs examples of dog.*draw\(drawing\)"):
        project.run_loop(PagesOnly())
    assert server.oracle.answers[correction].correction.verdict == VERDICT_SKIP
    assert not server.oracle.answers[optional].drawing.HasField("complete")
    assert server.oracle.released == [needed]


def test_an_object_that_answers_no_pages_is_refused(project):
    with pytest.raises(InvalidInput, match="answer_page"):
        project.run_loop(lambda page: [])


def test_a_budget_of_crops_shrinks_the_last_page(server, project):
    for size in (5, 2, 5):
        server.oracle.add_page(CAT, [CROP] * size)
    report = project.run_loop(PagesOnly(), budget=Budget(crops=7), max_crops=5)
    assert (report.crops_shown, report.finished) == (7, False)
    assert [lease.max_crops for lease in server.oracle.leases] == [5, 2]


def test_a_budget_of_time_ends_a_wait(server, project):
    for _ in range(200):
        server.oracle.add_pause("WORKING")
    report = project.run_loop(PagesOnly(), budget=Budget(seconds=0.2))
    assert not report.finished
    assert report.wall_seconds >= 0.2
    assert 1 <= len(server.oracle.leases) <= 5


def test_an_oracles_own_error_comes_through_and_the_next_run_resumes(server, project):
    class Broken:
        def answer_page(self, page):
            raise ZeroDivisionError

    server.oracle.add_page(CAT, [CROP])
    with pytest.raises(ZeroDivisionError):
        project.run_loop(Broken())
    assert project.run_loop(PagesOnly()).accepted == 1


@pytest.mark.parametrize("lost", ["request", "response"])
def test_an_answer_is_sent_again_after_an_outage_and_not_asked_for_again(server, project, lost):
    class Counting(PagesOnly):
        asked = 0

        def answer_page(self, page):
            self.asked += 1
            return super().answer_page(page)

    server.oracle.add_page(CAT, [CROP])
    server.oracle.lose, oracle = lost, Counting()
    report = project.run_loop(oracle)
    assert (report.finished, report.accepted, oracle.asked) == (True, 1, 1)
    assert len(server.oracle.answers) == 1
