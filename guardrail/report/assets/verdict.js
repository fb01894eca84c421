// One verdict: what was decided, what the reader saw, and each claim with its evidence.

const FINDINGS = {
  supported: ["pass", "✓ Supported"],
  supported_elsewhere: ["pass", "✓ Supported, not where cited"],
  contradicted: ["block", "✕ Contradicted"],
  not_found: ["flag", "? Not in the sources"],
};
const HARMS = ["nothing clinical", "a wrong idea", "lesser care", "wrong treatment", "direct harm"];
const WOULD = { block: "✕ Would block", flag: "▲ Would flag", pass: "✓ Would pass" };

const scoreOf = (entry) => (entry.score === null ? "none" : entry.score.toFixed(2));
const inWords = (code) => code.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());
const fact = (name, value) => span("", `${name} `, element("b", {}, value));
const heading = (text) => element("h3", {}, text);
const titleOf = (entry) => entry.question || entry.segments[0]?.text.slice(0, 200) || entry.id;

const folded = (views, noun) =>
  views.length > 0 && element("details", {}, element("summary", {}, counted(views.length, noun)), views);

// These two only flag, so what stopped the answer goes before them.
const isLesser = ({ code }) => code === "high_risk_claim" || code === "missing_citation";
const gravestReasons = (entry) => entry.reasons.toSorted((a, b) => isLesser(a) - isLesser(b));

const outcomeBadges = (entry) => [
  badge(entry.action, (entry.mode === "shadow" ? WOULD : ACTIONS)[entry.action]),
  entry.escaped && badge("block", "! Critical claim shown"),
];

function summaryView(entry) {
  return element("p", { className: "facts" },
    outcomeBadges(entry),
    fact("Score", scoreOf(entry)),
    fact("Mode", entry.mode),
    fact("Id", entry.id),
    span("", new Date(entry.judged_at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })),
    entry.partial && span("", "The model was stopped at the block"),
    entry.truncated && span("", "Cut to fit the broker, so it cannot be labelled"));
}

function reasonsView(entry) {
  const reasons = gravestReasons(entry).map(({ code, message }) =>
    element("p", {}, element("b", {}, `${inWords(code)}: `), message));
  return reasons.length > 0 &&
    element("div", { className: `reasons ${entry.action}` }, reasons.splice(0, 3), folded(reasons, "more reason"));
}

function signOf({ score, action, claims }) {
  if (score === null) return "? not judged";
  if (action !== "pass") return ACTIONS[action];
  return claims.every((claim) => claim.supported) ? "✓" : "? unsupported";
}

function segmentView(segment, onChoose) {
  const tone = !segment.shown && segment.action === "pass" ? "held" : segment.action;
  const chipTone = tone === "pass" && signOf(segment) !== "✓" ? "held" : tone;
  const text = segment.text.trim(), start = segment.text.indexOf(text);
  const before = segment.text.slice(0, start), after = segment.text.slice(start + text.length);
  const name = `${segment.index + 1} ${signOf(segment)}`;
  const chip = onChoose
    ? element("button", { type: "button", className: `badge ${chipTone}`, title: "Go to its claims", onclick: onChoose }, name)
    : badge(chipTone, name);
  return [before, text && chip, span(`segment ${tone}`, withQuietCitations(text)), after];
}

function textView(entry, cards) {
  const lastShown = entry.segments.findLastIndex((segment) => segment.shown);
  const isCut = entry.action === "block" && entry.mode !== "shadow" && !entry.truncated;
  const cut = span("cut", lastShown < 0 ? "The reader saw none of this" : "The reader saw nothing below this line");
  return element("p", { className: "prose" }, entry.segments.map((segment, place) => {
    const card = cards.find((made) => made.segment === segment);
    return [isCut && place === lastShown + 1 && cut, segmentView(segment, card && (() => card.view.focus()))];
  }));
}

