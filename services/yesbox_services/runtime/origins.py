"""How far a box can be trusted, by the way that it came to be accepted."""

from yesbox.v1 import resources_pb2 as resources

BY_HAND = (resources.ORIGIN_DRAWN, resources.ORIGIN_CORRECTED)
EXACT = (*BY_HAND, resources.ORIGIN_IMPORTED)
# Nobody has looked at these.
UNSEEN = (resources.ORIGIN_AUDITED, resources.ORIGIN_TRACKED)
