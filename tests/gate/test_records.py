import pytest

from truemark import Gate

ORDERS = {
    "orders": [
        {"id": 7, "status": "shipped", "carrier": "post", "items": 8},
        {"id": 8, "status": "cancelled", "carrier": "courier", "items": 1},
    ]
}
TICKETS = [
    {"ticketId": "T-1001", "state": "open", "team": "billing"},
    {"ticketId": "T-1002", "state": "resolved", "team": "network"},
]


@pytest.mark.parametrize(
    ("context", "query", "response", "is_right"),
    [
        (ORDERS, "What is the status of order 7?", "Order 7 has been shipped.", True),
        (ORDERS, "What is the status of order 7?", "Order 7 is cancelled.", False),
        (ORDERS, "What is the status of order 7?", "It is cancelled.", False),
        (ORDERS, "What is the status of my orders?", "Order 7 is shipped and order 8 is cancelled.", True),
        (ORDERS, "What is the carrier of order 8?", "The carrier of order 8 is the courier.", True),
        (TICKETS, "What is the state of T-1002?", "Ticket T-1002 is resolved.", True),
        (TICKETS, "Which team has T-1001?", "Ticket T-1001 is with the network team.", False),
    ],
)
def test_a_value_is_held_to_the_record_whose_id_is_named(context, query, response, is_right):
    verdict = Gate().check(query=query, context=context, response=response)
    assert (verdict.decision == "ACCEPT") == is_right, verdict.reason
