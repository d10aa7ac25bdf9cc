// One job: why it waits, what it uses, its output, its attempts and its story.

import { get } from "../api.js";
import { h, render } from "../dom.js";
import { bytes, count, duration, moment, number, percent, secondsBetween } from "../format.js";
import { live } from "../live.js";
import { href, remember, setTitle } from "../router.js";
import { badge, card, confirmed, empty, facts, meter, notice, stat } from "../widgets.js";
import { Output } from "./job-output.js";
import { ACTIONS, actionButtons, ago, control, localised, sentence, taskBar, taskGroups, tasksEnded } from "./job-parts.js";

const ATTEMPTS_SHOWN = 20;
const NEAR_LIMIT = 0.9;

// Of an array's attempts, those that went wrong matter most, then those that run.
const rank = (attempt) => (!attempt.ended_at ? 1 : attempt.cause === "finished" && attempt.exit_code === 0 ? 2 : 0);
const byRank = (one, other) => rank(one) - rank(other);

export function mount(root, { id, task: asked }) {
  let task = /^\d{1,15}$/.test(asked) ? Number(asked) : null;
  let job, isFinal;
  const output = new Output(id, refresh);
  setTitle(`Job ${id}`);

  // Output grows with no event.
  const updates = live(
    async (signal) => {
      if (isFinal) return;
      try {
        job = await get(`/v1/jobs/${id}`, { task }, { signal });
      } catch (error) {
        if (error.code !== "not_found" && error.code !== "bad_id") throw error;
        return render(root, missing(error.message, task === null ? null : id));
      }
      // Without a choice, an array's page stays with one task, or its output would never stand still.
      const followed = task ?? output.task ?? job.attempts.toSorted(byRank)[0]?.task ?? null;
      draw(followed);
      const isRead = await output.update(job, followed, signal);
      isFinal = Boolean(job.ended_at) && isRead;
    },
    { every: 1000 },
  );

  function refresh() {
    isFinal = false;
    updates.now();
  }

  function showTask(wanted) {
    task = wanted;
    remember({ task });
    refresh();
  }

  async function act(action) {
    const { verb, effect, tone } = ACTIONS[action];
    const question = `${verb} job ${id}${job.array ? ", with all its tasks" : ""}?`;
    if ((action === "remove" || task !== null) && !(await confirmed(question, effect, verb, tone))) return;
    await control(action, [job.id]);
    refresh();
  }

  function draw(followed) {
    setTitle(`${job.name} · Job ${id}`);
    const heading = h(
      "div.toolbar.job-heading",
      h("div", h("p.muted", h("a", { href: href("/jobs") }, "Jobs"), ` / ${id}`), h("div.toolbar", h("h1", job.name), badge(job.state))),
      !job.ended_at && h("div.actions", actionButtons(act, (action) => isPossible(action, job))),
    );
    const latest = job.attempts.findLast((each) => each.task === followed);
    render(
      root,
      heading,
      verdict(job),
      job.array && tasks(job, task, showTask),
      hasRun(latest) && (!job.array || task !== null) && usage(latest),
      h("div.job-columns", { "data-key": "columns" }, h("div.stack", output.element, attempts(job, showTask)), h("div.stack", details(job), story(job))),
    );
  }

  return updates.stop;
}

function isPossible(action, { state, array }) {
  // Some of an array's tasks may be held while others are not.
  return action === "remove" || (action === "hold" ? state !== "held" : array || state === "held" || state === "error");
}

function missing(detail, job) {
  const back = job ? h("a.button", { href: href(`/jobs/${job}`) }, `Go to job ${job}`) : h("a.button", { href: href("/jobs") }, "Go to the jobs");
  return h("section.card", empty("Not found", sentence(detail), back));
}

function verdict(job) {
  const reasons = job.waits_because.map((reason) => h("li", sentence(reason)));
  if (reasons.length) {
    const tone = ["held", "error"].includes(job.state) ? job.state : "waiting";
    return h("div", { "data-key": "verdict" }, notice(tone, h("h2", job.tasks.running ? "Why the other tasks wait" : "Why it waits"), h("ul.reasons", reasons)));
  }
  const isTrouble = job.outcome && job.state !== "succeeded";
  return isTrouble && h("div", { "data-key": "verdict" }, notice(job.ended_at ? job.state : "failed", sentence(job.outcome)));
}

function tasks(job, task, showTask) {
  const onsubmit = (event) => {
    event.preventDefault();
    const { value } = event.target.elements.task;
    showTask(value ? Number(value) : null);
  };
  const picker = h(
    "form.task-picker",
    { onsubmit },
    h("input.field", { "data-key": task, name: "task", type: "number", min: 1, max: 1e15, placeholder: "Task", "aria-label": "Task to show" }),
    h("button.button", "Show"),
  );
  const chosen = task !== null && [h("strong", `Showing task ${task}`), h("button.button", { onclick: () => showTask(null) }, "All tasks")];
  const legend = taskGroups(job).map(([tone, amount, word]) => h("span", { "data-tone": tone ?? "none" }, `${number(amount)} ${word}`));
  return card(["Tasks", chosen, picker], h("div.padded.job-tasks", taskBar(job), h("div.toolbar", h("div.legend.spacer", legend), `${tasksEnded(job)} ended`)));
}

