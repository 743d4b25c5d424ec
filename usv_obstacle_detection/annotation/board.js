const INKS = {water: "#19f", sky: "#fff", obstacle: "#f33", not_water: "#fa3"};
const MAX_ZOOM = 24;

// A picture with marks on it, which can be zoomed and panned. Places are shares of the picture.
class Board {
  picture = null;
  zoom = 1;
  middle = [0.5, 0.5];

  constructor(canvas) { this.canvas = canvas; }

  // Where the picture lies, in the page's pixels.
  get frame() {
    const box = this.canvas.getBoundingClientRect(), {width, height} = this.picture;
    const scale = this.zoom * Math.min(box.width / width, box.height / height), size = [width * scale, height * scale];
    return {box, size, origin: [box.left + box.width / 2 - this.middle[0] * size[0], box.top + box.height / 2 - this.middle[1] * size[1]]};
  }

  toShares(point) { const {size, origin} = this.frame; return point.map((value, axis) => (value - origin[axis]) / size[axis]); }

  // Zoom by a factor, and bring what was at one point of the page to another.
  move(from, to, factor = 1) {
    const held = this.toShares(from);
    this.zoom = clamp(this.zoom * factor, 1, MAX_ZOOM);
    const now = this.toShares(to), {box, size} = this.frame, reach = [box.width, box.height].map((side, axis) => Math.min(0.5, side / size[axis] / 2));
    this.middle = this.middle.map((value, axis) => clamp(value + held[axis] - now[axis], reach[axis], 1 - reach[axis]));
  }

  #trace(mark, {size, origin}) {
    const path = new Path2D(), points = (mark.points ?? mark.corners).map(point => point.map((value, axis) => origin[axis] + value * size[axis]));
    if (mark.corners) path.rect(...points[0], points[1][0] - points[0][0], points[1][1] - points[0][1]);
    // A line of no length is not drawn, so a dot is given a little.
    else for (const point of [[points[0][0] + 0.01, points[0][1]], ...points]) path.lineTo(...point);
    return [path, mark.corners ? 2 : Math.max(1, mark.width * size[0])];
  }

  // The topmost mark at a point of the page.
  find(marks, point, slack) {
    const pen = this.canvas.getContext("2d"), frame = this.frame;
    pen.resetTransform();
    return marks.findLast(mark => {
      const [path, width] = this.#trace(mark, frame);
      pen.lineWidth = width + 2 * slack;
      return pen.isPointInStroke(path, ...point) || (mark.corners && pen.isPointInPath(path, ...point));
    });
  }

  // `brush` is a point of the page and a width, or null.
  paint(marks, brush) {
    const box = this.canvas.getBoundingClientRect(), ratio = devicePixelRatio;
    const pen = Object.assign(this.canvas, {width: box.width * ratio, height: box.height * ratio}).getContext("2d");
    if (!this.picture) return;
    const frame = this.frame;
    pen.setTransform(ratio, 0, 0, ratio, -box.left * ratio, -box.top * ratio);
    pen.drawImage(this.picture, ...frame.origin, ...frame.size);
    Object.assign(pen, {lineCap: "round", lineJoin: "round", font: "13px system-ui", fillStyle: "#fff"});
    for (const mark of marks) {
      const [path, lineWidth] = this.#trace(mark, frame);
      pen.setLineDash(mark.corners ? [5, 5] : []);  // unlike the detector's boxes
      Object.assign(pen, {strokeStyle: "#000", lineWidth: lineWidth + 2, globalAlpha: 0.5}).stroke(path);
      Object.assign(pen, {strokeStyle: mark.corners ? data.paints[mark.colour] ?? "#0ff" : INKS[mark.label], lineWidth, globalAlpha: 0.85}).stroke(path);
      const [x, y] = [0, 1].map(axis => mark.corners && frame.origin[axis] + mark.corners[1][axis] * frame.size[axis]);
      if (mark.corners) pen.fillText(`${mark.colour} ${mark.label}`, x + 3, y);
    }
    if (!brush) return;
    pen.setLineDash([]);
    pen.beginPath();
    pen.arc(...brush.point, brush.width * frame.size[0] / 2, 0, 2 * Math.PI);
    for (const [strokeStyle, lineWidth] of [["#000", 3], ["#fff", 1]]) Object.assign(pen, {strokeStyle, lineWidth, globalAlpha: 1}).stroke();
  }
}
