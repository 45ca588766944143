"""A project, put together from one module for each part of the work."""

from yesbox.project.cameras import ProjectCameras
from yesbox.project.data import ProjectData
from yesbox.project.models import ProjectModels
from yesbox.project.oversight import ProjectOversight
from yesbox.project.reviewing import ProjectReviewing
from yesbox.project.tags import ProjectTags


class Project(
    ProjectData, ProjectTags, ProjectReviewing, ProjectOversight, ProjectModels, ProjectCameras
):
    """Images, the verdicts on them, and the models learnt from those. Get one from a `Client`."""
