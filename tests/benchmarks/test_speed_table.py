"""The speed table's arithmetic, and how it is written into its page."""

from benchmarks.speed import job, page


def test_renewing_a_group_leaves_the_others_and_the_prose():
    one, two, three = (page.title_line(title) for title in ("One", "`Two`", "Three"))
    other_table = "\nText\n\n| **One** | another table |\n"
    before = f"Intro\n\n{page.HEAD}{one}| a | 1 |\n{three}| c | 3 |\n| | 4 |\n{other_table}"
    after = page.renewed(before, ["One", "`Two`", "Three"], {"One": "| a | 9 |\n", "`Two`": "| b | 2 |\n"})
    assert after == before.replace("| a | 1 |\n", f"| a | 9 |\n{two}| b | 2 |\n")


def test_the_page_has_the_table_that_the_command_writes():
    assert page.HEAD in page.PAGE.read_text("utf-8")


def test_times_are_for_one_piece_and_ratios_are_the_peers_over_ours(monkeypatch):
    monkeypatch.setattr(job, "best_times", lambda rivals, turns: [0.006, 0.015, 12.0])
    idle = job.plain(id)
    rows = job.Job("Job", [1, 2], idle, {"A": idle, "B": idle}, threads=(2,), pieces=3).rows()
    assert rows == [
        ["Job", "A", "", "", "", "1.00", "2.50", "2.5×", ""],
        ["", "B", "", "", "", "", "2,000", "2,000×", ""],
    ]
