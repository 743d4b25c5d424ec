const dialog = byId("large"), makeLegend = () => byId("legend").content.cloneNode(true);
const sourceOf = (set, index) => `data:image/jpeg;base64,${set.pictures[index]}`;
const explain = ([name, faults]) => [element("b", {}, name), ` ${faults.join("; ") || "nothing to remark"}`];

function enlarge(set, index) {
  const picture = dialog.querySelector("img"), values = set.plots.map(({label, values}) => `${label} ${values[index] ?? "n/a"}`);
  picture.hidden = !set.pictures[index];
  if (!picture.hidden) picture.src = sourceOf(set, index);
  dialog.querySelector("p").replaceChildren(...explain(set.frames[index]), `. Frame ${index + 1} of ${set.name}: ${values.join(", ")}.`, makeLegend());
  for (const [id, step] of [["back", -1], ["forward", 1]]) byId(id).onclick = () => enlarge(set, clamp(index + step, 0, set.frames.length - 1));
  if (!dialog.open) dialog.showModal();
}

for (const set of data) {
  const plots = element("div", {className: "row plots"}), onPick = share => enlarge(set, Math.floor(share * set.frames.length));
  for (const {label, unit, good, values} of set.plots) {
    const low = good === "higher" ? values.reduce((least, value) => Math.min(least, value ?? 1), 0.99) : 0;
    plot(plots, {label: `${label} by frame; ${good} is better; click to open one`, unit: unit === "share" ? "" : unit, values, low, onPick});
  }
  const worst = set.worst.map(index => element("button", {onclick: () => enlarge(set, index)}, element(
    "figure", {}, element("img", {src: sourceOf(set, index), alt: set.frames[index][0]}), element("figcaption", {}, ...explain(set.frames[index])),
  )));
  const lead = worst.length ? ["The worst frames first.", makeLegend()] : ["No frame has a fault to remark."];
  byId("sets").append(element("h2", {}, set.name), plots, element("div", {}, ...lead), element("div", {className: "row"}, ...worst));
}
