"""`truemark view`: reading and labelling results in a browser."""

from truemark.web.viewer.app import viewer_app

__all__ = ["viewer_app"]
