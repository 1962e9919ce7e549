"use strict";
// Users' text enters the page only as text nodes, through h().

const data = JSON.parse(document.getElementById("data").textContent);
const isLive = !data.details;
const token = new URLSearchParams(location.search).get("token");
const $ = (id) => document.getElementById(id);
const MARKS = { pending: "○", accepted: "✓", rejected: "✗", sure: "·" };
const CONTEXT = 4;
const STEP = 20;

let state = data.state;
let current = null; // the entry that is shown
let place = 0; // which of its like decisions
let view = "decisions";
let isStale = false;
let queue = Promise.resolve();
let actionsUnderWay = 0;
let shown = null; // the detail on the screen, and how far it is unfolded
const details = new Map(Object.entries(data.details || {}));

function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes || {})) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== null && value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat(2).filter((child) => child || child === 0));
  return element;
}

const waits = (entry) => entry.state === "pending" || entry.state === "rejected";
const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);
const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

// The server

async function ask(path, body) {
  const request = { headers: { "X-Token": token } };
  if (body) {
    request.headers["Content-Type"] = "application/json";
    Object.assign(request, { method: "POST", body: JSON.stringify(body) });
  }
  const response = await fetch(`/api/${path}`, request).catch(() => null);
  if (!response) throw new Error("The server has ended. Start it again with: patchstack review --web");
  const answer = await response.json();
  if (answer.isStale) showStale();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

async function detailOf(id, reach) {
  if (isLive && (reach || !details.has(id))) details.set(id, await ask(`decision/${id}?reach=${reach || ""}`));
  return details.get(id);
}

// Actions run one after another, so that nobody has to wait before pressing the next key.
function act(action, fields) {
  const tip = state.tip;
  actionsUnderWay += 1;
  const done = queue.then(() => ask("act", { action, tip, ...fields }));
  queue = done.catch(() => null).then(async (answer) => {
    actionsUnderWay -= 1;
    if (actionsUnderWay === 0 && (answer || !isStale)) takeState(answer ? answer.state : await ask("state"));
  }).catch(complain);
  return done.then(async (answer) => {
    await queue;
    return answer;
  });
}

function takeState(next) {
  // Entries keep their places, so that the list does not jump under the reader.
  const order = new Map(state.entries.map((entry, index) => [entry.id, index]));
  const here = order.get(current?.id) ?? 0;
  next.entries.sort((one, other) => (order.get(one.id) ?? here) - (order.get(other.id) ?? here));
  const hasMoved = next.tip !== state.tip;
  if (hasMoved) details.clear();
  state = next;
  const same = state.entries.find((entry) => entry.id === current?.id);
  current = same || state.entries[Math.min(here, state.entries.length - 1)] || null;
  if (!same || place >= current.places.length) place = 0;
  drawList();
  if (state.isStopped || !current) view = "finish";
  draw();
}

async function watch() {
  if (isStale || actionsUnderWay || document.hidden) return;
  const pulse = await ask("pulse").catch((error) => banner(error.message));
  if (!pulse || actionsUnderWay || pulse.version === state.version) return;
  const next = await ask("state");
  if (actionsUnderWay || next.version === state.version) return;
  if (next.tip === state.tip) takeState(next);
  else showStale();
}

function showStale() {
  isStale = true;
  banner("The candidate has changed since this page was loaded. Nothing can be done here until you reload.");
}

function banner(text) {
  $("banner").replaceChildren(text, h("button", { onclick: () => location.reload() }, "Reload"));
  $("banner").hidden = false;
}

function say(text, seconds = 3) {
  $("toast").textContent = text;
  clearTimeout(say.timer);
  say.timer = setTimeout(() => ($("toast").textContent = ""), 1000 * seconds);
}

const complain = (error) => say(error.message, 10);

// The list

function listed() {
  const words = $("filter").value.toLowerCase().split(/\s+/);
  return state.entries.filter((entry) => {
    const facts = [...entry.places.map(({ path }) => path), entry.pick, entry.by, entry.state, ...entry.risks];
    return words.every((word) => facts.join(" ").toLowerCase().includes(word));
  });
}

function listItem(entry) {
  const [{ path, line }, ...others] = entry.places;
  const title = path ? `${baseName(path)}:${line}` : `${entry.kind} of ${entry.pick}`;
  return h(
    "li",
    { id: `entry-${entry.id}`, "data-state": entry.state, title: path, onclick: () => select(entry) },
    h("span", { class: entry.state, "aria-label": entry.state }, MARKS[entry.state]),
    h("span", {}, title, others.length ? h("span", { class: "faint" }, ` and ${others.length} like it`) : ""),
    h("small", { class: "faint" }, [entry.by, entry.pick].filter(Boolean).join(" · ")),
    waits(entry) && entry.risks.length ? h("span", {}, risks(entry)) : "",
  );
}

const risks = (entry) => entry.risks.map((risk) => h("span", { class: "risk" }, risk));

function drawList() {
  $("list").replaceChildren(...listed().map(listItem));
  const sum = (entries) => entries.reduce((total, entry) => total + entry.places.length, 0);
  const all = sum(state.entries.filter((entry) => entry.state !== "sure"));
  const waiting = sum(state.entries.filter(waits));
  Object.assign($("progress"), { max: all || 1, value: all ? all - waiting : 1 });
  $("count").textContent = waiting ? `${waiting} of ${all} to review` : "Nothing waits for review";
}

function select(entry, index = 0) {
  [current, place, view] = [entry, index, "decisions"];
  document.querySelector("main").scrollTop = 0;
  draw();
}

function move(step) {
  const entries = listed();
  const next = entries[entries.indexOf(current) + (view === "decisions" ? step : 0)] || entries[0];
  if (next && (step < 0 || entries.indexOf(next) >= entries.indexOf(current))) select(next);
}

function goOn() {
  const entries = listed();
  const here = entries.indexOf(current);
  const next = [...entries.slice(here + 1), ...entries.slice(0, here + 1)].find((entry) => entry.state === "pending");
  if (next) select(next);
  else open("finish");
}

// One decision

function open(name) {
  view = name === "decisions" && !current ? "finish" : name;
  draw();
}

function draw() {
  for (const name of ["decisions", "description", "finish"]) {
    $(name).hidden = name !== view;
    document.querySelector(`nav [data-do=${name}]`).setAttribute("aria-current", name === view);
  }
  document.querySelector("#list [aria-current]")?.removeAttribute("aria-current");
  history.replaceState(null, "", `#${view === "decisions" ? current.id : view}`);
  ({ decisions: drawDecision, description: drawDescription, finish: drawFinish })[view]().catch(complain);
}

async function drawDecision() {
  const [entry, { id }] = [current, current.places[place]];
  $(`entry-${entry.id}`)?.setAttribute("aria-current", "true");
  $(`entry-${entry.id}`)?.scrollIntoView({ block: "nearest" });
  const detail = await detailOf(id);
  if (id !== current?.places[place].id) return;
  const folds = shown?.id === id ? shown : { above: CONTEXT, below: CONTEXT, isWhole: false };
  shown = { ...folds, id, detail };
  $("decisions").replaceChildren(topBar(current), facts(current, detail), ...code(detail));
  const entries = listed();
  const next = entries[entries.indexOf(current) + 1];
  if (next) detailOf(next.id).catch(() => null);
}

function topBar(entry) {
  const { path, line } = entry.places[place];
  const name = baseName(path);
  const title = path
    ? [h("span", { class: "faint" }, path.slice(0, -name.length)), h("span", { class: "name" }, `${name}:${line}`)]
    : [`${entry.kind} of ${entry.pick}`];
  const button = (action, label, key, style) => h("button", { "data-do": action, class: style }, `${label} `, h("kbd", {}, key));
  const all = entry.places.length > 1 ? ` all ${entry.places.length}` : "";
  const buttons = [
    waits(entry) && button("accept", `Accept${all}`, "a", "primary"),
    waits(entry) && all && button("acceptOne", "Only this", "A"),
    path && button("reject", "Reject", "r"),
    path && button("edit", "Edit", "e"),
    button("note", "Note", "n"),
    button("undo", "Undo", "u"),
  ];
  const symbol = place === 0 && entry.symbol && h("span", { class: "faint" }, ` in ${entry.symbol}`);
  return h("div", { class: "top" }, h("h2", {}, title, symbol), isLive && buttons);
}

function facts(entry, detail) {
  const rows = [["State", [h("b", { class: entry.state }, `${entry.state} `), risks(entry)]]];
  if (entry.pick) rows.push(["Patch", [h("code", {}, entry.pick), ` ${detail.subject}`]]);
  for (const [who, why] of detail.reasons) {
    if (who !== "note") rows.push([who[0].toUpperCase() + who.slice(1), why]);
  }
  if (entry.note) rows.push(["Note", entry.note]);
  const cause = ({ commit, subject, url }) =>
    h("div", {}, h(url ? "a" : "span", { href: url, target: "_blank", rel: "noreferrer" }, h("code", {}, commit)), ` ${subject}`);
  if (detail.causes.length) rows.push(["Upstream", detail.causes.map(cause)]);
  if (detail.tests) rows.push(["Tests", detail.tests]);
  const failure = ({ id, message }) => h("details", {}, h("summary", { class: "bad" }, id), h("pre", {}, message));
  if (detail.failures.length) rows.push(["Failing", detail.failures.slice(0, 8).map(failure)]);
  if (detail.lost.length) {
    const lost = h("details", detail.rows ? {} : { open: "" }, h("summary", { class: "bad" }, counted(detail.lost.length, "line")));
    lost.append(h("pre", { class: "removed" }, detail.lost.join("\n")));
    rows.push(["Loses", lost]);
  }
  const like = ({ path, line }, index) =>
    h("button", { "aria-current": index === place, onclick: () => select(entry, index) }, `${baseName(path)}:${line}`);
  if (entry.places.length > 1) rows.push(["Like ones", entry.places.map(like)]);
  return h("dl", {}, rows.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));
}