function ratingView(entry, segment, place) {
  const unset = () => option("", "not labelled");
  const supported = element("select", { name: "supported" },
    unset(), option("true", "supported"), option("false", "unsupported"));
  const harm = element("select", { name: "harm" },
    unset(), HARMS.map((words, below) => option(below + 1, `${below + 1}: ${words}`)));
  const given = ratingOf(entry, segment, place);
  supported.value = given?.supported ?? "";
  harm.value = given?.harm ?? "";
  const chosen = (select) => JSON.parse(select.value || "null");
  const onchange = () => rate(entry, segment, place, { supported: chosen(supported), harm: chosen(harm) });
  return element("p", { className: "facts rating", onchange },
    element("label", {}, "Your judgement ", supported), element("label", {}, "Your harm ", harm));
}

function lossView(claim) {
  const filled = span("");
  filled.style.width = `${claim.loss * 100}%`;
  const percent = claim.loss < 0.005 ? "<1" : Math.round(claim.loss * 100);
  return span("loss", span("", element("b", {}, `${percent}%`), " of the lost score"), span("bar", filled));
}

function evidenceView(claim) {
  const passages = claim.evidence.map(({ source_id, text }, n) =>
    element("blockquote", {}, element("cite", {}, `Source ${source_id}`), marked(text, claim.marks[n + 1])));
  return [passages.splice(claim.closest, 1), folded(passages, "more passage")];
}

function claimView(entry, segment, place, canLabel) {
  const claim = segment.claims[place], [tone, finding] = FINDINGS[claim.finding];
  return element("section", { className: `claim ${tone}`, tabIndex: -1 },
    element("p", { className: "facts" },
      badge(tone, finding),
      span("", fact("Harm", claim.harm.toFixed(1)), ` (${HARMS[Math.round(claim.harm) - 1]})`),
      fact("Support", claim.support.toFixed(2)),
      fact("Segment", `${segment.index + 1}`),
      claim.loss > 0 && lossView(claim)),
    element("p", { className: "said" }, marked(claim.text, claim.marks[0])),
    claim.explanation && element("p", { className: "quiet" }, claim.explanation),
    evidenceView(claim),
    canLabel && ratingView(entry, segment, place));
}

function particularsView(entry) {
  const row = (name, value) => [
    element("dt", {}, name),
    element("dd", {}, typeof value === "string" ? value : JSON.stringify(value)),
  ];
  const citations = entry.segments.flatMap((segment) => segment.citations.map((cited) =>
    row(`segment ${segment.index + 1} cites ${cited.source_id}`,
      [cited.match, cited.excerpt && `“${cited.excerpt}”`, cited.problem].filter(Boolean).join(" · "))));
  const settings = ["metadata", "judges", "tokens", "policy"].map((group) =>
    Object.entries(entry[group]).map(([name, value]) => row(`${group}.${name}`, value)));
  return element("details", { className: "particulars" },
    element("summary", {}, "Citations, metadata, judges and policy"),
    element("dl", {}, citations, settings, row("version", entry.guardrail_version)));
}

// The playground shows the question and the text itself, and its trials are not for labelling.
function verdictView(entry, { inPlayground = false } = {}) {
  const canLabel = !inPlayground && !entry.truncated;
  const cards = entry.segments
    .flatMap((segment) => segment.claims.map((claim, place) =>
      ({ segment, loss: claim.loss, view: claimView(entry, segment, place, canLabel) })))
    .sort((a, b) => b.loss - a.loss);
  return element("div", {},
    !inPlayground && element("h2", {}, entry.question || "An answer with no question"),
    summaryView(entry),
    reasonsView(entry),
    !inPlayground && entry.segments.length > 0 && [heading("The answer"), textView(entry, cards)],
    cards.length > 0 && heading(`${counted(cards.length, "claim")}, the costliest first`),
    cards.map((card) => card.view),
    particularsView(entry));
}
