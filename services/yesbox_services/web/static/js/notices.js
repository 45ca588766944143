// Messages under the header. They stay until they are dismissed or no longer true.

import { button, count, h, icon } from "./dom.js";

const NEWS_MS = 6000;

const shown = new Map();

/** A later notice on the same topic replaces the earlier one. Returns the element of its text. */
export function notify(topic, message, { symbol = "warning", actions } = {}) {
  if (shown.get(topic)?.querySelector("p").textContent !== message) {
    dismiss(topic);
    const parts = [icon(symbol), h("p", {}, message), actions ?? dismissButton(topic)];
    shown.set(topic, h("div.notice", { "data-symbol": symbol }, parts));
    document.getElementById("notices").append(shown.get(topic));
  }
  return shown.get(topic).querySelector("p");
}

/** Good news needs no answer, so it goes by itself. */
export function announce(topic, message) {
  notify(topic, message, { symbol: "yes" });
  const notice = shown.get(topic);
  setTimeout(() => shown.get(topic) === notice && dismiss(topic), NEWS_MS);
}

export function dismissButton(topic) {
  return button("Dismiss", () => dismiss(topic));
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
    const actions = [
      button("Try now", () => outbox.flush()),
      outbox.problem.status === 500 && button("Discard the oldest", () => outbox.discardOldest()),
    ];
    notify("outbox", `${outbox.problem.message} ${kept}`, { actions });
  });
  addEventListener("beforeunload", (event) => outbox.problem && event.preventDefault());
}
