suite: translation
url: https://example.org/
title: Simulated scores
min_samples: 2
