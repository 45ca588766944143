// A page of crops of one class, to be answered: an ordinary one, or an audit's sample.

import { acceptedNear } from "../accepted.js";
import { get, painted } from "../api.js";
import { button, count, fill, h, icon, kbd, number } from "../dom.js";
import { attempt } from "../notices.js";
import { totalOf } from "../overview/audits.js";
import { Board, byId } from "./board.js";
import { guidelineStrip } from "./guideline.js";
import { spansOf } from "./layout.js";
import { countOf, LOOSE, NO, SKIP, tally, withYesUpTo, YES } from "./marks.js";

const ANSWERS = [
  { key: "Y", mark: YES, label: "Yes" },
  { key: "N", mark: NO, label: "No" },
  { key: "L", mark: LOOSE, label: "Right object, loose box" },
  { key: "S", mark: SKIP, label: "Skip: cannot tell" },
];
const FOR_ALL = [
  { label: "All yes", keys: ["Shift+y"], change: (marks) => withYesUpTo(marks, Infinity) },
  { label: "All no", keys: ["Shift+n"], change: (marks) => withYesUpTo(marks, -1) },
];
const CAPTIONS = { yes: "Yes", no: "No", loose: "Loose", skip: "Skip" };
const TOTALS = { yes: "yes", no: "no", loose: "loose", relabel: "other class", skip: "skipped" };

export function pageView(app, page, { saved, save, submit }) {
  const { crops, audit: isAudit, class_name: className } = page;
  const guesses = isAudit ? crops.map(() => YES) : guessesFor(crops);
  const hint = h("p.hint", {}, hintFor(page));
  const invitation = h("p.invitation");
  const isInviting = page.corrections_invited > 0 && !isAudit;
  const guideline = guidelineStrip(app.project, className);
  const auditProgress = h("span.share");
  const board = new Board(app, {
    isTask: true,
    allowsRelabel: true,
    allowsUpTo: !isAudit,
    name: `Proposed boxes of ${className}`,
    items: crops,
    marks: crops.map((crop, index) => saved?.[crop.id] ?? guesses[index]),
    save,
    heading: h(
      "header",
      {},
      h(
        "div.task-heading",
        {},
        h("h1", {}, "Is each box tight around one ", h("mark", {}, className), "?"),
        hint,
        isInviting && invitation,
        app.queue.includesUnlikely && stopUnlikelyButton(app),
      ),
      isAudit && auditStrip(auditProgress),
      guideline.element,
    ),
    hints: [
      !isAudit && ["U", "yes up to here"],
      ["L", "loose"],
      app.project.classNames.length > 1 && ["M", "other class"],
      ["S", isAudit ? "skip: counts as wrong" : "skip"],
      ["W", "whole image"],
    ],
    keys: [guideline.binding],
    answers: ANSWERS,
    forAll: isAudit ? [] : FOR_ALL,
    totals: TOTALS,
    toggles: "Yes or no",
    describe: (mark) => mark.class_name ?? CAPTIONS[mark.verdict],
    // A crop whose picture never came cannot have been judged.
    settle: (mark, _, isSeen) => (isSeen ? mark : SKIP),
    onMarks: (marks) => fill(invitation, invitationFor(page, marks)),
    submitLabel: () => "Record",
    submit(marks) {
      const counts = tally(marks).map(([verdict, n]) => `${n} ${TOTALS[verdict]}`);
      submit({ answers: byId(crops, marks) }, `${className}, ${counts.join(", ")}`);
    },
    async mount(signal) {
      guideline.mount(signal);
      await painted();
      if (isAudit) showAuditProgress(auditProgress, app.outbox);
      const boxes = await acceptedNear(crops, app.outbox);
      board.showAccepted(boxes);
      if (boxes.flat().length > 0) fill(hint, "Dashed boxes are accepted: say no to a repeat.");
    },
  });
  return board;
}

/** The model's own guess for each tile, so that the reviewer clicks only where it is wrong. */
function guessesFor(crops) {
  return spansOf(crops).flatMap(([first, last]) => {
    const tile = crops.slice(first, last + 1);
    const mean = tile.reduce((sum, { probability }) => sum + probability, 0) / tile.length;
    return tile.map(() => (mean >= 0.5 ? YES : NO));
  });
}

function hintFor({ audit, crops }) {
  if (audit) return "Look at every crop, and click those that are wrong.";
  if (spansOf(crops).length === crops.length) {
    return "The marks are the model’s guess. Click those that are wrong.";
  }
  return "Joined crops are one object over time. A yes also covers the frames between them.";
}

function invitationFor({ corrections_invited: invited }, marks) {
  return [
    icon("loose"),
    `Mark up to ${count(invited, "loose box", "loose boxes")} with `,
    kbd("L"),
    ` to tighten next: it teaches the model most. ${countOf(marks, "loose")} marked.`,
  ];
}

function stopUnlikelyButton(app) {
  const stop = attempt(async () => {
    await app.queue.release();
    app.queue.includesUnlikely = false;
    app.redraw();
  });
  return button("Stop showing unlikely crops", stop);
}

function auditStrip(progress) {
  const text = [
    h("b", {}, "Audit. "),
    "This random sample decides about boxes that nobody will see. ",
    h("b", {}, "A skip counts as wrong"),
    ", like any answer but yes.",
  ];
  return h("div.strip.audit", {}, icon("audit"), h("p", {}, text), progress);
}

/** Not how many were wrong: a reviewer who knew how near the limit was might go easy. */
async function showAuditProgress(element, outbox) {
  await outbox.emptied();
  const audits = await get("audits").catch(() => []);
  const audit = audits.findLast(({ state }) => state === "sampling");
  if (!audit) return;
  const [seen, band] = [totalOf(audit, "seen"), totalOf(audit, "band")];
  fill(
    element,
    h("progress", { max: audit.sample_size, value: seen, "aria-label": "Sample seen" }),
    `${number(seen)} of ${number(audit.sample_size)} seen, for ${count(band, "box", "boxes")}`,
  );
}
