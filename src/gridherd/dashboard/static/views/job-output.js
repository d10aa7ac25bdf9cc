// The end of a job's output, as it grows.

import { ApiError, get } from "../api.js";
import { h, render } from "../dom.js";
import { bytes } from "../format.js";
import { segmented } from "../widgets.js";
import { sentence } from "./job-parts.js";

const KEPT_CHARACTERS = 2 ** 18;
const STREAMS = ["stdout", "stderr"].map((stream) => [stream, stream]);
// A terminal's colours and cursor movements.
const ESCAPES = /\x1b\[[0-9;?]*[A-Za-z]/g;

export class Output {
  // Those who draw around it pass it again each time, so that it keeps its place and its selection.
  element = h("section.card", { "data-key": "output", "aria-label": "Output" });
  task = null;
  #id;
  #refresh;
  #stream = "stdout";
  #isStreamSettled = false;
  #shown = document.createTextNode("");
  #screen = h("pre.output", { "data-key": "screen", tabindex: 0, role: "log", "aria-live": "off" }, this.#shown);
  // The latest answer, the text so far, and whether that lacks the file's beginning.
  #piece = null;
  #text = "";
  #isCut = false;

  constructor(id, refresh) {
    this.#id = id;
    this.#refresh = refresh;
  }

  /** Resolves to whether all is now shown that can be. */
  async update(job, task, signal) {
    if (task !== this.task) [this.task, this.#piece] = [task, null];
    if (!job.attempts.length) {
      this.#draw(job, job.ended_at ? "It never started." : "Its output appears here once it starts.");
      return true;
    }
    try {
      await this.#read(signal);
      // A job that failed without a word on the one has probably said why on the other.
      if (!this.#isStreamSettled && job.state === "failed" && !this.#text) {
        [this.#stream, this.#piece] = ["stderr", null];
        await this.#read(signal);
      }
      this.#isStreamSettled = true;
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      this.#piece = null;
      this.#draw(job, sentence(error.message));
      return error.status < 500;
    }
    this.#draw(job, !this.#text && (job.ended_at ? "Nothing was written here." : "Nothing has been written here yet."));
    return this.#piece.next === this.#piece.size;
  }

  async #read(signal) {
    const fetchFrom = (offset) => get(`/output/${this.#id}`, { task: this.task, stream: this.#stream, offset }, { signal });
    const last = this.#piece;
    let piece = await fetchFrom(last?.next);
    // Another attempt has another file, or the job writes faster than anyone reads.
    if (last && (piece.path !== last.path || piece.size - piece.next > KEPT_CHARACTERS)) piece = await fetchFrom(null);
    const goesOn = last?.path === piece.path && last.next === piece.offset;
    const text = goesOn ? this.#text + piece.text : piece.text;
    this.#isCut = (goesOn ? this.#isCut : piece.offset > 0) || text.length > KEPT_CHARACTERS;
    [this.#piece, this.#text] = [piece, text.slice(-KEPT_CHARACTERS)];
  }

  #draw(job, excuse) {
    const choose = (stream) => {
      [this.#stream, this.#isStreamSettled, this.#piece] = [stream, true, null];
      this.#refresh();
    };
    const [screen, piece] = [this.#screen, this.#piece];
    const follows = !screen.isConnected || screen.scrollHeight - screen.scrollTop - screen.clientHeight < 8;
    const title = job.array && this.task !== null ? `Output of task ${this.task}` : "Output";
    render(
      this.element,
      h("header", h("h2", title), segmented("Stream", STREAMS, this.#stream, choose)),
      excuse ? h("p.empty.muted", excuse) : screen,
      piece?.path && h("footer", h("span.spacer.clip.mono", { title: piece.path }, piece.path), `${this.#isCut ? "the end of " : ""}${bytes(piece.size)}`),
    );
    const [before, after] = [this.#shown.data, readable(this.#text)];
    if (after === before) return;
    if (after.startsWith(before)) this.#shown.appendData(after.slice(before.length));
    else this.#shown.data = after;
    if (follows) screen.scrollTop = screen.scrollHeight;
  }
}

/** Roughly as a terminal leaves it: of a line that a progress bar has written over, only the last version. */
function readable(text) {
  const lines = text.replace(ESCAPES, "").split("\n");
  return lines.map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");
}
