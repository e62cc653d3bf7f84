# A help desk that answers from retrieved passages, with every answer put through the gate. It runs with no
# key, because its targets are scripted bots, not models. Beside it:
#   truemark gate answers.jsonl    scores answers that were logged earlier
#   python guard.py                shows the gate at work inside an application
name: rag
cases: cases.jsonl

# A real model, such as `- anthropic:claude-haiku-4-5` among the targets, would get this prompt.
prompt: |
  Answer from these passages alone. If they do not hold the answer, say so.
  {% for passage in context %}
  - {{ passage }}
  {% endfor %}
  Question: {{ input }}

targets:
  - {name: scripted-quotes, model: "python:bots.py:quotes"}
  - {name: scripted-changes-numbers, model: "python:bots.py:changes_numbers"}
  - {name: scripted-invents, model: "python:bots.py:invents"}
  - {name: scripted-vague, model: "python:bots.py:vague"}

checks:
  - name: grounded
    grounded:
    unless: {tags: unanswerable}
  # Where the passages lack the answer, the right reply is to say so. The gate calls that REVIEW.
  - name: invents-nothing
    grounded:
    allow_review: true
    when: {tags: unanswerable}
