// The route and the mapped things, with x to the right and y up. Returns a function that moves the boat.
function drawRoute(parent, route, things, paints, onPick) {
  const places = [...route, ...things.map(thing => [thing.x, thing.y])];
  const [[west, east], [south, north]] = [0, 1].map(axis => [Math.min, Math.max].map(end => end(...places.map(place => place[axis]))));
  const extent = Math.max(east - west, north - south, 10), margin = extent / 15, dot = extent / 110;
  const svg = shape("svg", {viewBox: [west - margin, -north - margin, east - west + 2 * margin, north - south + 2 * margin].join(" ")});
  const world = shape("g", {transform: "scale(1 -1)"});
  world.append(shape("path", {d: "M" + route.map(([x, y]) => `${x} ${y}`).join("L"), fill: "none", stroke: "var(--accent)", "stroke-width": 2}));
  for (const thing of things) {
    const name = shape("title", {}, `${thing.colour} ${thing.class} ${thing.id} at ${thing.x}, ${thing.y} m, within ${thing.uncertainty} m`);
    world.append(shape("circle", {cx: thing.x, cy: thing.y, r: dot, fill: paints[thing.colour] ?? "var(--warn)", stroke: "var(--quiet)"}, name));
  }
  const boat = shape("path", {d: "M2 0L-1.2 1.1L-1.2 -1.1z", fill: "#fff"});
  world.append(boat);
  svg.append(world);
  svg.onclick = event => {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(world.getScreenCTM().inverse());
    const away = ([x, y]) => Math.hypot(x - at.x, y - at.y);
    onPick(route.reduce((best, place) => away(place) < away(best) ? place : best)[2]);
  };
  const size = `${(east - west).toFixed(0)} by ${(north - south).toFixed(0)} m`;
  parent.append(svg, element("p", {className: "quiet"}, `${things.length} things in ${size}, with x to the right and y up. Click the route to go there.`));
  parent.hidden = false;
  return ([x, y, yaw]) => boat.setAttribute("transform", `translate(${x} ${y}) rotate(${yaw * 180 / Math.PI}) scale(${dot})`);
}
