// Every camera of the project, and the means to add one.

import { follow, post } from "../api.js";
import { ask, field } from "../dialogs.js";
import { button, count, fill, h } from "../dom.js";
import { bind } from "../keys.js";
import { emblem, panel } from "../panels/parts.js";
import { CameraCard } from "./card.js";

const REFRESH_MS = 1000;

export function camerasView({ project }) {
  const { may_manage: mayManage } = project.person;
  const [summary, body, wall] = [h("p.hint"), h("div.scroller"), h("div.cameras")];
  const cards = new Map();
  let refresh, lifetime;
  const add = () => addCamera(refresh);
  const addButton = (look) =>
    mayManage && button("Add a camera", add, { symbol: "plus", key: "A", look });

  function show(cameras) {
    const names = cameras.map(({ name }) => name);
    if (!wall.isConnected || JSON.stringify(names) !== JSON.stringify([...cards.keys()])) {
      const before = new Map(cards);
      cards.clear();
      for (const name of names) {
        const onRemove = mayManage && (() => removeCamera(name, refresh));
        cards.set(name, before.get(name) ?? new CameraCard(project, name, onRemove, lifetime));
      }
      fill(wall, ...[...cards.values()].map((card) => card.element));
      fill(body, names.length > 0 ? wall : emptyPanel(addButton("primary")));
    }
    for (const camera of cameras) cards.get(camera.name).update(camera);
    const live = cameras.filter(({ state }) => state === "live").length;
    fill(summary, names.length > 0 && `${live} of ${count(names.length, "camera")} live`);
  }

  function fail({ message }) {
    fill(summary);
    fill(body, panel(emblem("warning"), "The cameras cannot be shown", h("p", {}, message)));
  }

  return {
    element: h(
      "div.task",
      {},
      h("header.task-heading", {}, h("h1", {}, "Cameras"), summary, addButton()),
      body,
    ),
    keys: mayManage ? [bind(["a"], "Add a camera", add)] : [],
    mount(signal) {
      lifetime = signal;
      refresh = follow("cameras", { every: REFRESH_MS, signal, show, fail });
    },
  };
}

function emptyPanel(addButton) {
  const text = "yesbox watches each camera, and keeps only the frames that are worth judging.";
  const next = addButton || h("p.hint", {}, "An admin adds cameras.");
  return panel(emblem("camera"), "No camera yet", h("p", {}, text), next);
}

function addCamera(refresh) {
  const input = (name, more) => h("input", { name, autocomplete: "off", ...more });
  async function run({ rate, ...camera }) {
    await post("cameras", { ...camera, keep_per_minute: rate === "" ? null : Number(rate) });
    await refresh();
  }
  ask(
    { title: "Add a camera", label: "Add", run },
    field("Name", input("name", { required: true, placeholder: "gate" })),
    field(
      "Address",
      input("url", { required: true, placeholder: "rtsp://user@camera.example/stream" }),
      "RTSP, or MJPEG over HTTP. Leave the password out of it.",
    ),
    field(
      "Password",
      input("password", { type: "password", autocomplete: "new-password" }),
      "If it has one. It is never shown again.",
    ),
    field(
      "Most frames to keep in a minute",
      input("rate", { type: "number", min: 0, step: "any", placeholder: "default" }),
    ),
  );
}

function removeCamera(name, refresh) {
  const run = () => post("cameras/remove", { name }).then(refresh);
  const text = "It is no longer read. The frames that it has kept stay, with their boxes.";
  ask({ title: `Remove ${name}?`, label: "Remove", isFinal: true, run }, h("p", {}, text));
}
