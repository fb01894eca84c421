// Everything on the page is built here, from nodes and strings. No text is ever parsed as HTML.

const byId = (id) => document.getElementById(id);

// These marks reorder a line, and could make 0.5 read as 5.0. They are spelt out.
const REORDERING = /[\u202a-\u202e\u2066-\u2069]/g;
const legible = (text) => text.replace(REORDERING, (sign) => `\\u${sign.charCodeAt(0).toString(16)}`);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat(Infinity)) {
    if (child) made.append(typeof child === "string" ? legible(child) : child);
  }
  return made;
}

const span = (className, ...children) => element("span", { className }, children);
const option = (value, text) => element("option", { value }, text);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const tell = (message) => { byId("notice").textContent = message; };
const fill = (parent, ...children) => parent.replaceChildren(...children.flat().filter(Boolean));

const ACTIONS = { block: "✕ Blocked", redact: "✕ Redacted", flag: "▲ Flagged", pass: "✓ Passed" };
const badge = (tone, text = ACTIONS[tone]) => span(`badge ${tone}`, text);

// Offsets count code points, which a JavaScript string does not.
function marked(text, marks) {
  const points = Array.from(text), parts = [];
  let position = 0;
  for (const [start, end] of marks) {
    parts.push(points.slice(position, start).join(""));
    parts.push(element("mark", {}, points.slice(start, end).join("")));
    position = end;
  }
  return [...parts, points.slice(position).join("")];
}

const QUOTED_CITATION = /(\[["“][^\]\n]{1,2000}\]\([^()\s]{1,200}\))/;
const withQuietCitations = (text) =>
  text.split(QUOTED_CITATION).map((part, place) => (place % 2 ? span("citation", part) : part));
