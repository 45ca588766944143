// Calls to the review server.

const TIMEOUT_MS = 30_000;

export class ApiError extends Error {
  /** `status` is 0 if no reply came. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }

  /** The server understood and said no, so sending the same again cannot help. */
  get isRefusal() {
    return [400, 404, 409, 422].includes(this.status);
  }
}

async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new ApiError("No connection to yesbox. Is it still running in your terminal?", 0);
  });
  if (response.ok) return response;
  const reply = await response.json().catch(() => ({}));
  throw new ApiError(reply.message ?? `yesbox failed (${response.status}).`, response.status);
}

export async function get(path) {
  return (await request(path, { signal: AbortSignal.timeout(TIMEOUT_MS) })).json();
}

export async function post(path, body = {}) {
  const response = await request(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  return response.json();
}

/** Fetched, not linked to, so that the page can show the wait and any error. */
export async function download(path, fileName) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await request(path)).blob());
  link.download = fileName;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** A JPEG of an image, or of a region of it. */
export function pictureUrl(imageId, longSide, region) {
  const query = new URLSearchParams({ long_side: Math.round(longSide) });
  for (const corner of region ?? []) query.append("region", corner.toFixed(2));
  return `api/images/${imageId}/picture?${query}`;
}

/** Sets a picture's source, and keeps trying for as long as it fails and is on the page. */
export function loadPicture(picture, url) {
  picture.addEventListener("error", () => {
    setTimeout(() => picture.isConnected && (picture.src = url), 2000);
  });
  picture.src = url;
  return picture;
}

export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
