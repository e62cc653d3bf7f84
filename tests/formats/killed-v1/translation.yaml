name: phrases
translation: {references: references.csv, pairs: en-de}
targets: [{name: scripted, model: "python:bot.py:translate"}]
