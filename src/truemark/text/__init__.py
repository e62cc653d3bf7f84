"""Sentences, words, numbers and language."""
