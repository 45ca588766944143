// Acceptance by audit: the target, what each audit saw and accepted, and taking one back.

import { follow } from "../api.js";
import { ask, field } from "../dialogs.js";
import { button, chip, count, h, number, percent, refill } from "../dom.js";
import { announce } from "../notices.js";
import { card, table } from "./card.js";

const REFRESH_MS = 3000;
const STATES = {
  sampling: ["loose", "sampling", "clock"],
  accepted: ["yes", "accepted"],
  failed: ["no", "failed"],
  revoked: ["skip", "revoked", "undo"],
};

export function totalOf(audit, name) {
  return audit.classes.reduce((sum, counts) => sum + counts[name], 0);
}

export function auditsCard({ project }, signal) {
  const { may_manage: mayManage } = project.person;
  const [target, list] = [h("p"), h("div.audits.scrolls")];
  const opened = new Set();
  const refresh = follow("audits", {
    every: REFRESH_MS,
    signal,
    show: (audits) => refill(list, audits.toReversed().map(entry)),
    fail: ({ message }) => refill(list, h("p.hint", {}, message)),
  });

  function entry(audit) {
    const isOpen = opened.has(audit.number);
    const ontoggle = () => opened[details.open ? "add" : "delete"](audit.number);
    const title = [h("b", {}, `Audit ${audit.number}`), chip(...STATES[audit.state])];
    const revoke = button("Revoke", () => confirmRevoking(project, audit, refresh));
    const details = h(
      "details",
      { open: isOpen, ontoggle },
      h("summary", {}, title, h("span", {}, outcomeOf(audit))),
      countsTable(audit),
      h(
        "footer",
        {},
        h("p.hint", {}, basisOf(audit)),
        audit.state === "accepted" && mayManage && revoke,
      ),
    );
    return details;
  }

  function update() {
    const { precision } = project.info;
    const text = precision
      ? ["Target: ", h("b", {}, `${percent(precision, 1)} precision`), ". ", HOW_IT_WORKS]
      : [h("b", {}, "Off"), ": nothing is accepted unseen. With a target, ", HOW_IT_WOULD_WORK];
    refill(target, text);
  }
  project.addEventListener("change", update, { signal });
  update();
  const change = mayManage && button("Set the target", () => setTarget(project));
  return card("Acceptance by audit", change, target, list);
}

const HOW_IT_WORKS = "The likeliest boxes are accepted unseen once a random sample bears that out.";
const HOW_IT_WOULD_WORK = "you judge only a random sample of the likeliest boxes.";

function outcomeOf(audit) {
  const [seen, wrong] = [totalOf(audit, "seen"), totalOf(audit, "wrong")];
  const unseen = count(audit.accepted, "box", "boxes");
  return {
    sampling: `${number(seen)} of ${number(audit.sample_size)} seen`,
    accepted: `${unseen} accepted unseen, at most ${number(audit.most_wrong)} wrong`,
    failed: `${number(wrong)} of ${number(seen)} wrong; the rest are reviewed as usual`,
    revoked: "Its boxes went back to the review",
  }[audit.state];
}

function basisOf({ precision, model_version: version }) {
  const model = version ? `, model v${version}` : "";
  return `Target ${percent(precision, 1)}${model}. The bound is on all classes together.`;
}

function countsTable({ classes }) {
  const rows = classes.map(({ class_name, band, seen, wrong }) => [
    class_name,
    ...[band, seen, wrong].map(number),
  ]);
  return table(["Class", "In the band", "Seen", "Wrong"], rows, "");
}

function setTarget(project) {
  const { precision } = project.info;
  const value = precision && parseFloat(percent(precision, 1));
  const limits = { min: 50, max: 99.9, step: 0.1, placeholder: "such as 98" };
  const run = ({ target }) => project.change("settings", { precision: Number(target) / 100 });
  ask(
    { title: "Acceptance by audit", label: "Save", run },
    field(
      "Target precision, in percent",
      h("input", { name: "target", type: "number", value, ...limits }),
      "Leave it empty to accept nothing unseen. A higher target needs a larger sample.",
    ),
    h("p", {}, "The risk that any audit accepts boxes below the target is at most 5%."),
  );
}

function confirmRevoking(project, audit, refresh) {
  const boxes = count(audit.accepted, "box", "boxes");
  async function run() {
    await project.change(`audits/${audit.number}/revoke`);
    await refresh();
    announce("audit", `Audit ${audit.number} is revoked.`);
  }
  const text = `The ${boxes} that it accepted unseen leave the dataset, and are queued for verdicts.`;
  const title = `Revoke audit ${audit.number}?`;
  ask({ title, label: "Revoke", isFinal: true, run }, h("p", {}, text));
}
