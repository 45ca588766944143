// The places in the header. Those with no `view` show tasks; a view may take time to load.

import { camerasView } from "./cameras/view.js";
import { datasetView } from "./grid/dataset.js";
import { tagsView } from "./grid/tags.js";
import { imagesView } from "./images/view.js";
import { overviewView } from "./overview/view.js";

export const PLACES = [
  { hash: "#review", label: "Review", key: "r" },
  { hash: "#sweep", label: "Sweep", key: "Shift+s" },
  { hash: "#dataset", label: "Dataset", key: "d", view: datasetView },
  { hash: "#tags", label: "Tags", key: "Shift+t", view: tagsView },
  { hash: "#images", label: "Images", key: "i", view: imagesView },
  { hash: "#cameras", label: "Cameras", key: "c", view: camerasView },
  { hash: "#overview", label: "Overview", key: "o", view: overviewView },
];
