# A translation test that runs with no key: its pipeline is scripted, not a model, and the score is chrF.
# local.yaml puts two real models through the same sentences.
name: translation

translation:
  references: references.csv
  pairs: all
  # Only English has audio, so only the pairs from English are tested by voice.
  # The speech is synthesized, by espeak-ng.
  audio: {en: "audio/{{ segment }}.en.wav"}

targets:
  - {name: scripted-pipeline, model: "python:scripted.py:translate"}
