// Messages under the header. They stay until they are dismissed or no longer true.

import { button, count, h, icon } from "./dom.js";

const shown = new Map();

/** A later notice on the same topic replaces the earlier one. */
export function notify(topic, message, actions = [button("Dismiss", () => dismiss(topic))]) {
  if (shown.get(topic)?.querySelector("p").textContent === message) return;
  dismiss(topic);
  shown.set(topic, h("div.notice", {}, icon("warning"), h("p", {}, message), actions));
  document.getElementById("notices").append(shown.get(topic));
}

export function dismiss(topic) {
  shown.get(topic)?.remove();
  shown.delete(topic);
}

/** Wraps a click handler so that its button is busy meanwhile and a failure is shown. */
export function attempt(action) {
  return async ({ currentTarget: control } = {}) => {
    control?.setAttribute("aria-busy", "true");
    control?.toggleAttribute("disabled", true);
    try {
      await action();
      dismiss("action");
    } catch (error) {
      notify("action", error.message);
    } finally {
      control?.removeAttribute("aria-busy");
      control?.toggleAttribute("disabled", false);
    }
  };
}

export function reportOn(outbox) {
  outbox.addEventListener("refused", ({ detail: { entry, error } }) => {
    notify(entry.path, `Not recorded (${entry.summary}): ${error.message}`);
  });
  outbox.addEventListener("change", () => {
    if (!outbox.problem) return dismiss("outbox");
    const kept = `This browser keeps ${count(outbox.size, "answer")} and goes on trying.`;
    notify("outbox", `${outbox.problem.message} ${kept}`, [
      button("Try now", () => outbox.flush()),
      outbox.problem.status === 500 && button("Discard the oldest", () => outbox.discardOldest()),
    ]);
  });
  addEventListener("beforeunload", (event) => outbox.problem && event.preventDefault());
}
