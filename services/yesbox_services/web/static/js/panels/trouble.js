// What is on screen when something stands in the way.

import { post } from "../api.js";
import { button, h } from "../dom.js";
import { bind } from "../keys.js";
import { attempt } from "../notices.js";
import { emblem, panel } from "./parts.js";

function withRetry(title, details, retry) {
  const again = button("Retry", retry, { look: "primary", key: "Enter" });
  return {
    element: panel(emblem("warning"), title, details, again),
    keys: [bind(["Enter"], "Retry", () => retry())],
  };
}

export function blockedView(app, { problem }) {
  const retry = attempt(async () => {
    await post("retry");
    app.redraw();
  });
  const advice = h("p", {}, "Your answers are safe. Put right what it says, then try again.");
  const details = [h("pre.problem", {}, problem), advice];
  return withRetry("The work in the background failed", details, retry);
}

export function failedView(error, retry) {
  return withRetry("This cannot be shown", h("p", {}, error.message), retry);
}

export function unreachableView(error) {
  const message = h("p", {}, error.message);
  const note = h("p.hint", {}, "This page keeps trying, and goes on where you left off.");
  return {
    element: panel(emblem("warning"), "Cannot reach the project", message, note),
    update: (latest) => (message.textContent = latest.message),
  };
}

export function otherTabView() {
  return {
    element: panel(
      emblem("relabel"),
      "The review has moved to another tab",
      h("p", {}, "Only one tab reviews at a time, so that no task is answered twice."),
      button("Continue here", () => location.reload(), { look: "primary" }),
    ),
  };
}
