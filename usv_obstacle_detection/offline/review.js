const STATUSES = [["unknown", "var(--bad)"], ["no way", "var(--warn)"], ["open, no metres", "var(--accent)"], ["open", "var(--good)"]];
const AROUND = 10;  // frames to each side that are offered for scribbling
const chunks = new Map(), arrivals = new Map(), canvases = [];
let position = 0, shown = null, playing = 0, moment = null;

// A page on disk may load scripts, but not fetch.
window.receiveFrames = (number, steps) => arrivals.get(number)(steps);
async function loadStep(index) {
  const number = Math.floor(index / data.chunk);
  if (!chunks.has(number)) {
    if (chunks.size > 8) chunks.delete(chunks.keys().next().value);
    chunks.set(number, new Promise(resolve => {
      arrivals.set(number, resolve);
      const script = element("script", {src: `review/frames-${number}.js`, onload: () => script.remove(), onerror: () => resolve([])});
      document.body.append(script);
    }));
  }
  return (await chunks.get(number))[index % data.chunk];
}

async function loadPicture([camera, name]) {
  const picture = new Image();
  picture.src = ["overlays", camera, name + ".jpg"].filter(Boolean).map(encodeURIComponent).join("/");
  return picture.decode().then(() => picture, () => null);
}

// The view from above is the square at an overlay's right. Apart, the two can wrap on a narrow screen.
function paint(pictures, frames) {
  const parts = [], charts = [];
  pictures.forEach((picture, i) => {
    if (!picture) return;
    const side = frames[i][3] ? picture.height : 0;
    parts.push([picture, 0, picture.width - side]);
    if (side) charts[0] = [picture, picture.width - side, side];
  });
  parts.push(...charts);
  parts.forEach(([picture, left, width], i) => {
    canvases[i] ??= byId("pictures").appendChild(element("canvas"));
    Object.assign(canvases[i], {width, height: picture.height}).getContext("2d").drawImage(picture, -left, 0);
  });
  canvases.forEach((canvas, i) => canvas.hidden = i >= parts.length);
  byId("no-picture").hidden = parts.length > 0;
}

const clock = seconds => `${Math.floor(seconds / 60)}:${(Math.floor(seconds % 60 * 10) / 10).toFixed(1).padStart(4, "0")}`;

async function show(index) {
  const wanted = position = clamp(Math.round(index), 0, data.steps - 1), step = await loadStep(wanted);
  if (!step) return void (byId("now").textContent = "The folder review, which belongs beside this page, is missing or incomplete.");
  const pictures = await Promise.all(step.frames.map(loadPicture));
  if (wanted !== position) return;
  shown = step;
  paint(pictures, step.frames);
  for (const move of cursors) move((wanted + 0.5) / data.steps);
  if (step.pose) moveBoat(step.pose);
  const facts = [STATUSES[step.status][0], step.reach && `clear for ${step.reach} m`, step.nearest && `nearest obstacle at ${step.nearest} m`, step.reason];
  byId("now").textContent = facts.filter(Boolean).join("; ");
  byId("place").textContent = `${clock(step.time)} of ${clock(data.seconds)}, frame ${step.frames.map(([camera, name]) => `${camera} ${name}`).join(", ").trim()}`;
  const within = moment && moment.first <= wanted && wanted <= moment.last;
  const [camera, , number] = step.frames.find(frame => within && frame[0] === moment.camera) ?? step.frames[0];
  const first = Math.max(0, number - (within ? wanted - moment.first : AROUND)), last = number + (within ? moment.last - wanted : AROUND);
  byId("command").textContent = `${data.commands[camera]} --frames ${first}-${last}`;
  byId("teach").hidden = !data.commands[camera];
  if (!playing) history.replaceState(null, "", `#${wanted}`);
}

function pause() {
  playing = 0;
  byId("play").firstChild.data = "Play ";
}

async function play() {
  const run = playing = performance.now(), period = data.seconds / Math.max(1, data.steps - 1) || 0.1;
  byId("play").firstChild.data = "Pause ";
  for (let due = position < data.steps - 1 ? position : 0, then = run; playing === run;) {
    await show(due);
    await new Promise(requestAnimationFrame);
    due += (performance.now() - then) / 1000 / clamp(period, 0.01, 1) * parseInt(byId("speed").value);
    then = performance.now();
    if (position === data.steps - 1) pause();
  }
}

function goTo(index) { pause(); show(index); }

function listMoments(kind) {
  for (const button of byId("kinds").children) button.ariaPressed = button.value === kind;
  const chosen = data.moments.filter(one => !kind || one.kind === kind).map(one => element("li", {}, element(
    "button", {onclick: () => { moment = one; goTo(one.worst); scrollTo(0, 0); }},
    clock(one.time), element("b", {}, one.kind), `${one.note}, for ${one.seconds} s`,
  )));
  const more = Object.entries(data.counts).reduce((sum, [name, count]) => sum + (!kind || name === kind ? count : 0), 0) - chosen.length;
  const note = more ? `${more} milder ones are not listed.` : chosen.length ? "" : "Nothing stood out.";
  byId("moments").replaceChildren(...chosen, element("li", {className: "quiet"}, note));
}

const onPick = share => goTo(Math.floor(share * data.steps)), {statuses, nearest, corridors} = data.timeline;
const cursors = [
  plot(byId("timeline"), {label: "Status", colours: statuses.map(status => STATUSES[status][1]), onPick}),
  nearest.some(Boolean) && plot(byId("timeline"), {label: "Nearest obstacle", unit: "m", values: nearest, high: data.far, ink: "var(--warn)", onPick}),
  plot(byId("timeline"), {label: data.metric ? "Longest corridor" : "Corridors", unit: data.metric ? "m" : "", values: corridors, high: data.metric ? data.far : undefined, ink: "var(--good)", onPick}),
].filter(Boolean);
byId("timeline").querySelector("figcaption").append(...STATUSES.map(([name, ink]) => element("span", {className: "swatch", style: `--ink: ${ink}; margin-left: 1em`}, name)));
const moveBoat = data.route.length ? drawRoute(byId("map"), data.route, data.things, data.paints, goTo) : () => {};

byId("kinds").append(...[["", 1], ...Object.entries(data.counts)].map(([kind, count]) =>
  element("button", {value: kind, disabled: !count, onclick: () => listMoments(kind)}, kind ? `${kind} ${count}` : "all")));
byId("play").onclick = () => playing ? pause() : play();
byId("back").onclick = () => goTo(position - 1);
byId("forward").onclick = () => goTo(position + 1);
onkeydown = event => {
  const button = {" ": "play", ArrowLeft: "back", ArrowRight: "forward"}[event.key];
  if (button && !event.altKey && event.target.tagName !== "SELECT") { event.preventDefault(); byId(button).click(); }
};
listMoments("");
if (data.steps) show(+location.hash.slice(1) || 0);