function hasRun(attempt) {
  return Boolean(attempt) && (attempt.ended_at ? attempt.wall_s > 0 : !attempt.engine_reason);
}

function secondsOf(attempt) {
  return attempt.wall_s ?? Math.max(secondsBetween(attempt.started_at, Date.now()), 0);
}

function usage(attempt) {
  const { time_limit_s: limit, peak_memory: memory, memory_asked: asked, cpu_s: cpu, slots } = attempt;
  const seconds = secondsOf(attempt);
  const against = (used, allowed) => allowed > 0 && meter([[used >= NEAR_LIMIT * allowed ? "danger" : "accent", used]], allowed, percent(used / allowed));
  const unknown = attempt.ended_at ? "not measured" : attempt.engine_id ? "known when it ends" : "not measured yet";
  const memoryNote = [memory ? asked && `${percent(memory / asked)} of` : `${unknown};`, asked ? `${bytes(asked)} asked for` : "none asked for"];
  const checkpoints = attempt.task_checkpoints + attempt.failed_checkpoints > 0;
  return h(
    "div.stats",
    { "data-key": "usage" },
    stat("Time", duration(seconds), limit ? `${percent(seconds / limit)} of its limit of ${duration(limit)}` : "no limit", against(seconds, limit)),
    stat("Peak memory", memory ? bytes(memory) : "–", memoryNote.filter(Boolean).join(" "), memory > 0 && against(memory, asked)),
    cpu !== null && seconds > 0 && stat("Processor time", duration(cpu), `${percent(cpu / (seconds * slots))} of ${count(slots, "slot")}`, meter([["accent", cpu]], seconds * slots, "Use of its slots")),
    checkpoints && stat("Checkpoints", number(attempt.task_checkpoints), `${number(attempt.failed_checkpoints)} failed in this attempt`),
  );
}

function attempts(job, showTask) {
  if (!job.attempts.length) return null;
  const shown = (job.array ? job.attempts.toReversed().sort(byRank) : job.attempts.toReversed()).slice(0, ATTEMPTS_SHOWN);
  const others = job.attempts.length - shown.length + job.attempts_left_out;
  const hasCheckpoints = shown.some((each) => each.checkpoints || each.failed_checkpoints);
  const result = (each) => each.outcome ?? (each.engine_reason ? `waits in its engine: ${each.engine_reason}` : job.state === "suspended" ? "suspended" : "running");
  const tone = (each) => [each.final || job.state === "error" ? "failed" : "warning", "running", "succeeded"][rank(each)];
  const columns = [
    job.array && ["th", "Task", (each) => h("button.plain.linked", { "aria-label": `Show task ${each.task}`, onclick: () => showTask(each.task) }, each.task)],
    [job.array ? "th.wide-only" : "th", "Attempt", (each) => each.number],
    ["th", "Host", (each) => each.host + (each.engine_id ? ` (${each.engine_id})` : "")],
    ["th.wide-only", "Started", (each) => moment(each.started_at)],
    ["th.number", "Time", (each) => hasRun(each) && duration(secondsOf(each))],
    ["th.number.wide-only", "Memory", (each) => (each.peak_memory ? bytes(each.peak_memory) : "")],
    hasCheckpoints && ["th.number.wide-only", "Checkpoints", (each) => each.checkpoints + (each.failed_checkpoints ? `, and ${each.failed_checkpoints} failed` : "")],
    ["th.result", "Result", (each) => h("span", { "data-tone": tone(each) }, result(each))],
  ].filter(Boolean);
  const row = (each) => h("tr", { "data-key": `${each.task}.${each.number}` }, columns.map(([cell, , value]) => h(cell.replace("th", "td"), value(each))));
  const table = h("table", h("thead", h("tr", columns.map(([cell, name]) => h(cell, { scope: "col" }, name)))), h("tbody", shown.map(row)));
  return card("Attempts", h("div.scrolls", table), others > 0 && h("footer", `And ${number(others)} more. `, h("code", `qacct -j ${job.id}`), " lists all that have ended."));
}

function details(job) {
  const quoted = (word) => (/^[\w@%+=:,./-]+$|^\(private\)$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  const requests = Object.entries(job.resources).map(([name, value]) => h("code", `${name}=${value}`));
  const latest = !job.array && job.attempts.at(-1);
  const pairs = [
    ["Owner", h("a", { href: href("/jobs", { owner: job.owner }) }, job.owner)],
    ["Submitted", [moment(job.submitted_at), " ", !job.ended_at && h("span.muted", ago(job.submitted_at))]],
    ["Ended", job.ended_at && moment(job.ended_at)],
    ["Queue", latest && `${latest.queue}, ${count(latest.slots, "slot")}`],
    ["Requests", requests.length > 0 && h("div.requests", requests)],
    ["Command", h("div.mono.command", job.command.map(quoted).join(" "))],
    ["Directory", job.directory && h("span.mono", job.directory)],
  ];
  return card("Details", h("div.padded", facts(pairs)));
}

function story(job) {
  const line = ({ at, text }) => h("li", h("time.muted", { datetime: at }, moment(at)), h("span", localised(text)));
  return card("Story", h("ol.padded.story", job.story.map(line)));
}