function code(detail) {
  if (!detail.rows) {
    const style = { "+": "added", "-": "removed" };
    const lines = detail.diff.split("\n").map((line) => h("span", { class: style[line[0]] }, `${line}\n`));
    return detail.diff ? [h("pre", { class: "diff" }, lines)] : [];
  }
  const title = (name, what) => h("div", {}, h("b", {}, name), h("span", { class: "faint" }, ` ${what}`));
  const titles = [title("Production", state.production), title("Upstream", state.release), title("Result", state.branch)];
  const key = (origin, text) => h("span", { class: origin }, h("span", { class: "number" }), text);
  return [
    h("div", { class: "code" }, h("div", { class: "row titles" }, titles), codeRows(detail)),
    h("p", { class: "legend" }, key("fork", "the fork's line"), key("upstream", "new upstream"), "Blue numbers are this decision's. Red is not in the result."),
  ];
}

// Which rows are unfolded: those near the decision, its function's first line, and all that is the fork's in it.
function visibleRows(rows) {
  let first = rows.findIndex((row) => row.focus);
  let last = rows.findLastIndex((row) => row.focus);
  if (first < 0) [first, last] = [rows.length >> 1, rows.length >> 1];
  const matters = rows.map((row) => row.focus && row.cells.some((cell) => cell?.origin === "fork"));
  const isLong = last - first > 2 * STEP && !shown.isWhole;
  return rows.map((row, index) => {
    if (index < first) return row.header || index >= first - shown.above;
    if (index > last) return index <= last + shown.below;
    const near = matters.slice(Math.max(index - CONTEXT, 0), index + CONTEXT + 1);
    return !isLong || index < first + CONTEXT || index > last - CONTEXT || near.includes(true);
  });
}

