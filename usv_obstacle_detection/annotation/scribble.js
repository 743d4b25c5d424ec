const canvas = document.querySelector("canvas"), board = new Board(canvas), store = new Store(paint);
const fingers = new Map(), done = [], undone = [];
let index = +location.hash.slice(1) || 0, tool = "water", width = 0.012, showAnswer = true, showAfter = false;
let draft = null, brushAt = null, wanted = "", loaded = {frame: -1, source: ""};

// Marks go to the frame that is on the canvas, and to none while another is awaited.
function load() {
  const source = `${showAnswer ? (showAfter ? "after" : "answer") : "frame"}/${index}`, frame = index;
  if (source === wanted) return;
  if (frame !== loaded.frame) { board.picture = null; delete canvas.dataset.shown; }
  const picture = Object.assign(new Image(), {src: wanted = source});
  picture.decode().then(() => {
    if (source !== wanted) return;
    [board.picture, loaded, canvas.dataset.shown, byId("problem").hidden] = [picture, {frame, source}, source, true];
    paint();
  }, async () => {
    const cause = await fetch(source).then(reply => reply.ok ? "" : reply.text(), () => "the server is gone");
    if (source !== wanted) return;
    Object.assign(byId("problem"), {hidden: false, textContent: `Frame ${frame + 1} cannot be shown: ${cause}`});
    setTimeout(() => { if (source === wanted) wanted = ""; }, 1000);
  });
}

function describe(about) {
  const bare = store.saved.flatMap((_, frame) => store.marks(frame).length ? [] : [frame + 1]), marked = store.saved.length - bare.length;
  const needed = marked < about.needed ? `Adapting needs marks on ${about.needed - marked} more. ` : "";
  const list = bare.slice(0, 12).join(", ") + (bare.length > 12 ? " and more" : "");
  setText("left", `${marked} of ${store.saved.length} frames have marks. ${needed}${bare.length ? `Still bare: ${list}. Then run:` : "Now run:"}`);
  setText("command", about.command);
  setText("weights", showAnswer ? `The answer of ${showAfter ? about.after : about.weights}:` : "The plain frame.");
  setText("place", `${index + 1} / ${store.saved.length}`);
  byId("after").disabled = !about.after;
}

// Text that is set again loses its selection.
function setText(id, text) { if (byId(id).textContent !== text) byId(id).textContent = text; }

function paint() {
  const waiting = store.waiting.length;
  setText("state", store.problem ? `${waiting ? `Not saved yet (${waiting})` : "Cannot save"}: ${store.problem}` : waiting ? "Saving" : store.about ? "Saved" : "");
  byId("state").className = store.problem ? "bad" : "quiet";
  for (const button of document.querySelectorAll("button[value]")) button.ariaPressed = button.value === tool;
  [byId("answer").ariaPressed, byId("after").ariaPressed] = [showAnswer && !showAfter, showAnswer && showAfter];
  if (!store.about) return;
  index = clamp(Math.floor(index), 0, store.saved.length - 1);
  if (location.hash !== `#${index}`) history.replaceState(null, "", `#${index}`);
  describe(store.about);
  load();
  draw();
}

function draw() { board.paint([...store.marks(index), ...draft ? [draft] : []], brushAt && INKS[tool] ? {point: brushAt, width: width / board.zoom} : null); }

function change(add, mark) {
  done.push({frame: index, add, mark});
  undone.length = 0;
  store.change(index, add, mark);
}

function reverse(from, to) {
  if (!from.length) return;
  const {frame, add, mark} = from.pop();
  to.push({frame, add: !add, mark});
  store.change(index = frame, !add, mark);
}

function zoom(factor) {
  const {left, top, width, height} = canvas.getBoundingClientRect(), middle = [left + width / 2, top + height / 2];
  if (board.picture) board.move(middle, middle, factor);
}

