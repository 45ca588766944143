// For admins: how crops are shared out, how each reviewer does, and withdrawing one's verdicts.

import { follow } from "../api.js";
import { ask, field } from "../dialogs.js";
import { button, count, duration, h, number, percent, refill } from "../dom.js";
import { announce } from "../notices.js";
import { card, table } from "./card.js";

const REFRESH_MS = 3000;

export function teamCard({ project }, signal) {
  const [rules, list] = [h("p"), h("div.scrolls")];
  const headings = ["Reviewer", "Tasks", "Time", "Accuracy", ""];
  const refresh = follow("reviewers", {
    every: REFRESH_MS,
    signal,
    show: (all) => refill(list, table(headings, all.map(row), "Nobody has answered a task yet.")),
    fail: ({ message }) => refill(list, h("p.hint", {}, message)),
  });

  function row({ name, tasks, seconds, checks, checks_right: right }) {
    const withdraw = () => confirmWithdrawal(project, name, refresh);
    return [
      [h("b", {}, name), name === project.person.name && h("span.hint", {}, " (you)")],
      number(tasks),
      duration(seconds),
      checks > 0
        ? [percent(right / checks), h("span.hint", {}, ` of ${number(checks)}`)]
        : h("span.hint", {}, "not checked"),
      button("Withdraw", withdraw, { look: "quiet", "aria-label": `Withdraw ${name}` }),
    ];
  }

  function update() {
    const { votes, check_share: share } = project.info;
    rules.textContent = [
      votes > 1 ? `${votes} reviewers must agree on each crop.` : "One reviewer decides each crop.",
      share > 0 ? `${percent(share, 1)} of crops are hidden checks.` : "Nobody is checked.",
    ].join(" ");
  }
  project.addEventListener("change", update, { signal });
  update();
  const change = button("Team settings", () => changeRules(project));
  return card("Team", change, rules, list);
}

function changeRules(project) {
  const { votes, check_share: share } = project.info;
  const input = (name, value, limits) =>
    h("input", { name, value, type: "number", required: true, ...limits });
  const run = (wanted) =>
    project.change("settings", { votes: Number(wanted.votes), check_share: wanted.share / 100 });
  ask(
    { title: "Team settings", label: "Save", run },
    field(
      "Votes for each crop",
      input("votes", votes, { min: 1, max: 9 }),
      "Above 1, it takes that many people, and one more to settle a disagreement.",
    ),
    field(
      "Hidden checks, in percent of crops",
      input("share", parseFloat(percent(share, 1)), { min: 0, max: 50, step: 0.1 }),
      "Crops whose answer is known already. They give each reviewer an accuracy.",
    ),
  );
}

function confirmWithdrawal(project, name, refresh) {
  async function run() {
    const { withdrawn } = await project.change("reviewers/withdraw", { name });
    await refresh();
    announce("team", `Withdrew ${count(withdrawn, "answer")} by ${name}.`);
  }
  const text =
    "Their boxes, noes, votes and tags are taken back, their crops are asked about again, " +
    "and any audit that rests on them is revoked.";
  const title = `Withdraw all that ${name} has said?`;
  ask({ title, label: "Withdraw", isFinal: true, run }, h("p", {}, text));
}
