"""The review queue's random sample is labelled without sight of the gate's verdict."""

from support.web import viewer

from truemark import Gate
from truemark.store.queue import Queue, QueueItem

ANSWER = {"query": "How much does it cost?", "context": "It costs 500 UAH.", "response": "It costs 700 UAH."}


def test_a_drawn_answer_shows_its_verdict_only_once_it_has_a_label(store):
    answers = (ANSWER, ANSWER | {"response": "It costs 500 UAH."})
    Queue(store.database).add(
        QueueItem(**each, verdict=Gate(nli=False).check(**each).to_dict()) for each in answers
    )
    with viewer(store) as client:
        assert "REJECT" in client.get("/queue/1").text
        client.submit("/queue/sample", "")
        for address in ("/queue?sample=1", "/queue/1?sample=1"):
            page = client.get(address).text
            assert "It costs 700 UAH." in page and "REJECT" not in page and "<mark" not in page
        assert "It costs 500 UAH." in page
        client.submit("/queue/1", "answer=true")
        assert "REJECT" in client.get("/queue/1?sample=1").text
        client.submit("/queue/2", "answer=false")
        assert "All 2 drawn have a label" in client.get("/queue?sample=1").text