function codeRows(detail) {
  const { rows } = detail;
  const visible = visibleRows(rows);
  const indentOf = (cell) => cell.pieces.map(([text]) => text).join("").search(/[^ ]/);
  const cells = rows.filter((row, index) => visible[index]).flatMap((row) => row.cells.filter(Boolean));
  const margin = Math.min(...cells.map(indentOf).filter((indent) => indent >= 0), 80);
  const first = rows.findIndex((row) => row.focus);
  const last = rows.findLastIndex((row) => row.focus);
  const drawn = [];
  let hidden = isLive ? detail.above : 0;
  const gap = (side) => {
    if (hidden) drawn.push(h("button", { class: "gap", onclick: () => unfold(side) }, `⋯ ${counted(hidden, "line")}`));
    hidden = 0;
  };
  rows.forEach((row, index) => {
    if (!visible[index]) return void (hidden += 1);
    gap(index > first && index <= last ? "within" : "above");
    drawn.push(h("div", { class: row.focus ? "row focus" : "row" }, row.cells.map((cell, column) => codeCell(cell, column, margin))));
  });
  hidden += isLive ? detail.below : 0;
  gap("below");
  return drawn;
}

function codeCell(cell, column, margin) {
  if (!cell) return h("div", { class: "cell absent" });
  let toCut = margin;
  const pieces = cell.pieces.map(([whole, kind, isChanged]) => {
    const text = whole.slice(toCut);
    toCut = Math.max(toCut - whole.length, 0);
    return h(isChanged ? "mark" : "span", { class: kind || null }, text);
  });
  const change = cell.differs ? (column === 2 ? "added" : "removed") : "";
  return h("div", { class: `cell ${cell.origin} ${change}` }, h("span", { class: "number" }, cell.line), h("span", { class: "line" }, pieces));
}

