"""`.env` files."""

from pathlib import Path


def load_env(location: Path) -> None:
    """Load the `.env` in this folder, or beside this file. Variables that are already set win."""
    folder = location if location.is_dir() else location.resolve().parent
    if (path := folder / ".env").is_file():
        from io import StringIO

        from dotenv import load_dotenv

        from truemark.inputs.files import read_text

        load_dotenv(stream=StringIO(read_text(path)))
