# Publishes the real local pipeline in local-site/: truemark board weekly local-board.yaml
suite: translation-local
run: local.yaml
out: local-site
url: https://example.org/benchmark/
title: whisper-tiny and t5-small
about: An example. Two small open models translate six sentences, typed and as synthesized speech.
contact: benchmark@example.org

# Low, to suit six sentences scored by chrF. The defaults are 30 samples, and medians of 60 and 45.
min_samples: 5
min_median: {chat: 40, voice: 30}
