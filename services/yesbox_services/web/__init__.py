"""The review app. It keeps no state, and reaches the project only through the SDK."""

from yesbox_services.web.server import ReviewServer, serve_review

__all__ = ["ReviewServer", "serve_review"]
