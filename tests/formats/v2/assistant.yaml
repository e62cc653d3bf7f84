name: assistant
targets:
  - {name: careful, model: "python:assistant.py:careful"}
  - {name: careless, model: "python:assistant.py:careless"}
tools: [assistant.py:find_order]
user: {model: "python:assistant.py:customer", max_turns: 2}
judges: [python:assistant.py:judge]
pairwise: {judge: Is right., against: careful}
checks:
  - {name: looks-up, calls: find_order}
  - {name: finds, retrieves: terms}
  - {name: grounded, grounded: {nli: false}}
  - {name: months, contains: "{{ expected }}"}
cases:
  - {id: warranty, input: I have a question., expected: 24 months}
