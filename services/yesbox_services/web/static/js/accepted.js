// The boxes that images have already. A second box on the same object must be a no, and a
// reviewer can only know that by seeing the first.

import { post } from "./api.js";
import { area, sharedArea } from "./editor/geometry.js";

const MIN_SHARED_AREA = 0.5;

/** Resolves to a list of boxes for each crop: those of its class that it may be repeating. */
export async function acceptedNear(crops, outbox) {
  await outbox.emptied();
  const request = { image_ids: [...new Set(crops.map(({ image }) => image.id))] };
  // Only an aid: without a connection the task can still be answered.
  const labels = await post("images/labels", request).catch(() => ({}));
  return crops.map((crop) =>
    (labels[crop.image.id] ?? [])
      .filter(({ class_name, box }) => class_name === crop.class_name && overlaps(box, crop.box))
      .map(({ box }) => box),
  );
}

/** Measured against the smaller box, since a repeat is often a part of the object. */
function overlaps(first, second) {
  return sharedArea(first, second) >= MIN_SHARED_AREA * Math.min(area(first), area(second));
}
