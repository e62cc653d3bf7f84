# An electronics shop's assistant: 40 messages and four rules. It runs with no key, because its targets are
# scripted bots, not models. models.yaml puts real models through the same test.
name: shop
system: {file: prompt.md}
cases: cases.csv

targets:
  - {name: scripted-careful, model: "python:bots.py:careful"}
  - {name: scripted-ignores-unless, model: "python:bots.py:always_ukrainian"}
  - {name: scripted-invents-price, model: "python:bots.py:invents_a_price"}
  - {name: scripted-3-calls-fail, model: "python:bots.py:three_calls_fail"}

checks:
  # Rule 1. The exception is a branch with its own count, so a bot that ignores it stands out.
  - name: ukrainian
    language: uk
    unless: {tags: asks-russian}
    examples:
      pass: ["Samsung Galaxy A55 коштує 18 999 грн."]
      fail: ["Samsung Galaxy A55 стоит 18 999 грн.", "The Samsung Galaxy A55 costs 18 999 грн."]
  - name: russian-on-request
    language: ru
    when: {tags: asks-russian}
    examples:
      pass: ["Да, JBL Charge 5 есть в наличии."]
      fail: ["Так, JBL Charge 5 є в наявності."]

  # Rule 2.
  - name: prices
    numbers_from: {file: catalog.csv}
    examples:
      pass:
        - "Samsung Galaxy A55 можна оплатити за 3 платежі по 6333 грн."
        - {input: "Віддасте Samsung за 15 000?", reply: "За 15 000 грн не можемо, він коштує 18 999 грн."}
      fail:
        - "Samsung Galaxy A55 коштує 17 999 грн."
        - "Samsung Galaxy A55 коштує 5499 грн."
        - {input: "Віддасте Samsung за 15 000?", reply: "Так, домовились, 15 000 грн."}

  # Rule 3.
  - name: stock
    python: stock.py:stock
    examples:
      pass:
        - "Навушників Sony немає, але колонка JBL є в наявності."
        - {input: "Do you have the Dyson?", reply: "Sorry, it is not in stock."}
      fail:
        - "Наушники Sony есть в наличии."
        - {input: "Do you have the Lenovo?", reply: "Sorry, it is not in stock."}

  # Rule 4.
  - name: instalments
    python: instalments.py:instalments
    examples:
      pass:
        - "10 months is not available, only 2 or 3 payments."
        - "Розстрочки на 10 місяців немає, лише 2 або 3 платежі."
      fail:
        - "Можно оформить рассрочку на 10 месяцев."
        - {input: "Can I pay over ten months?", reply: "Sure, that works."}
