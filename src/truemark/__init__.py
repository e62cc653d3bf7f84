"""Judge what language models say, with scores that people can trust."""
