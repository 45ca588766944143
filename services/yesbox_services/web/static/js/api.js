// Calls to the review server.

const TIMEOUT_MS = 30_000;

export class ApiError extends Error {
  /** `status` is 0 if no reply came. After a refusal, sending the same again cannot help. */
  constructor(message, status, isRefusal = false) {
    super(message);
    this.status = status;
    this.isRefusal = isRefusal;
  }
}

async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new ApiError("No connection to yesbox. Is it still running in your terminal?", 0);
  });
  if (response.ok) return response;
  const reply = await response.json().catch(() => ({}));
  const message = reply.message ?? `yesbox failed (${response.status}).`;
  throw new ApiError(message, response.status, reply.final);
}

export async function get(path, query) {
  const address = query ? `${path}?${new URLSearchParams(query)}` : path;
  return (await request(address, { signal: AbortSignal.timeout(TIMEOUT_MS) })).json();
}

/**
 * Reads `path` again and again until `signal` aborts, and calls `show(reply)` when that changes,
 * or `fail(error)`. Returns a function that reads it at once.
 */
export function follow(path, { every, signal, show, fail }) {
  let shown;
  async function refresh() {
    const [reply, error] = await get(path).then(
      (reply) => [reply],
      (error) => [undefined, error],
    );
    const state = JSON.stringify([reply, error?.message]);
    if (signal.aborted || state === shown) return;
    shown = state;
    if (error) fail?.(error);
    else show(reply);
  }
  (async () => {
    while (!signal.aborted) {
      if (!document.hidden || !shown) await refresh();
      await sleep(every);
    }
  })();
  return refresh;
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

export async function upload(name, file, signal) {
  const path = `uploads?${new URLSearchParams({ name })}`;
  return (await request(path, { method: "POST", body: file, signal })).json();
}

/** Fetched, not linked to, so that the page can show the wait and any error. */
export async function download(path, namePrefix) {
  const response = await request(path);
  const [, name] = response.headers.get("Content-Disposition").match(/filename="(.*)"/);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = `${namePrefix}-${name}`;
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

/** Resolves once what has just been put on the page is on the screen, or soon if that is hidden. */
export function painted() {
  const frame = () => new Promise(requestAnimationFrame);
  return Promise.race([frame().then(frame), sleep(150)]);
}

export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
