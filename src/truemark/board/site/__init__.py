"""A board's static site: what its pages say, their HTML, and putting the folder in place."""

from truemark.board.site.contents import Site
from truemark.board.site.folder import Draft, holds_site, replacing
from truemark.board.site.pages import write_site

__all__ = ["Draft", "Site", "holds_site", "replacing", "write_site"]
