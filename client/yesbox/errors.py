"""The one family of exceptions that the SDK raises and the services report."""


class YesboxError(Exception):
    """Its message is one line that says what went wrong and, where it can, what to do."""


class InvalidInput(YesboxError):
    """An argument or a file is not acceptable."""


class NotFound(YesboxError):
    """There is no such project, image, task or model."""


class AlreadyExists(YesboxError):
    """The name is taken."""


class NotReady(YesboxError):
    """Something else must happen first, such as training a model or downloading one."""


class AccessDenied(YesboxError):
    """The token is missing, wrong, revoked or not allowed to do this."""


class NotAllowed(AccessDenied):
    """The token is valid, but its role or its projects do not cover this."""


class Unavailable(YesboxError):
    """A service did not answer in time. Trying again is safe."""
