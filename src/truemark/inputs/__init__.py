"""Reading what users write: text files, table formats, YAML and Python functions."""
