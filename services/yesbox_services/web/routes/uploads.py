"""Takes images from the browser, one file to a request."""

from typing import Any

from fastapi import APIRouter, Request
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from yesbox import InvalidInput
from yesbox.formats.sources import IMAGE_SUFFIXES, MAX_IMAGE_BYTES
from yesbox_services.web.routes.context import ServedProject

router = APIRouter(prefix="/uploads")


@router.get("")
def get_limits() -> dict[str, Any]:
    return {"suffixes": sorted(IMAGE_SUFFIXES), "max_bytes": MAX_IMAGE_BYTES}


@router.post("")
async def upload_image(project: ServedProject, request: Request, name: str) -> dict[str, Any]:
    """A refusal's message is worded to follow the file's name."""
    data = await _read_within_limit(request)
    summary = await run_in_threadpool(lambda: project.upload([(name, data)]))
    for cause in summary.refused.values():
        raise InvalidInput(cause)
    return {"known": summary.images_known > 0}


async def _read_within_limit(request: Request) -> bytes:
    too_large = InvalidInput(f"larger than the limit of {MAX_IMAGE_BYTES / 1e6:g} MB")
    if int(request.headers.get("content-length", 0)) > MAX_IMAGE_BYTES:
        raise too_large
    data = bytearray()
    try:
        async for piece in request.stream():
            data += piece
            if len(data) > MAX_IMAGE_BYTES:
                raise too_large
    except ClientDisconnect:
        raise InvalidInput("the upload was cut short") from None
    return bytes(data)
