name: capitals
targets: [{name: scripted, model: "python:bot.py:answer"}]
repeats: 2
max_errors: 0.5
checks: [{name: capital, contains: "{{ expected }}"}]
cases:
  - {id: right, input: Столиця України?, expected: Київ, says: Київ, tags: europe}
  - {id: wrong, input: Capital of Chile?, expected: Santiago, says: Valparaíso}
  - {id: silent, input: Capital of Laos?, expected: Vientiane, says: ""}
  - {id: recovered, input: Capital of Peru?, expected: Lima, says: Lima}
