// Invites a drop, and offers the file dialogs for those who would rather choose.

import { get } from "../api.js";
import { button, h, number } from "../dom.js";
import { bind } from "../keys.js";
import { MAX_FILES } from "./uploader.js";

export function dropZone(uploader) {
  const picker = (attributes) => {
    const onchange = () => {
      uploader.add([...input.files]);
      input.value = "";
    };
    const input = h("input", { type: "file", hidden: true, onchange, ...attributes });
    return input;
  };
  const [files, folder] = [picker({ multiple: true }), picker({ webkitdirectory: true })];
  const limits = h("p.hint");
  get("uploads").then(
    ({ suffixes, max_bytes: maxBytes }) => {
      files.accept = suffixes.join();
      const sizes = `up to ${maxBytes / 1e6} MB each and ${number(MAX_FILES)} at a time`;
      limits.textContent = `JPEG, PNG, WebP, HEIC, TIFF and more, ${sizes}.`;
    },
    (error) => (limits.textContent = error.message),
  );
  return {
    element: h(
      "div.drop-zone",
      {},
      h("div", {}, h("b", {}, "Drop images or folders anywhere on this page"), limits),
      h(
        "div.choices",
        {},
        button("Choose files", () => files.click(), {
          look: "primary",
          symbol: "upload",
          key: "U",
        }),
        button("Choose a folder", () => folder.click(), { symbol: "folder", key: "F" }),
      ),
      files,
      folder,
    ),
    keys: [
      bind(["u"], "Choose files", () => files.click()),
      bind(["f"], "Choose a folder", () => folder.click()),
    ],
  };
}
