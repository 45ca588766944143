"""The page's calls. Each converts its request, makes SDK calls, and returns their dataclasses."""
