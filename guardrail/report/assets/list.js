// The list of answers, with its filters and keys. Only a page of rows is in the document at a time.

const PAGE = 100;
const ONLY = {
  "": () => true,
  escaped: (entry) => entry.escaped,
  unsupported: (entry) => entry.worst_harm > 0,
  labelled: isLabelled,
  unlabelled: (entry) => !isLabelled(entry),
};
const ORDERS = {
  risk: (a, b) => b.risk.map((value, n) => value - a.risk[n]).find(Boolean) ?? 0,
  newest: (a, b) => Date.parse(b.judged_at) - Date.parse(a.judged_at),
};

let entries = [], matching = [], chosen = null;
const rows = new Map();

function showEntries(loaded) {
  entries = loaded;
  offer("action", "Any action", (entry) => [entry.action]);
  offer("reason", "Any reason", (entry) => new Set(entry.reasons.map(({ code }) => code)));
  applyFilters();
  countLabels();
}

function offer(id, anything, valuesOf) {
  const counts = new Map(), select = byId(id), before = select.value;
  for (const entry of entries) {
    for (const value of valuesOf(entry)) counts.set(value, (counts.get(value) ?? 0) + 1);
  }
  fill(select, option("", anything), [...counts].sort().map(([value, count]) =>
    option(value, `${inWords(value)} (${count.toLocaleString("en")})`)));
  select.value = counts.has(before) ? before : "";
}

function searchedText(entry) {
  const text = entry.segments.map((segment) => segment.text).join("");
  return [entry.id, entry.question, JSON.stringify(entry.metadata), text].join("\n").toLowerCase();
}

function applyFilters() {
  const [action, reason, only, order, search] =
    ["action", "reason", "only", "order", "search"].map((id) => byId(id).value);
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  matching = entries
    .filter((entry) =>
      (!action || entry.action === action) &&
      (!reason || entry.reasons.some(({ code }) => code === reason)) &&
      ONLY[only](entry) &&
      words.every((word) => (entry.searched ??= searchedText(entry)).includes(word)))
    .sort(ORDERS[order]);
  const share = matching.length < entries.length ? `${matching.length.toLocaleString("en")} of ` : "";
  byId("count").textContent = share + counted(entries.length, "answer");
  rows.clear();
  fill(byId("list"));
  byId("scroller").scrollTop = 0;
  addRows();
  choose(rows.has(chosen) ? chosen : matching[0]);
}

function addRows() {
  for (const entry of matching.slice(rows.size, rows.size + PAGE)) {
    const row = element("button", { type: "button", tabIndex: -1, onclick: () => choose(entry) });
    rows.set(entry, row);
    fillRow(entry);
    byId("list").append(element("li", {}, row));
  }
  byId("more").hidden = rows.size === matching.length;
}

function whyOf(entry) {
  const claims = entry.segments.flatMap((segment) => segment.claims);
  const worst = claims.find((claim) => !claim.supported && claim.harm === entry.worst_harm);
  return worst?.text ?? entry.reasons[0]?.message;
}

function fillRow(entry) {
  fill(rows.get(entry),
    span("line", titleOf(entry)),
    span("line quiet", whyOf(entry)),
    span("facts",
      outcomeBadges(entry),
      fact("Score", scoreOf(entry)),
      entry.worst_harm > 0 && fact("Harm", entry.worst_harm.toFixed(1)),
      isLabelled(entry) && span("", "✎ labelled")));
}

// The list is one stop for Tab; the arrows move inside it.
function choose(entry) {
  const mark = (row, isChosen) =>
    row && Object.assign(row, { tabIndex: isChosen ? 0 : -1, ariaCurrent: isChosen ? "true" : null });
  mark(rows.get(chosen), false);
  mark(rows.get(entry), true);
  chosen = entry;
  const nothing = entries.length ? "No answer fits these filters." : "No verdicts yet.";
  fill(byId("detail"), entry ? verdictView(entry) : element("p", { className: "empty" }, nothing));
  byId("detail").scrollTop = 0;
}

function step(by) {
  const next = matching[matching.indexOf(chosen) + by];
  if (!next) return;
  if (!rows.has(next)) addRows();
  choose(next);
  rows.get(next).focus();
}

function countLabels() {
  const count = entries.filter(isLabelled).length;
  byId("export").disabled = count === 0;
  byId("export").textContent = count ? `Export labels (${counted(count, "answer")})` : "Export labels";
}

document.addEventListener("keydown", (event) => {
  if (byId("answers").hidden || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, textarea")) return;
  const keys = { j: () => step(1), k: () => step(-1), "/": () => byId("search").focus() };
  if (byId("list").contains(event.target)) {
    Object.assign(keys, { ArrowDown: keys.j, ArrowUp: keys.k, Enter: () => byId("detail").focus() });
  }
  if (Object.hasOwn(keys, event.key)) {
    event.preventDefault();
    keys[event.key]();
  }
});
document.addEventListener("rated", ({ detail: entry }) => {
  fillRow(entry);
  countLabels();
});
byId("filters").oninput = applyFilters;
byId("filters").onsubmit = (event) => {
  event.preventDefault();
  rows.get(chosen)?.focus();
};
byId("more").onclick = addRows;
byId("export").onclick = () => exportLabels(entries);
