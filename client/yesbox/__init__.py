"""Say yes or no; get a labelled dataset and a detector.

Names are imported on first use, so that `yesbox --help` does not wait for gRPC.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from yesbox.api import *  # noqa: F403
else:

    def __getattr__(name):
        # Lower-case names are submodules, which the import system then loads by itself.
        if name[:1].isupper() or name in ("connect", "local", "__all__"):
            api = import_module("yesbox.api")
            if hasattr(api, name):
                return getattr(api, name)
        raise AttributeError(f"module 'yesbox' has no attribute {name!r}")

    def __dir__():
        return import_module("yesbox.api").__all__
