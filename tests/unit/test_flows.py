"""What a flow takes to vary: what the clock showed, and what differs between two runs."""

import datetime

import pytest

from browserd.client.core.flows.clock import Clock
from browserd.client.core.flows.templates import OPEN, VaryingNumbers, between, fits

CLOCK = Clock([datetime.datetime(2025, 3, 3, 21, 41, 7, tzinfo=datetime.UTC)])


@pytest.mark.parametrize(
    ("text", "steady"),
    [
        ("Saved at 9:41 PM on Mon, 3 March 2025", "Saved at _ on _"),
        ("2025-03-03T21:41:07.120Z", "_"),
        ("2025-03-04T06:41:07+09:00", "_"),
        ("March 3, 2025, 9:42 p.m.", "_, _"),
        ("Edited 2 minutes ago", "Edited _"),
        ("Due on 13 March 2025 at 18:03", "Due on 13 March 2025 at 18:03"),
        ("Order 25000, status code 200", "Order 25000, status code 200"),
    ],
)
def test_only_what_the_clock_showed_is_left_open(text, steady):
    assert CLOCK.opened(text) == steady.replace("_", OPEN)


def test_two_runs_open_only_the_words_in_which_they_differ():
    template = between("Order k3j9 failed: 12 ms", "Order zzqa failed: 9 ms")
    assert fits(template, "Order 8f3a failed: 140 ms")
    assert not fits(template, "Order 8f3a placed: 140 ms")


def test_a_number_that_varies_is_known_by_its_own_words():
    numbers = VaryingNumbers.of("Page 2 took 12ms", "Page 2 took 7ms")
    assert numbers.fits("Page 2 took 140ms") and not numbers.fits("Page 3 took 7ms")
    assert not VaryingNumbers.of("12", "7")


@pytest.mark.parametrize(
    ("now", "agrees"),
    [("5 hours ago", True), ("just now", True), ("2 hours ago", True), ("9 days ago", False)],
)
def test_an_age_must_name_the_same_moment_or_one_since(now, agrees):
    later = Clock([datetime.datetime(2025, 3, 4, 0, 41, tzinfo=datetime.UTC)])
    [old], [new] = CLOCK.ages_in("Backed up 2 hours ago"), later.ages_in(f"Backed up {now}")
    assert old.agrees_with(new) == new.agrees_with(old) == agrees
