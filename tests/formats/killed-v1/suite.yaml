# The first release was killed in the middle of this suite. It had run translation.yaml before.
name: capitals
system: Answer in {{ words }} word.
prompt: "Q: {{ input }}"
targets: [{name: scripted, model: "python:bot.py:answer"}]
judges: ["python:bot.py:judge"]
concurrency: 1
checks: [{name: capital, judge: Names the capital., reference: "{{ expected }}"}]
cases:
  - {id: right, input: Столиця України?, expected: Київ, says: Київ, words: one}
  - id: wrong
    messages: [{role: user, content: Capital of Peru?}, {role: assistant, content: Lima}]
    input: And of Chile?
    expected: Santiago
    says: Valparaíso
    words: one
  - {id: killed, input: Capital of Laos?, expected: Vientiane, says: Vientiane, words: one}
  - {id: unasked, input: Capital of Mali?, expected: Bamako, says: Bamako, words: one}