const ACTIONS = {
  "[": () => width = Math.max(0.002, width / 1.5), "]": () => width = Math.min(0.1, width * 1.5),
  z: () => reverse(done, undone), y: () => reverse(undone, done),
  a: () => [showAnswer, showAfter] = [!showAnswer || showAfter, false],
  f: () => [showAnswer, showAfter] = [true, !showAfter && Boolean(store.about.after)],
  "+": () => zoom(1.5), "=": () => zoom(1.5), "-": () => zoom(1 / 1.5), 0: () => zoom(0),
  arrowleft: () => { index--; zoom(0); }, arrowright: () => { index++; zoom(0); },
};
for (const button of document.querySelectorAll("button")) {
  if (button.value) ACTIONS[button.dataset.key] = () => tool = button.value;
  button.style.setProperty("--ink", INKS[button.value] ?? "");
  button.onclick = () => act(button.dataset.key);
}
function act(key) { if (!draft && ACTIONS[key]) { ACTIONS[key](); paint(); } }
onkeydown = event => {
  const key = event.key.toLowerCase(), isBrowsers = (event.ctrlKey || event.metaKey) && !event.altKey && !"zy".includes(key);
  if (!isBrowsers) act(key === "z" && event.shiftKey ? "y" : key);
};
byId("class").onchange = byId("colour").onchange = event => { event.target.blur(); act("b"); };

const pointOf = event => [event.clientX, event.clientY];
const placeOf = event => board.toShares(pointOf(event)).map(share => +clamp(share, 0, 1).toFixed(4));

function measureFingers() {
  const points = [...fingers.values()], [a, b = a] = points;
  return [[(a[0] + b[0]) / 2, (a[1] + b[1]) / 2], Math.hypot(a[0] - b[0], a[1] - b[1]) || 1];
}

canvas.onpointerdown = event => {
  if (!board.picture) return;
  canvas.setPointerCapture(event.pointerId);
  fingers.set(event.pointerId, pointOf(event));
  const outside = board.toShares(pointOf(event)).some(share => share < 0 || share > 1), place = placeOf(event);
  // A second finger turns what the first began into a gesture.
  if (fingers.size > 1 || event.button || outside || tool === "move") draft = null;
  else if (tool === "box") draft = {label: byId("class").value, colour: byId("colour").value, corners: [place, place]};
  else draft = {label: INKS[tool] ? tool : "obstacle", width: tool === "erase" ? 0 : +(width / board.zoom).toFixed(5), points: [place]};
  draw();
};
canvas.onpointermove = event => {
  brushAt = pointOf(event);
  if (draft?.corners) draft.corners[1] = placeOf(event);
  else if (draft?.width) draft.points.push(placeOf(event));
  else if (!draft && fingers.has(event.pointerId) && board.picture) {
    const [from, before] = measureFingers();
    fingers.set(event.pointerId, pointOf(event));
    const [to, after] = measureFingers();
    board.move(from, to, after / before);
  }
  if (fingers.has(event.pointerId)) fingers.set(event.pointerId, pointOf(event));
  draw();
};
canvas.onpointerup = canvas.onpointercancel = event => {
  const mark = event.type === "pointerup" ? draft : null;
  fingers.delete(event.pointerId);
  draft = null;
  if (mark?.corners) {
    mark.corners = [Math.min, Math.max].map(end => [0, 1].map(axis => end(...mark.corners.map(corner => corner[axis]))));
    if ([0, 1].every(axis => mark.corners[0][axis] < mark.corners[1][axis])) change(true, mark);
  } else if (mark?.width) change(true, mark);
  else if (mark) {
    const found = board.find(store.marks(index), pointOf(event), event.pointerType === "touch" ? 14 : 4);
    if (found) change(false, found);
  }
  draw();
};
canvas.onpointerleave = () => { brushAt = null; draw(); };
canvas.oncontextmenu = event => event.preventDefault();
canvas.onwheel = event => {
  event.preventDefault();
  if (board.picture && !draft) board.move(pointOf(event), pointOf(event), Math.exp(-event.deltaY / (event.deltaMode ? 15 : 400)));
  draw();
};
onbeforeunload = event => { if (store.waiting.length) event.preventDefault(); };
new ResizeObserver(draw).observe(canvas);
store.sync();
