// The marks on all frames. Each change is one mark added or removed, so that tabs cannot erase each
// other's work. It waits in the browser's storage until the server has it, and so outlasts a reload.
class Store {
  saved = [];
  about = null;
  problem = "";
  #prefix = location.pathname;  // names the folder
  #count = 0;

  constructor(onChange) {
    this.onChange = onChange;
    setInterval(() => this.sync(), 1000);
  }

  get waiting() {
    return Object.keys(localStorage).filter(key => key.startsWith(this.#prefix)).sort()
      .map(key => ({key, ...JSON.parse(localStorage.getItem(key))}));
  }

  static identify(mark) {
    return JSON.stringify([mark.label, mark.width, mark.points, mark.colour, mark.corners]);
  }

  marks(frame) {
    let marks = this.saved[frame] ?? [];
    for (const {add, mark} of this.waiting.filter(change => change.frame === frame)) {
      marks = marks.filter(other => Store.identify(other) !== Store.identify(mark)).concat(add ? [mark] : []);
    }
    return marks;
  }

  change(frame, add, mark) {
    const key = this.#prefix + [Date.now(), String(this.#count++).padStart(6, "0"), Math.random()].join("-");
    localStorage.setItem(key, JSON.stringify({frame, add, mark}));
    this.onChange();
    this.sync();
  }

  async #ask(path, options) {
    const reply = await fetch(path, {...options, signal: AbortSignal.timeout(10000)}).catch(() => null);
    if (!reply) throw new Error("the server is gone; start usv-detect scribble again, and this tab will find it");
    if (!reply.ok) throw new Error(await reply.text());
    return reply.json();
  }

  // One tab at a time, so that changes keep their order.
  sync() {
    return navigator.locks.request(this.#prefix, {ifAvailable: true}, async lock => {
      if (!lock) return;
      try {
        for (let next; next = this.waiting[0];) {
          const request = {method: next.add ? "PUT" : "DELETE", body: JSON.stringify([next.mark])};
          this.saved[next.frame] = await this.#ask(`strokes/${next.frame}`, request);
          localStorage.removeItem(next.key);
        }
        const about = await this.#ask("about");
        if (about.revision !== this.about?.revision) this.saved = await this.#ask("strokes");
        Object.assign(this, {about, problem: ""});
      } catch (error) {
        this.problem = error.message;
      }
      this.onChange();
    });
  }
}
