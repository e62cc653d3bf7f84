"""Words, sentences, numbers, dates and language; and whether a reply's amounts follow from a catalog."""
