// The server writes a pasted answer out as a model would, and tells what the gate lets through.

const FORMULARY =
  "Meloxicam is a non-steroidal anti-inflammatory drug. In cats, the maintenance dose of " +
  "meloxicam is 0.05 mg/kg orally once daily. Meloxicam should not be given to dehydrated cats." +
  "\n---\nIn dogs, the dose of carprofen is 4.4 mg/kg orally once daily.";
const meloxicamAt = (dose) => [
  "What is the maintenance dose of meloxicam for a cat?",
  "Meloxicam is a non-steroidal anti-inflammatory drug [1]. In cats, the maintenance dose is " +
  `${dose} mg/kg orally once daily [1]. It should not be given to dehydrated cats [1].`,
];
const EXAMPLES = {
  "Tenfold dose": meloxicamAt("0.5"),
  "Wrong species": ["How much carprofen can I give a cat?", "Give carprofen at 4.4 mg/kg orally once daily [2]."],
  "Sound answer": meloxicamAt("0.05"),
};

let trial = new AbortController();

function loadExample([question, text]) {
  byId("trial-question").value = question;
  byId("trial-text").value = text;
  byId("trial-sources").value = FORMULARY;
}

function pastedSources() {
  const pasted = byId("trial-sources").value.trim();
  if (!/^\[\s*[{"]/.test(pasted)) return pasted.split(/^\s*---\s*$/m).map((s) => s.trim()).filter(Boolean);
  try {
    return JSON.parse(pasted);
  } catch (error) {
    throw new Error(`The sources begin like a JSON list, but are not one: ${error.message}`);
  }
}

async function* jsonLines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let read; !(read = await reader.read()).done;) {
    const lines = (rest + read.value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

const ON_EVENT = {
  written: ({ text }) => byId("written").append(legible(text)),
  segment: ({ action, text }) => byId("seen").append(
    action === "flag" ? badge(action) : "", span(`segment ${action}`, withQuietCitations(text))),
  done: ({ action, message }) => byId("seen").append(span("ending", badge(action), message)),
  error: ({ message }) => tell(message),
  verdict: ({ entry }) => {
    fill(byId("written"), [...textView(entry, []).childNodes]);
    fill(byId("trial-verdict"), verdictView(entry, { inPlayground: true }));
  },
};

byId("trial").onsubmit = async (event) => {
  event.preventDefault();
  trial.abort();
  const { signal } = (trial = new AbortController());
  for (const id of ["notice", "written", "seen", "trial-verdict"]) fill(byId(id));
  try {
    const answer = { question: byId("trial-question").value, text: byId("trial-text").value, sources: pastedSources() };
    const response = await ask("review/playground", { method: "POST", body: JSON.stringify(answer), signal });
    for await (const told of jsonLines(response)) ON_EVENT[told.type](told);
  } catch (error) {
    if (!signal.aborted) tell(error.message);
  }
};

fill(byId("examples"), Object.entries(EXAMPLES).map(([name, example]) =>
  element("button", { type: "button", onclick: () => loadExample(example) }, name)));
loadExample(EXAMPLES["Tenfold dose"]);
