// Bars from left to right: of `values` (null: none), or a strip of `colours`. A click or a drag
// calls `onPick` with the share of the width. Returns a function that puts the cursor at a share.
function plot(parent, {label, unit = "", values, colours, low = 0, high, ink = "var(--accent)", onPick}) {
  const count = (values ?? colours).length, paths = new Map();
  high ??= (values ?? []).reduce((most, value) => Math.max(most, value ?? low), low) || 1;
  for (let i = 0; i < count; i++) {
    if (values && values[i] === null) continue;
    const height = values ? clamp((values[i] - low) / (high - low || 1), 0.02, 1) : 1, fill = colours?.[i] ?? ink;
    paths.set(fill, `${paths.get(fill) ?? ""}M${i} 1h1v${-height.toFixed(3)}h-1z`);
  }
  const svg = shape("svg", {viewBox: `0 0 ${count || 1} 1`, preserveAspectRatio: "none", role: "img", "aria-label": label});
  for (const [fill, d] of paths) svg.append(shape("path", {d, fill}));
  const cursor = element("i", {hidden: true}), area = element("div", {}, svg, cursor);
  area.onpointerdown = area.onpointermove = event => {
    const box = area.getBoundingClientRect();
    if (event.buttons === 1) onPick(clamp((event.clientX - box.left) / box.width, 0, 0.999999));
  };
  const scale = values ? ` (${+low.toPrecision(3)} to ${+high.toPrecision(3)}${unit && " " + unit})` : "";
  parent.append(element("figure", {className: values ? "plot" : "plot strip"}, element("figcaption", {}, label + scale), area));
  return share => { cursor.hidden = false; cursor.style.left = `${100 * share}%`; };
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}