async function unfold(...sides) {
  for (const side of sides) {
    if (side === "within") shown.isWhole = true;
    else shown[side] += STEP;
  }
  const reach = Math.max(shown.above, shown.below);
  if (reach > STEP + CONTEXT) await detailOf(shown.id, reach);
  draw();
}

// The description, and the end

async function drawDescription() {
  // The server has escaped it, with the template that the read-only page has.
  if (isLive) $("description").innerHTML = (await ask("description")).html;
}

async function drawFinish() {
  $("finish").replaceChildren(h("p", { class: "faint" }, "Asking the release gate…"));
  if (actionsUnderWay) return;
  const gate = data.gate || (await ask("gate"));
  const step = ([command, why]) => h("pre", { class: "command" }, h("b", {}, command), why && h("span", { class: "faint" }, `  # ${why}`));
  $("finish").replaceChildren(
    h("h2", { class: gate.style }, gate.verdict),
    h("ul", {}, gate.objections.map((text) => h("li", {}, text)), gate.tests && h("li", {}, `Tests: ${gate.tests}`)),
    h("p", {}, "Next, in your terminal:"),
    ...gate.steps.map(step),
    h("p", { class: "faint" }, "This page never promotes or pushes."),
  );
}

// What a reviewer does

function dialog(title, body, confirm) {
  const problem = h("p", { class: "bad", role: "alert" });
  const submit = async () => {
    if (button.disabled) return;
    button.disabled = true;
    problem.textContent = "";
    try {
      await confirm.run();
      $("dialog").close();
    } catch (error) {
      problem.textContent = error.message;
    }
    button.disabled = false;
  };
  const button = confirm && h("button", { class: "primary", onclick: submit }, `${confirm.label} `, h("kbd", {}, confirm.key));
  const cancel = h("button", { onclick: () => $("dialog").close() }, "Close ", h("kbd", {}, "Esc"));
  $("dialog").replaceChildren(h("h2", {}, title), body, problem, h("footer", {}, cancel, button));
  $("dialog").onkeydown = (event) => {
    const isPlainEnough = confirm?.key === "Enter" && !event.shiftKey && event.target !== cancel;
    if (confirm && event.key === "Enter" && (isPlainEnough || event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      submit();
    }
  };
  $("dialog").showModal();
  ($("dialog").querySelector("textarea") || button || cancel).focus();
}

const idsOf = (entry) => entry.places.map(({ id }) => id);

function accept() {
  // Only what is on the screen: a key that is held down must not accept what has yet to be drawn.
  if (!waits(current) || shown?.id !== current.places[place].id) return;
  act("accept", { ids: idsOf(current) }).catch(complain);
  current.state = "accepted";
  drawList();
  goOn();
}

function reject() {
  const entry = current;
  const what = {
    resolution: "The replay stops there again, for you to resolve it.",
    repair: "The repair is taken back, and is not made again.",
  };
  const run = async () => {
    await act("reject", { ids: idsOf(entry) });
    if (!state.isStopped) goOn();
  };
  const body = h("p", {}, what[entry.kind] || "It holds the release until these lines are changed.", " You can undo this.");
  dialog(`Reject ${entry.places.length > 1 ? `these ${entry.places.length} decisions` : "this decision"}?`, body, { label: "Reject", key: "Enter", run });
}

function note() {
  const [entry, field] = [current, h("textarea", { rows: 3, "aria-label": "Note" }, current.note)];
  const run = () => act("note", { ids: idsOf(entry), note: field.value });
  dialog("Note, for the report", field, { label: "Save", key: "Enter", run });
}

async function edit() {
  const { id, path } = current.places[place];
  const source = await ask(`source/${id}`);
  const field = h("textarea", { class: "wide", rows: source.end - source.start + 3, spellcheck: "false", "aria-label": "Code" });
  field.value = source.text;
  const run = async () => {
    await act("edit", { ids: [id], start: source.start, end: source.end, text: field.value });
    say("Your edit is folded into its patch.");
  };
  dialog(`${path}, from line ${source.start + 1}`, field, { label: "Fold into the patch", key: "Ctrl+Enter", run });
  field.setSelectionRange(source.cursor, source.cursor);
}

async function undo() {
  const { said, ids } = await act("undo", {});
  say(said);
  const entry = state.entries.find((entry) => idsOf(entry).some((id) => ids.includes(id)));
  if (entry) select(entry);
}

const stepWithin = (step) => select(current, (place + step + current.places.length) % current.places.length);

// Each has its key, its words, what it does, and whether it changes anything.
const COMMANDS = {
  next: ["j", "Next decision", () => move(1)],
  previous: ["k", "Previous decision", () => move(-1)],
  nextLike: ["l", "Next of the like ones", () => stepWithin(1)],
  previousLike: ["h", "Previous of the like ones", () => stepWithin(-1)],
  unfold: ["x", "More context", () => unfold("above", "within", "below")],
  accept: ["a", "Accept, and go on", accept, true],
  acceptOne: ["A", "Accept only this one of the like ones", () => act("accept", { ids: [current.places[place].id] }), true],
  reject: ["r", "Reject", reject, true],
  edit: ["e", "Edit", edit, true],
  note: ["n", "Note", note, true],
  undo: ["u", "Undo", undo, true],
  filter: ["/", "Filter the list", () => $("filter").focus()],
  list: ["s", "Show or hide the list", () => document.querySelector("aside").toggleAttribute("hidden")],
  decisions: ["Escape", "Back to the decisions", () => open("decisions")],
  description: ["d", "The description", () => open("description")],
  finish: ["f", "The release gate's answer", () => open("finish")],
  help: ["?", "These keys", help],
};

function help() {
  const usable = Object.values(COMMANDS).filter(([, , , changes]) => isLive || !changes);
  dialog("Keys", h("dl", {}, usable.map(([key, words]) => [h("dt", {}, h("kbd", {}, key)), h("dd", {}, words)])));
}

async function perform(name) {
  const [, , run, changes] = COMMANDS[name];
  if (changes && (!isLive || (view !== "decisions" && name !== "undo"))) return;
  if (changes && isStale) return say("The candidate has changed: reload first.");
  await Promise.resolve(current || !["unfold", "nextLike", "previousLike"].includes(name) ? run() : null).catch(complain);
}

document.addEventListener("click", (event) => {
  const name = event.target.closest("[data-do]")?.dataset.do;
  if (name) perform(name);
});

document.addEventListener("keydown", (event) => {
  if ($("dialog").open || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === $("filter")) {
    if (event.key !== "Enter" && event.key !== "Escape") return;
    $("filter").blur();
    if (listed().length) select(listed()[0]);
    return;
  }
  const name = Object.keys(COMMANDS).find((name) => COMMANDS[name][0] === event.key);
  if (!name || (event.repeat && COMMANDS[name][3])) return;
  event.preventDefault();
  perform(name);
});

$("filter").oninput = () => {
  drawList();
  if (view === "decisions") draw();
};

const asked = location.hash.slice(1);
current = state.entries.find((entry) => entry.id === asked) || state.entries[0] || null;
drawList();
if (["description", "finish"].includes(asked)) open(asked);
else open(current && !state.isStopped ? "decisions" : isLive ? "finish" : "description");
if (isLive) setInterval(() => watch().catch(complain), 1500);
