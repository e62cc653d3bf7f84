"""`python -m truemark`."""

from truemark.cli import main

if __name__ == "__main__":
    main(prog_name="truemark")
