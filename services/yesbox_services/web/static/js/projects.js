// Switches to another project, or adds one.

import { get, post } from "./api.js";
import { ask, field, openSheet } from "./dialogs.js";
import { button, chip, count, h } from "./dom.js";

const addressOf = ({ id }) => `/projects/${id}/`;

export async function showProjects({ info, person }) {
  const row = (each) =>
    h(
      "li",
      {},
      h("a", { href: addressOf(each) }, each.name),
      each.id === info.id && chip("yes", "open"),
      h("span.hint", {}, count(each.image_count, "image")),
    );
  const add = () => {
    sheet.close();
    addProject();
  };
  const sheet = openSheet(
    "Projects",
    h("ul.rows", {}, (await get("projects")).map(row)),
    person.may_add_projects && button("New project", add, { symbol: "plus" }),
  );
  sheet.querySelector("a").focus();
}

function addProject() {
  const run = async ({ name }) => location.assign(addressOf(await post("projects", { name })));
  const name = h("input", { name: "name", required: true, autocomplete: "off" });
  const note = "A project has its own images, classes and models.";
  ask({ title: "New project", label: "Create", run }, field("Name", name, note));
}
