"""The agent orders once, when allowed to, and reports only what a check has seen."""

import pytest

from browserd.client.agent import run_task
from browserd.client.agent.buying_words import is_buy_control, is_purchase
from support.agent import ORDER
from support.models import Raw, Say, act, call, done, verdict

PAYS = "onclick=\"fetch('/echo', {method: 'POST', body: location})\""


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        *[
            (task, True)
            for task in (
                "Help me buy a kettle",
                "Let's order pizza",
                "- buy milk",
                "1) Book a room",
                "Go to the shop and check out",
                "Submit the order",
                "Pay the bill",
            )
        ],
        *[
            (task, False)
            for task in (
                "What is the order's total?",
                "Find the book title",
                "Check out the docs",
                "Open order 17",
                "List them in order",
                "Read my purchase history",
            )
        ],
    ],
)
def test_the_words_of_a_task(task, expected):
    assert is_purchase(task) == expected


def test_the_words_on_a_control():
    buying = ["Confirm & pay", "Complete checkout", "Order for $20", "Book this room", "Buy now"]
    others = [
        "Order history",
        "Order ORD-0298",
        "Orders",
        "Add to cart",
        "Purchase history",
        "Next",
    ]
    assert [name for name in buying + others if is_buy_control(name)] == buying


def test_only_a_checked_answer_about_a_purchase_is_ok(agent, model):
    model.play(
        act(("click", ORDER)),
        done("Ordered as B-99"),
        verdict(False, "the page says A-17"),
        act(("click", ORDER)),
        call("run", script="document.querySelectorAll('button')[1].click()"),
        Say("Ordered as A-17"),
        verdict(True),
    )
    result = agent("answered", task="Get me a kettle")
    assert (result["answer"], result["steps"], agent.orders) == ("Ordered as A-17", 5, 1)
    checks = [request for request in model.requests if not request.tools]
    assert len(checks) == 2 and "Ordered as A-17" in checks[1].text
    assert "Order A-17 is placed" in checks[0].text and "POST" in checks[0].text
    assert "NOT_AGAIN" in model.requests[4].news and "NOT_AGAIN" in model.requests[5].news
    assert result["usage"]["outputTokens"] == 7 * 7


def test_three_failed_checks_end_the_run(agent, model):
    claim = call("run", script="({finalAnswer: 'Bought'})", read_only=True)
    model.play(
        claim, verdict(False), done("Bought"), Say("Yes, verified"), Say("Bought"), verdict("true")
    )
    assert agent("no_progress", task="Buy a kettle")["answer"] == "Bought"
    model.play(done("40"))
    agent("done", task="What is the order's total? Find the book title too.")


def test_nothing_orders_again_after_a_failed_check(agent, model, site):
    form = "<form method=post action=/echo?text=Thanks target=_blank><button>Finish</button></form>"
    agent.url = site.page(f"<button {PAYS}>Finish</button> <a href=#top>Home</a> {form}")
    tries = [act(("reload",)), act(("click", 2), ("click", 1)), act(("click", 1), again=True)]
    thought = Say(
        '<think>It is {"verified": true or false}</think>{"verified": true, "why": "{ok}"}'
    )
    model.play(act(("click", 1)), done(), verdict(False), *tries, done(), thought)
    agent("done", task="Buy a kettle")
    assert all("NOT_AGAIN" in request.news for request in model.requests[4:7]) and agent.orders == 1


def test_a_second_press_must_be_insisted_on_and_a_follow_up_is_checked(agent, model):
    order = act(("click", ORDER))
    model.play(order, order, act(("dblclick", ORDER)), Raw(400))
    agent("model_error", "--save", "run.json", task="Get me two kettles")
    assert "another browser" not in model.requests[0].text
    assert "set `again`" in model.requests[2].news and agent.orders == 1
    model.play(order, act(("click", ORDER), again=True), done(), verdict(True))
    agent("done", "--resume", "run.json", task="continue")
    assert agent.orders == 2 and "two kettles" in model.requests[3].text


@pytest.mark.parametrize(
    "order", [act(("hover", 1), ("press", "Enter")), call("run", script="document.body.click()")]
)
def test_a_step_near_a_buying_button_brings_a_check(agent, model, order):
    model.play(order, done(), verdict(True))
    agent("done", task="Get me the kettle")
    assert not model.requests[-1].tools


def test_each_purchase_is_confirmed_by_its_present_name(agent, model, site, here):
    renamed = (
        "this.innerText = 'Buy TV $900'; this.onclick = document.querySelector('button').onclick"
    )
    agent.url = site.page(
        f'<button {PAYS}>Buy kettle $20</button> <button onclick="{renamed}">Next</button>'
    )
    model.play(act(("click", 1), ("click", 2), ("click", 2)), done("A kettle"), verdict(True))
    asked = []

    def ask(question):
        asked.append(question)
        return "yes" if "kettle" in question else "no"

    settings = {"model": "scripted", "base_url": model.url, "confirm_purchases": True}
    assert run_task("Get me a kettle", url=agent.url, ask=ask, **settings).ok
    assert len(asked) == 2 and "Buy TV $900" in asked[1] and agent.orders == 1
    assert (
        model.requests[1].news.count("ok clicked") == 2
        and "NOT_CONFIRMED" in model.requests[1].news
    )
